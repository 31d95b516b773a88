package terminal

import (
	"bytes"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// clusterLimit is the most bytes in one cell. The longest emoji take 35.
const clusterLimit = 48

func (s *Screen) printASCII(text []byte) {
	final := string(text[len(text)-1:])
	for len(text) > 0 {
		n := min(len(text), s.makeRoom(1))
		s.put(text[:n], n)
		text = text[n:]
	}
	s.last = final
}

func (s *Screen) printUnicode(text []byte) {
	if !utf8.Valid(text) {
		text = bytes.Map(func(r rune) rune { return r }, text)
	}
	text = s.rejoin(text)
	for len(text) > 0 {
		size, width := firstCluster(text)
		if width == 0 || size > clusterLimit {
			// The emulator would give a character without width a cell of its own.
			text, s.last = text[size:], ""
			continue
		}
		room := s.makeRoom(width)
		start, end := 0, size
		for end < len(text) {
			size, more := firstCluster(text[end:])
			if more == 0 || size > clusterLimit || width+more > room {
				break
			}
			start, end, width = end, end+size, width+more
		}
		s.put(text[:end], width)
		text, s.last = text[end:], string(text[start:end])
	}
}

// rejoin steps back over the last character if text begins with more of it, as
// when a read ended between a letter and its accent.
func (s *Screen) rejoin(text []byte) []byte {
	if s.last == "" || len(text) == 0 || standsAlone(text) {
		return text
	}
	joined := append([]byte(s.last), text...)
	if size, _ := firstCluster(joined); size <= len(s.last) {
		return text
	}
	_, width := firstCluster([]byte(s.last))
	x, y := s.cursor()
	s.moveTo(x-width, y)
	return joined
}

// firstCluster measures the first character as the emulator will. That one never
// joins an ASCII character to what precedes it.
func firstCluster(text []byte) (size, width int) {
	if standsAlone(text) {
		if _, size = utf8.DecodeRune(text); size == len(text) || standsAlone(text[size:]) {
			return size, 1
		}
	}
	end := 1
	for end < len(text) && end <= 2*clusterLimit && text[end] >= utf8.RuneSelf {
		end++
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	cluster, width := ansi.FirstGraphemeCluster(text[:end], ansi.GraphemeWidth)
	return len(cluster), width
}

// standsAlone reports whether text begins with ASCII or box drawing: one cell
// wide everywhere, and never part of the character before.
func standsAlone[T string | []byte](text T) bool {
	return text[0] < utf8.RuneSelf || len(text) > 2 && text[0] == 0xe2 && (text[1] == 0x94 || text[1] == 0x95)
}

// makeRoom wraps unless width cells are left in the row, and returns how many are.
func (s *Screen) makeRoom(width int) int {
	x, y := s.cursor()
	switch {
	case x+width <= s.size.Cols:
		return s.size.Cols - x
	case s.noWrap:
		s.moveTo(s.size.Cols-width, y)
		return width
	}
	r := s.rows[y]
	if r.wrapsAt, r.stale = x, true; !r.inCells {
		r.padTo(x)
	}
	s.lineFeed()
	s.carriageReturn()
	return s.size.Cols
}

// put prints text that is known to fit in the row.
func (s *Screen) put(text []byte, width int) {
	if s.insert {
		s.shiftCells(width)
	}
	x, y := s.cursor()
	r := s.rows[y]
	if r.inCells || x < r.reach || s.drawsLines() {
		s.putInCells(text, width)
	} else {
		r.padTo(x)
		r.draft.add(s.style, text)
	}
	r.stale, r.reach = true, max(r.reach, x+width)
	s.x, s.pastEdge = min(x+width, s.size.Cols-1), x+width >= s.size.Cols && !s.noWrap
}

func (s *Screen) putInCells(text []byte, width int) {
	x, y := s.cursor()
	s.toCells(y)
	for _, edge := range [...]int{x, x + width} {
		// The emulator would leave a half-covered wide character's colours behind.
		if c := s.cells.CellAt(edge, y); c != nil && c.Width == 0 && edge > 0 && s.cells.CellAt(edge-1, y).Width == 2 {
			s.cells.SetCell(edge-1, y, nil)
			s.cells.SetCell(edge, y, nil)
		}
	}
	_, _ = s.atCursor().Write(text)
}

// repeat prints the last character again, at most to the end of the row.
func (s *Screen) repeat(n int) {
	x, _ := s.cursor()
	if last := s.last; last != "" {
		s.last = ""
		s.printUnicode(bytes.Repeat([]byte(last), min(n, s.size.Cols-x)))
	}
}
