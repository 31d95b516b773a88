package ui

import (
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/widget"
)

// planned counts the plan's tasks that have not been created.
func (m *model) planned() int {
	return len(slices.DeleteFunc(slices.Clone(m.prospect.Starts), func(name string) bool {
		_, created := m.view.Task(name)
		return created
	}))
}

// previewAtStart reads the plan, and offers to launch it if nothing else goes on.
func (m *model) previewAtStart() tea.Cmd {
	return widget.Call(m.caller, api.Preview, api.LaunchRequest{}, func(prospect api.Prospect) tea.Cmd {
		m.prospect = prospect
		if m.planned() > 0 && len(m.tasks) == 0 && m.inputs == 0 {
			m.showSheet(prospect, api.LaunchRequest{}, m.complain)
		}
		return nil
	})
}

func (m *model) previewPlan() tea.Cmd {
	asked := m.inputs
	return widget.Call(m.caller, api.Preview, api.LaunchRequest{}, func(prospect api.Prospect) tea.Cmd {
		m.prospect = prospect
		if len(prospect.Starts) == 0 && !prospect.Edited {
			return m.say("The plan has no task left to start. Add one to " + plan.FileName + ", or press n.")
		}
		if m.inputs == asked {
			m.showSheet(prospect, api.LaunchRequest{}, m.complain)
		}
		return nil
	})
}

func (m *model) showSheet(prospect api.Prospect, request api.LaunchRequest, failed func(error) tea.Cmd) {
	approve := widget.Answer{Key: widget.Yes, Does: "approve", Do: func() tea.Cmd { return m.launch(prospect, request, failed) }}
	if n := len(prospect.Starts); n > 0 {
		approve.Does = "start " + plain.Count(n, "task")
	}
	m.dialog = &widget.Page{Title: "Launch sheet", MaxWidth: 104, Answers: []widget.Answer{approve}, Text: func(width int) []string {
		return m.summaryLines(prospect.Sheet.Text(width))
	}}
}

// summaryLines styles the launch summary, whose labels stand in a margin of their own.
func (m *model) summaryLines(text string) []string {
	// Its first line opens with a heading, which the dialog's title replaces.
	if _, rest, found := strings.Cut(text, ": "); found {
		text = rest
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	style := m.look.Plain
	for i, line := range lines[1:] {
		label, rest, labelled := strings.Cut(line, "  ")
		if !labelled || label == "" {
			lines[i+1] = style.Render(line)
			continue
		}
		style = m.look.Plain
		if strings.HasPrefix(label, "Warning") || label == "Changed" {
			style = m.look.Warn
		}
		lines[i+1] = m.look.Dim.Render(label) + "  " + style.Render(rest)
	}
	return lines
}

func (m *model) launch(prospect api.Prospect, request api.LaunchRequest, failed func(error) tea.Cmd) tea.Cmd {
	request.Digest = prospect.Digest
	if request.New != nil && len(prospect.Starts) > 0 && m.typing == "" && m.history == nil {
		m.awaited = prospect.Starts[0]
	}
	return widget.Try(m.caller, api.Launch, request, func(tasks []api.Task, err error) tea.Cmd {
		if err != nil {
			return failed(err)
		}
		for _, t := range tasks {
			if t.State == fleet.Failed {
				return m.complain(errors.New(t.Name + " failed to start: " + t.Reason))
			}
		}
		if len(tasks) == 0 {
			return m.say("The plan is approved.")
		}
		return nil
	})
}

func (m *model) newTaskForm() *widget.Form {
	usual, agents := "the default", "Name several to start rival attempts."
	if found := m.prospect.Agents; len(found) > 0 {
		usual, agents = found[0], "Here: "+strings.Join(found, ", ")+". "+agents
	}
	var (
		name = fieldRow("Name", "", "A short name. It also names the branch.")
		goal = widget.Row{
			Field: widget.NewTextArea("what the agent is to do", ""),
			Label: "Goal", Help: "The agent gets this in its brief.", Lines: messageLines,
		}
		owns    = fieldRow("Owns", "whatever no other task owns", "The paths that it may change, such as: server/invites/ docs/*.md")
		agent   = fieldRow("Agent", usual, agents)
		budget  = fieldRow("Budget", "the plan's default", "Any of: turns=60 usd=5 time=45m tokens=2m tool_calls=200")
		variant = fieldRow("Model", "the agent's default", "A model that the agent's CLI knows.")
		after   = fieldRow("After", "nothing", "Tasks that must land before it starts.")
		command = fieldRow("Command", "none", "A shell command to run in place of an agent.")
	)
	f := &widget.Form{Title: "New task", Does: "start", Rows: []widget.Row{name, goal, owns, agent, budget, variant, after, command}}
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
			Task:   plan.Task{Name: name.Text(), Goal: goal.Text(), Owns: owns.Words(), Model: variant.Text(), After: after.Words()},
			Agents: agent.Words(), Limits: budget.Words(),
		}
		if command.Text() != "" {
			task.Task.Command = []string{"sh", "-c", command.Text()}
		}
		return m.start(f, api.LaunchRequest{New: task})
	}
	return f
}

// start launches a new task, by way of the sheet if it would run something not yet approved.
func (m *model) start(f *widget.Form, request api.LaunchRequest) tea.Cmd {
	failed, submittedAt := m.reopenOnError(f), m.inputs
	return submit(m, f, api.Preview, request, func(prospect api.Prospect) tea.Cmd {
		switch {
		case !prospect.Unapproved:
			return m.launch(prospect, request, failed)
		case m.inputs != submittedAt:
			return failed(errors.New("the new task needs your approval of the plan's commands. Press n, then enter"))
		}
		m.showSheet(prospect, request, failed)
		return nil
	})
}
