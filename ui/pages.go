package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

func (m *model) help() *widget.Page {
	return &widget.Page{Title: "Keys", MaxWidth: 154, AlsoCloses: boardKeys.help, Text: func(width int) []string {
		var lines []string
		for _, screen := range screens(m.leave) {
			lines = append(lines, "", m.look.Strong.Render(screen.Name))
			lines = append(lines, widget.HelpTable(m.look, screen.Keys, width)...)
		}
		return lines[1:]
	}}
}

// details is all that is known of a task, kept up to date while it is open.
func (m *model) details(name string) *widget.Page {
	return &widget.Page{Title: name, MaxWidth: 94, AlsoCloses: boardKeys.details, Text: func(width int) []string {
		const labels = 12
		look := m.look
		t, _ := m.view.Task(name)
		var lines []string
		row := func(label string, style lipgloss.Style, texts ...string) {
			for _, text := range slices.DeleteFunc(slices.Clone(texts), func(s string) bool { return s == "" }) {
				for _, line := range widget.Wrap(strings.TrimSpace(text), width-labels) {
					lines, label = append(lines, theme.Fit(look.Dim.Render(label), labels)+style.Render(line)), ""
				}
			}
		}
		mark := m.mark(t)
		row("State", mark.Style, mark.Symbol+" "+mark.Word)
		for _, r := range append(m.standing(t), m.warnings(t)...) {
			row("", *r.style, r.text)
		}
		if unstarted(t) {
			row("", look.Dim, waitsFor(t))
		}
		row("Guards off", look.Warn, t.GuardsOff...)
		row("Goal", look.Plain, t.Goal)
		row("Agent", look.Plain, t.Agent+" "+t.Model)
		row("Map", look.Plain, owns(t))
		row("Granted", look.Plain, strings.Join(t.Granted, ", "))
		row("After", look.Plain, strings.Join(t.After, ", "))
		row("Rivals", look.Plain, strings.Join(t.Rivals, ", "))
		lines = append(lines, m.tally(t, labels)...)
		if t.Handoff != nil && t.Handoff.Report != nil {
			row("Handoff", look.Plain, t.Handoff.Report.Markdown())
		}
		row("Branch", look.Plain, t.Branch)
		row("Worktree", look.Plain, t.Worktree)
		row("Brief", look.Plain, t.Brief)
		label := "Changes"
		for _, touch := range t.Touched[:min(len(t.Touched), 200)] {
			style := look.Plain
			if touch.Bad {
				style = look.Bad
			}
			row(label, style, fmt.Sprintf("%s  +%d −%d  %s", plain.Line(touch.Path), touch.Added, touch.Deleted, touch.Verdict))
			label = ""
		}
		if more := len(t.Touched) - 200; more > 0 {
			row("", look.Dim, "and "+plain.Count(more, "more file"))
		}
		return lines
	}}
}

func owns(t api.Task) string {
	if t.ReadOnly {
		return "nothing: it is read-only"
	}
	return cmp.Or(strings.Join(t.Owns, ", "), "open: whatever no other task owns")
}

// tally sets each of a task's counters beside that of all tasks.
func (m *model) tally(t api.Task, labels int) []string {
	cell := func(g gauge) string {
		text := cmp.Or(g.used, "unknown")
		if g.most != "" {
			text += " of " + g.most
		}
		if g.share > 0 {
			text = theme.Fit(text, 17) + m.look.Meter(g.share, 5)
		}
		return theme.Fit(text, 28)
	}
	lines := []string{"", m.look.Dim.Render(strings.Repeat(" ", labels) + theme.Fit("this task", 28) + "all tasks")}
	all := m.gauges(m.view.Budget, m.view.Usage)
	for i, g := range m.gauges(t.Budget, t.Usage) {
		lines = append(lines, theme.Fit(m.look.Dim.Render(g.label()), labels)+cell(g)+cell(all[i]))
	}
	return append(lines, "")
}
