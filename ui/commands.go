package ui

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/desk"
	"sluice/ui/paint"
	"sluice/ui/widget"
)

// command does what a key means on the dashboard itself.
func (m *model) command(press tea.KeyPressMsg) tea.Cmd {
	switch k := &boardKeys; {
	case key.Matches(press, k.move):
		m.selectAt(m.layout().beside(m.index(), direction(press)))
	case key.Matches(press, k.number):
		m.selectAt(int(press.String()[0] - '1'))
	case key.Matches(press, k.next):
		if !m.selectNext(m.index()+1, m.needsYou) && !m.selectNext(m.index()+1, isReady) {
			return m.say("No task needs you.")
		}
	case key.Matches(press, k.stopAll):
		return m.askToStopAll()
	case key.Matches(press, k.create):
		m.openForm(m.newTaskForm())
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
	switch k := &boardKeys; {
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
		return widget.Call(m.caller, api.Pause, named, m.saying("Paused "+t.Name+"."))
	case key.Matches(press, k.pause, k.resume):
		return widget.Call(m.caller, api.Resume, named, m.saying("Resumed "+t.Name+"."))
	case key.Matches(press, k.budget) && m.heldByTotalBudget(t):
		m.openForm(m.budgetForm("", m.view.Budget, m.view.Usage))
	case key.Matches(press, k.budget):
		m.openForm(m.budgetForm(t.Name, t.Budget, t.Usage))
	case key.Matches(press, k.send):
		m.openForm(m.messageForm(t.Name))
	case key.Matches(press, k.fork):
		m.openForm(m.forkForm(t.Name))
	case key.Matches(press, k.review):
		return m.openDesk(desk.Open(m.client, m.look, t))
	case key.Matches(press, k.compare) && len(t.Rivals) == 0:
		return m.say(t.Name + " has no rival to compare with. Press f to fork one.")
	case key.Matches(press, k.compare):
		others := func(other api.Task) bool { return other.Name != t.Name && !slices.Contains(t.Rivals, other.Name) }
		return m.openDesk(desk.Compare(m.client, m.look, slices.DeleteFunc(slices.Clone(m.view.Tasks), others)))
	case key.Matches(press, k.sync):
		return m.sync(t)
	case key.Matches(press, k.edit):
		return m.visit(t, widget.Editor(t.Worktree, "", 0))
	case key.Matches(press, k.shell):
		return m.visit(t, widget.Shell(t.Worktree))
	case key.Matches(press, k.discard):
		restore := fmt.Sprintf(`"sluice restore %s" brings it back.`, t.Name)
		text := "Its agent is stopped and its worktree removed. The work is kept in a snapshot: " + restore
		m.ask("Discard "+t.Name+"?", "discard", text, func() tea.Cmd {
			return widget.Call(m.caller, api.Discard, named, m.saying("Discarded "+t.Name+". "+restore))
		})
	}
	return nil
}

func (m *model) heldByTotalBudget(t api.Task) bool {
	return t.Hold == fleet.HoldBudget && !m.spent(t.Budget, t.Usage) && m.spent(m.view.Budget, m.view.Usage)
}

func isReady(t api.Task) bool { return t.State == fleet.Ready }

func isActive(t api.Task) bool { return t.Pid != nil || t.State == fleet.Starting }

// stop sends its request at once, on a connection of its own, and even if the
// dashboard is left by the very next key.
func (m *model) stop(request api.StopRequest, done string) tea.Cmd {
	result := make(chan error, 1)
	m.stops.Go(func() {
		_, err := api.Stop.Call(context.WithoutCancel(m.ctx), m.client, request)
		result <- err
	})
	return func() tea.Msg {
		err := <-result
		return m.caller.Callback(func() tea.Cmd {
			if err != nil {
				return m.complain(err)
			}
			return m.say(done)
		})
	}
}

func (m *model) askToStopAll() tea.Cmd {
	if !slices.ContainsFunc(m.tasks, func(t api.Task) bool { return isActive(t) || t.State == fleet.Queued || len(t.Asking) > 0 }) {
		return m.say("No agent is running.")
	}
	m.ask("Stop all agents?", "stop all", "Every agent ends now, with all that it started. All work is kept.", func() tea.Cmd {
		return m.stop(api.StopRequest{All: true}, "Stopped all agents. Their work is kept.")
	})
	return nil
}

func (m *model) askToUndo() tea.Cmd {
	last := m.view.LastLanding
	if last == nil {
		return m.say("Nothing has landed that could be undone.")
	}
	text := fmt.Sprintf("If %.8s is still the unpushed tip of %s, the branch goes back; otherwise it gets a revert. "+
		"The task returns with its work.", last.Commit, last.Base)
	undo := widget.Call(m.caller, api.Undo, last.Commit, func(undone api.Undone) tea.Cmd {
		how := undone.Base + " went back"
		if undone.Revert != "" {
			how = fmt.Sprintf("%.8s reverts it", undone.Revert)
		}
		return m.say("Undid the landing of " + undone.Task + ": " + how + ".")
	})
	m.ask("Undo the landing of "+last.Task+"?", "undo", text, func() tea.Cmd { m.awaited = last.Task; return undo })
	return nil
}

func (m *model) sync(t api.Task) tea.Cmd {
	return widget.Call(m.caller, api.Sync, api.Named{Task: t.Name}, func(conflicts []string) tea.Cmd {
		if len(conflicts) > 0 {
			return m.say(fmt.Sprintf("Synced %s. Its agent is to resolve %s: %s",
				t.Name, plain.Count(len(conflicts), "conflict"), strings.Join(conflicts, ", ")))
		}
		return m.say("Synced " + t.Name + " with " + t.Base + ".")
	})
}

func (m *model) visit(t api.Task, open tea.Cmd) tea.Cmd {
	if t.Worktree == "" {
		return m.say(t.Name + " has no worktree now.")
	}
	return open
}

func (m *model) lend(cmd *exec.Cmd) tea.Cmd {
	return paint.Exec(cmd, func(err error) tea.Msg {
		return m.caller.Callback(func() tea.Cmd {
			// A shell exits with its last command's status, which is no failure of ours.
			exit, exited := errors.AsType[*exec.ExitError](err)
			if err == nil || exited && (exit.ExitCode() != 127 || len(cmd.Args) == 1) {
				return nil
			}
			return m.complain(fmt.Errorf("can't run %s: %w. Check $VISUAL, $EDITOR and $SHELL", strings.Join(cmd.Args, " "), err))
		})
	})
}

func (m *model) openDesk(d *desk.Desk) tea.Cmd {
	m.desk, m.reviewed = d, m.selected
	return tea.Batch(d.Init(), d.Update(m.view))
}

func (m *model) closeDesk(closed desk.Closed) tea.Cmd {
	if closed.Notice == "" {
		return nil
	}
	// The desk has dealt with its task, so the next key can be m again.
	waits := func(t api.Task) bool { return t.Name != m.reviewed && (isReady(t) || m.needsYou(t)) }
	m.selectNext(max(m.index(), 0), waits)
	return m.say(closed.Notice)
}
