package ui

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

func (m *model) messageForm(task string) *widget.Form {
	const help = "If the agent has stopped, it is resumed for the message."
	return textForm("Message to "+task, "send", help, func(f *widget.Form, text string) tea.Cmd {
		return submit(m, f, api.Send, api.SendRequest{Task: task, Text: text}, m.noticeOnSuccess("Sent to "+task+"."))
	})
}

func (m *model) answerForm(item fleet.Item) *widget.Form {
	f := textForm(fmt.Sprintf("Answer to %s (item %d)", item.Task, item.ID), "answer", "", func(f *widget.Form, text string) tea.Cmd {
		return submit(m, f, api.Answer, api.AnswerRequest{ID: item.ID, Choice: text}, func(choice fleet.Choice) tea.Cmd {
			return m.showAnswered(item, choice)
		})
	})
	f.Intro = theme.Cut(plain.Line(item.Text), 300)
	return f
}

func (m *model) forkForm(task string) *widget.Form {
	suggested := ""
	for n, taken := 2, true; taken; n++ {
		suggested = fmt.Sprintf("%s-%d", task, n)
		_, taken = m.view.Task(suggested)
	}
	name := widget.Row{Field: widget.NewField(suggested), Help: "The copy's name. It gets the work and, if it can, the conversation."}
	f := &widget.Form{Title: "Fork " + task, Does: "fork", Rows: []widget.Row{name}}
	f.Submit = func() tea.Cmd {
		m.selectWhenAdded = cmp.Or(name.Text(), suggested)
		return submit(m, f, api.Fork, api.ForkRequest{Task: task, New: m.selectWhenAdded}, func(fork api.Task) tea.Cmd {
			return m.showNotice("Forked " + task + " as " + fork.Name + ".")
		})
	}
	return f
}

// budgetForm changes a task's limits, or with no task those of all together.
// It opens on the limit that is nearest to being reached.
func (m *model) budgetForm(task string, budget plan.Budget, usage api.Usage) *widget.Form {
	subject, gauges := cmp.Or(task, "all tasks"), m.gauges(budget, usage)
	f := &widget.Form{Title: "Budget of " + subject, Does: "set", Focus: nearestLimit(gauges)}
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

func (m *model) newTaskForm() *widget.Form {
	defaultAgent, agents := "the default", "Name several to start rival attempts."
	if found := m.preview.Agents; len(found) > 0 {
		defaultAgent, agents = found[0], "Here: "+strings.Join(found, ", ")+". "+agents
	}
	var (
		name = fieldRow("Name", "", "A short name. It also names the branch.")
		goal = widget.Row{
			Field: widget.NewTextArea("what the agent is to do", ""),
			Label: "Goal", Help: "The agent gets this in its brief.", Lines: messageLines,
		}
		owns = fieldRow("Owned paths", "whatever no other task owns",
			"The paths that it may change, such as: server/invites/ docs/*.md")
		agent     = fieldRow("Agent", defaultAgent, agents)
		budget    = fieldRow("Budget", "the plan's default", "Any of: turns=60 usd=5 time=45m tokens=2m tool_calls=200")
		modelName = fieldRow("Model", "the agent's default", "A model that the agent's CLI knows.")
		after     = fieldRow("After", "nothing", "Tasks that must be merged before it starts.")
		command   = fieldRow("Command", "none", "A shell command to run in place of an agent.")
	)
	f := &widget.Form{Title: "New task", Does: "start", Rows: []widget.Row{name, goal, owns, agent, budget, modelName, after, command}}
	f.Missing = func() *widget.Field {
		switch {
		case name.Text() == "":
			return name.Field
		case f.Focus == 0 && goal.Text() == "" && command.Text() == "":
			return goal.Field
		}
		return nil
	}
	f.Submit = func() tea.Cmd {
		task := &api.NewTask{
			Task:   plan.Task{Name: name.Text(), Goal: goal.Text(), Owns: owns.Words(), Model: modelName.Text(), After: after.Words()},
			Agents: agent.Words(), Limits: budget.Words(),
		}
		if command.Text() != "" {
			task.Task.Command = []string{"sh", "-c", command.Text()}
		}
		return m.start(f, api.LaunchRequest{New: task})
	}
	return f
}
