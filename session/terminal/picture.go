package terminal

import (
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// picture is a screen's contents apart from its cells. It can be drawn again at
// any size, which is how both resizing and the alternate screen work.
type picture struct {
	lines []line
	x, y  int // the cursor
	size  Size
	pen   uv.Style
}

func (s *Screen) picture() *picture {
	p := &picture{size: s.size, lines: make([]line, s.size.Rows)}
	p.x, p.y = s.cursor()
	for y := range p.lines {
		p.lines[y] = s.row(y)
	}
	return p
}

// wholePicture includes what a resize has cut off the alternate screen.
func (s *Screen) wholePicture() *picture {
	if s.uncut != nil {
		return s.uncut
	}
	return s.picture()
}

// atEnd drops the blank rows at the bottom and puts the cursor after the text.
func (p picture) atEnd() *picture {
	for len(p.lines) > 0 && p.lines[len(p.lines)-1].width == 0 {
		p.lines = p.lines[:len(p.lines)-1]
	}
	if p.x, p.y = 0, 0; len(p.lines) > 0 {
		p.y = len(p.lines) - 1
		p.x = p.lines[p.y].width
	}
	return &p
}

// redraw wipes the screen and calls draw with the modes of a new terminal.
func (s *Screen) redraw(pen uv.Style, draw func()) {
	theirs := s.modes
	s.drawPlainly()
	s.eraseRows(0, s.size.Rows)
	s.moveTo(0, 0)
	draw()
	s.modes = theirs
	s.setMargins(s.top, s.bottom)
	s.applyCharset()
	s.setPen(pen)
}

// flow draws a picture on the main screen, wrapping its lines afresh. What
// doesn't fit scrolls into the history. The cursor stays with its character.
func (s *Screen) flow(p *picture) {
	used := max(len(p.atEnd().lines), min(p.y+1, len(p.lines)))
	s.redraw(p.pen, func() {
		var x, y int
		for i, l := range p.lines[:used] {
			if i == p.y {
				x, y = s.cursor()
				y += s.retired
				if x += p.x; x > s.size.Cols || x == s.size.Cols && p.x < l.width {
					x, y = x%s.size.Cols, y+x/s.size.Cols
				}
			}
			s.replay(l.text)
			if i == p.y {
				if _, end := s.cursor(); y > end+s.retired {
					x, y = s.size.Cols, end+s.retired // it stood beyond the text
				}
			}
			if !l.wrapped && i < used-1 {
				s.lineFeed()
				s.carriageReturn()
			}
		}
		s.putBack(x, y-s.retired)
		s.above = max(s.retired-y, 0)
	})
}

// flowBelowHistory is flow for a picture taken at another size: a screen that
// has grown takes back the rows that scrolled off it.
func (s *Screen) flowBelowHistory(p picture) {
	if p.size != s.size {
		recalled := s.history.recall(s.size.Rows * 4)
		p.lines, p.y = append(recalled, p.lines...), max(p.y+len(recalled)-s.above, 0)
	}
	s.flow(&p)
}

// clip draws a picture on the alternate screen, whose rows are not lines of text.
func (s *Screen) clip(p *picture) {
	top := max(p.y+1-s.size.Rows, 0)
	s.redraw(p.pen, func() {
		var rows []string
		for _, l := range p.lines[top:min(len(p.lines), top+s.size.Rows)] {
			rows = append(rows, l.cut(s.size.Cols).text)
		}
		s.replay(strings.Join(rows, "\r\n"))
		s.moveTo(p.x, p.y-top)
	})
}

func (s *Screen) enterAlternate() {
	if s.main != nil {
		return
	}
	s.main = s.picture()
	s.main.pen, s.kitty[1] = s.pen, nil
	s.redraw(s.main.pen, func() { s.putBack(s.main.x, s.main.y) })
}

func (s *Screen) leaveAlternate() {
	if main := s.main; main != nil {
		s.main, s.uncut = nil, nil
		s.flowBelowHistory(*main)
	}
}

// Resize loses no text: the main screen is wrapped afresh, and the alternate
// screen is kept whole until its program draws again.
func (s *Screen) Resize(size Size) {
	s.change(func() {
		if size = size.bounded(); size == s.size {
			return
		}
		s.release()
		p := s.wholePicture()
		p.pen = s.pen
		s.cells.Resize(size.Cols, size.Rows)
		s.size, s.top, s.bottom = size, 0, size.Rows
		s.rows = newRows(size.Rows, row{inCells: true})
		if s.main == nil {
			s.flowBelowHistory(*p)
			return
		}
		s.uncut = p
		s.clip(p)
	})
}
