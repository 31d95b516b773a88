package ui

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/supervisor/api"
	"sluice/ui/keymap"
	"sluice/ui/widget"
)

func (m *model) forkForm(task api.Task) *widget.Form {
	suggested := ""
	for n, taken := 2, true; taken; n++ {
		suggested = fmt.Sprintf("%s-%d", task.Name, n)
		_, taken = m.view.Task(suggested)
	}
	agents := "Another agent gets the work, but not the conversation."
	if found := m.preview.Agents; len(found) > 0 {
		agents = "Here: " + strings.Join(found, ", ") + ". " + agents
	}
	var (
		name      = fieldRow("Name", suggested, "The copy's name. It gets the work and, if it can, the conversation.")
		agent     = fieldRow("Agent", task.Agent, agents)
		modelName = fieldRow("Model", "the same, or the other agent's default", "A model that the agent's CLI knows.")
		goal      = widget.Row{Field: widget.NewTextArea("the same", ""), Label: "Goal", Help: "It replaces the goal. The criteria stay.", Lines: 3}
	)
	f := &widget.Form{
		ID:    widget.FormID{Action: keymap.Fork, Task: task.Name},
		Title: "Fork " + task.Name, Does: "fork", Rows: []widget.Row{name, agent, modelName, goal},
	}
	f.Submit = func() tea.Cmd {
		m.selectWhenAdded = cmp.Or(name.Text(), suggested)
		request := api.ForkRequest{Task: task.Name, New: m.selectWhenAdded, Goal: goal.Text(), Agent: agent.Text(), Model: modelName.Text()}
		return assign(m, f, api.Fork, request, func(fork api.Task) tea.Cmd {
			return m.showNotice("Forked " + task.Name + " as " + fork.Name + ".")
		})
	}
	return f
}
