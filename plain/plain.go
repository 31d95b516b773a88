// Package plain makes text from agents, files and users safe to print: every
// control character is spelled out, so none of it can drive a terminal.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text keeps line breaks and tabs and spells out every other control.
func Text(s string) string { return spell(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// Line is Text for a single line: line breaks and tabs are spelled out too.
func Line(s string) string { return spell(s, "") }

func spell(s, keep string) string {
	var out strings.Builder
	out.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r >= ' ' && r < 0x7f, strings.ContainsRune(keep, r):
			out.WriteByte(s[0])
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r < ' ', r == 0x7f:
			out.WriteByte('^')
			out.WriteByte(s[0] ^ 0x40)
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			// Direction overrides can make code read differently from how it runs.
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Count words a quantity of a regular noun: "1 file", "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Clip cuts text to about that many bytes, at a character's end.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
