package ui

import (
	"strings"

	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/ui/widget"

	tea "charm.land/bubbletea/v2"
)

func (m *model) newTaskForm() *widget.Form {
	defaultAgent, agents := "the default", "Name several to start rival attempts."
	if found := m.preview.Agents; len(found) > 0 {
		defaultAgent, agents = found[0], "Here: "+strings.Join(found, ", ")+". "+agents
	}
	var (
		name = fieldRow("Name", "", "A short name. It also names the branch.")
		goal = widget.Row{
			Field: widget.NewTextArea("what the agent is to do", ""),
			Label: "Goal", Help: "The agent gets this in its brief.", Lines: 3,
		}
		owns = fieldRow("Owned paths", "whatever no other task owns",
			"The paths that it may change, such as: server/invites/ docs/*.md")
		agent     = fieldRow("Agent", defaultAgent, agents)
		budget    = fieldRow("Budget", "the plan's default", "Any of: turns=60 usd=5 time=45m tokens=2m tool_calls=200")
		modelName = fieldRow("Model", "the agent's default", "A model that the agent's CLI knows.")
		after     = fieldRow("After", "nothing", "Tasks that must be merged before it starts.")
		command   = fieldRow("Command", "none", "A shell command to run in place of an agent.")
		issue     = fieldRow("Issue", "none", "The number of an issue to take the goal from. The name may then be left out.")
		existing  = fieldRow("Continue", "nothing", "A local or remote branch to add to, or the number of a pull request.")
		from      = fieldRow("From", "the base", "A branch, tag or commit to start from, on a new branch.")
		base      = fieldRow("Base", "as shown above", "The branch that it lands on.")
	)
	f := &widget.Form{
		Title: "New task", Does: "start",
		Rows: []widget.Row{name, goal, owns, agent, budget, modelName, after, issue, existing, from, base, command},
	}
	f.Status = func() string {
		switch _, notNumber := api.ParseNumber(existing.Text()); {
		case base.Text() != "":
			return "lands on " + m.standing(base.Text())
		case notNumber == nil:
			return "lands on the pull request's base"
		case m.view.Base == "":
			return m.theme.Warn.Render("no branch is checked out: give a base")
		}
		return "lands on " + m.standing(m.view.Base)
	}
	f.Missing = func() *widget.Field {
		switch {
		case issue.Text() != "" || existing.Text() != "":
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
			Agents: agent.Words(), Limits: budget.Words(), Base: base.Text(),
		}
		task.Task.From = from.Text()
		var err error
		if task.PullRequest, err = api.ParseNumber(existing.Text()); err != nil {
			task.Branch = existing.Text()
		}
		if task.Issue, err = api.ParseNumber(issue.Text()); err != nil && issue.Text() != "" {
			return m.reopenOnError(f)(err)
		}
		if command.Text() != "" {
			task.Task.Command = []string{"sh", "-c", command.Text()}
		}
		return m.start(f, api.LaunchRequest{New: task})
	}
	return f
}
