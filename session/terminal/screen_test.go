package terminal

import (
	"bytes"
	"fmt"
	"image/color"
	"slices"
	"strings"
	"testing"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func fed(size Size, output string) *Screen {
	s := NewScreen(size)
	s.Begin()
	s.Feed([]byte(output))
	return s
}

func TestQueriesAreAnswered(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"\x1b[c":                          "\x1b[?62;22c",
		"\x1b[>c":                         "\x1b[>1;10;0c",
		"\x1b[>0q":                        "\x1bP>|sluice\x1b\\",
		"\x1b[5n":                         "\x1b[0n",
		"\n界\x1b[6n":                      "\x1b[2;3R",
		"\x1b[3;9r\x1b[?6h\x1b[6n":        "\x1b[1;1R",
		"\x1b[18t":                        "\x1b[8;40;120t",
		"\x1b[?2026$p":                    "\x1b[?2026;2$y",
		"\x1b[?2004h\x1b[?2004$p":         "\x1b[?2004;1$y",
		"\x1b[?1016h\x1b[?1016$p":         "\x1b[?1016;0$y",
		"\x1b[>5u\x1b[>1u\x1b[<u\x1b[?u":  "\x1b[?5u",
		"\x1b[>5u\x1b[=1;3u\x1b[?u":       "\x1b[?4u",
		"\x1b[>5u\x1b[?1049h\x1b[?u":      "\x1b[?0u",
		"\x1b]11;?\a":                     "\x1b]11;rgb:ffff/ffff/eeee\a",
		"\x1b]10;?\x1b\\":                 "\x1b]10;rgb:1111/1111/1111\x1b\\",
		"\x1b[?996n":                      "\x1b[?997;2n",
		"\x1b]4;196;?\a":                  "\x1b]4;196;rgb:ffff/0000/0000\a",
		"\x1b]7501;?\x1b\\":               "\x1b]7501;?\x1b\\",
		"\x1bP+q544e\x1b\\":               "\x1bP0+r\x1b\\",
		"\x1b]52;c;?\a\x1b]2;x\a\x1b[21t": "",
	} {
		s := NewScreen(DefaultSize)
		s.SetColors(Colors{Foreground: color.RGBA{0x11, 0x11, 0x11, 0xff}, Background: color.RGBA{0xff, 0xff, 0xee, 0xff}})
		if got := s.Feed([]byte(query)).Reply; string(got) != want {
			t.Errorf("%q: reply %q, want %q", query, got, want)
		}
	}
}

func TestOutputMayBeCutAnywhere(t *testing.T) {
	t.Parallel()
	const output = "\x1b]0;✳ a;b\a\x1b[31me\u0301👩‍💻⚠️🇯🇵世\x1b]7501;state=idle\x1b\\ x"
	s := fed(Size{Cols: 9, Rows: 3}, "")
	var signals []Signal
	for i := range len(output) {
		signals = append(signals, s.Feed([]byte{output[i]}).Signals...)
	}
	if want := "e\u0301👩‍💻⚠️🇯🇵世\n x\n"; s.Text() != want || !slices.Equal(signals, []Signal{{0, "✳ a;b"}, {7501, "state=idle"}}) {
		t.Errorf("screen %q, signals %v", s.Text(), signals)
	}
}

func numbered(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "\x1b[32m%d\x1b[m 世界 and some more words\r\n", i)
	}
	return text.String()
}

func TestHistoryKeepsTenThousandRowsAndSurvivesSaving(t *testing.T) {
	t.Parallel()
	s := fed(Size{Cols: 40, Rows: 5}, numbered(0, 10_504)+"end")
	lines := s.History()
	if len(lines) != HistoryLimit+5 || lines[0] != "\x1b[0;32m500\x1b[m 世界 and some more words" {
		t.Fatalf("%d lines, the first %q", len(lines), lines[0])
	}
	var saved bytes.Buffer
	check(t, s.Save(&saved))
	loaded := NewScreen(DefaultSize)
	check(t, loaded.Load(&saved))
	if !slices.Equal(loaded.History(), lines) || loaded.Text() != s.Text() || loaded.Size() != s.Size() {
		t.Errorf("loaded %v:\n%s", loaded.Size(), loaded.Text())
	}
	if loaded.Load(strings.NewReader("something else")) == nil {
		t.Error("loaded what is not a screen")
	}
}

func allText(s *Screen) []string { return styledRows(strings.Join(s.History(), "\n") + "\n") }

func TestResizingLosesNoText(t *testing.T) {
	t.Parallel()
	size := Size{Cols: 40, Rows: 6}
	for name, output := range map[string]string{
		"main screen":             numbered(0, 9) + "\x1b[1m$ a command being typed\x1b[5D",
		"cursor above the end":    numbered(0, 3) + "status\x1b[2A",
		"cursor past the edge":    strings.Repeat("x", 40),
		"alternate screen":        numbered(0, 9) + "\x1b[?1049h\x1b[H" + numbered(20, 25) + "\x1b[2;30H",
		"after leaving alternate": numbered(0, 9) + "\x1b[?1049hother\x1b[?1049l",
	} {
		s, untouched := fed(size, output), fed(size, output)
		for _, other := range []Size{{Cols: 13, Rows: 6}, {Cols: 90, Rows: 30}, {Cols: 7, Rows: 5}, size} {
			if s.Resize(other); !slices.Equal(allText(s), allText(untouched)) {
				t.Errorf("%s at %v:\n%q, want\n%q", name, other, s.History(), untouched.History())
			}
		}
		s.Feed([]byte("!"))
		untouched.Feed([]byte("!"))
		if got, want := s.picture().lines, untouched.picture().lines; !slices.Equal(got, want) {
			t.Errorf("%s, back at its size:\n%#v, want\n%#v", name, got, want)
		}
	}
}

func BenchmarkFeed(b *testing.B) {
	outputs := recordings(b)
	outputs["log"] = bytes.Repeat([]byte("2026-01-02T03:04:05Z \x1b[32mINFO\x1b[m GET /invites/redeem status=200 took=12ms user=4711\r\n"), 1000)
	for name, output := range outputs {
		b.Run(name, func(b *testing.B) {
			s := NewScreen(DefaultSize)
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				for piece := range slices.Chunk(output, 4096) {
					s.Feed(piece)
				}
			}
		})
	}
}
