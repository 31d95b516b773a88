package ui

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// footer says where keys go, and which of them matter now.
func (m *model) footer() string {
	th, width := m.theme, m.size.Cols-2
	lead := ""
	switch {
	case m.history != nil:
		lead = theme.Badge(th.Accent, "history") + " "
	case m.typing != "":
		lead = theme.Badge(th.Typing, "keys go to "+theme.Cut(plain.Line(m.typing), 24)) + " "
		if t, _ := m.view.Task(m.typing); !isActive(t) {
			lead += th.Warn.Render("It has ended.") + " "
		}
	}
	hints := m.hints()
	if m.notice.text != "" && !m.notice.isError {
		// The way out stays on screen, whatever is said.
		kept := 0
		if m.typing != "" {
			kept = lipgloss.Width(th.Hints(width, hints...)) + 2
		}
		lead += theme.Cut(th.Strong.Render(plain.Line(m.notice.text)), width-kept-lipgloss.Width(lead)) + "  "
		if lipgloss.Width(lead+th.Hints(width, hints[max(len(hints)-1, 0):]...)) > width {
			hints = nil
		}
	}
	if m.history != nil && m.history.input != nil {
		return m.history.prompt(th, " "+lead, width+1)
	}
	return " " + theme.Cut(lead+th.Hints(width-lipgloss.Width(lead), hints...), width)
}

func (m *model) hints() []theme.Hint {
	k := &dashboardKeys
	quit := widget.Hint(k.quit, cmp.Or(m.options.Leaving, "quit"))
	switch {
	case m.dialog != nil:
		return nil
	case m.typing != "":
		return []theme.Hint{widget.Hint(m.leave, "back to Sluice")}
	case m.history != nil:
		h := &historyKeys
		return []theme.Hint{
			widget.Hint(h.search, "search"), widget.Hint(h.again, "next"), widget.Hint(h.mark, "select"), widget.Hint(h.copy, "copy"),
			widget.Hint(k.zoom, "zoom"), widget.Hint(widget.Back, "back"),
		}
	case m.index() < 0:
		return slices.Concat([]theme.Hint{widget.Hint(k.create, "new")}, m.baseHints(), []theme.Hint{widget.Hint(k.help, "help"), quit})
	}
	t := m.tasks[m.index()]
	hints := []theme.Hint{widget.Hint(k.typeIn, "type"), widget.Hint(k.stop, "stop"), widget.Hint(k.gate, "gate view")}
	if !isActive(t) {
		hints = []theme.Hint{widget.Hint(k.gate, "gate view"), widget.Hint(k.resume, "resume"), widget.Hint(k.discard, "discard")}
	}
	zoom := widget.Hint(k.zoom, "zoom")
	if m.zoomed {
		zoom.Does = "unzoom"
	}
	base, last := m.baseHints(), []theme.Hint{zoom, widget.Hint(k.help, "help")}
	if len(base) > 0 {
		slices.Reverse(last) // 80 columns then have room for only one of them
	}
	hints = slices.Concat(hints, base, []theme.Hint{widget.Hint(k.inbox, "inbox"), widget.Hint(k.create, "new")}, last)
	if m.options.Leaving == "" && m.size.Cols >= 100 && slices.ContainsFunc(m.tasks, isActive) {
		quit.Does = "quit (agents keep running)"
	}
	if len(t.Rivals) > 0 {
		hints = append(hints, widget.Hint(k.compare, "compare"))
	}
	if slices.ContainsFunc(m.tasks, func(other api.Task) bool { return other.Name != t.Name && (m.needsYou(other) || isReady(other)) }) {
		hints = append(hints, widget.Hint(k.next, "next for you"))
	}
	if m.planned() > 0 {
		hints = append(hints, widget.Hint(k.launch, "launch the plan"))
	}
	return append(hints, widget.Hint(k.send, "send"), widget.Hint(k.history, "history"), widget.Hint(k.details, "details"), quit)
}

// strip is a row on a faint background, with a key hint at its right if there is room.
func (m *model) strip(style lipgloss.Style, text, aside string, width int) string {
	if aside != "" && width >= 3*lipgloss.Width(aside) {
		aside = " " + aside + " "
	} else {
		aside = " "
	}
	return style.Inherit(m.theme.Strip).Render(theme.Fit(" "+strings.Join(strings.Fields(text), " "), width-lipgloss.Width(aside))) +
		m.theme.Accent.Inherit(m.theme.Strip).Render(aside)
}
