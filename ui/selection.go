package ui

import (
	"slices"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func (m *model) index() int {
	return slices.IndexFunc(m.tasks, func(t api.Task) bool { return t.Name == m.selected })
}

// selectAt selects the task at i, if there is one.
func (m *model) selectAt(i int) {
	if i >= 0 && i < len(m.tasks) {
		m.selected = m.tasks[i].Name
	}
}

// needsYou reports whether a task can't go on without the user.
func (m *model) needsYou(t api.Task) bool {
	_, asking := m.itemOf(t.Name)
	return asking || t.State == fleet.Blocked
}

func (m *model) itemOf(task string) (fleet.Item, bool) {
	for _, item := range m.view.Inbox {
		if item.Task == task {
			return item, true
		}
	}
	return fleet.Item{}, false
}

// selectNext moves on to the next task that is wanted, going round.
func (m *model) selectNext(from int, wanted func(api.Task) bool) bool {
	for step := range m.tasks {
		if t := m.tasks[(from+step)%len(m.tasks)]; wanted(t) {
			m.selected = t.Name
			return true
		}
	}
	return false
}

func isReady(t api.Task) bool { return t.State == fleet.Ready && !t.InReview() }

func isActive(t api.Task) bool { return t.Pid != nil || t.State == fleet.Starting }

func isQueued(t api.Task) bool { return t.State == fleet.Queued }
