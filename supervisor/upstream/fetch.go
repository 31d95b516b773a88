package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/fault"
	"sluice/mergegate/secrets"
	"sluice/safe"
	"sluice/supervisor/api"
	"sluice/supervisor/store"
	"sluice/worktree"
)

const (
	// Interval is the time between fetches while a task is open.
	Interval = 3 * time.Minute
	// startDelay leaves the cores to the command that started the supervisor.
	startDelay   = 300 * time.Millisecond
	fetchTimeout = 2 * time.Minute
)

// Run fetches soon after the start, and then the bases of open tasks at each tick, until the supervisor exits.
func (u *Upstreams) Run(ticks <-chan time.Time) {
	ctx := u.Store.Context()
	select {
	case <-time.After(startDelay):
	case <-ctx.Done():
		return
	}
	names := append(u.openBases(), u.defaultBase(ctx, u.Repo.Checkout))
	// The command that started the supervisor may have fetched by now.
	u.Store.Do(func(tx *store.Tx) {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" || u.base(tx, name).asked })
	})
	for {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			u.start(ctx, name)
		}
		select {
		case <-ticks:
			names = u.openBases()
		case <-ctx.Done():
			return
		}
	}
}

// Serve answers api.Fetch.
func (u *Upstreams) Serve(c api.Call, req api.FetchRequest) ([]api.Upstream, error) {
	var names []string
	u.Store.Do(func(tx *store.Tx) {
		for _, task := range req.Tasks {
			if t := tx.Task(task); t != nil && !slices.Contains(names, t.Base) { // the command itself refuses an unknown name
				names = append(names, t.Base)
			}
		}
	})
	if len(req.Tasks) == 0 {
		name, err := u.named(c, req.Base)
		if err != nil {
			return nil, err
		}
		names = []string{name}
	}
	ctx, cancel := context.WithTimeout(c, req.Wait)
	defer cancel()
	found := make([]api.Upstream, len(names))
	var fetches safe.Group
	for i, name := range names {
		fetches.Go("waiting for a fetch", func() {
			found[i] = u.fetch(ctx, name, c.Env, req.Wait > 0)
		})
	}
	fetches.Wait()
	return found, nil
}

func (u *Upstreams) named(c api.Call, name string) (string, error) {
	if name == "" {
		name, _, err := u.BaseFor(c, u.plannedBase())
		return name, err
	}
	up, err := u.Repo.Upstream(c, name)
	if err == nil && up.Local == "" {
		err = fault.Refuse(`there is no local branch %q. "git branch" lists them`, name)
	}
	return name, err
}

// Fetch fetches a base's upstream, and returns how the base then stands. If ctx ends first, the fetch goes on.
// env, if not nil, is the user's.
func (u *Upstreams) Fetch(ctx context.Context, name string, env []string) api.Upstream {
	return u.fetch(ctx, name, env, true)
}

func (u *Upstreams) fetch(ctx context.Context, name string, env []string, wait bool) api.Upstream {
	if env != nil {
		u.Store.Do(func(*store.Tx) { u.env = env })
	}
	serving := u.Store.Context()
	if done := u.start(serving, name); done != nil && wait {
		select {
		case <-done:
		case <-ctx.Done():
			u.Store.Do(func(tx *store.Tx) {
				// A fetch that has ended meanwhile would never take this back.
				if b := u.base(tx, name); b.fetching {
					b.status.Problem = cmp.Or(b.status.Problem, b.status.Name+" is slow to answer")
					tx.Notify()
				}
			})
		}
	}
	return u.Status(serving, name)
}

// start asks for a fetch that begins no earlier than now, since one that is running may have
// missed the latest push. The channel is closed at its end, and is nil if there is nothing to fetch.
func (u *Upstreams) start(ctx context.Context, name string) <-chan struct{} {
	if u.Status(ctx, name).Name == "" {
		return nil
	}
	return store.Read(u.Store, func(tx *store.Tx) <-chan struct{} {
		b := u.base(tx, name)
		if !b.fetching && tx.Background("", "fetching "+b.status.Name, func() { u.work(name) }) != nil {
			return nil
		}
		if b.fetching, b.asked = true, true; b.next == nil {
			b.next = make(chan struct{})
		}
		return b.next
	})
}

// work fetches until nobody has asked again.
func (u *Upstreams) work(name string) {
	for more := true; more; {
		var done chan struct{}
		var env []string
		u.Store.Do(func(tx *store.Tx) {
			b := u.base(tx, name)
			done, b.next, env = b.next, nil, u.env
		})
		err := safe.Call("fetching", func() error { return u.fetchOnce(name, env) })
		u.Store.Do(func(tx *store.Tx) {
			b, problem := u.base(tx, name), ""
			if err != nil {
				problem = secrets.Redact(err.Error(), nil)
			}
			before := b.status
			if b.status.Problem, b.status.Gone = problem, errors.Is(err, worktree.ErrNoSuchBranch); b.status != before {
				tx.Notify()
			}
			if before.Problem != "" && problem == "" && u.Reached != nil {
				_ = tx.Background("", "acting on a fetch", u.Reached)
			}
			more = b.next != nil
			b.fetching = more
			close(done)
		})
	}
}

func (u *Upstreams) fetchOnce(name string, env []string) error {
	ctx, cancel := context.WithTimeout(u.Store.Context(), fetchTimeout)
	defer cancel()
	up, err := u.Repo.Upstream(ctx, name)
	if err != nil || up.Remote == "" {
		return err
	}
	if err = u.Repo.WithEnv(env).FetchBranch(ctx, up.RemoteBranch); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf(`the fetch of %s did not end within %.0f minutes; try "git fetch"`, up.Name(), fetchTimeout.Minutes())
	}
	u.Status(ctx, name)
	return err
}
