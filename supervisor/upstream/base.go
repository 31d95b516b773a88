package upstream

import (
	"cmp"
	"context"
	"os"
	"time"

	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// BaseFor returns the branch that a caller's new task lands on: the planned one, or else the one
// that the caller has checked out. In a task's worktree, whose branch goes away with the task, it
// is that task's base, and inside names the task.
func (u *Upstreams) BaseFor(c api.Call, planned string) (name, inside string, err error) {
	host := u.taskAt(c.Checkout)
	if name = cmp.Or(planned, host.Base); name != "" {
		_, err = u.Repo.Tip(c, name)
		return name, host.Name(), err
	}
	repo := u.Repo
	if c.Checkout != repo.Checkout {
		if repo, err = worktree.Open(c, c.Checkout); err != nil {
			return "", "", err
		}
	}
	name, err = repo.CurrentBranch(c)
	return name, "", err
}

// taskAt returns the task whose worktree a checkout is, or the zero Task.
func (u *Upstreams) taskAt(checkout string) fleet.Task {
	here, err := os.Stat(checkout)
	if err != nil || checkout == u.Repo.Root {
		return fleet.Task{}
	}
	var tasks []fleet.Task
	u.Store.Do(func(tx *store.Tx) {
		for _, t := range tx.Tasks {
			tasks = append(tasks, t.Copy())
		}
	})
	for _, t := range tasks {
		if dir, err := os.Stat(t.Dir); err == nil && os.SameFile(dir, here) {
			return t
		}
	}
	return fleet.Task{}
}

// plannedBase is that of the active plan, or before the first launch that of the plan's files.
func (u *Upstreams) plannedBase() string {
	active := store.Read(u.Store, func(tx *store.Tx) *plan.Plan { return tx.Plan })
	if active == nil {
		active, _ = plan.Load(plan.Sources{Root: u.Repo.Root, Config: plan.ConfigPath()})
	}
	if active == nil { // a launch will say what is wrong with it
		return ""
	}
	return active.Base
}

// defaultBase is BaseFor for showing. It is empty where a launch would be refused.
func (u *Upstreams) defaultBase(ctx context.Context, checkout string) string {
	return cmp.Or(u.plannedBase(), u.taskAt(checkout).Base, u.Repo.BranchAt(ctx, checkout))
}

// Follow keeps the bases' figures current for as long as a client is there. The
// result says where a new task of that client's would land.
func (u *Upstreams) Follow(c api.Call) (current func(*store.Tx) string) {
	checkout := cmp.Or(c.Checkout, u.Repo.Root)
	shown := u.defaultBase(c, checkout) // guarded by the store's lock from here on
	refresh := func() {
		name := u.defaultBase(c, checkout)
		for _, name := range append(u.openBases(), name) {
			u.Status(c, name)
		}
		u.Store.Do(func(tx *store.Tx) {
			if name != shown {
				shown = name
				tx.Notify()
			}
		})
	}
	u.Store.Do(func(tx *store.Tx) {
		_ = tx.Background("", "watching the base", func() {
			select {
			case <-time.After(25 * time.Millisecond): // most commands take one view and leave
				u.Repo.WatchCheckout(c, checkout, refresh)
			case <-c.Done():
			}
		})
	})
	return func(tx *store.Tx) string {
		if tx.Plan != nil && tx.Plan.Base != "" {
			return tx.Plan.Base
		}
		return shown
	}
}
