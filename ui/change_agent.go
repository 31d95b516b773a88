package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/supervisor/api"
	"sluice/ui/keymap"
	"sluice/ui/widget"
)

// askToChangeAgent offers the other agents first, and the task's own last, for a change of model.
func (m *model) askToChangeAgent(t api.Task) tea.Cmd {
	var options []string
	agent := fieldRow("Agent", "", keymap.Left.Key()+" "+keymap.Right.Key()+" choose one. With "+t.Agent+", only the model changes.")
	agent.Choice = &widget.Choice{Options: func() []string { return options }, Empty: "looking for agents…"}
	model := fieldRow("Model", "the agent's default", "A model that the agent's CLI knows.")
	f := &widget.Form{
		ID:    widget.FormID{Action: keymap.ChangeAgent, Task: t.Name},
		Title: "Change the agent of " + t.Name, Does: "change", Rows: []widget.Row{agent, model},
		Intro: "The new agent takes over from " + t.Agent + " in the same worktree, with the brief and what was done so far.",
	}
	f.Missing = func() *widget.Field {
		switch chosen := agent.Choice.Chosen(); {
		case len(chosen) != 1:
			return agent.Field
		case chosen[0] == t.Agent && model.Text() == "":
			return model.Field
		}
		return nil
	}
	f.Submit = func() tea.Cmd {
		req := api.ChangeAgentRequest{Task: t.Name, Agent: agent.Choice.Chosen()[0], Model: model.Text()}
		return assign(m, f, api.ChangeAgent, req, func(changed api.Task) tea.Cmd {
			return m.showNotice(changed.Name + " goes on with " + strings.TrimSpace(changed.Agent+" "+changed.Model) + ".")
		})
	}
	m.openForm(f)
	return widget.Call(m.caller, api.Agents, api.None{}, func(found []string) tea.Cmd {
		options = append(slices.DeleteFunc(found, func(name string) bool { return name == t.Agent }), t.Agent)
		return nil
	})
}
