package diffview

import (
	"fmt"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// A line's kind is the sign that git gives it.
const (
	kept    = ' '
	added   = '+'
	deleted = '-'
)

type line struct {
	text        string
	old, new    int        // its number on each side; 0 where it has none
	counterpart *line      // the line that it replaces, or that replaces it
	above       *line      // the line before it on its own side, for the lexer's state
	highlight   *highlight // nil until it is first drawn
	kind        byte
	noNewline   bool // the file ends here, with no line break
	read        bool
}

type hunk struct {
	heading string
	lines   []*line
	// The lines cover [oldStart, oldEnd) and [newStart, newEnd).
	oldStart, oldEnd, newStart, newEnd int
}

type file struct {
	worktree.FileDiff
	hunks     []*hunk
	source    []string // the new side, once the caller has supplied it
	folded    bool
	unread    int  // changed lines
	titleRead bool // its title has been read
}

func parseFile(diff worktree.FileDiff) *file {
	f := &file{FileDiff: diff, folded: diff.Generated}
	for _, raw := range diff.Hunks {
		h := parseHunk(raw)
		f.hunks = append(f.hunks, h)
		for _, l := range h.lines {
			if l.kind != kept {
				f.unread++
			}
		}
	}
	return f
}

func parseHunk(raw worktree.Hunk) *hunk {
	h := &hunk{heading: raw.Heading, oldStart: raw.OldStart, oldEnd: raw.OldStart, newStart: raw.NewStart, newEnd: raw.NewStart}
	body := string(raw.Body)
	slab := make([]line, 0, strings.Count(body, "\n")+1)
	h.lines = make([]*line, 0, cap(slab))
	var lastOld, lastNew *line
	for text := range strings.Lines(body) {
		if text[0] == '\\' {
			if len(slab) > 0 {
				slab[len(slab)-1].noNewline = true
			}
			continue
		}
		slab = append(slab, line{kind: kept, text: strings.TrimSuffix(text[1:], "\n")})
		l := &slab[len(slab)-1]
		if text[0] == added || text[0] == deleted {
			l.kind = text[0]
		}
		if l.kind != added {
			l.old, l.above, lastOld = h.oldEnd, lastOld, l
			h.oldEnd++
		}
		if l.kind != deleted {
			l.new, l.above, lastNew = h.newEnd, lastNew, l
			h.newEnd++
		}
		h.lines = append(h.lines, l)
	}
	for rest := h.lines; len(rest) > 0; {
		var removed, inserted []*line
		removed, inserted, rest = cutEdit(rest)
		if len(removed)+len(inserted) == 0 {
			rest = rest[1:]
		}
		pair(removed, inserted)
	}
	return h
}

// cutEdit splits off the deleted lines, and then the added ones, that lines opens with.
func cutEdit(lines []*line) (removed, inserted, rest []*line) {
	i := 0
	for i < len(lines) && lines[i].kind == deleted {
		i++
	}
	j := i
	for j < len(lines) && lines[j].kind == added {
		j++
	}
	return lines[:i], lines[i:j], lines[j:]
}

// pair finds each deleted line's replacement, keeping the order of both.
func pair(removed, inserted []*line) {
	const maxComparisons = 1024
	if len(removed) == len(inserted) || len(removed)*len(inserted) > maxComparisons {
		for i := range min(len(removed), len(inserted)) {
			removed[i].counterpart, inserted[i].counterpart = inserted[i], removed[i]
		}
		return
	}
	for _, old := range removed {
		best, most := -1, 0.3
		for i, candidate := range inserted {
			if score := similarity(old.text, candidate.text); score > most {
				best, most = i, score
			}
		}
		if best >= 0 {
			old.counterpart, inserted[best].counterpart = inserted[best], old
			inserted = inserted[best+1:]
		}
	}
}

// similarity is the share of the longer line that both open or close with.
func similarity(a, b string) float64 {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	short, head, tail := min(len(a), len(b), window), 0, 0
	for head < short && a[head] == b[head] {
		head++
	}
	for head+tail < short && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return float64(head+tail) / float64(max(len(a), len(b), 1))
}

// gap counts the unchanged lines hidden above hunk i. Below the last hunk it is
// 0 until the source is known.
func (f *file) gap(i int) int {
	from, to := 1, len(f.source)+1
	if i > 0 {
		from = max(f.hunks[i-1].newEnd, 1) // git starts an empty side at 0
	}
	if i < len(f.hunks) {
		to = f.hunks[i].newStart
	}
	return max(to-from, 0)
}

// reveal shows up to n more lines above hunk i, and n more below the one before.
func (f *file) reveal(i, n int, above, below bool) {
	if below && i > 0 {
		h := f.hunks[i-1]
		more := f.context(h.oldEnd, h.newEnd, min(n, f.gap(i)))
		h.lines = append(h.lines, more...)
		h.oldEnd, h.newEnd = h.oldEnd+len(more), h.newEnd+len(more)
	}
	if above && i < len(f.hunks) {
		h, n := f.hunks[i], min(n, f.gap(i))
		more := f.context(h.oldStart-n, h.newStart-n, n)
		h.lines = append(more, h.lines...)
		h.oldStart, h.newStart = h.oldStart-len(more), h.newStart-len(more)
	}
}

func (f *file) context(oldStart, newStart, n int) []*line {
	if newStart < 1 || newStart-1+n > len(f.source) {
		return nil
	}
	var lines []*line
	var above *line
	for i, text := range f.source[newStart-1:][:n] {
		above = &line{kind: kept, text: text, old: oldStart + i, new: newStart + i, above: above}
		lines = append(lines, above)
	}
	return lines
}

const modeExecutable = "100755"

func noun(mode string) string {
	switch mode {
	case worktree.SymlinkMode:
		return "symlink"
	case worktree.GitlinkMode:
		return "submodule"
	case modeExecutable:
		return "executable file"
	}
	return "file"
}

// facts says in words what the hunks don't show.
func (f *file) facts() []string {
	var facts []string
	if f.RenamedFrom != "" {
		facts = append(facts, "renamed from "+plain.Line(f.RenamedFrom))
	}
	was, is := noun(f.OldMode), noun(f.NewMode)
	switch {
	case f.OldMode == "":
		facts = append(facts, "new "+is)
	case f.NewMode == "":
		facts = append(facts, "deleted "+was)
	case was == "file" && f.NewMode == modeExecutable:
		facts = append(facts, "made executable")
	case is == "file" && f.OldMode == modeExecutable:
		facts = append(facts, "no longer executable")
	case was != is:
		facts = append(facts, fmt.Sprintf("%s replaced by %s", was, is))
	case f.NewMode == worktree.SymlinkMode || f.NewMode == worktree.GitlinkMode:
		facts = append(facts, is+" changed")
	}
	switch {
	case f.Binary:
		facts = append(facts, "binary, not shown")
	case f.NewMode == worktree.SymlinkMode && len(f.hunks) > 0:
		if lines := f.hunks[len(f.hunks)-1].lines; len(lines) > 0 {
			facts = append(facts, "points to "+plain.Line(clip(lines[len(lines)-1].text, 0)))
		}
	case f.OldBlob == f.NewBlob:
		facts = append(facts, "same content")
	case f.OldMode == "" && f.Added == 0 && f.NewMode != worktree.GitlinkMode:
		facts = append(facts, "empty")
	}
	if f.Generated {
		facts = append(facts, "generated")
	}
	return facts
}
