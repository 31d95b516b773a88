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
	"sluice/worktree"
)

// Gate judges a submission.
type Gate interface {
	Judge(ctx context.Context, s mergegate.Submission, progress func(mergegate.Verdict)) (mergegate.Verdict, error)
	SettleLockFiles(ctx context.Context, s mergegate.Submission, merged worktree.Merged) (problem string, err error)
	MakeRoom(ctx context.Context, failure error) bool
}

// Checks is the gate runs of one repository. Set its exported fields before it is shared.
type Checks struct {
	Store        *store.Store
	Repo         *worktree.Repo
	Gate         Gate
	Workspaces   *workspace.Workspaces
	Environments *environment.Environments
	// Queue lists the merge queue.
	Queue func(*store.Tx) []Queued

	// The rest is guarded by the store's lock.
	tasks       store.PerTask[taskRuns]
	plan        *plan.Plan
	planDigest  string
	speculating bool
}

type taskRuns struct {
	running []*Run
	last    *Run // never a speculative one
	queued  *Run // the run for its place in the merge queue
}

// Options say what a run is for, and what the user has added to it.
type Options struct {
	Message string
	Waiver  string
	Env     []string // nil for the task's own

	Hooked      *mergegate.HookMemo
	ForHandoff  bool // an agent waits for it, not the user
	InQueue     bool
	YieldToBase bool // give up with ErrOvertaken as soon as the base moves
}

func (o Options) shareable() bool { return o.Message == "" && o.Waiver == "" }

// Run is one run of the gate. It is guarded by the store's lock.
type Run struct {
	task      string
	scan      workspace.Scan
	inputs    inputs
	shared    bool // it has no options, so any caller can use it
	cancel    context.CancelFunc
	outdate   context.CancelFunc // is cancel, but for a command that has something to clean up
	priority  *mergegate.Priority
	predicted prediction // only for a speculative run

	verdict  mergegate.Verdict
	revision int
	done     bool
	err      error
	outcome  fleet.Gated // set once a shared run has reached its end

	callers   int  // how many have asked for it
	unneeded  int  // those of them that a newer handoff leaves with no use for it: the older handoff, and whoever has left
	gaveWay   bool // it was cancelled as out of date
	withdrawn bool // it was cancelled by the user
}

func (run *Run) giveWay() {
	run.gaveWay = true
	run.outdate()
}

func (run *Run) background() bool { return run.priority.Rank() == mergegate.Background }

func (run *Run) join(rank mergegate.Rank) {
	if run.callers++; rank == mergegate.AgentAwaited {
		run.unneeded++
	}
	run.priority.Set(min(rank, run.priority.Rank()))
}

// Start runs the gate on a scan, or joins a run that is judging the same.
func (c *Checks) Start(task string, scan workspace.Scan, options Options) *Run {
	return store.Read(c.Store, func(tx *store.Tx) *Run { return c.startOrJoin(tx, task, scan, options) })
}

func (c *Checks) startOrJoin(tx *store.Tx, task string, scan workspace.Scan, options Options) *Run {
	rank := mergegate.Awaited
	if options.ForHandoff {
		rank = mergegate.AgentAwaited
	}
	for _, run := range c.tasks.Peek(tx, task).running {
		if options.shareable() && run.shared && !run.withdrawn && c.holds(tx, run, scan) {
			run.join(rank)
			return run
		}
	}
	run := c.start(tx, task, scan, options, rank)
	run.join(rank)
	return run
}

func (c *Checks) start(tx *store.Tx, task string, scan workspace.Scan, options Options, rank mergegate.Rank) *Run {
	run := &Run{task: task, scan: scan, shared: options.shareable(), priority: mergegate.NewPriority(rank)}
	if c.launch(tx, run, newSubmission(tx, task, scan, options)); !run.done {
		c.tasks.Get(tx, task).last = run
	}
	return run
}

// launch has the gate judge a submission for a new run. If it can't, the run is done at once.
func (c *Checks) launch(tx *store.Tx, run *Run, submission mergegate.Submission) {
	ctx, cancel := context.WithCancel(c.Store.Context())
	wanted, outdate := context.WithCancel(ctx)
	run.cancel, run.outdate = cancel, outdate
	if closed := tx.Task(run.task).CheckOpen(); closed != nil { // since its scan, so no event would cancel this run
		cancel()
		run.done, run.err = true, closed
		return
	}
	task, scan, approved := run.task, run.scan, tx.PlanOf(tx.Task(run.task))
	run.inputs, submission.Priority, submission.Outdated = c.inputsOf(tx, task), run.priority, wanted
	refusal := tx.Go(task, "the gate", func() error {
		defer cancel()
		var verdict mergegate.Verdict
		err := safe.Call("the gate", func() (err error) {
			if err := c.complete(wanted, &submission, approved, scan); err != nil {
				return err
			}
			verdict, err = c.Gate.Judge(ctx, submission, func(v mergegate.Verdict) {
				c.Store.Do(func(tx *store.Tx) { run.revise(tx, v) })
			})
			if err == nil && mergegate.OnlyLockFiles(scan.Merged) {
				_, _ = c.Workspaces.Scan(ctx, task) // so that its diff has what was settled; a failure shows in its status
			}
			return err
		})
		if wanted.Err() != nil {
			err = fault.Refuse("the gate was cancelled")
		}
		c.Store.Do(func(tx *store.Tx) { c.finish(tx, run, verdict, err) })
		return nil
	})
	if refusal != nil {
		cancel()
		run.done, run.err = true, refusal
		return
	}
	runs := c.tasks.Get(tx, task)
	runs.running = append(runs.running, run)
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
			c.Store.Do(func(*store.Tx) { run.unneeded++ })
			return verdict, err
		}
	}
	return verdict, failure
}

// Cancel ends a task's runs, though a command that has something to clean up finishes first.
func (c *Checks) Cancel(tx *store.Tx, task string) {
	for _, run := range c.tasks.Peek(tx, task).running {
		run.withdrawn = !run.gaveWay
		run.outdate()
	}
}

// OnEvent frees what is kept for a closed task. It also ends the run for a handoff that
// has been replaced, which nobody would read, and which the new one might have to wait for.
func (c *Checks) OnEvent(tx *store.Tx, record fleet.Record) {
	if next, ok := record.Event.(*fleet.HandedOff); ok {
		for _, run := range c.tasks.Peek(tx, record.Task).running {
			if run.callers > 0 && run.unneeded == run.callers && run.scan.Work() != next.Work {
				run.giveWay()
			}
		}
	}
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
