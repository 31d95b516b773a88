package checks

import (
	"context"
	"errors"
	"slices"

	"sluice/mergegate"
	"sluice/safe"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
)

// ErrOvertaken is Verify's when it has given up a run because the base moved under it.
var ErrOvertaken = errors.New("the base moved during the gate")

// runFor returns the run that decides a merge. If a speculative run has predicted the scan's tree, it waits for that first.
func (c *Checks) runFor(ctx context.Context, task string, scan workspace.Scan, options Options) (*Run, error) {
	if !options.InQueue {
		return c.Start(task, scan, options), nil
	}
	var run *Run
	err := c.Store.Wait(ctx, func(tx *store.Tx) bool {
		ahead := c.tasks.Peek(tx, task).queued
		switch {
		case ahead == nil || !ahead.speculative():
		case ahead.withdrawn:
			run = ahead
			return true
		case ahead.predicted.snapshot != scan.Snapshot.Commit || ahead.predicted.tree != scan.Merged.Tree:
			ahead.giveWay()
		case !ahead.done:
			ahead.priority.Set(mergegate.Awaited)
			return false
		case ahead.err == nil && !c.Outdated(tx, ahead) && onlyCommandsFailed(ahead.verdict):
			run = c.adoptFailure(tx, ahead, scan, options)
		}
		if run == nil && options.YieldToBase && c.baseMoved(tx, task, scan) {
			return true
		}
		if run == nil {
			run = c.startOrJoin(tx, task, scan, options)
		}
		c.tasks.Get(tx, task).queued = run
		tx.Notify()
		return true
	})
	if err == nil && run == nil {
		err = ErrOvertaken
	}
	return run, err
}

// onlyCommandsFailed tells a failure that belongs to the tree from one that may come from a predicted base's history.
func onlyCommandsFailed(v mergegate.Verdict) bool {
	failed := v.With(mergegate.Fail)
	return len(failed) > 0 && !slices.ContainsFunc(failed, func(step mergegate.Step) bool {
		return !hasFailedRun(step) || slices.ContainsFunc(step.Runs, func(run mergegate.Run) bool { return run.FailsOnBase })
	})
}

// adoptFailure takes a speculative failure for the real one, now that the base has the predicted tree.
// The gate remembers no failure, so judging again would hold up the queue for as long again.
func (c *Checks) adoptFailure(tx *store.Tx, ahead *Run, scan workspace.Scan, options Options) *Run {
	run := &Run{
		task: ahead.task, scan: scan, inputs: ahead.inputs, shared: options.shareable(), priority: ahead.priority,
		cancel: ahead.cancel, outdate: ahead.outdate,
	}
	ahead.priority.Set(mergegate.Awaited) // what its commands left is then no longer provisional
	verdict := ahead.verdict
	verdict.Base, verdict.Provisional = scan.Base, false
	c.tasks.Get(tx, run.task).last = run
	c.finish(tx, run, verdict, nil)
	return run
}

// baseMoved reports whether a later scan has found the task's base elsewhere.
func (c *Checks) baseMoved(tx *store.Tx, task string, scan workspace.Scan) bool {
	now := c.Workspaces.Status(tx, task).Scan.Base
	return now != "" && now != scan.Base
}

// awaitMerge follows the run for a merge to its end, and ends it with ctx.
func (c *Checks) awaitMerge(ctx context.Context, run *Run, options Options) (mergegate.Verdict, error) {
	defer safe.OnDone(ctx, "cancelling the gate", run.cancel)()
	overtaken := false
	_ = c.Store.Wait(c.Store.Context(), func(tx *store.Tx) bool {
		if overtaken = options.YieldToBase && !run.withdrawn && c.baseMoved(tx, run.task, run.scan); overtaken {
			if run.callers--; run.callers == 0 && !run.done {
				run.giveWay()
			}
		}
		return overtaken || run.done
	})
	if overtaken {
		return mergegate.Verdict{}, ErrOvertaken
	}
	return c.Await(c.Store.Context(), run, nil)
}
