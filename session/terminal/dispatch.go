package terminal

import (
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

func (s *Screen) control(b byte) {
	s.last = ""
	switch b {
	case ansi.CR:
		s.carriageReturn()
	case ansi.LF, ansi.VT, ansi.FF:
		s.lineFeed()
	case ansi.BS:
		x, y := s.cursor()
		if x == 0 && y > 0 && s.rows[y-1].wrapsAt > 0 {
			x, y = s.size.Cols, y-1
		}
		s.moveTo(x-1, y)
	case ansi.HT:
		s.tab('I', 1)
	case ansi.SO, ansi.SI:
		s.shifted = b == ansi.SO
		s.applyCharset()
	case ansi.CAN, ansi.SUB:
		s.parser.Reset()
	}
}

func (s *Screen) escape(cmd ansi.Cmd) {
	s.last = ""
	if set := int(cmd.Intermediate()) - '('; set == 0 || set == 1 {
		s.drawing[set] = cmd.Final() == '0'
		s.applyCharset()
	}
	switch cmd {
	case '7':
		s.saveCursor()
	case '8':
		s.restoreCursor()
	case 'D':
		s.lineFeed()
	case 'E':
		s.lineFeed()
		s.carriageReturn()
	case 'H':
		s.atCursor().emit("\x1bH")
	case 'M':
		s.reverseLineFeed()
	case '=', '>':
		s.keypad = cmd == '='
	case 'c':
		s.resetModes()
		s.clearIntoHistory()
		s.moveTo(0, 0)
	}
}

// param returns a parameter, small enough to loop over. Zero counts as missing.
func param(params ansi.Params, i, missing int) int {
	if n, _, _ := params.Param(i, 0); n > 0 {
		return min(n, 1<<15)
	}
	return missing
}

func (s *Screen) csi(cmd ansi.Cmd, params ansi.Params) {
	if cmd == 'm' {
		uv.ReadStyle(params, &s.pen)
		s.setPen(s.pen)
		return
	}
	n := param(params, 0, 1)
	if cmd == 'b' {
		s.repeat(n)
	}
	s.last = ""

	switch x, y := s.cursor(); cmd {
	case 'A':
		s.moveDown(-n)
	case 'B', 'e':
		s.moveDown(n)
	case 'C', 'a':
		s.moveTo(x+n, y)
	case 'D':
		s.moveTo(x-n, y)
	case 'E':
		s.moveDown(n)
		s.carriageReturn()
	case 'F':
		s.moveDown(-n)
		s.carriageReturn()
	case 'G', '`':
		s.moveTo(n-1, y)
	case 'd':
		s.address(x, n-1)
		s.pastEdge = x == s.size.Cols
	case 'H', 'f':
		s.address(param(params, 1, 1)-1, n-1)
	case 'I', 'Z':
		s.tab(cmd.Final(), min(n, s.size.Cols))
		s.pastEdge = false
	case 'g':
		s.atCursor().emitCSI('g', param(params, 0, 0))
	case 'J':
		s.eraseInDisplay(param(params, 0, 0))
	case 'K':
		s.eraseInLine(param(params, 0, 0))
	case 'X':
		s.eraseCells(x, x+n)
	case '@':
		s.shiftCells(n)
	case 'P':
		s.shiftCells(-n)
	case 'L':
		s.deleteLines(-n)
	case 'M':
		s.deleteLines(n)
	case 'S':
		s.scroll(n)
	case 'T':
		s.scroll(-n)
	case 'r':
		if bottom := min(param(params, 1, s.size.Rows), s.size.Rows); n < bottom {
			s.setMargins(n-1, bottom)
			s.address(0, 0)
		}
	case 's':
		s.saveCursor()
	case 'u':
		s.restoreCursor()
	default:
		s.configure(cmd, params)
		s.answer(cmd, param(params, 0, 0))
	}
}

// A command's prefix and intermediate byte, to add to its final byte.
const (
	private = '?' << parser.PrefixShift
	greater = '>' << parser.PrefixShift
	less    = '<' << parser.PrefixShift
	equals  = '=' << parser.PrefixShift
	dollar  = '$' << parser.IntermedShift
	space   = ' ' << parser.IntermedShift
	bang    = '!' << parser.IntermedShift
)
