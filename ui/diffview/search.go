package diffview

import (
	"regexp"
	"slices"
	"strings"
)

// Search highlights text, and goes to its first match from the cursor on. Case
// matters only if the text has a capital. An empty text ends the search.
func (v *View) Search(text string) bool {
	v.query, v.pattern = text, nil
	if text == "" {
		return false
	}
	flags := ""
	if text == strings.ToLower(text) {
		flags = "(?i)"
	}
	v.pattern = regexp.MustCompile(flags + regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")))
	return v.seek(1, 0)
}

// NextMatch goes to the next (1) or previous (-1) match, round the ends and into
// folded files.
func (v *View) NextMatch(direction int) bool { return v.seek(direction, 1) }

func (v *View) seek(direction, skip int) bool {
	if v.pattern == nil {
		return false
	}
	anyCase := v.query == strings.ToLower(v.query)
	index := func(text string) int {
		if anyCase {
			text = strings.ToLower(text)
		}
		return strings.Index(text, v.query)
	}
	matches := func(l *line) bool { return l != nil && index(l.text) >= 0 }
	hunkMatches := func(h *hunk) bool { return slices.ContainsFunc(h.lines, matches) }
	for step := skip; step < len(v.rows)+skip; step++ {
		i := (v.cursor + direction*step + len(v.rows)) % len(v.rows)
		r := v.rows[i]
		switch {
		case r.kind == titleRow && r.file.folded && slices.ContainsFunc(r.file.hunks, hunkMatches):
			v.cursor = i
			v.ToggleFold()
			if direction < 0 {
				v.cursor = 0
				if next := slices.IndexFunc(v.rows[i:], func(other row) bool { return other.file != r.file }); next >= 0 {
					v.cursor = i + next
				}
			}
			return v.NextMatch(direction)
		case r.kind == titleRow && index(r.file.Path) >= 0:
			v.jumpTo(i, 0)
			return true
		case r.kind == codeRow:
			for _, l := range []*line{r.right, r.left} {
				if matches(l) {
					v.jumpTo(i, v.height/3)
					if at := index(l.text); at > v.width {
						v.pan = min(at, len(l.text)) - v.width/4
					}
					return true
				}
			}
		}
	}
	return false
}
