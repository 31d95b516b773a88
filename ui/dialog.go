package ui

import (
	"fmt"
	"image"
	"math"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/ui/theme"
)

// dialog lies over the panes and takes the keys.
type dialog interface {
	update(m *model, msg tea.Msg) tea.Cmd
	// view draws it within room. The cursor is relative to its own corner.
	view(m *model, room image.Point) (string, *tea.Cursor)
}

// margin is the cells between a dialog's outer edge and its text.
const margin = 3

// frame boxes a dialog's lines, with air around them where there is room.
func (m *model) frame(box theme.Box, lines []string, room image.Point, hints ...theme.Hint) string {
	if len(lines)+4 <= room.Y {
		lines = append(append([]string{""}, lines...), "")
	}
	box.Height, box.Edge = min(len(lines)+2, room.Y), theme.Active
	box.Title = m.look.Strong.Render(plain.Line(box.Title))
	box.Foot = m.look.Hints(box.Width-9-ansi.StringWidth(box.Aside), hints...)
	indent := strings.Repeat(" ", margin-1)
	return m.look.Box(box, indent+strings.Join(lines, "\n"+indent))
}

// wrap makes anyone's text into lines that are safe to print.
func wrap(text string, width int) []string {
	return strings.Split(ansi.Wrap(strings.ReplaceAll(plain.Text(text), "\t", "    "), max(width, 1), ""), "\n")
}

// scroll is how far down some lines are shown.
type scroll struct{ top, height int }

// distance is how many lines a key or the wheel moves, if it is one that scrolls.
func distance(msg tea.Msg, height int) int {
	const far = math.MaxInt32
	switch msg := msg.(type) {
	case tea.MouseWheelMsg:
		return map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button]
	case tea.KeyPressMsg:
		if key.Matches(msg, scrollKeys.page, scrollKeys.ends) {
			page := max(height-1, 1)
			return map[string]int{
				"pgup": -page, "pgdown": page, "ctrl+u": -(page + 1) / 2, "ctrl+d": (page + 1) / 2, "g": -far, "home": -far, "G": far, "end": far,
			}[msg.String()]
		}
	}
	return 0
}

// window returns the lines in view, and says how many lie beyond them.
func (s *scroll) window(lines []string, height int) (shown []string, beyond string) {
	s.height = max(height, 1)
	s.top = max(min(s.top, len(lines)-s.height), 0)
	end := min(s.top+s.height, len(lines))
	switch {
	case end < len(lines):
		beyond = fmt.Sprintf("↓ %d more", len(lines)-end)
	case s.top > 0:
		beyond = fmt.Sprintf("↑ %d more", s.top)
	}
	return lines[s.top:end], beyond
}

// page is a dialog of text. With yes set it is a question, and only y says yes:
// a stray enter must not.
type page struct {
	title  string
	widest int
	text   func(width int) []string
	does   string
	yes    func() tea.Cmd
	scroll
}

func (m *model) ask(question, does, text string, yes func() tea.Cmd) {
	m.dialog = &page{title: question, widest: 64, does: does, yes: yes, text: func(width int) []string { return wrap(text, width) }}
}

func (p *page) update(m *model, msg tea.Msg) tea.Cmd {
	p.top += distance(msg, p.height)
	switch press, _ := msg.(tea.KeyPressMsg); {
	case p.yes != nil && key.Matches(press, yesKey):
		m.dialog = nil
		return p.yes()
	case key.Matches(press, closeKey, noKey), p.yes == nil && key.Matches(press, boardKeys.help, boardKeys.details, formKeys.submit):
		m.dialog = nil
	case key.Matches(press, inboxKeys.move):
		p.top += direction(press).Y
	case key.Matches(press, boardKeys.stop):
		// Nothing that is merely being read stands in the way of a stop.
		m.dialog = nil
		return m.command(press)
	}
	return nil
}

func (p *page) view(m *model, room image.Point) (string, *tea.Cursor) {
	box := theme.Box{Width: min(room.X, p.widest), Title: p.title}
	lines, beyond := p.window(p.text(box.Width-2*margin), room.Y-2)
	if beyond != "" {
		box.Aside = m.look.Warn.Render(beyond)
	}
	hints := []theme.Hint{hint(closeKey, "back")}
	if p.yes != nil {
		hints = []theme.Hint{hint(yesKey, p.does), hint(closeKey, "cancel")}
	}
	return m.frame(box, lines, room, hints...), nil
}
