package paint_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"sluice/ui/paint"
)

// events feeds chunks to the reader. It returns what was sent at once, and
// what was sent only after a wait.
func events(t *testing.T, chunks ...string) (atOnce, later []string) {
	synctest.Test(t, func(*testing.T) {
		start := time.Now()
		r, w := io.Pipe()
		defer w.Close()
		sent := make(chan func(), 100)
		go paint.ReadInput(r, func(msg tea.Msg) {
			list := &later
			if time.Since(start) == 0 {
				list = &atOnce
			}
			sent <- func() { *list = append(*list, fmt.Sprint(msg)) }
		}, func(_ string, work func()) { work() })
		for _, chunk := range chunks {
			_, _ = io.WriteString(w, chunk)
		}
		<-time.After(time.Minute) // on the bubble's own clock
		for len(sent) > 0 {
			(<-sent)()
		}
	})
	return atOnce, later
}

func TestInput(t *testing.T) {
	t.Parallel()
	odd := "a\x1b[31m\xff\ufffd\r\n\x1b[<0;1;1M\x00" + strings.Repeat("修", 350_000)
	for name, c := range map[string]struct{ chunks, atOnce, later []string }{
		"esc is not held back":    {[]string{"\x1b", "x"}, []string{"esc", "x"}, nil},
		"alt chord":               {[]string{"\x1bb"}, []string{"alt+b"}, nil},
		"keys typed ahead":        {[]string{"\rhi\x1cx"}, []string{"enter", "h", "i", `ctrl+\`, "x"}, nil},
		"kitty keys":              {[]string{"\x1b[13;2u\x1b[27u"}, []string{"shift+enter", "esc"}, nil},
		"split sequence":          {[]string{"a\x1b", "[", "1;5", "A"}, []string{"a", "ctrl+up"}, nil},
		"split character":         {[]string{"\xe4\xbf", "\xae"}, []string{"修"}, nil},
		"esc after other keys":    {[]string{"a\x1b"}, []string{"a"}, []string{"esc"}},
		"unknown sequence":        {[]string{"\x1b[?9;9zx"}, []string{"x"}, nil},
		"paste, byte for byte":    {[]string{"\x1b[200~" + odd + "\x1b", "[20", "1~x"}, []string{odd, "x"}, nil},
		"paste that never closes": {[]string{"\x1b[200~abc"}, nil, []string{"abc"}},
	} {
		atOnce, later := events(t, c.chunks...)
		if !slices.Equal(atOnce, c.atOnce) || !slices.Equal(later, c.later) {
			t.Errorf("%s: got %.40q at once and %.40q later, want %.40q and %.40q", name, atOnce, later, c.atOnce, c.later)
		}
	}
}
