package paint_test

import (
	"bytes"
	"image"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"pgregory.net/rapid"

	"sluice/session/terminal"
	"sluice/supervisor/api/link"
	"sluice/ui/paint"
)

var (
	size  = terminal.Size{Cols: 30, Rows: 8}
	place = image.Rect(3, 1, 22, 6)
)

func scene() *paint.Scene {
	s := &paint.Scene{Size: size, Panes: []paint.Place{{Task: "api", Area: place}}}
	for range size.Rows {
		s.Rows = append(s.Rows, strings.Repeat("#", size.Cols))
	}
	return s
}

func send(c *paint.Canvas, frame terminal.Frame) {
	c.Frames([]link.Update{{Task: "api", Frame: frame}})
}

func emulator() *vt.Emulator {
	e := vt.NewEmulator(size.Cols, size.Rows)
	_, _ = e.WriteString(ansi.ResetModeAutoWrap)
	return e
}

// Frames of any size land on the pane's cells and nowhere else, and a pane
// painted again from memory, after a dialog, shows what was sent.
func TestPanesShowTheirSpansAndNothingOutside(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		outer := emulator()
		canvas := paint.NewCanvas(outer, colorprofile.TrueColor)
		canvas.Draw(scene())
		inner := terminal.Size{Cols: rapid.IntRange(2, 40).Draw(t, "cols"), Rows: rapid.IntRange(1, 9).Draw(t, "rows")}
		want := uv.NewScreenBuffer(inner.Cols, inner.Rows)
		dialog := image.Rectangle{}
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			if rapid.IntRange(0, 5).Draw(t, "toggle") == 0 {
				next := scene()
				if dialog.Empty() {
					x := rapid.IntRange(0, 24).Draw(t, "dialog")
					next.Dialog = paint.Dialog{Area: image.Rect(x, 2, x+5, 4), Rows: []string{"DDDDD", "DDDDD"}}
				}
				dialog = next.Dialog.Area
				canvas.Draw(next)
			}
			// As in real frames, no span cuts an earlier wide character in two.
			x, y := 2*rapid.IntRange(0, inner.Cols/2-1).Draw(t, "x"), rapid.IntRange(0, inner.Rows-1).Draw(t, "y")
			pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"ab", "c ", "修", "🙂"}), 1, 12).Draw(t, "text")
			text := ansi.Truncate(strings.Join(pieces, ""), inner.Cols-x, "")
			span := terminal.Span{X: x, Y: y, Width: ansi.StringWidth(text), Text: "\x1b[31m" + text + "\x1b[m"}
			uv.NewStyledString(span.Text).Draw(want, image.Rect(x, y, x+span.Width, y+1))
			send(canvas, terminal.Frame{Size: inner, Spans: []terminal.Span{span}})
		}
		for y := range size.Rows {
			for x := range size.Cols {
				at, content := image.Pt(x, y), "#"
				if at.In(dialog) {
					content = "D"
				} else if at.In(place) {
					content = " "
					if cell := want.CellAt(x-place.Min.X, y-place.Min.Y); cell != nil {
						content = cell.Content
						left, right := image.Pt(x-1, y), image.Pt(x+1, y)
						if cell.Width == 2 && (right.In(dialog) || !right.In(place)) || cell.Width == 0 && left.In(dialog) {
							content = " "
						}
					}
				}
				got := outer.CellAt(x, y)
				if got.Content != content || (content == "#" || content == "D") && got.Style.Fg != nil {
					t.Fatalf("cell %v is %q, want %q:\n%s", at, got.Content, content, outer.String())
				}
			}
		}
	})
}

func TestOnlyWhatChangedIsWritten(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	canvas := paint.NewCanvas(&out, colorprofile.TrueColor)
	canvas.Draw(scene())
	written := func() string { defer out.Reset(); return out.String() }
	written()

	if canvas.Draw(scene()); out.Len() > 0 {
		t.Errorf("an equal scene wrote %q", written())
	}
	changed := scene()
	changed.Rows[7] = "footer"
	canvas.Draw(changed)
	if got := written(); got != "\x1b[8;1Hfooter\x1b[24X" {
		t.Errorf("one changed row wrote %q", got)
	}
	send(canvas, terminal.Frame{Size: size, Spans: []terminal.Span{{X: 1, Width: 1, Text: "k"}}})
	if got := written(); got != "\x1b[2;5Hk" {
		t.Errorf("one changed cell wrote %q", got)
	}
}

func TestTheCursorIsThePanesOnlyWhileTyping(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	canvas := paint.NewCanvas(&out, colorprofile.TrueColor)
	canvas.Draw(scene())
	send(canvas, terminal.Frame{Size: terminal.Size{Cols: 20, Rows: 5}, Cursor: terminal.Cursor{X: 2, Y: 4, Visible: true, Shape: 5}})
	if strings.Contains(out.String(), ansi.ShowCursor) {
		t.Fatal("the cursor is shown although keys go to Sluice")
	}
	out.Reset()
	typing := scene()
	typing.Typing = "api"
	canvas.Draw(typing)
	if got, want := out.String(), "\x1b[6;6H\x1b[5 q"+ansi.ShowCursor; got != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
}

func TestColoursAreFittedToTheTerminal(t *testing.T) {
	t.Parallel()
	for profile, want := range map[colorprofile.Profile]string{
		colorprofile.TrueColor: "\x1b[1;38;2;255;0;0mred",
		colorprofile.ANSI256:   "\x1b[1;38;5;196mred",
		colorprofile.ASCII:     "\x1b[1mred",
	} {
		var out bytes.Buffer
		canvas := paint.NewCanvas(&out, profile)
		canvas.Draw(scene())
		send(canvas, terminal.Frame{Size: size, Spans: []terminal.Span{{Width: 3, Text: "\x1b[1;38;2;255;0;0mred\x1b[m"}}})
		if !strings.Contains(out.String(), want) {
			t.Errorf("%v: %q lacks %q", profile, out.String(), want)
		}
	}
}
