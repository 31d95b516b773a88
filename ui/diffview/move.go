package diffview

import (
	"strings"

	"sluice/worktree"
)

// contextStep is how many lines one request for more context reveals on each side.
const contextStep = 20

// Move moves the cursor by n rows, as far as there are any.
func (v *View) Move(n int) {
	v.cursor, v.pan = max(min(v.cursor+n, len(v.rows)-1), 0), 0
}

// Scroll moves the window by n rows and takes the cursor along.
func (v *View) Scroll(n int) {
	v.top = max(min(v.top+n, len(v.rows)-1), 0)
	v.Move(n)
}

// Page scrolls a screen down (1) or up (-1). No row is skipped, however they wrap.
func (v *View) Page(direction int) {
	if len(v.rows) == 0 {
		return
	}
	v.clampScroll()
	if direction < 0 {
		v.Move(v.top - v.cursor)
		v.top = v.topFor(v.cursor)
		return
	}
	v.Move(max(v.rowAt(v.height-1)-v.cursor, 1))
	v.top = v.cursor
}

// HalfPage scrolls half a screen down (1) or up (-1), however the rows wrap.
func (v *View) HalfPage(direction int) {
	rows := 0
	for i, lines := v.top+min(direction, 0), 0; i >= 0 && i < len(v.rows) && lines < v.height/2; i += direction {
		rows, lines = rows+1, lines+v.rowHeight(i)
	}
	v.Scroll(direction * max(rows, 1))
}

// AtEnd reports whether the last row is on screen.
func (v *View) AtEnd() bool { return len(v.rows) == 0 || v.top >= v.topFor(len(v.rows)-1) }

// Click puts the cursor on line y of the view.
func (v *View) Click(y int) { v.Move(v.rowAt(y) - v.cursor) }

// Pan moves right (1) or left (-1) through a line too long to be shown whole.
func (v *View) Pan(direction int) {
	if len(v.rows) == 0 || v.rows[v.cursor].kind != codeRow {
		return
	}
	step, longest := max(v.width/4, 1), 0
	for _, l := range []*line{v.rows[v.cursor].left, v.rows[v.cursor].right} {
		if l != nil {
			longest = max(longest, len(l.text))
		}
	}
	if pan := v.pan + direction*step; pan < longest {
		v.pan = max(pan, 0)
	}
}

// NextFile jumps to the next (1) or previous (-1) file's title.
func (v *View) NextFile(direction int) {
	v.jump(direction, 0, func(i int) bool { return v.rows[i].kind == titleRow })
}

// NextHunk jumps to the next (1) or previous (-1) run of changed lines.
func (v *View) NextHunk(direction int) {
	v.jump(direction, 4, func(i int) bool {
		above := i - 1
		for above > 0 && v.rows[above].kind == noteRow {
			above--
		}
		return v.rows[i].changed() && !v.rows[above].changed()
	})
}

// NextNote jumps to the next comment or finding, going round at the end.
func (v *View) NextNote() bool {
	for step := range v.rows {
		i := (v.cursor + 1 + step) % len(v.rows)
		if v.rows[i].kind == noteRow {
			v.jumpTo(i, v.height/3)
			return true
		}
	}
	return false
}

func (v *View) jump(direction, lead int, wanted func(int) bool) {
	for i := v.cursor + direction; i >= 0 && i < len(v.rows); i += direction {
		if wanted(i) {
			v.jumpTo(i, lead)
			return
		}
	}
}

// jumpTo puts the cursor on row i, with lead rows above it.
func (v *View) jumpTo(i, lead int) { v.cursor, v.top, v.pan = i, max(i-lead, 0), 0 }

// Show jumps to a file's title.
func (v *View) Show(path string) { v.jumpTo(v.find(Place{Path: path}), 0) }

// ToggleFold folds or unfolds the cursor's file.
func (v *View) ToggleFold() {
	if len(v.rows) > 0 {
		f := v.rows[v.cursor].file
		f.folded = !f.folded
		v.arrange()
	}
}

// Expand shows more context at the cursor. If it needs the file's content first,
// it returns the blob: fetch it, Supply it and call Expand again.
func (v *View) Expand() (needed worktree.OID) {
	if len(v.rows) == 0 {
		return ""
	}
	r := v.rows[v.cursor]
	f := r.file
	switch {
	case f.folded:
		v.ToggleFold()
		return ""
	case len(f.hunks) == 0 || !f.twoSided() || f.NewMode == worktree.GitlinkMode:
		return ""
	case f.source == nil:
		return f.NewBlob
	case r.kind == gapRow:
		f.reveal(r.hunk, contextStep, true, true)
		cursor, top := v.cursor, v.top
		v.arrange()
		v.cursor, v.top = cursor, top
	default:
		f.reveal(r.hunk, contextStep, true, false)
		f.reveal(r.hunk+1, contextStep, false, true)
		v.arrange()
	}
	return ""
}

// Supply hands over the content that Expand asked for.
func (v *View) Supply(blob worktree.OID, content []byte) {
	for _, f := range v.files {
		if f.NewBlob == blob {
			f.source = []string{}
			for text := range strings.Lines(string(content)) {
				f.source = append(f.source, strings.TrimSuffix(text, "\n"))
			}
		}
	}
}

// clampScroll scrolls as little as it takes to show the cursor and the row after it,
// and leaves no blank space below the end.
func (v *View) clampScroll() {
	if len(v.rows) == 0 {
		return
	}
	last := len(v.rows) - 1
	ceiling := v.cursor
	if v.rows[v.cursor].kind != titleRow {
		ceiling = max(v.cursor-1, 0)
	}
	v.top = min(v.top, ceiling)
	if last-v.top < v.height {
		v.top = min(v.top, v.topFor(last))
	}
	v.top = max(v.top, min(v.topFor(min(v.cursor+1, last)), v.cursor))
}

// topFor returns the first row of a screen that ends with row last.
func (v *View) topFor(last int) int {
	top, used := last, v.rowHeight(last)
	for top > 0 && used+v.rowHeight(top-1)+v.pinned(top-1) <= v.height {
		top--
		used += v.rowHeight(top)
	}
	return top
}

// pinned is 1 if a screen that starts at row top repeats its file's title above.
func (v *View) pinned(top int) int {
	if v.rows[top].kind == titleRow || v.height < 3 {
		return 0
	}
	return 1
}

func (v *View) rowAt(y int) int {
	if len(v.rows) == 0 {
		return 0
	}
	i := v.top
	for y -= v.pinned(i); i < len(v.rows)-1; i++ {
		y -= v.rowHeight(i)
		if y < 0 {
			break
		}
	}
	return i
}
