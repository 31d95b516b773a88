package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// To delete a ref, git takes packed-refs.lock, which names no owner. Left by a kill, it stops the user's own gc and
// "git branch -d". So each deletion leaves a note while it runs, by which a later supervisor knows the lock as Sluice's.
const deletionsDir = "deletions"

// deleteRefs deletes refs of the user's repository, all or none, if they still have these values.
func (r *Repo) deleteRefs(ctx context.Context, doomed refs) error {
	if len(doomed) == 0 {
		return nil
	}
	var commands strings.Builder
	for _, name := range slices.Sorted(maps.Keys(doomed)) {
		fmt.Fprintf(&commands, "delete %s %s\n", name, doomed[name])
	}
	note := r.stored(deletionsDir, rand.Text())
	_ = writeFile(note, doomed.format(), 0o600) // a full disk must not keep anything from being deleted
	defer os.Remove(note)
	err := r.git.input(commands.String()).run(context.WithoutCancel(ctx), "update-ref", "--stdin")
	if wasKilled(err) {
		r.removeDeletionLocks(doomed, time.Time{}, time.Now())
	}
	return err
}

// removeDeletionLocks removes the stale locks of a deletion, if they were taken between two times.
func (r *Repo) removeDeletionLocks(doomed refs, from, to time.Time) {
	locks := []string{"packed-refs.new", "packed-refs.lock"}
	for name := range doomed {
		locks = append(locks, name+".lock")
	}
	for _, lock := range locks {
		if info, err := os.Lstat(filepath.Join(r.CommonDir, lock)); err == nil && !info.ModTime().Before(from) && info.ModTime().Before(to) {
			removeIfStale(filepath.Join(r.CommonDir, lock))
		}
	}
}

// recoverDeletions clears up after the gits that died with the last supervisor.
func (r *Repo) recoverDeletions() {
	const lockedWithin = 5 * time.Second // of the note; an earlier or later lock is the user's
	notes, _ := filepath.Glob(globEscape(r.stored(deletionsDir)) + "/*")
	for _, note := range notes {
		if info, err := os.Lstat(note); err == nil {
			r.removeDeletionLocks(parseRefs(readLine(note)), info.ModTime(), info.ModTime().Add(lockedWithin))
		}
		_ = os.Remove(note)
	}
}
