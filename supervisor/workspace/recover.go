package workspace

import (
	"errors"
	"os"

	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Recover takes up the worktrees that the last supervisor left. upgraded says that it was of an older format.
func (w *Workspaces) Recover(upgraded bool) (err error) {
	removeLeftovers := w.repo.TakeLeftovers()
	w.RefreshSpares()
	var tasks []fleet.Task
	var names []string
	present := map[fleet.Key]bool{}
	entries, _ := os.ReadDir(w.home.Worktree("")) // there may be none
	for _, entry := range entries {
		present[fleet.Key(entry.Name())] = true
	}
	w.store.Do(func(tx *store.Tx) {
		_ = tx.Background("", "deleting leftovers", removeLeftovers)
		_ = tx.Background("", "freeing deleted objects", w.trimMirrors)
		for name, key := range tx.Keys() {
			if present[key] && tx.Task(name).Closed() && tx.Task(name).Dir != "" {
				w.left[name] = true
			}
			if upgraded {
				tasks, names = append(tasks, tx.Task(name).Copy()), append(names, string(key))
			}
		}
	})
	for _, t := range tasks {
		commits := []worktree.OID{t.Snapshot.Commit, t.Since}
		if t.Handoff != nil {
			commits = append(commits, t.Handoff.Snapshot)
		}
		err = errors.Join(err, w.repo.MigrateSnapshots(w.store.Context(), string(t.Key()), names, commits))
	}
	return err
}
