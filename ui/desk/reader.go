package desk

import (
	"fmt"
	"math"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/supervisor/api"
	"sluice/ui/diffview"
	"sluice/ui/widget"
)

// splitWidth is the width from which a diff starts side by side.
const splitWidth = 150

// A reader is a diff with the keys that both pages share.
type reader struct {
	*diffview.View
	desk          *Desk
	look          diffview.Look
	split, chosen bool // chosen: the person has picked the layout
}

func newReader(d *Desk) *reader {
	look := diffview.Look{Dark: d.theme.Dark, Profile: d.theme.Profile}
	return &reader{View: diffview.New(look), desk: d, look: look}
}

func (r *reader) draw(width, height int) []string {
	// The terminal may name its background after the first frame.
	if r.look.Dark != r.desk.theme.Dark {
		r.look.Dark = r.desk.theme.Dark
		r.SetLook(r.look)
	}
	if !r.chosen {
		r.split = width >= splitWidth
	}
	r.SetSplit(r.split)
	return r.Render(width, height)
}

func (r *reader) press(msg tea.KeyPressMsg) tea.Cmd {
	k := keys()
	for _, move := range []struct {
		forward, backward key.Binding
		by                func(int)
	}{
		{widget.LineDown, widget.LineUp, r.Move},
		{widget.PageDown, widget.PageUp, r.Page},
		{widget.HalfPageDown, widget.HalfPageUp, r.HalfPage},
		{widget.Bottom, widget.Top, func(way int) { r.Move(way * math.MaxInt32) }},
		{k.right, k.left, r.Pan},
		{k.nextFile, k.previousFile, r.NextFile},
		{k.nextHunk, k.previousHunk, r.NextHunk},
		{k.nextMatch, k.previousMatch, func(way int) { r.NextMatch(way) }},
	} {
		if key.Matches(msg, move.forward) {
			move.by(1)
		} else if key.Matches(msg, move.backward) {
			move.by(-1)
		}
	}
	switch {
	case key.Matches(msg, k.context), key.Matches(msg, k.open) && r.Spot().Gap:
		return r.expand()
	case key.Matches(msg, k.open):
		r.ToggleFold()
	case key.Matches(msg, k.split):
		r.split, r.chosen = !r.split, true
	case key.Matches(msg, k.search):
		r.desk.prompt("Search the diff", "search", widget.NewField("a capital letter makes case matter"), r.search)
	}
	return nil
}

func (r *reader) search(text string) tea.Cmd {
	if !r.Search(text) && text != "" {
		return r.desk.say(fmt.Sprintf("%q is not in the diff.", text))
	}
	return nil
}

func (r *reader) expand() tea.Cmd {
	blob := r.Expand()
	if blob == "" {
		return nil
	}
	place := r.Spot().Place
	return widget.Call(r.desk.caller, api.Blob, blob, func(content []byte) tea.Cmd {
		r.Supply(blob, content)
		if r.Spot().Place == place {
			r.Expand()
		}
		return nil
	})
}

// point takes a click or the wheel, with y counted from the diff's first line.
func (r *reader) point(mouse tea.Mouse, y int) {
	if mouse.Button == tea.MouseLeft && y >= 0 {
		r.Click(y)
	}
	r.Scroll(widget.WheelLines(mouse))
}
