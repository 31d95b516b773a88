// Package checks starts, shares and cancels runs of the merge gate, and keeps each task's last verdict.
package checks

import (
	"context"
	"slices"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plan"
	"sluice/safe"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
)

// Gate judges a submission.
type Gate interface {
	Judge(ctx context.Context, s mergegate.Submission, progress func(mergegate.Verdict)) (mergegate.Verdict, error)
}

// Checks is the gate runs of one repository. Set its exported fields before it is shared.
type Checks struct {
	Store        *store.Store
	Gate         Gate
	Workspaces   *workspace.Workspaces
	Environments *environment.Environments
	// Queue names the tasks in the merge queue.
	Queue func(*store.Tx) []string

	// The rest is guarded by the store's lock.
	tasks      store.PerTask[taskRuns]
	plan       *plan.Plan
	planDigest string
}

type taskRuns struct {
	running []*Run
	last    *Run
}

// Options are what the user adds to a run when they approve a merge.
type Options struct {
	Message string
	Waiver  string
	Env     []string // nil for the task's own
}

func (o Options) shareable() bool { return o.Message == "" && o.Waiver == "" }

// Run is one run of the gate. It is guarded by the store's lock.
type Run struct {
	task   string
	scan   workspace.Scan
	inputs inputs
	shared bool // it has no options, so any caller can use it
	cancel context.CancelFunc

	verdict  mergegate.Verdict
	revision int
	done     bool
	err      error
	outcome  fleet.Gated // set once a shared run has reached its end

	background bool // nobody waits for it
	gaveWay    bool // it was cancelled for another run's sake
}

func (run *Run) giveWay() {
	run.gaveWay = true
	run.cancel()
}

// Start runs the gate on a scan, or joins a run that is judging the same.
func (c *Checks) Start(task string, scan workspace.Scan, options Options) *Run {
	return store.Read(c.Store, func(tx *store.Tx) *Run {
		for _, run := range c.tasks.Peek(tx, task).running {
			if options.shareable() && run.shared && c.holds(tx, run, scan) {
				run.background = false
				return run
			}
		}
		for _, other := range c.tasks.All(tx) {
			for _, run := range other.running {
				if run.background {
					run.giveWay()
				}
			}
		}
		return c.start(tx, task, scan, options)
	})
}

func (c *Checks) start(tx *store.Tx, task string, scan workspace.Scan, options Options) *Run {
	ctx, cancel := context.WithCancel(c.Store.Context())
	run := &Run{task: task, scan: scan, inputs: c.inputsOf(tx, task), shared: options.shareable(), cancel: cancel}
	submission, approved := newSubmission(tx, task, scan, options), tx.Plan
	refusal := tx.Go(task, "the gate", func() error {
		defer cancel()
		var verdict mergegate.Verdict
		err := safe.Call("the gate", func() (err error) {
			if err := c.complete(ctx, &submission, approved, scan); err != nil {
				return err
			}
			verdict, err = c.Gate.Judge(ctx, submission, func(v mergegate.Verdict) {
				c.Store.Do(func(tx *store.Tx) { run.revise(tx, v) })
			})
			return err
		})
		if ctx.Err() != nil {
			err = fault.Refuse("the gate was cancelled")
		}
		c.Store.Do(func(tx *store.Tx) { c.finish(tx, run, verdict, err) })
		return nil
	})
	if refusal != nil {
		cancel()
		run.done, run.err = true, refusal
		return run
	}
	runs := c.tasks.Get(tx, task)
	runs.running, runs.last = append(runs.running, run), run
	return run
}

func (run *Run) revise(tx *store.Tx, v mergegate.Verdict) {
	run.verdict = v
	run.revision++
	tx.Notify()
}

func (c *Checks) finish(tx *store.Tx, run *Run, verdict mergegate.Verdict, err error) {
	run.done, run.err = true, err
	runs := c.tasks.Peek(tx, run.task)
	runs.running = slices.DeleteFunc(runs.running, func(other *Run) bool { return other == run })
	if run.shared && err == nil {
		run.outcome = outcome(verdict)
	}
	run.revise(tx, verdict)
	tx.Reconcile()
}

// reviewed is a run's verdict with what has been reviewed since.
func (run *Run) reviewed(tx *store.Tx) mergegate.Verdict {
	if !run.done || run.err != nil {
		return run.verdict
	}
	return run.verdict.Reviewed(reviewOf(tx.Task(run.task), run.scan.Work()))
}

// Await follows a run to its end. progress, if not nil, gets each verdict on the way.
func (c *Checks) Await(ctx context.Context, run *Run, progress func(mergegate.Verdict) error) (verdict mergegate.Verdict, failure error) {
	for seen, done := 0, false; !done; {
		err := c.Store.Wait(ctx, func(tx *store.Tx) bool {
			if run.revision == seen && !run.done {
				return false
			}
			verdict, seen, done, failure = run.reviewed(tx), run.revision, run.done, run.err
			return true
		})
		if err == nil && progress != nil && len(verdict.Steps) > 0 {
			err = progress(verdict)
		}
		if err != nil {
			return verdict, err
		}
	}
	return verdict, failure
}

// Cancel ends a task's runs.
func (c *Checks) Cancel(tx *store.Tx, task string) {
	for _, run := range c.tasks.Peek(tx, task).running {
		run.cancel()
	}
}

// OnEvent frees what is kept for a closed task.
func (c *Checks) OnEvent(tx *store.Tx, record fleet.Record) {
	if fleet.Closes(record.Event) {
		c.Cancel(tx, record.Task)
		c.tasks.Delete(tx, record.Task)
	}
}

// Last returns a task's latest verdict, whether or not it still holds.
func (c *Checks) Last(tx *store.Tx, task string) (verdict mergegate.Verdict, known bool) {
	if run := c.tasks.Peek(tx, task).last; run != nil {
		return run.reviewed(tx), true
	}
	return verdict, false
}

// Summary returns a task's verdict, without its bulk, while it holds.
func (c *Checks) Summary(tx *store.Tx, task string) *mergegate.Verdict {
	run := c.tasks.Peek(tx, task).last
	if run == nil || len(run.verdict.Steps) == 0 || !c.holds(tx, run, c.Workspaces.Status(tx, task).Scan) {
		return nil
	}
	v := run.reviewed(tx)
	v.Files, v.Steps = nil, slices.Clone(v.Steps)
	for i := range v.Steps {
		v.Steps[i].Runs = slices.Clone(v.Steps[i].Runs)
		for k := range v.Steps[i].Runs {
			v.Steps[i].Runs[k].Output, v.Steps[i].Runs[k].Patch = "", ""
		}
	}
	return &v
}
