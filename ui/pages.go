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
)

// help lays the bindings out in as many columns as fit.
func (m *model) help() *page {
	const column = 52
	return &page{title: "Keys", widest: 3*column + 2*margin, text: func(width int) []string {
		var sections [][]string
		total := 0
		for _, screen := range screens(m.leave) {
			lines, keyWidth := []string{m.look.Strong.Render(screen.Name)}, 0
			for _, b := range screen.Keys {
				keyWidth = max(keyWidth, lipgloss.Width(b.Help().Key))
			}
			for _, b := range screen.Keys {
				lines = append(lines, theme.Fit(m.look.Key.Render(b.Help().Key), keyWidth+2)+b.Help().Desc)
			}
			sections, total = append(sections, append(lines, "")), total+len(lines)+1
		}
		columns := make([][]string, max(width/column, 1))
		done := 0
		for _, section := range sections {
			at := (done + len(section)/2) * len(columns) / total
			columns[at], done = append(columns[at], section...), done+len(section)
		}
		var lines []string
		for i, c := range columns {
			for y, line := range c {
				if y == len(lines) {
					lines = append(lines, strings.Repeat(" ", i*(width/len(columns))))
				}
				lines[y] = theme.Fit(lines[y], i*(width/len(columns))) + theme.Cut(line, width/len(columns)-1)
			}
		}
		return lines[:len(lines)-1]
	}}
}

// details is all that is known of a task, kept up to date while it is open.
func (m *model) details(name string) *page {
	return &page{title: name, widest: 100, text: func(width int) []string {
		const labels = 12
		look := m.look
		t, _ := m.view.Task(name)
		var lines []string
		row := func(label string, style lipgloss.Style, texts ...string) {
			for _, text := range slices.DeleteFunc(slices.Clone(texts), func(s string) bool { return s == "" }) {
				for _, line := range wrap(strings.TrimSpace(text), width-labels) {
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
		row("Used", look.Plain, tally(m.gauges(t.Budget, t.Usage)))
		row("All tasks", look.Plain, tally(m.gauges(m.view.Budget, m.view.Usage)))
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

func tally(gauges []gauge) string {
	var parts []string
	for _, g := range gauges {
		parts = append(parts, cmp.Or(g.words(" of "), g.name()+" unknown"))
	}
	return strings.Join(parts, " · ")
}
