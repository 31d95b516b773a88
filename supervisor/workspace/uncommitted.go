package workspace

import (
	"maps"
	"slices"
)

// UncommittedAtStart lists the files that were uncommitted in the user's checkout when a task started. It may wait for git status.
func (w *Workspaces) UncommittedAtStart(task string) []string {
	before := w.locksOf(task).checkout.Load()
	if before == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys((*before)())), func(path string) bool { return path == ".git/config" })
}
