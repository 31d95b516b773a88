package ui

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
)

// waitingRow stands in for the whole pane of a task that has no screen yet.
func (m *model) waitingRow(at tile) string {
	t := m.tasks[at.index]
	bar, title := m.entry(at.index)
	lead := theme.Cut(bar+"  "+title+"  "+dim(m.theme, "◌ "+waitsFor(t)), at.box.Dx()*2/3) + " "
	return lead + m.renderStatusLine(m.footLines(t)[0], at.box.Dx()-lipgloss.Width(lead))
}

// entry is a task's number and name outside a pane, and the bar that marks it as selected.
func (m *model) entry(i int) (bar, title string) {
	bar, name := " ", m.theme.Plain
	if m.tasks[i].Name == m.selected {
		bar, name = m.theme.Accent.Render("▌"), m.theme.Key
	}
	title = m.theme.Dim.Render(fmt.Sprint(i+1)) + " " + name.Render(plain.Line(m.tasks[i].Name))
	if m.tasks[i].Base != m.view.Base {
		title += m.baseMark(m.tasks[i])
	}
	return bar, title
}

// listSummary is a task's turns and dollars, or what else there is to say in a few cells.
func (m *model) listSummary(t api.Task, width int) string {
	gauges := m.gauges(t.Budget, t.Usage)
	turns, dollars := gauges[0], gauges[1]
	switch {
	case isQueued(t):
		return dim(m.theme, waitsFor(t))
	case t.Checking != nil && t.Checking.Check != "" || t.QueuePlace > 0:
		return dim(m.theme, strings.TrimPrefix(t.Progress(m.supervisorTime()), "checking "))
	case turns.used == "" && dollars.used == "":
		return m.changes(t)
	}
	return theme.Spread(m.theme.Level(turns.share).Render(turns.words("/")), m.theme.Level(dollars.share).Render(dollars.used), width-1)
}

// list is the tasks beside one pane. Each gets as many lines as there is room for.
func (m *model) list(l layout) string {
	th, width := m.theme, l.list.Dx()-3
	last := min(l.first+l.listed, len(m.tasks))
	var rows []string
	for i := l.first; i < last; i++ {
		t := m.tasks[i]
		bar, title := m.entry(i)
		state, flag := m.mark(t), ""
		if warnings := m.warnings(t); len(warnings) > 0 {
			flag = warnings[0].style.Render("!")
		} else if m.needsYou(t) && t.State != fleet.Blocked {
			flag = th.Warn.Render("?")
		}
		lines := []string{theme.Spread(title, flag, width-1), "  " + state.String(), "  " + m.listSummary(t, width-2), ""}
		if l.entryLines == 1 {
			lines[0] = theme.Spread(title, flag+th.State(string(t.State)).String(), width)
		}
		for n, line := range lines[:l.entryLines] {
			if n == 3 {
				bar = " "
			}
			rows = append(rows, bar+theme.Cut(line, width))
		}
	}
	box := theme.Box{Width: l.list.Dx(), Height: l.list.Dy(), Title: th.Dim.Render(plain.Count(len(m.tasks), "task"))}
	if last-l.first < len(m.tasks) {
		box.Aside = th.Dim.Render(fmt.Sprintf("%d–%d", l.first+1, last))
	}
	return th.Box(box, strings.Join(rows, "\n"))
}
