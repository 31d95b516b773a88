package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sluice/fault"
	"sluice/plain"
)

// placedNote is a file in a submodule's git directory, with the stamp of its HEAD as Sluice last set it.
const placedNote = private + "placed"

func headStamp(gitDir string) string {
	text := readLine(filepath.Join(gitDir, "HEAD")) + readLine(filepath.Join(gitDir, "reftable", "tables.list"))
	if info, err := os.Stat(filepath.Join(gitDir, "HEAD")); err == nil {
		text += info.ModTime().UTC().String()
	}
	return digest([]byte(text))
}

// isUnmovedSubmodule reports whether path is a submodule that is still where Sluice
// checked it out. Git's merge and rebase move only the index, so if that differs, the
// submodule is merely out of date: taking its commit as work would revert the base.
func (t *Tree) isUnmovedSubmodule(ctx context.Context, path string) bool {
	dir := filepath.Join(t.Dir, path)
	if gitDir := linkedGitDir(dir); gitDir == "" || readLine(filepath.Join(gitDir, placedNote)) != headStamp(gitDir) {
		return false
	}
	// A restore also checks out commits of the agent's, which the base never had.
	head, _ := t.repo.git.in(dir).line(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	t.recordMu.Lock()
	tips := t.record().Tips
	t.recordMu.Unlock()
	found, _ := t.repo.git.line(ctx, slices.Concat([]string{
		"log", "-1", "--format=%H", "--no-patch", "--no-show-signature", "--ignore-missing",
		"--ignore-submodules=none", "--find-object=" + head,
	}, oidArgs(tips...), []string{"--"}, literal([]string{path}))...)
	return found != ""
}

// markMovedSubmodules notes that the submodules whose unstaged commits s has restored were moved by the agent.
func (t *Tree) markMovedSubmodules(ctx context.Context, s Snapshot) error {
	if s.Staged == s.Tree || !exists(filepath.Join(t.Dir, ".gitmodules")) {
		return nil
	}
	changes, err := t.repo.rawChanges(ctx, s.Staged, s.Tree)
	for _, c := range changes {
		if gitDir := linkedGitDir(filepath.Join(t.Dir, c.Path)); c.NewMode == GitlinkMode && gitDir != "" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, placedNote)))
		}
	}
	return err
}

// leavingSubmodules lists the checked-out submodules that the changes remove and that
// hold nothing of their own. Any other stays, and it is refused to put a file in its place.
func (t *Tree) leavingSubmodules(ctx context.Context, changes []Change) (paths []string, err error) {
	for _, c := range changes {
		dir := filepath.Join(t.Dir, c.Path)
		if c.OldMode != GitlinkMode || c.NewMode == GitlinkMode || isEmpty(dir) {
			continue
		}
		replaces := func(other Change) bool { return other.NewMode != "" && pathTree{c.Path: true}.covers(other.Path) }
		if t.isDisposableSubmodule(ctx, dir) {
			paths = append(paths, c.Path)
		} else if slices.ContainsFunc(changes, replaces) {
			return nil, fault.Refuse("Files would take the place of the submodule %s, which has work that no snapshot holds, "+
				"so nothing was changed. Move it aside in %s, then try again.", plain.Line(c.Path), plain.Line(t.Dir))
		}
	}
	return paths, nil
}

// isDisposableSubmodule reports whether all of a submodule is in its git directory, which lies in the task's.
func (t *Tree) isDisposableSubmodule(ctx context.Context, dir string) bool {
	if gitDir := linkedGitDir(dir); gitDir == "" || borrowedBy(gitDir) == "" {
		return false
	}
	state, err := readStatus(ctx, t.repo.git.in(dir), "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
	own, unreadable := listFiles(dir, state.ignored, isToolDirectory)
	return err == nil && len(own.withoutDirectories())+len(slices.Concat(unreadable, state.staged, state.changed, state.deleted, state.unmerged,
		state.nested)) == 0
}
