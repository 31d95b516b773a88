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
	return call(m, api.Preview, api.LaunchRequest{}, func(prospect api.Prospect) tea.Cmd {
		m.prospect = prospect
		if m.planned() > 0 && len(m.tasks) == 0 && m.inputs == 0 {
			m.showSheet(prospect, api.LaunchRequest{}, m.complain)
		}
		return nil
	})
}

func (m *model) previewPlan() tea.Cmd {
	asked := m.inputs
	return call(m, api.Preview, api.LaunchRequest{}, func(prospect api.Prospect) tea.Cmd {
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
	sheet := &page{title: "Launch sheet", widest: 110, does: "approve", yes: func() tea.Cmd { return m.launch(prospect, request, failed) }}
	if n := len(prospect.Starts); n > 0 {
		sheet.does = "start " + plain.Count(n, "task")
	}
	sheet.text = func(width int) []string {
		lines := strings.Split(strings.TrimRight(strings.TrimPrefix(prospect.Sheet.Text(width), "Launch sheet: "), "\n"), "\n")
		style := m.look.Plain
		for i, line := range lines[1:] {
			// The sheet's labels stand in a margin of their own.
			if label, rest, labelled := strings.Cut(line, "  "); labelled && label != "" {
				if style = m.look.Plain; strings.HasPrefix(label, "Warning") || label == "Changed" {
					style = m.look.Warn
				}
				lines[i+1] = m.look.Dim.Render(label) + "  " + style.Render(rest)
			} else {
				lines[i+1] = style.Render(line)
			}
		}
		return lines
	}
	m.dialog = sheet
}

func (m *model) launch(prospect api.Prospect, request api.LaunchRequest, failed func(error) tea.Cmd) tea.Cmd {
	request.Digest = prospect.Digest
	if request.New != nil && len(prospect.Starts) > 0 && m.typing == "" && m.history == nil {
		m.awaited = prospect.Starts[0]
	}
	return try(m, api.Launch, request, func(tasks []api.Task) tea.Cmd {
		for _, t := range tasks {
			if t.State == fleet.Failed {
				return m.complain(errors.New(t.Name + " failed to start: " + t.Reason))
			}
		}
		if len(tasks) == 0 {
			return m.say("The plan is approved.")
		}
		return nil
	}, failed)
}

func (m *model) newTaskForm() *form {
	usual, agents := "the default", "Name several to start rival attempts."
	if found := m.prospect.Agents; len(found) > 0 {
		usual, agents = found[0], "Here: "+strings.Join(found, ", ")+". "+agents
	}
	var (
		name    = newField("Name", "", "A short name. It also names the branch.", 1)
		goal    = newField("Goal", "what the agent is to do", "The agent gets this in its brief.", 4)
		owns    = newField("Owns", "whatever no other task owns", "The paths that it may change, such as: server/invites/ docs/*.md", 1)
		agent   = newField("Agent", usual, agents, 1)
		budget  = newField("Budget", "the plan's default", "Any of: turns=60 usd=5 time=45m tokens=2m tool_calls=200", 1)
		variant = newField("Model", "the agent's default", "A model that the agent's CLI knows.", 1)
		after   = newField("After", "nothing", "Tasks that must land before it starts.", 1)
		command = newField("Command", "none", "A shell command to run in place of an agent.", 1)
	)
	f := &form{title: "New task", does: "start", fields: []*field{name, goal, owns, agent, budget, variant, after, command}}
	f.submit = func(f *form) tea.Cmd {
		if name.text() == "" {
			f.focus = 0
			return nil
		}
		if f.focus == 0 && goal.text() == "" && command.text() == "" {
			f.focus = 1
			return nil
		}
		task := &api.NewTask{
			Task:   plan.Task{Name: name.text(), Goal: goal.text(), Owns: owns.words(), Model: variant.text(), After: after.words()},
			Agents: agent.words(), Limits: budget.words(),
		}
		if command.text() != "" {
			task.Task.Command = []string{"sh", "-c", command.text()}
		}
		return m.start(f, api.LaunchRequest{New: task})
	}
	return f
}

// start launches a new task, by way of the sheet if it would run something not yet approved.
func (m *model) start(f *form, request api.LaunchRequest) tea.Cmd {
	failed := func(err error) tea.Cmd { return m.refuse(f, err) }
	return send(m, f, api.Preview, request, func(prospect api.Prospect) tea.Cmd {
		switch {
		case !prospect.Unapproved:
			return m.launch(prospect, request, failed)
		case m.inputs != f.sentAt:
			return failed(errors.New("the new task needs your approval of the plan's commands. Press n, then enter"))
		}
		m.showSheet(prospect, request, failed)
		return nil
	})
}
