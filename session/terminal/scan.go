package terminal

import (
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

// stringLimit cuts a control string short; none that we act on comes near it.
const stringLimit = 4096

// scanner splits output into text, controls and sequences, across reads.
type scanner struct {
	parser *ansi.Parser
	// The parser would end a string at the byte 0x9C, which is also part of
	// characters such as ✳. So strings are collected here.
	inString parser.State
	payload  []byte
	partial  []byte // a character that a read cut in two
	last     string // the last character printed, until something else comes
}

func (s *Screen) startScanner() {
	s.scanner = scanner{parser: new(ansi.Parser)}
	s.parser.SetParamsSize(parser.MaxParamsSize)
	s.parser.SetHandler(ansi.Handler{HandleCsi: s.csi, HandleEsc: s.escape})
}

// replay draws text of our own without disturbing a sequence that the program
// has half written.
func (s *Screen) replay(text string) {
	theirs := s.scanner
	s.startScanner()
	s.scan([]byte(text))
	s.scanner, s.last = theirs, ""
}

func (s *Screen) scan(p []byte) {
	if len(s.partial) > 0 {
		p, s.partial = append(s.partial, p...), nil
	}
	for len(p) > 0 {
		b, n := p[0], 1
		switch {
		case s.inString != parser.GroundState:
			n = s.scanString(p)
		case b == ansi.ESC:
			s.parser.Reset()
			n = s.scanSequence(p)
		case b < ' ' || b == ansi.DEL:
			s.control(b)
		case s.parser.State() == parser.GroundState:
			n = s.scanText(p)
		case b < utf8.RuneSelf:
			n = s.scanSequence(p)
		default:
			s.parser.Reset()
			n = 0
		}
		p = p[n:]
	}
}

func (s *Screen) scanSequence(p []byte) int {
	for i, b := range p {
		if i > 0 && (b < ' ' || b >= ansi.DEL) {
			return i
		}
		s.parser.Advance(b)
		switch state := s.parser.State(); state {
		case parser.GroundState:
			return i + 1
		case parser.OscStringState, parser.DcsEntryState, parser.SosStringState, parser.PmStringState, parser.ApcStringState:
			s.inString, s.payload = state, s.payload[:0]
			s.parser.Reset()
			return i + 1
		}
	}
	return len(p)
}

// scanString leaves the terminator to be scanned as a control or a sequence.
func (s *Screen) scanString(p []byte) int {
	for i, b := range p {
		switch {
		case b == ansi.ESC, b == ansi.BEL && s.inString == parser.OscStringState:
			s.command(s.inString, string(s.payload), b)
			fallthrough
		case b == ansi.CAN, b == ansi.SUB:
			s.inString = parser.GroundState
			return i
		case b >= ' ' && len(s.payload) < stringLimit:
			s.payload = append(s.payload, b)
		}
	}
	return len(p)
}

func (s *Screen) scanText(p []byte) int {
	n, seen := 0, byte(0)
	for n < len(p) && p[n] >= ' ' && p[n] != ansi.DEL {
		seen |= p[n]
		n++
	}
	text := p[:n]
	if seen < utf8.RuneSelf {
		s.printASCII(text)
		return n
	}
	if n == len(p) {
		for cut := max(n-utf8.UTFMax+1, 0); cut < n; cut++ {
			if !utf8.FullRune(text[cut:]) {
				text, s.partial = text[:cut], append(s.partial, text[cut:]...)
				break
			}
		}
	}
	s.printUnicode(text)
	return n
}
