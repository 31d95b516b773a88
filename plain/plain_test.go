package plain_test

import (
	"testing"

	"sluice/plain"
)

func TestControlsAreSpelledOut(t *testing.T) {
	for _, c := range []struct{ in, text, line string }{
		{"café 修正", "café 修正", "café 修正"},
		{"a\x1b[2Jb\x7f", "a^[[2Jb^?", "a^[[2Jb^?"},
		{"a\r\nb\tc\r", "a\nb\tc^M", "a^M^Jb^Ic^M"},
		{"\u009b1m\xff", `\u009b1m\xff`, `\u009b1m\xff`},
		{"if \u202eadmin", `if \u202eadmin`, `if \u202eadmin`},
	} {
		if got := plain.Text(c.in); got != c.text {
			t.Errorf("Text(%q) = %q, want %q", c.in, got, c.text)
		}
		if got := plain.Line(c.in); got != c.line {
			t.Errorf("Line(%q) = %q, want %q", c.in, got, c.line)
		}
	}
}
