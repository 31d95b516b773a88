package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// ErrLeftInPlace means that Remove kept a worktree, because removing it would
// lose something that no snapshot can hold. The task can still be closed: show
// the error as a note. Restore finds the worktree where it is.
var ErrLeftInPlace = errors.New("the worktree was left in place")

// Remove takes away the worktree and the branch that was made for it, through
// git. Stop the agent first. It keeps a last snapshot and returns it. Ignored
// files are in no snapshot and go with the worktree.
func (t *Tree) Remove(ctx context.Context) (Snapshot, error) {
	s, err := t.Save(ctx)
	if err != nil {
		return s, err
	}
	lock := filepath.Join(t.GitDir, "locked")
	if exists(lock) {
		return s, fault.Refuse(`%w: %s is locked. Unlock it with "git worktree unlock".`, ErrLeftInPlace, plain.Line(t.Dir))
	}
	if s.Unfinished != "" {
		return s, fault.Refuse("%w: a %s is under way in %s, which a snapshot can't hold.", ErrLeftInPlace, s.Unfinished, plain.Line(t.Dir))
	}
	own, err := persist(func() ([]string, error) { return t.repo.keepSubmodules(ctx, t.Dir) })
	if err != nil {
		return s, err
	}
	if own = slices.Concat(s.Nested, own); len(own) > 0 {
		return s, fault.Refuse(`%w: %s is a repository of its own, with work that a snapshot can't hold. Save that, then run "git worktree remove --force" on %s.`,
			ErrLeftInPlace, plain.Line(own[0]), plain.Line(t.Dir))
	}
	if err := os.WriteFile(lock, []byte(unfinished), 0o600); err != nil {
		return s, err
	}
	if err := t.repo.unregister(ctx, t.Dir); err != nil {
		return s, err
	}
	t.repo.mirrors.Delete(t.GitDir)
	return s, t.repo.deleteBranch(ctx, t.Branch, s.BranchTip)
}

// entryFor returns the git folder that is registered for a worktree at dir, or "".
func (r *Repo) entryFor(dir string) string {
	want := filepath.Join(realPath(dir), ".git")
	for _, gitDir := range r.entries() {
		link := readLine(filepath.Join(gitDir, "gitdir"))
		if link == want || filepath.Join(gitDir, link) == want {
			return gitDir
		}
	}
	return ""
}

// unregister has git delete the worktree at dir, whatever is in it.
func (r *Repo) unregister(ctx context.Context, dir string) error {
	gitDir := r.entryFor(dir)
	if gitDir == "" {
		return nil
	}
	// Git won't finish a removal that was cut off after it had deleted the link.
	if exists(dir) && linkedGitDir(dir) == "" {
		if err := link(dir, gitDir); err != nil {
			return err
		}
	}
	err := r.git.run(ctx, "worktree", "remove", "--force", "--force", "--", dir)
	if !wasKilled(err) || ctx.Err() != nil {
		return err
	}
	r.layout.Lock()
	r.sweep()
	r.layout.Unlock()
	return r.unregister(ctx, dir)
}

// sweep deletes the entries of ours that a killed git left in pieces. Git can't
// remove those, and some make it fail in every worktree. The caller holds r.layout.
func (r *Repo) sweep() {
	for _, gitDir := range r.entries() {
		lacks := func(name string) bool { return readLine(filepath.Join(gitDir, name)) == "" }
		unborn := strings.Trim(readLine(filepath.Join(gitDir, "HEAD")), "0") == ""
		if lockReason(gitDir) == unfinished && (unborn || lacks("gitdir") || lacks("commondir")) {
			_ = os.RemoveAll(gitDir)
		}
	}
}

// entries returns the git folders of all linked worktrees.
func (r *Repo) entries() (gitDirs []string) {
	parent := filepath.Join(r.CommonDir, "worktrees")
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		gitDirs = append(gitDirs, filepath.Join(parent, entry.Name()))
	}
	return gitDirs
}

func link(dir, gitDir string) error {
	return os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+gitDir+"\n"), 0o600)
}

// Vacate clears away what a crash left at dir, keeping any work in it.
func (r *Repo) Vacate(ctx context.Context, dir string) error {
	if gitDir := r.entryFor(dir); gitDir != "" {
		branch := readLine(filepath.Join(gitDir, branchNote))
		if t, err := r.Tree(dir, branch); err == nil && branch != "" {
			_, err = t.Remove(ctx)
			return err
		}
		if lockReason(gitDir) == unfinished || !exists(dir) {
			if err := r.unregister(ctx, dir); err != nil {
				return err
			}
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fault.Refuse("%s is in the way, and is not a worktree that Sluice made. Move it somewhere else.", plain.Line(dir))
	}
	return nil
}
