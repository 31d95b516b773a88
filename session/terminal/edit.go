package terminal

import (
	"slices"

	uv "github.com/charmbracelet/ultraviolet"
)

// cursor counts the place past the right edge as a column, as tmux does.
func (s *Screen) cursor() (x, y int) {
	if s.pastEdge {
		return s.size.Cols, s.y
	}
	return s.x, s.y
}

func (s *Screen) moveTo(x, y int) {
	s.x, s.y, s.pastEdge = min(max(x, 0), s.size.Cols-1), min(max(y, 0), s.size.Rows-1), false
}

// putBack is moveTo for a place that came from cursor.
func (s *Screen) putBack(x, y int) {
	s.moveTo(x, y)
	s.pastEdge = x == s.size.Cols
}

// address is moveTo for a place that the program named.
func (s *Screen) address(x, y int) {
	if s.origin {
		y = min(y+s.top, s.bottom-1)
	}
	s.moveTo(x, y)
}

// moveDown stops at a margin that the cursor would cross. A negative n goes up.
func (s *Screen) moveDown(n int) {
	x, y := s.cursor()
	to := y + n
	if y >= s.top {
		to = max(to, s.top)
	}
	if y < s.bottom {
		to = min(to, s.bottom-1)
	}
	s.moveTo(x, to)
}

// tab moves by n stops: forward for the final byte I, back for Z.
func (s *Screen) tab(final byte, n int) {
	s.atCursor().emitCSI(final, n)
	s.x = s.cells.CursorPosition().X
}

func (s *Screen) carriageReturn() { s.x, s.pastEdge = 0, false }

func (s *Screen) lineFeed() {
	if s.y == s.bottom-1 {
		s.scroll(1)
	} else {
		s.y = min(s.y+1, s.size.Rows-1)
	}
}

func (s *Screen) reverseLineFeed() {
	if s.y == s.top {
		s.scroll(-1)
	} else {
		s.y = max(s.y-1, 0)
	}
}

// scroll moves the region's text up by n rows, or down for a negative n.
func (s *Screen) scroll(n int) {
	s.retire(s.top, min(s.top+n, s.bottom))
	s.shiftRows(s.top, n)
}

// deleteLines takes out n rows at the cursor, or puts rows in for a negative n.
func (s *Screen) deleteLines(n int) {
	if s.y >= s.top && s.y < s.bottom {
		s.shiftRows(s.y, n)
	}
}

// shiftRows moves the rows from top to the bottom margin up by n, or down for a
// negative n. Their rendered text moves with them.
func (s *Screen) shiftRows(top, n int) {
	rows := s.rows[top:s.bottom]
	count := min(max(n, -n), len(rows))
	final, cut, fresh := byte('M'), count, rows[len(rows)-count:]
	if n < 0 {
		final, cut, fresh = 'L', len(rows)-count, rows[:count]
	}
	if s.pen.Bg != nil || slices.ContainsFunc(rows, func(r *row) bool { return r.inCells }) {
		s.cells.at(0, top, &s.pen).emitCSI(final, count)
	}
	slices.Reverse(rows[:cut])
	slices.Reverse(rows[cut:])
	slices.Reverse(rows)
	for _, r := range fresh {
		s.blanked(r)
	}
}

// blanked notes that a row was erased whole, perhaps in a background colour.
func (s *Screen) blanked(r *row) {
	if *r = (row{draft: draft{text: r.draft.text[:0]}}); s.pen.Bg != nil {
		r.inCells, r.stale, r.reach = true, true, s.size.Cols
	}
}

// eraseCells blanks columns from up to to of the cursor's row.
func (s *Screen) eraseCells(from, to int) {
	r, coloured := s.rows[s.y], s.pen.Bg != nil
	if to = min(to, s.size.Cols); from >= to {
		return
	}
	if from == 0 && (to == s.size.Cols || to >= r.reach && r.wrapsAt == 0 && !coloured) {
		if r.inCells || coloured {
			s.atCursor().emit("\x1b[2K")
		}
		s.blanked(r)
		return
	}
	if coloured {
		s.toCells(s.y)
		r.reach = max(r.reach, to)
	}
	// The emulator erases cell by cell, so spare it those that were never written.
	if from < r.reach {
		s.toCells(s.y)
		s.cells.at(from, s.y, &s.pen).emitCSI('X', min(to, r.reach)-from)
	}
	if to == s.size.Cols && r.wrapsAt > 0 {
		r.wrapsAt, r.stale = 0, true
	}
}

func (s *Screen) eraseRows(from, to int) {
	x, y := s.cursor()
	for row := from; row < to; row++ {
		s.moveTo(0, row)
		s.eraseCells(0, s.size.Cols)
	}
	s.putBack(x, y)
}

func (s *Screen) eraseInLine(which int) {
	switch x, _ := s.cursor(); which {
	case 0:
		s.eraseCells(x, s.size.Cols)
	case 1:
		s.eraseCells(0, x+1)
	case 2:
		s.eraseCells(0, s.size.Cols)
	}
}

func (s *Screen) eraseInDisplay(which int) {
	switch x, y := s.cursor(); {
	case which == 2, which == 0 && x == 0 && y == 0:
		s.clearIntoHistory()
	case which == 0:
		s.eraseInLine(0)
		s.eraseRows(y+1, s.size.Rows)
	case which == 1:
		s.eraseInLine(1)
		s.eraseRows(0, y)
	case which == 3:
		s.history = history{}
	}
}

func (s *Screen) clearIntoHistory() {
	if s.main == nil {
		s.retire(0, s.usedRows())
		s.history.endLine()
	}
	s.eraseRows(0, s.size.Rows)
}

// shiftCells moves the rest of the row right by n, or left for a negative n.
// The emulator's own way of doing so destroys wide characters.
func (s *Screen) shiftCells(n int) {
	x, y := s.cursor()
	s.toCells(y)
	r := s.rows[y]
	if s.pen.Bg != nil {
		r.reach = s.size.Cols // blanks move too: only the cells that come free take the colour
	}
	from, wrapsAt := x+max(-n, 0), r.wrapsAt
	var moved []uv.Cell
	for at := from; at < r.reach; at++ {
		moved = append(moved, *s.cells.CellAt(at, y))
	}
	s.eraseCells(x, s.size.Cols)
	for i, cell := range moved {
		if at := from + n + i; cell.Width > 0 && at+cell.Width <= s.size.Cols {
			s.cells.SetCell(at, y, &cell)
			r.reach = max(r.reach, at+cell.Width)
		}
	}
	r.inCells, r.stale, r.wrapsAt = true, true, wrapsAt
}
