package workspace

import (
	"log/slog"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Remove takes away a stopped task's worktree. The caller holds its Lock. force is as for worktree.Tree.Remove.
func (w *Workspaces) Remove(task string, force bool) (api.Removal, error) {
	ctx, t, locks := w.store.Context(), w.store.Task(task), w.locksOf(task)
	if t.Dir == "" { // a crash may have cut its first start short
		return api.Removal{Notes: []string{}}, w.repo.RemovePartial(ctx, w.home.Worktree(t.Key()))
	}
	w.store.Do(func(tx *store.Tx) {
		w.unwatch(tx, task)
		if !t.Closed() {
			w.finishing[task] = true
		}
	})
	locks.scan.Lock()
	defer locks.scan.Unlock()
	locks.repair.Lock()
	defer locks.repair.Unlock()
	var removal worktree.Removal
	var note string
	tree, err := w.repo.Repair(ctx, specOf(t), t.Snapshot)
	if err == nil {
		removal, err = tree.RemoveAfter(ctx, force, func(last worktree.Snapshot) (err error) {
			w.store.Do(func(tx *store.Tx) { recordSnapshot(tx, task, last) }) // after a crash, the worktree is made from it
			if w.TearDown != nil {
				note, err = w.TearDown(task, tree)
			}
			return err
		})
	}
	if note != "" {
		removal.Notes = append(removal.Notes, note)
	}
	if removal.Excess {
		removal.Notes[0] += plain.Sprintf(`. Move them away, or delete them with "sluice discard %s --force"`, task)
	}
	w.store.Do(func(tx *store.Tx) {
		w.left[task] = removal.Left || err != nil
		_ = tx.Background("", "freeing deleted objects", w.trimMirrors)
		recordSnapshot(tx, task, removal.Snapshot)
		if removal.Left && !t.TornDown && tx.PlanOf(&t).Teardown != "" {
			tx.Record(task, &fleet.TeardownDeferred{})
			removal.Notes = append(removal.Notes, plain.Sprintf(`teardown could delete that, so it runs when "sluice discard %s" removes the worktree`, task))
		}
		for _, note := range removal.Notes {
			tx.Record(task, &fleet.Noticed{Text: note})
		}
	})
	return api.Removal{Notes: append([]string{}, removal.Notes...), Left: removal.Left, Excess: removal.Excess}, err
}

// trimMirrors shows the tasks the user's new objects, and frees the room of those that are gone.
func (w *Workspaces) trimMirrors() {
	if err := w.repo.TrimMirrors(w.store.Context()); err != nil && w.store.Context().Err() == nil {
		slog.Error("following the repository's objects", "error", err)
	}
}

// Restore makes a removed worktree again, and records it together with more events. The caller holds its Lock.
func (w *Workspaces) Restore(task string, more ...fleet.Event) error {
	repair := &w.locksOf(task).repair
	repair.Lock()
	defer repair.Unlock()
	t := w.store.Task(task)
	tree, note, err := w.repo.Restore(w.store.Context(), specOf(t), t.Snapshot)
	w.store.Do(func(tx *store.Tx) {
		if note != "" {
			tx.Record(task, &fleet.Noticed{Text: note})
		}
		if err == nil {
			tx.Record(task, append([]fleet.Event{&fleet.WorktreeCreated{Dir: tree.Dir, Branch: tree.Branch, Since: t.Since}}, more...)...)
		}
		if tx.Task(task).HasWorktree() { // even after a failure, so that the next scan tries again
			delete(w.left, task)
			w.Watch(tx, task)
		}
	})
	return err
}
