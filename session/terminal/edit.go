package terminal

import (
	"strconv"

	uv "github.com/charmbracelet/ultraviolet"
)

// emit hands the emulator a sequence.
func (s *Screen) emit(sequence string) {
	s.scratch = append(s.scratch[:0], sequence...)
	_, _ = s.cells.Write(s.scratch)
}

// emitCSI hands the emulator a control sequence with these parameters.
func (s *Screen) emitCSI(final byte, params ...int) {
	b := s.scratch[:0]
	b = append(b, "\x1b["...)
	for i, n := range params {
		if i > 0 {
			b = append(b, ';')
		}
		b = strconv.AppendInt(b, int64(n), 10)
	}
	b = append(b, final)
	s.scratch = b
	_, _ = s.cells.Write(b)
}

// cursor counts the place past the right edge as a column, as tmux does.
func (s *Screen) cursor() (x, y int) {
	at := s.cells.CursorPosition()
	if s.pastEdge {
		return s.size.Cols, at.Y
	}
	return at.X, at.Y
}

func (s *Screen) moveTo(x, y int) {
	s.emitCSI('H', max(y, 0)+1, max(x, 0)+1)
	s.pastEdge = false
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

func (s *Screen) carriageReturn() {
	s.emit("\r")
	s.pastEdge = false
}

func (s *Screen) lineFeed() {
	if _, y := s.cursor(); y == s.bottom-1 {
		s.retire(s.top, s.top+1)
		s.emit("\n")
		s.rotate(s.top, 1)
		return
	}
	s.emit("\n")
}

func (s *Screen) reverseLineFeed() {
	if _, y := s.cursor(); y == s.top {
		s.scroll(-1)
		return
	}
	s.emit("\x1bM")
}

// scroll moves the region's text up by n rows, or down for a negative n.
func (s *Screen) scroll(n int) {
	height := s.bottom - s.top
	n = min(max(n, -height), height)
	if n > 0 {
		s.retire(s.top, s.top+n)
		s.emitCSI('S', n)
	} else {
		s.emitCSI('T', -n)
	}
	s.rotate(s.top, n)
}

// deleteLines takes out n rows at the cursor, or puts rows in for a negative n.
func (s *Screen) deleteLines(n int) {
	x, y := s.cursor()
	if y < s.top || y >= s.bottom {
		return
	}
	n = min(max(n, y-s.bottom), s.bottom-y)
	if n > 0 {
		s.emitCSI('M', n)
	} else {
		s.emitCSI('L', -n)
	}
	s.rotate(y, n)
	s.putBack(x, y)
}

// rotate makes the rows follow cells that have moved up by n, from top down to
// the bottom margin. Their rendered text moves with them.
func (s *Screen) rotate(top, n int) {
	rows := s.rows[top:s.bottom]
	if n > 0 {
		copy(rows, rows[n:])
		s.blanked(s.bottom-n, s.bottom)
	} else {
		copy(rows[-n:], rows)
		s.blanked(top, top-n)
	}
}

// blanked notes rows that were erased whole, perhaps in a background colour.
func (s *Screen) blanked(from, to int) {
	for y := from; y < to; y++ {
		s.rows[y] = row{}
		if s.cells.CellAt(0, y).Style.Bg != nil {
			s.rows[y] = row{stale: true, reach: s.size.Cols}
		}
	}
}

// eraseCells blanks columns from up to to of the cursor's row.
func (s *Screen) eraseCells(from, to int) {
	x, y := s.cursor()
	to = min(to, s.size.Cols)
	if from >= to {
		return
	}
	if from == 0 && to == s.size.Cols {
		s.emit("\x1b[2K")
		s.blanked(y, y+1)
		return
	}
	if from != x {
		s.moveTo(from, y)
		defer s.putBack(x, y)
	}
	// The emulator erases cell by cell, so spare it those that were never written.
	r := &s.rows[y]
	s.emitCSI('X', max(min(to, r.reach)-from, 1))
	if s.cells.CellAt(from, y).Style.Bg != nil && to > r.reach {
		s.emitCSI('X', to-from)
		r.reach = to
	}
	r.stale = true
	if to == s.size.Cols {
		r.wrapsAt = 0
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
	r := &s.rows[y]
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
	r.stale, r.wrapsAt = true, wrapsAt
}
