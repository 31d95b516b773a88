package ui

import (
	"cmp"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"sluice/plan"
	"sluice/supervisor/api"
)

func (m *model) messageForm(task string) *form {
	text := newField("", "", "If the agent has stopped, it is resumed for the message.", 4)
	return question("Message to "+task, "send", text, func(f *form, text string) tea.Cmd {
		return send(m, f, api.Send, api.SendRequest{Task: task, Text: text}, m.saying("Sent to "+task+"."))
	})
}

func (m *model) forkForm(task string) *form {
	suggested := ""
	for n, taken := 2, true; taken; n++ {
		suggested = fmt.Sprintf("%s-%d", task, n)
		_, taken = m.view.Task(suggested)
	}
	name := newField("", suggested, "The copy's name. It gets the work and, if it can, the conversation.", 1)
	return &form{title: "Fork " + task, does: "fork", fields: []*field{name}, submit: func(f *form) tea.Cmd {
		m.awaited = cmp.Or(name.text(), suggested)
		return send(m, f, api.Fork, api.ForkRequest{Task: task, New: m.awaited}, func(fork api.Task) tea.Cmd {
			return m.say("Forked " + task + " as " + fork.Name + ".")
		})
	}}
}

// budgetForm changes a task's limits, or with no task those of all together.
// It opens on the limit that is nearest to being reached.
func (m *model) budgetForm(task string, budget plan.Budget, usage api.Usage) *form {
	whose, gauges := cmp.Or(task, "all tasks"), m.gauges(budget, usage)
	f := &form{title: "Budget of " + whose, does: "set", focus: fullest(gauges)}
	for _, g := range gauges {
		now := cmp.Or(g.most, "no limit") + " (used: " + cmp.Or(g.used, "unknown") + ")"
		f.fields = append(f.fields, newField(g.label(), now, "Type a new limit, +N to add to it, or none to lift it.", 1))
	}
	f.submit = func(f *form) tea.Cmd {
		request := api.BudgetRequest{Task: task}
		for i, field := range f.fields {
			if field.text() != "" {
				request.Limits = append(request.Limits, string(gauges[i].limit)+"="+field.text())
			}
		}
		if request.Limits == nil {
			return nil
		}
		return send(m, f, api.SetBudget, request, func(budget plan.Budget) tea.Cmd {
			return m.say("Budget of " + whose + ": " + budget.String() + ".")
		})
	}
	return f
}
