package mergegate

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// lines is a text file without its indentation and line ends, so that reformatting changes nothing.
type lines struct {
	all   []string
	count map[string]int // of those that say something: a lone brace is in every change
}

func splitLines(text string) lines {
	split := lines{count: map[string]int{}}
	if strings.Contains(text, "\x00") {
		return split
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		split.all = append(split.all, line)
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			split.count[line]++
		}
	}
	return split
}

// lineChange is a change to one file, seen as lines gained and lost wherever they stand.
type lineChange struct{ before, after lines }

func (c lineChange) gain(line string) int { return c.after.count[line] - c.before.count[line] }

func (c lineChange) added() (added []string) {
	for line := range c.after.count {
		if c.gain(line) > 0 {
			added = append(added, line)
		}
	}
	return added
}

func (c lineChange) removed() []string { return lineChange{c.after, c.before}.added() }

// undoes returns the lines of an earlier change that c takes out again and puts
// back. whole says that nothing of that change is left.
func (c lineChange) undoes(earlier lineChange) (lost, restored []string, whole bool) {
	whole = true
	for _, line := range earlier.added() {
		if c.gain(line) < 0 {
			lost = append(lost, line)
		} else if c.before.count[line] > earlier.before.count[line] {
			whole = false
		}
	}
	for _, line := range earlier.removed() {
		if c.gain(line) > 0 {
			restored = append(restored, line)
		} else if c.before.count[line] < earlier.before.count[line] {
			whole = false
		}
	}
	return lost, restored, whole && len(lost)+len(restored) > 0
}

// reworks reports whether c puts a similar line in the place of one that it loses: an edit, not a revert.
func (c lineChange) reworks(lost []string) bool {
	differ := diffmatchpatch.New()
	from, to, table := differ.DiffLinesToRunes(strings.Join(c.before.all, "\n")+"\n", strings.Join(c.after.all, "\n")+"\n")
	diffs := differ.DiffCharsToLines(differ.DiffMainRunes(from, to, false), table)
	for i := 1; i < len(diffs); i++ {
		if diffs[i-1].Type != diffmatchpatch.DiffDelete || diffs[i].Type != diffmatchpatch.DiffInsert {
			continue
		}
		written := strings.Split(diffs[i].Text, "\n")
		for old := range strings.SplitSeq(diffs[i-1].Text, "\n") {
			alike := func(line string) bool {
				shared := min(differ.DiffCommonPrefix(old, line)+differ.DiffCommonSuffix(old, line), len(line))
				return 3*shared >= 2*len(old)
			}
			if slices.Contains(lost, old) && slices.ContainsFunc(written, alike) {
				return true
			}
		}
	}
	return false
}

// firstLine returns the number of the first restored line, or else of the first lost one as the base has it, or 0.
func (c lineChange) firstLine(lost, restored []string) int {
	if at := slices.IndexFunc(c.after.all, func(line string) bool { return slices.Contains(restored, line) }); at >= 0 {
		return at + 1
	}
	return slices.IndexFunc(c.before.all, func(line string) bool { return slices.Contains(lost, line) }) + 1
}
