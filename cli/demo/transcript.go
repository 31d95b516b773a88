package demo

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"sluice/plain"
	"sluice/safe"
)

// transcript is a scripted agent's screen. Like a real agent's, it wraps at
// words and is drawn again when the pane changes size.
type transcript struct {
	mu      sync.Mutex
	entries []entry
}

type entry struct {
	style        lipgloss.Style
	bullet, text string
}

func newTranscript() *transcript {
	t := new(transcript)
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	safe.Go("redrawing", func() {
		for range resized {
			t.redraw()
		}
	})
	t.add(entry{style: lipgloss.NewStyle().Reverse(true), text: " scripted agent: no model, no real cost "})
	return t
}

func draw(entries ...entry) (drawn string) {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	for _, e := range entries {
		for line := range strings.SplitSeq(lipgloss.Wrap(e.text, width-3, ""), "\n") {
			drawn += e.style.Render(e.bullet+line) + "\n"
			e.bullet = "  "
		}
	}
	return drawn
}

func (t *transcript) add(entries ...entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries = append(t.entries, entries...)
	fmt.Print(draw(entries...))
}

func (t *transcript) redraw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Print(ansi.CursorHomePosition + ansi.EraseEntireScreen + ansi.EraseEntireDisplay + draw(t.entries...))
}

func colored(color ansi.BasicColor) lipgloss.Style { return lipgloss.NewStyle().Foreground(color) }

func (t *transcript) say(text string) { t.add(entry{bullet: "• ", text: text}) }

// hint speaks to the user, out of character.
func (t *transcript) hint(text string) {
	t.add(entry{}, entry{colored(ansi.Cyan).Bold(true), "▸ ", text}, entry{})
}

func (t *transcript) tool(name, object string) {
	t.add(entry{bullet: "• ", text: colored(ansi.Magenta).Render(name) + " " + object})
}

func (t *transcript) outcome(ok bool, text string) {
	color := ansi.Green
	if !ok {
		color = ansi.Red
	}
	t.add(entry{colored(color), "  ", text})
}

// heard replaces the terminal's own echo of a message.
func (t *transcript) heard(message string) {
	t.add(entry{colored(ansi.Yellow), "> ", plain.Line(message)})
	t.redraw()
}
