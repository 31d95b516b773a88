package ui

import (
	"cmp"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/keymap"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

func (m *model) messageForm(task string) *widget.Form {
	const help = "If the agent has stopped, it is resumed for the message."
	id := widget.FormID{Action: keymap.Send, Task: task}
	return textForm(id, "Message to "+task, "send", help, func(f *widget.Form, text string) tea.Cmd {
		return submit(m, f, api.Send, api.SendRequest{Task: task, Text: text}, m.noticeOnSuccess("Sent to "+task+"."))
	})
}

func (m *model) answerForm(item fleet.Item) *widget.Form {
	id := widget.FormID{Action: keymap.Send, Item: item.ID}
	f := textForm(id, fmt.Sprintf("Answer to %s (item %d)", item.Task, item.ID), "answer", "", func(f *widget.Form, text string) tea.Cmd {
		return submit(m, f, api.Answer, api.AnswerRequest{ID: item.ID, Choice: text}, func(choice fleet.Choice) tea.Cmd {
			return m.showAnswered(item, choice)
		})
	})
	f.Intro = theme.Cut(plain.Line(item.Text), 300)
	return f
}

// budgetForm changes a task's limits, or with no task those of all together.
// It opens on the limit that is nearest to being reached.
func (m *model) budgetForm(task string, budget plan.Budget, usage api.Usage) *widget.Form {
	subject, gauges := cmp.Or(task, "all tasks"), m.gauges(budget, usage)
	f := &widget.Form{ID: widget.FormID{Action: keymap.Budget, Task: task}, Title: "Budget of " + subject, Does: "set", Focus: nearestLimit(gauges)}
	for _, g := range gauges {
		now := cmp.Or(g.maximum, "no limit") + " (used: " + cmp.Or(g.used, "unknown") + ")"
		f.Rows = append(f.Rows, fieldRow(g.label(), now, "Type a new limit, +N to add to it, or none to lift it."))
	}
	limits := func() (settings []string) {
		for i, row := range f.Rows {
			if row.Text() != "" {
				settings = append(settings, string(gauges[i].limit)+"="+row.Text())
			}
		}
		return settings
	}
	f.Missing = func() *widget.Field {
		if limits() == nil {
			return f.Rows[f.Focus].Field
		}
		return nil
	}
	f.Submit = func() tea.Cmd {
		return submit(m, f, api.SetBudget, api.BudgetRequest{Task: task, Limits: limits()}, func(budget plan.Budget) tea.Cmd {
			return m.showNotice("Budget of " + subject + ": " + budget.String() + ".")
		})
	}
	return f
}

func fieldRow(label, placeholder, help string) widget.Row {
	return widget.Row{Field: widget.NewField(placeholder), Label: label, Help: help}
}
