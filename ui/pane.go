package ui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/mergegate"
	"sluice/ownership"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// pane frames a task: its name and state above, its remarks and counters below.
func (m *model) pane(at tile, inside string) string {
	look, t := m.look, m.tasks[at.index]
	box := theme.Box{Width: at.box.Dx(), Height: at.box.Dy(), Status: m.mark(t).String(), Aside: m.changes(t)}
	name := look.Strong
	switch {
	case t.Name == m.typing:
		box.Edge, name = theme.Keys, look.Typing.Bold(true)
	case t.Name == m.selected && m.dialog == nil:
		box.Edge, name = theme.Focused, look.Key
	}
	box.Title = look.Dim.Render(fmt.Sprint(at.index+1)) + " " + look.Join(name.Render(plain.Line(t.Name)), dim(look, t.Agent), dim(look, guardsOff(t)))
	box.Title = look.JoinWithin(box.Width-lipgloss.Width(box.Status)-9, box.Title, dim(look, t.Model))
	if !unstarted(t) {
		box.Foot = m.counters(t, box.Width-lipgloss.Width(box.Aside)-9)
	}
	if m.history != nil && m.history.task == t.Name {
		box.Aside = look.Accent.Render(m.history.position())
	}

	remarks, rows := m.remarks(t), []string{inside}
	fit := stripRows(len(remarks), box.Height-2)
	if hidden := len(remarks) - fit; hidden > 0 {
		remarks[fit-1].keys = fmt.Sprintf("v +%d more", hidden)
	}
	for _, r := range remarks[:fit] {
		rows = append(rows, m.remarkRow(r, box.Width-2))
	}
	return look.Box(box, strings.Join(rows, "\n"))
}

func (m *model) remarkRow(r remark, width int) string {
	if m.typing != "" {
		r.keys = "" // they would go to the agent
	}
	return m.strip(*r.style, plain.Line(strings.Join(strings.Fields(r.text), " ")), r.keys, width)
}

// guardsOff names the guards that don't work for a running agent. The details say why.
func guardsOff(t api.Task) string {
	if len(t.DisabledGuards) == 0 || !isActive(t) {
		return ""
	}
	var names []string
	for _, guard := range t.DisabledGuards {
		names = append(names, string(guard))
	}
	return "guard off: " + strings.Join(names, ", ")
}

func dim(look *theme.Theme, text string) string {
	if text == "" {
		return ""
	}
	return look.Dim.Render(plain.Line(text))
}

func (m *model) mark(t api.Task) theme.Mark {
	mark := m.look.State(string(t.State))
	if t.Hold != "" {
		mark.Word += ": " + string(t.Hold)
	}
	return mark
}

func (m *model) changes(t api.Task) string {
	if len(t.Touched) == 0 {
		return ""
	}
	added, deleted := 0, 0
	for _, touch := range t.Touched {
		added, deleted = added+touch.Added, deleted+touch.Deleted
	}
	return strings.TrimSpace(plain.Count(len(t.Touched), "file") + " " + m.look.Lines(added, deleted))
}

// remark is a line of ours at the foot of a pane, with the keys that deal with it.
type remark struct {
	style      *lipgloss.Style
	text, keys string
}

// stripRows is how many of a pane's rows go to its remarks. There is always
// one, so that the first remark doesn't resize the agent's screen.
func stripRows(remarks, height int) int { return min(remarks, max(height/5, 1)) }

// remarks is what the person should know of a task, the most pressing first.
// With nothing to report, it is the goal.
func (m *model) remarks(t api.Task) []remark {
	remarks := append(m.standing(t), m.warnings(t)...)
	if len(remarks) == 0 {
		return []remark{{&m.look.Dim, t.Goal, ""}}
	}
	return remarks
}

// standing explains a task's state, if that needs more than its word.
func (m *model) standing(t api.Task) []remark {
	look := m.look
	one := func(style *lipgloss.Style, text, keys string) []remark { return []remark{{style, text, keys}} }
	item, asking := m.itemOf(t.Name)
	switch place := slices.Index(m.view.Queue, t.Name); {
	case place >= 0:
		return one(&look.Accent, fmt.Sprintf("◐ number %d in the merge queue", place+1), "")
	case t.State == fleet.Failed:
		return one(&look.Bad, "✗ "+t.Reason, "r resume")
	case asking && item.Kind == fleet.OverBudget:
		return one(&look.Warn, "‖ "+item.Text, "b raise")
	case asking && len(item.Choices) > 0:
		return one(&look.Warn, "? "+item.Text, "i answer")
	case asking:
		return one(&look.Warn, "? "+item.Text, "enter answer")
	case t.State == fleet.Blocked:
		return one(&look.Warn, "? "+t.Reason, "enter answer")
	case t.Hold == fleet.HoldPaused:
		return one(&look.Warn, "‖ paused by you", "space go on")
	case t.Hold == fleet.HoldBreaker:
		return one(&look.Warn, "‖ held until its provider answers again", "")
	case t.Hold == fleet.HoldBudget:
		return one(&look.Warn, "‖ held: a limit is reached", "b raise")
	case len(t.Asking) > 0:
		return one(&look.Accent, "◐ asking the "+strings.Join(t.Asking, " and the "), "x stop")
	case t.PullRequest != "":
		return one(&look.Good, "✓ pull request "+t.PullRequest, "")
	case t.State == fleet.Ready:
		return []remark{m.verdict(t)}
	case t.State == fleet.Done:
		return one(&look.Good, "✓ it has handed off", "v read")
	case t.State == fleet.Stopped:
		return one(&look.Dim, "■ "+t.Reason+"; its work is kept", "r resume")
	case t.Reason != "" && t.State != fleet.Queued && t.State != fleet.Held:
		return one(&look.Dim, t.Reason, "")
	}
	return nil
}

func (m *model) verdict(t api.Task) remark {
	if t.Gate != nil {
		for _, step := range t.Gate.Steps {
			if step.Status == mergegate.Fail {
				return remark{&m.look.Bad, "✗ " + string(step.Name) + ": " + step.Detail, "m review"}
			}
		}
		if t.Gate.Pass {
			return remark{&m.look.Good, "✓ handoff verified, gate passed", "m review"}
		}
	}
	return remark{&m.look.Good, "✓ handoff verified", "m review"}
}

// warnings are a task's bad paths, conflicts and flags.
func (m *model) warnings(t api.Task) []remark {
	var warnings []remark
	isBad := func(touch api.Touch) bool { return touch.Bad }
	if first := slices.IndexFunc(t.Touched, isBad); first >= 0 {
		text := "! " + t.Touched[first].Path + " " + whose(t.Touched[first].Ruling)
		if more := len(slices.DeleteFunc(slices.Clone(t.Touched), func(touch api.Touch) bool { return !touch.Bad })) - 1; more > 0 {
			text += ", and " + plain.Count(more, "more bad path")
		}
		warnings = append(warnings, remark{&m.look.Bad, text, "m settle"})
	}
	for _, conflict := range t.Conflicts {
		r := remark{&m.look.Warn, "! conflicts with " + conflict.With + " in " + strings.Join(conflict.Paths, ", "), ""}
		if conflict.With == t.Base {
			r.keys = "S sync"
		}
		warnings = append(warnings, r)
	}
	for _, flag := range t.Flags {
		warnings = append(warnings, remark{&m.look.Warn, "! " + flag, ""})
	}
	return warnings
}

func whose(ruling ownership.Ruling) string {
	switch ruling.Verdict {
	case ownership.Foreign:
		return "belongs to " + ruling.Owner
	case ownership.Undeclared:
		return "is outside its map"
	}
	return "is " + string(ruling.Verdict)
}

func unstarted(t api.Task) bool { return t.State == fleet.Queued }

// waiting stands in for the screen of a task that has none yet.
func (m *model) waiting(t api.Task, width int) string {
	return m.look.Dim.Align(lipgloss.Center).Render(strings.Join(widget.Wrap("◌ "+waitsFor(t), width), "\n"))
}

// waitingRow stands in for the whole pane of a task that has no screen yet.
func (m *model) waitingRow(at tile) string {
	t := m.tasks[at.index]
	bar, title := m.entry(at.index)
	lead := theme.Cut(bar+"  "+title+"  "+dim(m.look, "◌ "+waitsFor(t)), at.box.Dx()*2/3) + " "
	return lead + m.remarkRow(m.remarks(t)[0], at.box.Dx()-lipgloss.Width(lead))
}

// entry is a task's number and name outside a pane, and the bar that marks it as selected.
func (m *model) entry(i int) (bar, title string) {
	bar, name := " ", m.look.Plain
	if m.tasks[i].Name == m.selected {
		bar, name = m.look.Accent.Render("▌"), m.look.Key
	}
	return bar, m.look.Dim.Render(fmt.Sprint(i+1)) + " " + name.Render(plain.Line(m.tasks[i].Name))
}

func waitsFor(t api.Task) string {
	switch {
	case t.Reason != "":
		return t.Reason
	case len(t.WaitsFor) > 0:
		return "waits for " + strings.Join(t.WaitsFor, ", ")
	}
	return "waits for its turn"
}

// gist is a task's turns and dollars, or what else there is to say in a few cells.
func (m *model) gist(t api.Task, width int) string {
	gauges := m.gauges(t.Budget, t.Usage)
	turns, dollars := gauges[0], gauges[1]
	switch {
	case unstarted(t):
		return dim(m.look, waitsFor(t))
	case turns.used == "" && dollars.used == "":
		return m.changes(t)
	}
	return theme.Spread(m.look.Level(turns.share).Render(turns.words("/")), m.look.Level(dollars.share).Render(dollars.used), width-1)
}

// list is the tasks beside one pane. Each gets as many lines as there is room for.
func (m *model) list(l layout) string {
	look, width := m.look, l.list.Dx()-3
	last := min(l.first+l.listed, len(m.tasks))
	var rows []string
	for i := l.first; i < last; i++ {
		t := m.tasks[i]
		bar, title := m.entry(i)
		state, flag := m.mark(t), ""
		if warnings := m.warnings(t); len(warnings) > 0 {
			flag = warnings[0].style.Render("!")
		} else if m.needsYou(t) && t.State != fleet.Blocked {
			flag = look.Warn.Render("?")
		}
		lines := []string{theme.Spread(title, flag, width-1), "  " + state.String(), "  " + m.gist(t, width-2), ""}
		if l.entryLines == 1 {
			lines[0] = theme.Spread(title, flag+look.State(string(t.State)).String(), width)
		}
		for n, line := range lines[:l.entryLines] {
			if n == 3 {
				bar = " "
			}
			rows = append(rows, bar+theme.Cut(line, width))
		}
	}
	box := theme.Box{Width: l.list.Dx(), Height: l.list.Dy(), Title: look.Dim.Render(plain.Count(len(m.tasks), "task"))}
	if last-l.first < len(m.tasks) {
		box.Aside = look.Dim.Render(fmt.Sprintf("%d–%d", l.first+1, last))
	}
	return look.Box(box, strings.Join(rows, "\n"))
}
