// Package upstream knows which base a new task gets and how each base stands to its
// upstream. It fetches in the background, and pushes a base when the user asks.
package upstream

import (
	"context"
	"maps"
	"slices"
	"sync"

	"sluice/supervisor/api"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Upstreams is what is known of one repository's bases. It is kept in memory only. Set its exported fields before it is shared.
type Upstreams struct {
	Store *store.Store
	Repo  *worktree.Repo
	// Reached, if set, is called when a fetch has succeeded that was slow or came after a failure.
	Reached func()

	reading sync.Mutex // keeps an older reading from replacing a newer one

	// The rest is guarded by the store's lock.
	bases map[string]*base
	env   []string // of the user's latest client, whose ssh agent may be newer than the supervisor's
}

type base struct {
	status api.Upstream

	asked    bool // a fetch has been asked for since the start
	fetching bool
	next     chan struct{} // closed when the fetch that has been asked for, and has not begun, has ended
}

func (u *Upstreams) base(_ *store.Tx, name string) *base {
	if u.bases[name] == nil {
		if u.bases == nil {
			u.bases = map[string]*base{}
		}
		u.bases[name] = &base{status: api.Upstream{Base: name}}
	}
	return u.bases[name]
}

// All lists the bases that are known to have an upstream.
func (u *Upstreams) All(*store.Tx) (list []api.Upstream) {
	for _, name := range slices.Sorted(maps.Keys(u.bases)) {
		if status := u.bases[name].status; status.Name != "" {
			list = append(list, status)
		}
	}
	return list
}

// Status compares a base with the last fetch.
func (u *Upstreams) Status(ctx context.Context, name string) (status api.Upstream) {
	u.reading.Lock()
	defer u.reading.Unlock()
	up, err := u.Repo.Upstream(ctx, name)
	u.Store.Do(func(tx *store.Tx) {
		b := u.base(tx, name)
		if status = b.status; err != nil {
			return // the last reading stands
		}
		status.Name, status.Commit, status.Ahead, status.Behind = up.Name(), up.Local, up.Ahead, up.Behind
		if status != b.status {
			tx.Notify()
		}
		b.status = status
	})
	return status
}

func (u *Upstreams) openBases() (names []string) {
	u.Store.Do(func(tx *store.Tx) {
		for _, t := range tx.Open() {
			names = append(names, t.Base)
		}
	})
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
