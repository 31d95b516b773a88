package ui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/ui/keymap"
	"sluice/ui/widget"
)

func (m *model) newTaskForm() *widget.Form {
	var (
		goal = widget.Row{
			Field: widget.NewTextArea("what the agent is to do", ""), Label: "Goal", Lines: 3, MaxLines: 8,
			Help: "A sentence is enough. The task is named after its first words.",
		}
		agent = fieldRow("Agent", "", keymap.Left.Key()+" "+keymap.Right.Key()+" choose one. "+keymap.Space.Key()+
			" ticks several, to start rival attempts.")
		name      = fieldRow("Name", "made from the goal", "A short name. It also names the branch.")
		command   = fieldRow("Command", "none", "A shell command to run in place of an agent.")
		budget    = fieldRow("Budget", m.usualBudget(), "Any of: turns=60 usd=5 time=45m tokens=2m tool_calls=200")
		modelName = fieldRow("Model", "the agent's default", "A model that the agent's CLI knows.")
		after     = fieldRow("After", "nothing", "Tasks that must be merged before it starts.")
		issue     = fieldRow("Issue", "none", "The number of an issue to take the goal from.")
		existing  = fieldRow("Continue", "nothing", "A local or remote branch to add to, or the number of a pull request.")
		from      = fieldRow("From", "the base", "A branch, tag or commit to start from, on a new branch.")
		base      = fieldRow("Base", "as shown above", "The branch that it merges into.")
		folded    = []widget.Row{name, command, budget, modelName, after, issue, existing, from, base}
	)
	agent.Choice = &widget.Choice{Options: func() []string { return m.preview.Agents }, Empty: "the default"}
	ownsRow, owns := m.ownedPathsRow(func() string { return cmp.Or(base.Text(), m.view.Base) })
	f := &widget.Form{
		ID:    widget.FormID{Action: keymap.New},
		Title: "New task", Does: "start", Rows: append([]widget.Row{goal, agent, ownsRow}, folded...),
		Folded: len(folded), More: "name, command, budget, model, issue, branch, base",
	}
	f.Status = func() string {
		switch _, notNumber := api.ParseNumber(existing.Text()); {
		case base.Text() != "":
			return "merges into " + m.baseStatus(base.Text())
		case notNumber == nil:
			return "merges into the pull request's base"
		case m.view.Base == "":
			return m.theme.Warn.Render("no branch is checked out: give a base")
		}
		return "merges into " + m.baseStatus(m.view.Base)
	}
	f.Cancelled = func() tea.Cmd {
		if f.Blank() {
			return nil
		}
		m.drafts[f.ID], f.Problem = f, ""
		return m.showNotice("The draft is kept: " + keymap.New.Key() + " opens it again.")
	}
	f.Missing = func() *widget.Field {
		switch {
		case goal.Text()+name.Text()+command.Text()+issue.Text()+existing.Text() == "":
			return goal.Field
		case owns.holdsBack():
			return owns.Field
		}
		return nil
	}
	f.Submit = func() tea.Cmd {
		task := &api.NewTask{
			Task:   plan.Task{Name: name.Text(), Goal: goal.Text(), Owns: owns.Words(), Model: modelName.Text(), After: after.Words()},
			Agents: agent.Choice.Chosen(), Limits: budget.Words(), Base: base.Text(),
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
		if command.Text() != "" || slices.Equal(task.Agents, []string{plan.CommandAgent}) { // the second is the plan's default command
			task.Agents = nil
		}
		return m.start(f, api.LaunchRequest{New: task})
	}
	return f
}

func (m *model) usualBudget() string {
	if budget := m.preview.UsualBudget; budget != nil {
		return budget.String()
	}
	return "the plan's default"
}
