package terminal

import (
	"bytes"

	uv "github.com/charmbracelet/ultraviolet"
)

// draft is the text of a row that has only been written from left to right since
// it was blank. Logs and most redraws never do anything else, so their rows go
// to viewers and into the history without becoming cells. That is most of the
// emulator's cost, and all the cost of rendering.
type draft struct {
	text  []byte // as in a line, but not yet ended
	style []byte // the sequence active at its end; empty for the default
}

func (d *draft) add(style, text []byte) {
	if !bytes.Equal(style, d.style) {
		d.text = append(d.text, style...)
		if d.style = d.text[len(d.text)-len(style):]; len(style) == 0 {
			d.text = append(d.text, resetStyle...)
		}
	}
	d.text = append(d.text, text...)
}

var blanks = bytes.Repeat([]byte{' '}, maxSize.Cols)

// padTo extends a drafted row with blanks.
func (r *row) padTo(x int) {
	if x > r.reach {
		r.draft.add(nil, blanks[:x-r.reach])
		r.reach = x
	}
}

// drafted is render for a row that is not in the cells.
func (r *row) drafted() line {
	text, width := r.draft.text, r.reach
	if len(r.draft.style) > 0 {
		text = append(text, resetStyle...)
	}
	for width > r.wrapsAt && text[len(text)-1] == ' ' {
		text, width = text[:len(text)-1], width-1
	}
	return line{text: string(text), width: width, wrapped: r.wrapsAt > 0}
}

// toCells hands a row to the emulator, for an edit that a draft can't take.
func (s *Screen) toCells(y int) {
	r := s.rows[y]
	if !r.inCells && r.reach > 0 {
		s.cells.at(0, y, &uv.Style{}).emit(plainCharset)
		_, _ = s.cells.Write(append(r.draft.text, resetStyle...))
		s.applyCharset()
	}
	r.inCells, r.stale = true, true
}
