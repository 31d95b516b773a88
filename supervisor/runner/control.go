package runner

import (
	"cmp"
	"context"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// Stop tells a task to stop. ended is what will be recorded. done is nil if
// the task has no run, and is closed once the run's work is snapshotted.
func (r *Runner) Stop(tx *store.Tx, name string, ended fleet.Ended) (done <-chan struct{}) {
	r.Hooks.Stopping(tx, name, ended.Reason)
	run := r.Current(tx, name)
	switch {
	case tx.Task(name).Phase == fleet.Queued:
		tx.Record(name, &ended)
	case run != nil:
		run.stop = ended
		run.cancel()
	}
	if run == nil {
		return nil
	}
	return run.Done()
}

// StopAndLock stops a task and takes its worktree's lock. It can't start again until the result is called.
func (r *Runner) StopAndLock(name, reason string) (release func(), err error) {
	for {
		stop := func(tx *store.Tx) <-chan struct{} { return r.Stop(tx, name, fleet.Ended{Reason: reason}) }
		if done := store.Read(r.Store, stop); done != nil {
			<-done
		}
		unlock, err := r.Workspaces.Lock(r.Store.Context(), name)
		if err != nil {
			return nil, err
		}
		locked := store.Read(r.Store, func(tx *store.Tx) bool {
			t := r.tasks.Get(tx, name)
			t.locked = t.run == nil
			return t.locked
		})
		if locked {
			return func() {
				r.Store.Do(func(tx *store.Tx) { r.tasks.Get(tx, name).locked = false })
				unlock()
			}, nil
		}
		unlock()
	}
}

// Pause holds an agent until it is resumed.
func (r *Runner) Pause(_ api.Call, req api.Named) error {
	return r.Store.UpdateTask(req.Task, func(tx *store.Tx, t *fleet.Task) error {
		if !t.Running() {
			return fault.Refuse("%s is %s, so there is nothing to pause", req.Task, t.State())
		}
		tx.Record(req.Task, &fleet.Paused{On: true})
		return nil
	})
}

// Resume lifts a pause, or starts a task again with a message, and waits until it runs.
func (r *Runner) Resume(c api.Call, name, message string) error {
	return r.resume(c, name, message, func(*store.Tx) {})
}

// resume calls accept in the transaction that takes the message, unless it refuses that.
func (r *Runner) resume(c api.Call, name, message string, accept func(*store.Tx)) error {
	var ending *Run
	var t fleet.Task
	err := r.Store.UpdateTask(name, func(tx *store.Tx, found *fleet.Task) error {
		ending, t = r.Current(tx, name), found.Copy()
		return nil
	})
	if err != nil {
		return err
	}
	if ending != nil && ending.ctx.Err() != nil {
		<-ending.done
	}
	env := c.Env
	if env == nil {
		env = r.Environments.Inherited(name)
	}
	var missing error
	if t.Hooked {
		missing = r.CheckProgram(t.Spec, t.Prefix, env)
	}
	err = r.Store.Update(func(tx *store.Tx) error {
		if t := tx.Task(name); t.Paused || t.Hold == fleet.HoldOwnership {
			return r.unpause(tx, t)
		} else if t.Hold == fleet.HoldUsageLimit || t.Hold == fleet.HoldBreaker {
			if message != "" {
				accept(tx)
				r.Tell(tx, name, message)
			}
			return tx.Commit(name, &fleet.TriedNow{Provider: t.Provider})
		}
		if err := cmp.Or(r.checkStart(tx, tx.Task(name)), missing); err != nil {
			return err
		}
		r.Environments.Inherit(name, c.Env)
		accept(tx)
		return r.Start(tx, name, message)
	})
	if err != nil {
		return err
	}
	return r.AwaitStart(c, name)
}

func (*Runner) unpause(tx *store.Tx, t *fleet.Task) error {
	if limit := tx.Exhausted(t, tx.Now()); limit != "" && !t.Paused {
		return errOverBudget(limit)
	}
	return tx.Commit(t.Name(), &fleet.Paused{})
}

func errOverBudget(limit string) error {
	return fault.Refuse(`%s. Raise it with "sluice budget"`, limit)
}

func (r *Runner) checkStart(tx *store.Tx, t *fleet.Task) error {
	if err := t.CheckOpen(); err != nil {
		return err
	}
	switch limit := tx.Exhausted(t, tx.Now()); {
	case limit != "":
		return errOverBudget(limit)
	case t.Phase == fleet.Queued:
		return fault.Refuse("%s is queued: %s", t.Name(), tx.Waiting(t).Why)
	case t.Active():
		return fault.Refuse("%s is running already", t.Name())
	case r.Locked(tx, t.Name()) || t.Closing || tx.Phase() != store.Serving:
		return fault.Refuse("%s is being cleaned up, and can't start now", t.Name())
	}
	return nil
}

// Start starts a stopped task again, with a message, and doesn't wait.
func (r *Runner) Start(tx *store.Tx, name, message string) error {
	t := tx.Task(name)
	if err := r.checkStart(tx, t); err != nil {
		return err
	}
	r.tasks.Get(tx, name).opening = message
	if t.Dir == "" {
		return tx.Commit(name, &fleet.Requeued{})
	}
	return tx.Commit(name, &fleet.Launching{})
}

// AwaitStart waits until a task is past starting, and says why if its agent never ran.
func (r *Runner) AwaitStart(ctx context.Context, name string) (failure error) {
	err := r.Store.Wait(ctx, func(tx *store.Tx) bool {
		t := tx.Task(name)
		if t.Unstarted {
			failure = fault.Refuse("%s could not start: %s", name, t.Reason)
		}
		return t.Phase != fleet.Starting
	})
	return cmp.Or(err, failure)
}
