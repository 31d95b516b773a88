package checks

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"sluice/mergegate"
	"sluice/safe"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// This file checks each queued task on top of those before it, without waiting for them to land.
// A speculative verdict never lands anything. In its turn a task is judged again on the real base,
// and if the prediction was right, the gate finds that its commands have already passed on that tree.

// Queued is a task in the merge queue.
type Queued struct {
	Task     string
	Approved worktree.OID // if not empty, the only work that may land
	Options  Options
	// Leaving says that it has landed, or will be refused whatever its verdict.
	Leaving bool
}

// queuedState is all that a queued task's part in the predictions depends on.
type queuedState struct {
	task, lower              string
	snapshot, start, tip     worktree.OID
	inputs                   inputs
	leaving                  bool
	current                  *Run
	failing, withdrawn, done bool // of current
}

// queuedWork is a queued task at one moment.
type queuedWork struct {
	queuedState
	branch  string
	scan    workspace.Scan
	options Options

	onto      base
	predicted prediction // zero if there is nothing to check ahead of time
}

// speculateSoon starts the one job that speculates, once a task waits behind another.
func (c *Checks) speculateSoon(tx *store.Tx, queue []Queued) {
	if len(queue) > 1 && !c.speculating {
		c.speculating = tx.Go("", "checking the merge queue", c.speculateOrWait) == nil
	}
}

// speculateOrWait lets the queue go on one task at a time after an error or a panic. The next queue tries again.
func (c *Checks) speculateOrWait() error {
	if err := safe.Call("checking the merge queue", c.speculate); err != nil {
		slog.Error("checking the merge queue", "error", err)
		_ = c.Store.Wait(c.Store.Context(), func(tx *store.Tx) bool {
			c.speculating = len(c.Queue(tx)) > 0
			return !c.speculating
		})
	}
	return nil
}

// speculate lasts until the queue is empty.
func (c *Checks) speculate() error {
	objects, release, err := c.Repo.Private()
	if err != nil {
		return err
	}
	defer release()
	ctx, predictor := c.Store.Context(), newPredictor(objects)
	var queue []queuedWork
	var started []*Run
	for more := true; more && ctx.Err() == nil; {
		predictor.predict(ctx, queue)
		followed := false
		_ = c.Store.Wait(ctx, func(tx *store.Tx) bool {
			now := c.readQueue(tx)
			if more = len(now) > 0; !more || !sameState(queue, now) {
				queue, c.speculating = now, more
				return true
			}
			if !followed {
				started, followed = append(started, c.followPredictions(tx, queue, objects)...), true
			}
			return false
		})
	}
	// They read objects.
	_ = c.Store.Wait(ctx, func(*store.Tx) bool { return !slices.ContainsFunc(started, func(run *Run) bool { return !run.done }) })
	return nil
}

func sameState(a, b []queuedWork) bool {
	return slices.EqualFunc(a, b, func(a, b queuedWork) bool { return a.queuedState == b.queuedState })
}

// readQueue leaves out a task's second place in the queue.
func (c *Checks) readQueue(tx *store.Tx) (queue []queuedWork) {
	for _, queued := range c.Queue(tx) {
		if slices.ContainsFunc(queue, func(w queuedWork) bool { return w.task == queued.Task }) {
			continue
		}
		scan := c.Workspaces.Status(tx, queued.Task).Scan
		state := queuedState{
			task: queued.Task, snapshot: scan.Snapshot.Commit, start: scan.Start, tip: scan.Base,
			inputs:  c.inputsOf(tx, queued.Task),
			leaving: queued.Leaving || scan.Work() == "" || queued.Approved != "" && queued.Approved != scan.Work(),
			current: c.tasks.Peek(tx, queued.Task).queued,
		}
		if stack := tx.Stack(tx.Task(queued.Task)); len(stack) > 0 && scan.Lower != "" {
			state.lower = stack[0].Name()
		}
		if run := state.current; run != nil {
			state.failing, state.withdrawn, state.done = c.failing(tx, run), run.withdrawn, run.done
		}
		queue = append(queue, queuedWork{queuedState: state, branch: tx.Task(queued.Task).Base, scan: scan, options: queued.Options})
	}
	return queue
}

// failing reports whether a run is known to keep its task off the base, even if it has yet to end.
func (c *Checks) failing(tx *store.Tx, run *Run) bool {
	return !run.gaveWay && !run.waitsForTurn() && !c.Outdated(tx, run) && slices.ContainsFunc(run.verdict.Steps, func(step mergegate.Step) bool {
		return step.Status == mergegate.Fail || hasFailedRun(step)
	})
}

func hasFailedRun(step mergegate.Step) bool {
	return slices.ContainsFunc(step.Runs, func(run mergegate.Run) bool { return run.Status == mergegate.Fail })
}

// predict fills in what each task would land on. It expects every task to land that isn't known to fail there.
func (p *predictor) predict(ctx context.Context, queue []queuedWork) {
	bases, expected := map[string]base{}, map[string]bool{"": true}
	for i := range queue {
		w := &queue[i]
		if w.leaving || w.withdrawn || !expected[w.lower] {
			continue
		}
		var after base
		var err error
		if w.onto = bases[w.branch]; w.onto.commit == "" {
			w.onto, err = p.tip(ctx, w.branch)
		}
		if err == nil {
			after, err = p.land(ctx, w.onto, w.scan)
		}
		if err != nil {
			slog.Warn("predicting the base", "task", w.task, "error", err) // its own turn reports the cause
		}
		if after.commit == "" {
			expected[w.task] = after.tree == w.onto.tree // the base has just moved to it
			continue
		}
		w.predicted = prediction{w.onto.tree, w.snapshot, after.tree}
		if !w.failing || !w.current.judges(w.predicted) {
			bases[w.branch], expected[w.task] = after, true
		}
	}
}

// judges reports whether a run is of the tree that is predicted. It reads only what never changes.
func (run *Run) judges(p prediction) bool {
	if run.speculative() {
		return run.predicted == p
	}
	return run.scan.Snapshot.Commit == p.snapshot && run.scan.Merged.Tree == p.tree
}

func (run *Run) speculative() bool { return run.predicted != prediction{} }

// followPredictions cancels the speculative runs that are of no more use, and starts those that are missing.
func (c *Checks) followPredictions(tx *store.Tx, queue []queuedWork, objects *worktree.Repo) (started []*Run) {
	running := 0
	for place, w := range queue {
		runs := c.tasks.Peek(tx, w.task)
		if run := runs.queued; run != nil && run.speculative() && !run.withdrawn && (c.mispredicted(tx, run, w.predicted) || run.waitsForTurn() && run.scan.Base != w.tip) {
			run.giveWay()
			runs.queued = nil
		}
		// The head starts its own run, on the real base.
		if runs.queued == nil && place > 0 && w.predicted != (prediction{}) && running < 2*sideBySide(tx) {
			started = append(started, c.startSpeculative(tx, w, objects))
		}
		if run := c.tasks.Peek(tx, w.task).queued; run != nil && !run.done {
			run.priority.Set(mergegate.Awaited + mergegate.Rank(place))
			running++
		}
	}
	return started
}

// mispredicted spares a run whose commands would be the same in the next, unless it has failed for a reason that may be gone.
func (c *Checks) mispredicted(tx *store.Tx, run *Run, now prediction) bool {
	return run.predicted != now || run.inputs.plan != c.inputsOf(tx, run.task).plan || run.done && c.Outdated(tx, run)
}

// waitsForTurn reports a run that ended before a side effect. It is tried again after each landing, since a download is made only once.
func (run *Run) waitsForTurn() bool { return errors.Is(run.err, mergegate.ErrWaitsForTurn) }

func (c *Checks) startSpeculative(tx *store.Tx, w queuedWork, objects *worktree.Repo) *Run {
	submission := newSubmission(tx, w.task, w.scan, w.options)
	submission.Onto, submission.Objects, submission.Speculative = w.onto.commit, objects, true
	run := &Run{task: w.task, scan: w.scan, predicted: w.predicted, priority: mergegate.NewPriority(mergegate.Awaited + 1)}
	runs := c.tasks.Get(tx, w.task)
	for _, other := range runs.running {
		if other.background() {
			other.giveWay() // its base is about to move
		}
	}
	c.launch(tx, run, submission)
	runs.queued = run
	tx.Notify()
	return run
}

// dropUnqueued ends the speculative runs of tasks that have left the queue, or will not land.
func (c *Checks) dropUnqueued(tx *store.Tx, queue []Queued) {
	for task, runs := range c.tasks.All(tx) {
		at := slices.IndexFunc(queue, func(queued Queued) bool { return queued.Task == task })
		if run := runs.queued; run != nil && (at < 0 || queue[at].Leaving) {
			if runs.queued = nil; run.speculative() {
				run.giveWay()
			}
		}
	}
}
