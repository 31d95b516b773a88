package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/plan/brief"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// Replace stops a task's agent and starts another in its worktree, without waiting for that.
// The new one gets the messages that the old one had yet to take, or else is told to finish a turn that is cut off.
// A queued task stays queued.
func (r *Runner) Replace(name string, env []string, change *fleet.AgentChanged) error {
	var opening string
	var old *Run
	var done bool
	err := r.Store.Update(func(tx *store.Tx) error {
		t := tx.Task(name)
		// A fallback may not undo a stop, or replace an agent that has been let go meanwhile.
		old = r.Current(tx, name)
		if done = change.Why != "" && (old == nil || old.Stopped(tx) || tx.NextFallback(t, tx.Now()) == ""); done {
			return nil
		}
		if done = t.Phase == fleet.Queued; done {
			r.Environments.Inherit(name, env)
			return tx.Commit(name, change)
		}
		if limit := tx.Exhausted(t, tx.Now()); limit != "" {
			return errOverBudget(limit)
		}
		if change.Why != "" {
			change.Left = t.Departure()
		}
		if old != nil {
			opening = old.handOver(tx, change)
		}
		return nil
	})
	if err != nil || done {
		return err
	}
	release, err := r.StopAndLock(name, "replaced by "+strings.TrimSpace(change.Agent+" "+change.Model))
	if err != nil {
		return err
	}
	defer release()
	return r.Store.Update(func(tx *store.Tx) error {
		if err := tx.Task(name).CheckOpen(); err != nil {
			return err
		}
		if err := tx.Commit(name, change); err != nil || old != nil && old.stop.ByUser {
			return err
		}
		r.Environments.Inherit(name, env)
		r.tasks.Get(tx, name).locked = false // its run waits for the worktree's lock
		return r.Start(tx, name, opening)
	})
}

// handOver takes the waiting messages from a run that is about to be replaced, and returns the next run's first message.
func (run *Run) handOver(tx *store.Tx, change *fleet.AgentChanged) string {
	t := tx.Task(run.Task)
	cutOff := tx.MidTurn(t) || t.Hooked && run.sent != "" && !run.worked // it has yet to begin on its first prompt
	var waiting []string
	run.messages = slices.DeleteFunc(run.messages, func(m message) bool {
		if m.first || m.retry {
			cutOff = cutOff || !t.Verified() || !t.JustHandedOff
		} else if m.result == nil {
			waiting = append(waiting, m.text)
		}
		return m.result == nil
	})
	switch {
	case len(waiting) > 0 || !cutOff:
		return strings.Join(waiting, "\n\n")
	case t.Spec.Goal != "" && !t.Verified(): // any start tells it to work
		return ""
	case change.Agent == t.Spec.Agent:
		return "Your last turn was cut off by a change of model. Your files are as you left them. Please carry on with what you were asked to do."
	case t.Verified():
		return "The other agent was cut off in a turn after that handoff. Do what has been asked for since, unless it is done. " +
			"If this brief doesn't say what that is, ask the user."
	}
	return "" // the brief says that only the other agent knew the goal
}

// progress tells an agent that takes a task over what Sluice knows of it. It can't read the other's conversation.
func (r *Runner) progress(ctx context.Context, t fleet.Task, opening string) string {
	const mostFiles, longest = 100, 12 << 10
	var text strings.Builder
	section := func(title, body string) {
		if body = strings.TrimSpace(body); body != "" {
			fmt.Fprintf(&text, "\n%s\n%s\n", title, brief.Fence(plain.Clip(r.Environments.Mask(t.Name(), body), longest)))
		}
	}
	fmt.Fprintf(&text, "\n## The work so far\n\nYou are taking this task over from another agent, %s. Its work is in your worktree, "+
		"and may stop in the middle of a change. Read it, and carry on from there.\n", t.Predecessor)
	if scan, err := r.Workspaces.Scan(ctx, t.Name()); err == nil { // otherwise git will tell the agent
		paths := scan.Paths()
		if len(paths) > mostFiles {
			paths = append(paths[:mostFiles], "and "+plain.Count(len(paths)-mostFiles, "more file"))
		}
		section("Files changed:", strings.Join(paths, "\n"))
		section("Files with an unresolved conflict:", strings.Join(scan.Snapshot.Unmerged, "\n"))
	}
	if earlier := t.EarlierReport(); earlier != nil {
		section("From its earlier handoffs:", earlier.Markdown())
	}
	var problem string
	if h := t.Handoff; h != nil {
		if problem = h.Problem; h.Report != nil {
			section("Its last handoff:", h.Report.Markdown())
		}
	}
	section("What it was sent back with, which is still to be dealt with:", problem)
	var comments []string
	for _, c := range t.Comments {
		if c.Sent != nil { // one that isn't sent is still the user's draft
			comments = append(comments, c.Place()+": "+c.Text)
		}
	}
	section("The user's comments on its work. Check that each is dealt with:", strings.Join(comments, "\n"))
	if _, failing, _ := strings.Cut(t.Gate.Last.Problem, "\n"); !strings.Contains(problem, failing) {
		section("What failed when the gate last ran:", failing)
	}
	switch passed := t.Verified() && t.Obstacle() == ""; {
	case passed && opening != "":
		text.WriteString("\nThat handoff has passed. If you change anything, hand off again.\n")
	case passed:
		text.WriteString("\nThat handoff has passed, and waits for the user. Change nothing until you are asked to.\n")
	case t.Spec.Goal == "":
		text.WriteString("\nThe user gave that agent its goal in the pane. Ask them what is left to do.\n")
	}
	return text.String()
}
