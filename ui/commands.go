package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/safe"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/review"
	"sluice/ui/widget"
)

// command does what a key means on the dashboard itself.
func (m *model) command(press tea.KeyPressMsg) tea.Cmd {
	switch k := &dashboardKeys; {
	case key.Matches(press, k.move):
		m.selectAt(m.layout().neighbor(m.index(), direction(press)))
	case key.Matches(press, k.number):
		m.selectAt(int(press.String()[0] - '1'))
	case key.Matches(press, k.next):
		if !m.selectNext(m.index()+1, m.needsYou) && !m.selectNext(m.index()+1, isReady) {
			return m.showNotice("No task needs you.")
		}
	case key.Matches(press, k.stopAll):
		return m.askToStopAll()
	case key.Matches(press, k.create):
		m.openForm(m.newTaskForm())
		return m.fetchInBackground()
	case key.Matches(press, k.pull):
		return m.askToPull()
	case key.Matches(press, k.push):
		return m.askToPush()
	case key.Matches(press, k.launch):
		return m.previewPlan()
	case key.Matches(press, k.total):
		m.openForm(m.budgetForm("", m.view.Budget, m.view.Usage))
	case key.Matches(press, k.inbox):
		m.dialog = m.newInbox()
	case key.Matches(press, k.undo):
		return m.askToUndo()
	case key.Matches(press, k.help):
		m.dialog = m.help()
	case key.Matches(press, k.quit):
		return tea.Quit
	case m.index() >= 0:
		return m.commandTask(press, m.tasks[m.index()])
	}
	return nil
}

func (m *model) commandTask(press tea.KeyPressMsg, t api.Task) tea.Cmd {
	named := api.Named{Task: t.Name}
	switch k := &dashboardKeys; {
	case key.Matches(press, k.stop):
		return m.stop(api.StopRequest{Tasks: []string{t.Name}}, "Stopped "+t.Name+". Its work is kept.")
	case key.Matches(press, k.typeIn):
		return m.enter(t)
	case key.Matches(press, k.zoom):
		m.zoomed = !m.zoomed
	case key.Matches(press, k.history):
		return m.openHistory(press)
	case key.Matches(press, k.details):
		m.dialog = m.details(t.Name)
	case key.Matches(press, k.pause) && t.Hold != fleet.HoldPaused:
		return widget.Call(m.caller, api.Pause, named, m.noticeOnSuccess("Paused "+t.Name+"."))
	case key.Matches(press, k.pause, k.resume):
		return widget.Call(m.caller, api.Resume, named, m.noticeOnSuccess("Resumed "+t.Name+"."))
	case key.Matches(press, k.budget) && m.heldByTotalBudget(t):
		m.openForm(m.budgetForm("", m.view.Budget, m.view.Usage))
	case key.Matches(press, k.budget):
		m.openForm(m.budgetForm(t.Name, t.Budget, t.Usage))
	case key.Matches(press, k.send):
		m.openForm(m.messageForm(t.Name))
	case key.Matches(press, k.fork):
		m.openForm(m.forkForm(t.Name))
	case key.Matches(press, k.gate):
		return m.openGateView(review.Open(m.client, m.theme, t))
	case key.Matches(press, k.compare) && len(t.Rivals) == 0:
		return m.showNotice(t.Name + " has no rival to compare with. Press f to fork one.")
	case key.Matches(press, k.compare):
		others := func(other api.Task) bool { return other.Name != t.Name && !slices.Contains(t.Rivals, other.Name) }
		return m.openGateView(review.Compare(m.client, m.theme, slices.DeleteFunc(slices.Clone(m.view.Tasks), others)))
	case key.Matches(press, k.sync):
		return m.sync(t)
	case key.Matches(press, k.edit):
		return m.openInWorktree(t, widget.Editor(t.Worktree, "", 0))
	case key.Matches(press, k.shell):
		return m.openInWorktree(t, widget.Shell(t.Worktree))
	case key.Matches(press, k.discard):
		restore := fmt.Sprintf(`"sluice restore %s" brings it back.`, t.Name)
		text := "Its agent is stopped and its worktree removed. The work is kept in a snapshot: " + restore
		m.ask("Discard "+t.Name+"?", "discard", text, func() tea.Cmd {
			return widget.Call(m.caller, api.Discard, api.DiscardRequest{Task: t.Name}, func(removal api.Removal) tea.Cmd {
				return m.showNotice("Discarded " + t.Name + ". " + cmp.Or(strings.Join(removal.Notes, "; "), restore))
			})
		})
	}
	return nil
}

func (m *model) heldByTotalBudget(t api.Task) bool {
	return t.Hold == fleet.HoldBudget && !m.limitReached(t.Budget, t.Usage) && m.limitReached(m.view.Budget, m.view.Usage)
}

// stop sends its request at once, on a connection of its own, and even if the
// dashboard is left by the very next key.
func (m *model) stop(request api.StopRequest, done string) tea.Cmd {
	result := make(chan error, 1)
	const name = "stopping a task"
	m.stops.Go(name, func() {
		result <- safe.Call(name, func() error {
			_, err := api.Stop.Call(context.WithoutCancel(m.ctx), m.client, request)
			return err
		})
	})
	return func() tea.Msg {
		err := <-result
		return m.caller.Callback(func() tea.Cmd {
			if err != nil {
				return m.showError(err)
			}
			return m.showNotice(done)
		})
	}
}

func (m *model) askToStopAll() tea.Cmd {
	if !slices.ContainsFunc(m.tasks, func(t api.Task) bool { return isActive(t) || t.State == fleet.Queued || len(t.Asking) > 0 }) {
		return m.showNotice("No agent is running.")
	}
	m.ask("Stop all agents?", "stop all", "Every agent ends now, with all that it started. No file is removed.", func() tea.Cmd {
		return m.stop(api.StopRequest{All: true}, "Stopped all agents. Their work is kept.")
	})
	return nil
}

func (m *model) askToUndo() tea.Cmd {
	last := m.view.LastLanding
	if last == nil {
		return m.showNotice("There is no merge to undo.")
	}
	text := fmt.Sprintf("If %.8s is still the unpushed tip of %s, the branch goes back; otherwise it gets a revert. "+
		"The task returns with its work.", last.Commit, last.Base)
	undo := widget.Call(m.caller, api.Undo, last.Commit, func(undone api.Undone) tea.Cmd {
		how := undone.Base + " went back"
		if undone.Revert != "" {
			how = fmt.Sprintf("%.8s reverts it", undone.Revert)
		}
		return m.showNotice("Undid the merge of " + undone.Task + ": " + how + ".")
	})
	m.ask("Undo the merge of "+last.Task+"?", "undo", text, func() tea.Cmd { m.selectWhenAdded = last.Task; return undo })
	return nil
}

func (m *model) sync(t api.Task) tea.Cmd {
	return widget.Call(m.caller, api.Sync, api.Named{Task: t.Name}, func(synced api.Synced) tea.Cmd {
		if conflicts := synced.Conflicts; len(conflicts) > 0 {
			return m.showNotice(fmt.Sprintf("Synced %s. Its agent is to resolve %s: %s",
				t.Name, plain.Count(len(conflicts), "conflict"), strings.Join(conflicts, ", ")))
		}
		if synced.Problem != "" {
			return m.showError(errors.New("Synced " + t.Name + " with " + t.Base + " only. " + synced.Problem))
		}
		return m.showNotice("Synced " + t.Name + " with " + synced.Sources(t.Base) + ".")
	})
}
