package checks

import (
	"context"
	"slices"
	"strings"
	"time"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// InterruptedError is Verify's when the gate did not reach its end. The step that it
// was cut off in shows as failed, which says nothing about the work.
type InterruptedError struct{ error }

func (e InterruptedError) Unwrap() error { return e.error }

// Verify runs the gate for a merge, and returns an error unless the task may merge.
// approved, if not empty, is the only work that may. The run ends with ctx.
func (c *Checks) Verify(ctx context.Context, task string, approved worktree.OID, options Options) (mergegate.Verdict, workspace.Scan, error) {
	scan, err := c.scanOnBase(task, approved)
	if err != nil {
		return mergegate.Verdict{}, scan, err
	}
	run, err := c.runFor(ctx, task, scan, options)
	if err != nil {
		return mergegate.Verdict{}, scan, InterruptedError{err}
	}
	verdict, err := c.awaitMerge(ctx, run, options)
	switch {
	case err != nil:
		return verdict, scan, InterruptedError{err}
	case !verdict.Pass:
		return verdict, scan, verdict.Refusal()
	case approved != "" && (ranCommands(verdict) || time.Since(scan.At) > freshScan):
		if _, err := c.scanApproved(task, approved); err != nil {
			return verdict, scan, err
		}
	}
	if scan, err = withSettled(c.Store.Context(), scan, verdict); err != nil {
		return verdict, scan, err
	}
	// The tree that passed reaches the user's repository as this scan's candidate, and a later one may have replaced that.
	if err := scan.Tree.PublishCandidate(c.Store.Context(), scan.Scan); err != nil {
		return verdict, scan, err
	}
	return verdict, scan, scan.Tree.Keep(c.Store.Context(), scan.Scan)
}

// scanOnBase refuses a task that is built on an unmerged one. If that has merged during the scan, it scans again.
func (c *Checks) scanOnBase(task string, approved worktree.OID) (workspace.Scan, error) {
	for {
		scan, err := c.scanApproved(task, approved)
		if err != nil || scan.Lower == "" {
			return scan, err
		}
		err = c.Store.Update(func(tx *store.Tx) error {
			if t := tx.Task(task); len(tx.Stack(t)) > 0 {
				return fault.Refuse("%s", tx.StackRefusal(t))
			}
			return nil
		})
		if err != nil {
			return scan, err
		}
	}
}

// freshScan is how old a scan may be to stand for the worktree after a run that had nothing to wait for.
const freshScan = 250 * time.Millisecond

func ranCommands(v mergegate.Verdict) bool {
	return slices.ContainsFunc(v.Steps, func(step mergegate.Step) bool {
		return slices.ContainsFunc(step.Runs, func(run mergegate.Run) bool { return !run.Cached })
	})
}

func (c *Checks) scanApproved(task string, approved worktree.OID) (workspace.Scan, error) {
	ctx := c.Store.Context()
	scan, err := c.Workspaces.Inspect(ctx, task)
	if err != nil || approved == "" || approved == scan.Work() {
		return scan, err
	}
	newer, _ := scan.Tree.Objects().Changes(ctx, approved, scan.Work())
	return scan, fault.Refuse("%s has changed since you approved it (%s), so nothing was merged. Look at what is new, and approve again",
		task, plain.Clip(strings.Join(worktree.Scan{Changes: newer}.Paths(), ", "), 200))
}

// withRoom runs the gate on a task's work, and once more if the checks of other tasks may have filled the disk.
func (c *Checks) withRoom(ctx context.Context, task string, gate func(workspace.Scan) error) error {
	if err := c.Workspaces.Check(task); err != nil {
		return err
	}
	for first := true; ; first = false {
		scan, err := c.Workspaces.Inspect(ctx, task)
		if err == nil {
			err = gate(scan)
		}
		if err == nil || !first || ctx.Err() != nil || !c.Gate.MakeRoom(ctx, err) {
			return err
		}
	}
}

// StreamGate runs the gate for the user.
func (c *Checks) StreamGate(call api.Call, req api.Named, yield func(mergegate.Verdict) error) error {
	return c.withRoom(call, req.Task, func(scan workspace.Scan) error {
		return c.stream(call, c.Start(req.Task, scan, Options{Env: call.Env}), yield)
	})
}

// StreamVerdict is StreamGate that spares whoever comes to read a failure the wait for it to happen again.
func (c *Checks) StreamVerdict(call api.Call, req api.Named, yield func(mergegate.Verdict) error) error {
	return c.withRoom(call, req.Task, func(scan workspace.Scan) error {
		run := store.Read(c.Store, func(tx *store.Tx) *Run {
			last, hasRuns := c.tasks.Peek(tx, req.Task).last, func(step mergegate.Step) bool { return len(step.Runs) > 0 }
			if last == nil || last.err != nil || !c.holds(tx, last, scan) || !slices.ContainsFunc(last.verdict.With(mergegate.Fail), hasRuns) {
				return nil
			}
			last.join(mergegate.Awaited)
			return last
		})
		if run == nil {
			run = c.Start(req.Task, scan, Options{Env: call.Env})
		}
		return c.stream(call, run, yield)
	})
}

func (c *Checks) stream(ctx context.Context, run *Run, yield func(mergegate.Verdict) error) error {
	verdict, err := c.Await(ctx, run, func(v mergegate.Verdict) error {
		c.NoteShown(v)
		return yield(v)
	})
	if fault.KindOf(err) == fault.Refused && len(verdict.Steps) > 0 {
		return nil // the verdict has failed, and says where it was interrupted
	}
	return err
}

// CancelGate is Cancel for the user, who may have found a command hanging.
func (c *Checks) CancelGate(_ api.Call, req api.Named) error {
	return c.Store.UpdateTask(req.Task, func(tx *store.Tx, _ *fleet.Task) error {
		c.Cancel(tx, req.Task)
		for _, run := range c.tasks.Peek(tx, req.Task).running {
			run.cancel()
		}
		return nil
	})
}

// NoteShown records the findings of a verdict that is on its way to the user. Only those can be accepted.
func (c *Checks) NoteShown(v mergegate.Verdict) {
	var shown []fleet.ShownFinding
	for _, finding := range v.Unaccepted() {
		shown = append(shown, fleet.ShownFinding{Finding: finding, Version: v.Version(finding.Path)})
	}
	c.Store.Do(func(tx *store.Tx) {
		if len(shown) > 0 && !slices.Equal(shown, tx.Task(v.Task).Gate.Shown) {
			tx.Record(v.Task, &fleet.FindingsShown{Findings: shown})
		}
	})
}
