package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Removal is what became of a worktree that was to be removed.
type Removal struct {
	Snapshot Snapshot
	// Left says that it is still there, because removing it would lose something. Restore finds it.
	Left bool
	// Excess says that the reason is ignored files past the limit, which force would delete.
	Excess bool
	Notes  []string // for the user
}

// Remove keeps a last snapshot, and takes away the worktree, its git directory
// and its branch. Stop the agent first. Files that the snapshot skipped are moved
// to the storage. With force, ignored files past the limit are deleted.
func (t *Tree) Remove(ctx context.Context, force bool) (Removal, error) {
	return t.RemoveAfter(ctx, force, func(Snapshot) error { return nil })
}

// RemoveAfter is Remove with a last step in the worktree, which may delete anything there. So it is not called for a worktree
// that is left in place, and if it fails or a crash cuts it short, Repair makes the worktree again from the snapshot.
func (t *Tree) RemoveAfter(ctx context.Context, force bool, step func(Snapshot) error) (removal Removal, err error) {
	if err := t.lock(); err != nil {
		return removal, err
	}
	defer t.mu.Unlock()
	s, left, err := t.save(ctx)
	removal.Snapshot = s
	if err != nil {
		return removal, err
	}
	reason, err := t.reasonToStay(ctx, s)
	if err != nil {
		return removal, err
	}
	removal.Excess = reason == "" && len(left.excess) > 0 && !force
	if removal.Excess {
		reason = fmt.Sprintf("its ignored files are past the limit of %s, so %s (%d MB) would be lost",
			plain.Size(SizeLimit), firstFew(left.excess), left.size>>20)
	}
	removal.Left = reason != ""
	if removal.Left {
		removal.Notes = []string{fmt.Sprintf("the worktree was left in place, at %s: %s", plain.Line(t.Dir), reason)}
		return removal, nil
	}
	setUp, err := t.leftOutNotes(ctx, s)
	if err != nil {
		return removal, err
	}
	withContent := slices.DeleteFunc(slices.Clone(s.Skipped), func(s Skipped) bool { return s.Reason == Special })
	unsaved := slices.Concat(left.unreadable, skippedPaths(withContent))
	notes, unmoved := t.moveSkipped(unsaved)
	if unmoved == nil { // or else the worktree still holds the only copy
		err = writeFile(t.file(unfinishedNote), nil, 0o644)
	}
	if err == nil {
		err = step(s)
	}
	if removal.Notes = notes; err != nil {
		return removal, err
	}
	defer t.endLife()()
	if unmoved != nil {
		if removal.Notes, err = t.setAsideFor(unsaved); err != nil {
			return removal, err
		}
	}
	removal.Notes = append(removal.Notes, setUp...)
	remains, err := t.destroy(ctx)
	if remains != "" {
		removal.Notes = append(removal.Notes, "files that can't be deleted, such as another user's, "+
			"were set aside in "+plain.Line(remains))
	}
	return removal, err
}

// reasonToStay names what no snapshot can hold, or returns "".
func (t *Tree) reasonToStay(ctx context.Context, s Snapshot) (string, error) {
	if exists(filepath.Join(t.entry(), "locked")) {
		return `it is locked. Unlock it with "git worktree unlock"`, nil
	}
	if s.Unfinished != "" {
		return fmt.Sprintf("a %s is in progress there, which a snapshot can't hold", s.Unfinished), nil
	}
	if t.hasIncompleteWork(ctx) {
		return `its agent has committed on history that it fetched with --depth. Run "git fetch --unshallow" there`, nil
	}
	// A worktree that the agent has added elsewhere lives on this git directory.
	for _, entry := range (&Repo{CommonDir: t.GitDir}).entries() {
		if other := readLine(filepath.Join(entry, "gitdir")); exists(other) {
			return fmt.Sprintf(`its agent has added the worktree %s. Save its work, then run "git worktree remove" on it`,
				plain.Line(filepath.Dir(other))), nil
		}
	}
	own, err := retryIfKilled(func() ([]string, error) { return t.repo.keepSubmodules(ctx, t.Dir, true) })
	own = slices.Concat(s.Nested, own)
	if len(own) > 0 {
		return plain.Line(own[0]) + " is a repository of its own, with work that a snapshot can't hold. Save that, then delete it", err
	}
	return "", err
}

// moveSkipped moves paths to the storage.
func (t *Tree) moveSkipped(paths []string) (notes []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	dir := t.repo.keptDir(t.name(), "skipped")
	for _, path := range paths {
		if failed := move(filepath.Join(t.Dir, path), filepath.Join(dir, path)); failed != nil && !os.IsNotExist(failed) {
			err = failed
		}
	}
	if err != nil {
		return nil, err
	}
	return []string{fmt.Sprintf("%s, which no snapshot holds, went to %s", firstFew(paths), plain.Line(dir))}, nil
}

// setAsideFor keeps the whole worktree for paths that can't be moved, as when root owns them.
func (t *Tree) setAsideFor(paths []string) (notes []string, err error) {
	place, err := t.repo.setAside(t.Dir)
	return []string{fmt.Sprintf("%s can't be read or moved, so the worktree was set aside in %s", firstFew(paths), plain.Line(place))}, err
}

// restoreSkipped moves back what moveSkipped moved away.
func (t *Tree) restoreSkipped() error {
	dir := t.repo.keptDir(t.name(), "skipped")
	if !exists(dir) {
		return nil
	}
	if err := moveInto(dir, t.Dir, true); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// destroy deletes all that was made for the task but its snapshots. It can be
// repeated after a crash. It returns the place of files that can't be deleted.
func (t *Tree) destroy(ctx context.Context) (remains string, err error) {
	r := t.repo
	if err := writeFile(t.file(unfinishedNote), nil, 0o644); err != nil {
		return "", err
	}
	if remains, err = r.trash(t.Dir); err != nil {
		return "", err
	}
	if err := r.unregister(t.Dir); err != nil {
		return remains, err
	}
	t.recordMu.Lock()
	published := t.record().Published
	t.recordMu.Unlock()
	if branch := readLine(t.file(branchNote)); branch != "" {
		if tip, _ := r.Tip(ctx, branch); tip == published {
			err = r.deleteBranch(ctx, branch, tip)
		}
	}
	for _, prefix := range []string{openRefs, candidateRefs, proposedRefs} {
		err = errors.Join(err, t.republish(ctx, prefix+refName(t.name()), ""))
	}
	if err != nil {
		return remains, err
	}
	t.index, t.scans = indexCopy{}, scanHistory{}
	t.heavy.Store(false)
	t.recordMu.Lock()
	defer t.recordMu.Unlock()
	t.followed = followed{}
	// The note goes last, since it is what marks the rest as nobody's.
	entries, _ := os.ReadDir(t.GitDir)
	for _, entry := range entries {
		if entry.Name() != unfinishedNote {
			err = errors.Join(err, removeAll(t.file(entry.Name())))
		}
	}
	if err == nil {
		err = os.RemoveAll(t.GitDir)
	}
	return remains, errors.Join(err, os.RemoveAll(t.store("")))
}

// RemovePartial clears away what a crash left at dir, keeping any work in it.
func (r *Repo) RemovePartial(ctx context.Context, dir string) error {
	t := r.tree(dir, "")
	t.Branch = readLine(t.file(branchNote))
	_, missing := r.Tree(dir, t.Branch)
	switch {
	case missing == nil:
		if _, err := t.Remove(ctx, false); err != nil {
			return err
		}
	case t.has(unfinishedNote), t.halfMadeByFormat1(), isEmpty(dir) && (exists(t.GitDir) || len(r.entriesFor(dir)) > 0):
		if _, err := t.destroy(ctx); err != nil {
			return err
		}
	}
	if !isEmpty(dir) {
		return fault.Refuse("%s is in the way, and is not a worktree that Sluice made. Move it somewhere else.", plain.Line(dir))
	}
	return nil
}

// firstFew names the start of a list of paths, safe to print.
func firstFew(paths []string) string {
	const shown = 3
	text := plain.Line(strings.Join(paths[:min(len(paths), shown)], ", "))
	if len(paths) > shown {
		text += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return text
}
