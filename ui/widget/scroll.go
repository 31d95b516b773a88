package widget

import (
	"math"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// The keys that scroll, wherever anything does.
var (
	LineDown     = Bind("j ↓", "down a line", "j", "down")
	LineUp       = Bind("k ↑", "up a line", "k", "up")
	PageDown     = Bind("pgdown", "down a page; also ctrl+f", "pgdown", "ctrl+f")
	PageUp       = Bind("pgup", "up a page; also ctrl+b, b", "pgup", "ctrl+b", "b")
	HalfPageDown = Bind("ctrl+d", "down half a page")
	HalfPageUp   = Bind("ctrl+u", "up half a page")
	Top          = Bind("g", "to the top", "g", "home")
	Bottom       = Bind("G", "to the end", "G", "end")
)

// PagingKeys lists the keys that scroll by more than a line.
func PagingKeys() []key.Binding {
	return []key.Binding{PageDown, PageUp, HalfPageDown, HalfPageUp, Top, Bottom}
}

// ScrollLines is how far down msg scrolls a window of that height: negative for
// up, and 0 if it doesn't scroll. A page keeps one line of the last in view.
func ScrollLines(msg tea.Msg, height int) int {
	if wheel, ok := msg.(tea.MouseWheelMsg); ok {
		return WheelLines(wheel.Mouse())
	}
	page := max(height-1, 1)
	for _, move := range []struct {
		down, up key.Binding
		lines    int
	}{{LineDown, LineUp, 1}, {PageDown, PageUp, page}, {HalfPageDown, HalfPageUp, (page + 1) / 2}, {Bottom, Top, math.MaxInt32}} {
		switch {
		case Pressed(msg, move.down):
			return move.lines
		case Pressed(msg, move.up):
			return -move.lines
		}
	}
	return 0
}

// WheelLines is how far down a mouse event scrolls.
func WheelLines(mouse tea.Mouse) int {
	switch mouse.Button {
	case tea.MouseWheelDown:
		return 3
	case tea.MouseWheelUp:
		return -3
	}
	return 0
}
