// Package pipeline takes a handoff from the agent through the gate and the roles, to
// where it is ready, sent back or merged automatically.
package pipeline

import (
	"context"
	"sync"

	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/checks"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/rolejob"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// Pipeline is the handoffs of one repository. Set its exported fields before it is shared.
type Pipeline struct {
	Store        *store.Store
	Repo         *worktree.Repo
	Home         api.Home
	Workspaces   Worktrees
	Environments *environment.Environments
	Runner       Agents
	Checks       Checks
	Roles        *rolejob.Jobs
	Queue        Queue
	// Comments returns the user's comments on a task, as they stand in one state of its work.
	Comments func(ctx context.Context, task string, scan workspace.Scan) ([]api.ReviewComment, error)

	tasks store.PerTask[progress]
}

type progress struct {
	accepting    sync.Mutex // held while a handoff is taken in; never inside a transaction
	askedAgain   bool       // something that autoAdvance depends on has changed while it ran
	advancing    int        // the number of the handoff that roles and auto_merge are acting on
	contractNews string     // the change of contracts that the agent was last told of
}

func (p *Pipeline) lock(task string) (unlock func()) {
	accepting := store.Read(p.Store, func(tx *store.Tx) *sync.Mutex { return &p.tasks.Get(tx, task).accepting })
	accepting.Lock()
	return accepting.Unlock
}

// OnEvent moves a handoff on.
func (p *Pipeline) OnEvent(tx *store.Tx, record fleet.Record) {
	if tx.Phase() != store.Serving {
		return // Resume does it, in this supervisor or the next
	}
	switch event := record.Event.(type) {
	case *fleet.Gated:
		if h := tx.Task(record.Task).Handoff; h.AwaitsPass() && event.Work == h.Work && event.Problem == "" {
			tx.Record(record.Task, &fleet.HandoffJudged{Stage: fleet.Verified})
		}
	case *fleet.HandedOff, *fleet.HandoffJudged:
		p.advance(tx, tx.Task(record.Task))
	case *fleet.Reconsidered, *fleet.Outdated:
		p.autoAdvance(tx, tx.Task(record.Task))
	case *fleet.Halted:
		if event.By == fleet.ByRefusal {
			p.autoAdvance(tx, tx.Task(record.Task))
		}
	case *fleet.Landed:
		for _, t := range tx.Open() {
			p.autoAdvance(tx, t)
		}
	}
}

// Resume takes up the handoffs that the last supervisor left.
func (p *Pipeline) Resume(tx *store.Tx) {
	for _, t := range tx.Open() {
		if t.Handoff != nil && t.Handoff.Stage == fleet.Rejected {
			p.ReturnRejected(tx, t.Name())
		} else {
			p.advance(tx, t)
		}
	}
}

// advance starts whatever a handoff's stage calls for.
func (p *Pipeline) advance(tx *store.Tx, t *fleet.Task) {
	switch handedOff := t.Copy(); {
	case t.Handoff == nil || t.Closed():
	case t.Handoff.Stage == fleet.Checking:
		_ = tx.Go(t.Name(), "checking the handoff", func() error { p.check(handedOff); return nil })
	case t.Verified() && t.Spec.ReadOnly:
		_ = tx.Go(t.Name(), "cleaning up", func() error { return p.finishReadOnly(handedOff) })
	default:
		p.autoAdvance(tx, t)
	}
}

// finishReadOnly closes a read-only task, unless it has changed files. It scans, since after a restart nothing is known of them yet.
func (p *Pipeline) finishReadOnly(handedOff fleet.Task) error {
	scan, err := p.Workspaces.Scan(p.Store.Context(), handedOff.Name())
	if err == nil && len(scan.Changes) == 0 {
		_, err = p.Runner.Finish(handedOff.Name(), handedOff.Handoff.Work)
	}
	if t := p.Store.Task(handedOff.Name()); t.Closed() && scan.Tree == nil {
		return nil // it was closed meanwhile
	}
	return err
}

// check runs the gate on a handoff whose claims hold.
func (p *Pipeline) check(handedOff fleet.Task) {
	ctx, name, verdict := p.Store.Context(), handedOff.Name(), mergegate.Verdict{Pass: true}
	scan, err := p.Workspaces.Scan(ctx, name)
	// A grant that comes during the run may resolve what the run holds against it.
	for again := len(scan.Changes) > 0 || !handedOff.Spec.ReadOnly; again && err == nil; {
		run := p.Checks.Start(name, scan, checks.Options{ForHandoff: true})
		verdict, err = p.Checks.Await(ctx, run, nil)
		again = !verdict.Pass && store.Read(p.Store, func(tx *store.Tx) bool {
			return tx.Task(name).Handoffs == handedOff.Handoffs && p.Checks.Outdated(tx, run)
		})
	}
	failed := checks.Failures(verdict)
	p.Store.Do(func(tx *store.Tx) {
		t := tx.Task(name)
		if t.Handoffs != handedOff.Handoffs || t.Handoff.Stage != fleet.Checking || tx.Phase() == store.Draining {
			return // overtaken, or left for the next supervisor
		}
		switch {
		case err != nil:
			tx.Record(name, &fleet.HandoffJudged{Stage: fleet.Escalated, Problem: "its checks did not finish: " + err.Error(), ByGate: true})
		case scan.Work() != t.Handoff.Work:
			// It has gone on working. What was handed off is unchecked, so it can't count.
			tx.Record(name, &fleet.HandoffJudged{Stage: fleet.Returned, Problem: "The work changed before it was checked."})
		case len(failed) == 0:
			tx.Record(name, &fleet.HandoffJudged{Stage: fleet.Verified})
		case !checks.AgentCanFix(failed, len(t.Stale()) > 0):
			tx.Record(name, &fleet.HandoffJudged{
				Stage: fleet.Escalated, Problem: checks.Describe(failed), ByGate: true, NeedsFetch: scan.Snapshot.NeedsFetch,
			})
		default:
			p.failedGate(tx, t, checks.Describe(failed)+"\n"+fleet.TryAgain)
		}
	})
}

// RejectedInQueue takes a task that was ready, and fails on the base as it is now, back to its agent or to the inbox.
func (p *Pipeline) RejectedInQueue(tx *store.Tx, verdict mergegate.Verdict, behind bool) (sentBack bool) {
	failed := checks.Failures(verdict)
	if len(failed) == 0 {
		return false
	}
	t := tx.Task(verdict.Task)
	if t.Closed() || t.Closing || t.Landed && len(verdict.Files) == 0 {
		return false // it was discarded, or was in the queue twice
	}
	attempts := t.Attempts
	if checks.AgentCanFix(failed, len(t.Stale()) > 0) && (behind || t.Verified() && t.Handoff.Stage == fleet.Verified) {
		p.failedGate(tx, t, "The work fails on the base as it is now, with other tasks' work in it.\n"+checks.Describe(failed))
	}
	return tx.Task(verdict.Task).Attempts > attempts
}

// failedGate is sendBack for a problem that the gate found.
func (p *Pipeline) failedGate(tx *store.Tx, t *fleet.Task, problem string) {
	judged, escalates := t.RejectEvent(problem).(*fleet.HandoffJudged)
	if !escalates {
		p.sendBack(tx, t, problem)
		return
	}
	// The queue also takes work that was never handed off, or that waits for another reason.
	judged.ByGate = t.Verified() || t.Handoff != nil && t.Handoff.Stage == fleet.Checking
	tx.Record(t.Name(), judged)
}

// ReturnRejected sends a rejected handoff back by message, or to the inbox.
func (p *Pipeline) ReturnRejected(tx *store.Tx, task string) {
	if t := tx.Task(task); t.Handoff != nil && t.Handoff.Stage == fleet.Rejected {
		p.sendBack(tx, t, t.Handoff.Problem)
	}
}

func (p *Pipeline) sendBack(tx *store.Tx, t *fleet.Task, problem string) {
	if message := reject(tx, t, problem); message != "" {
		p.Runner.Tell(tx, t.Name(), message)
	}
}

// reject records what becomes of work with a problem, and returns the problem if it goes back to the agent.
func reject(tx *store.Tx, t *fleet.Task, problem string) string {
	event := t.RejectEvent(problem)
	tx.Record(t.Name(), event)
	if back, ok := event.(*fleet.SentBack); ok {
		return back.Problem
	}
	return ""
}
