package workspace

import (
	"context"
	"time"

	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// Watch scans a task's worktree whenever it or its base changes, until it is removed.
func (w *Workspaces) Watch(tx *store.Tx, task string) {
	state := w.watched.Get(tx, task)
	if state.stop != nil {
		return
	}
	ctx, stop := context.WithCancel(w.store.Context())
	state.stop, state.conflicts = stop, map[string][]string{}
	_ = tx.Background(task, "watching its worktree", func() {
		scan := func(changed time.Time) {
			if !w.scannedSince(task, changed) {
				_, _ = w.Scan(ctx, task)
			}
		}
		if tree, err := w.Tree(ctx, task); err == nil {
			tree.Watch(ctx, scan)
		} else {
			scan(time.Now())
		}
	})
	if w.stopRefs == nil {
		refsCtx, stop := context.WithCancel(w.store.Context())
		w.stopRefs = stop
		_ = tx.Background("", "watching the repository", func() {
			w.repo.WatchRefs(refsCtx, func() { w.store.Try("", "reading the refs", func() error { w.FollowRefs(); return nil }) })
		})
		_ = tx.Background("", "watching the repository's objects", func() { w.repo.WatchObjects(refsCtx, w.trimMirrors) })
	}
}

// scannedSince waits for a scan that is under way, as the gate's is after an agent's last edit.
func (w *Workspaces) scannedSince(task string, changed time.Time) bool {
	scanning := &w.locksOf(task).scan
	scanning.Lock()
	defer scanning.Unlock()
	return store.Read(w.store, func(tx *store.Tx) bool {
		state := w.watched.Peek(tx, task)
		return state.scanErr == nil && state.scan.began.After(changed)
	})
}

// unwatch frees all that is held for a task's worktree.
func (w *Workspaces) unwatch(tx *store.Tx, task string) {
	if state := w.watched.Peek(tx, task); state.stop != nil {
		state.stop()
		w.setConflicts(tx, task, nil)
	}
	w.watched.Delete(tx, task)
	if len(w.watched.All(tx)) == 0 && w.stopRefs != nil {
		w.stopRefs()
		w.stopRefs = nil
	}
}

// FollowRefs shows every task the user's refs as they are now, and starts a scan of those whose base has moved,
// or that wait for a fetch.
func (w *Workspaces) FollowRefs() {
	ctx := w.store.Context()
	w.RefreshSpares()
	var open []fleet.Task
	w.store.Do(func(tx *store.Tx) {
		if w.RefsChanged != nil {
			w.RefsChanged(tx)
		}
		for task := range w.watched.All(tx) {
			open = append(open, tx.Task(task).Copy())
		}
	})
	for _, t := range open {
		if tree, err := w.repo.Tree(t.Dir, t.Branch); err == nil {
			_ = tree.Follow(ctx) // the next scan tries again
		}
		tip, _ := w.repo.KnownTip(ctx, t.Base)
		w.store.Do(func(tx *store.Tx) {
			// With a scan already waiting, that one will see the new tip.
			state := w.watched.Peek(tx, t.Name())
			current := (tip == state.scan.Base || tip == state.following) && len(state.scan.Snapshot.Pulls) == 0
			if state.stop == nil || tip == "" || current || state.scanning >= 2 {
				return
			}
			state.following = tip
			_ = tx.Background(t.Name(), "reading its worktree", func() {
				scan, err := w.Scan(ctx, t.Name())
				w.store.Do(func(*store.Tx) { state.following = "" })
				if err == nil && scan.Base != tip { // the base may since have come back to tip
					w.FollowRefs()
				}
			})
		})
	}
}
