package worktree

import (
	"context"
	"os"
	"path/filepath"

	"sluice/fault"
	"sluice/plain"
)

// Repair is Tree for a worktree that may have been tampered with: the
// repository moved, or the folder, its link or its branch was deleted by hand.
// last is the newest snapshot known, or just Snapshot{Head: start}. Files that
// are still there are never touched. For a sound worktree it is cheap.
func (r *Repo) Repair(ctx context.Context, dir, branch string, last Snapshot) (*Tree, error) {
	r.repairs.Lock()
	defer r.repairs.Unlock()
	entry := r.entryFor(dir)
	if entries, _ := os.ReadDir(dir); len(entries) == 0 || entry != "" && lockReason(entry) == unfinished {
		return r.remake(ctx, dir, branch, last)
	}
	if err := r.reviveBranch(ctx, branch, last); err != nil {
		return nil, err
	}
	if t, err := r.Tree(dir, branch); err == nil && entry != "" {
		return t, nil
	} else if err == nil { // the worktree moved
		return t, r.git.run(ctx, "worktree", "repair", "--", dir)
	}
	if info, err := os.Stat(filepath.Join(dir, ".git")); err == nil && info.IsDir() {
		return nil, fault.Refuse("%s has been made a repository of its own. Move its .git folder away and try again.", plain.Line(dir))
	}
	var err error
	if entry != "" {
		err = link(dir, entry)
	} else {
		err = r.reregister(ctx, dir, branch)
	}
	if err == nil {
		err = r.relinkSubmodules(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	return r.Tree(dir, branch)
}

func (r *Repo) reviveBranch(ctx context.Context, branch string, last Snapshot) error {
	tip, err := r.git.optional(ctx, "rev-parse", "--verify", "--quiet", heads+branch)
	if err != nil || tip != "" || last.Head == "" {
		return err
	}
	return r.setRef(ctx, heads+branch, last.Head, "")
}

// remake replaces a folder that is gone, from the last snapshot unless the
// branch has moved on since.
func (r *Repo) remake(ctx context.Context, dir, branch string, last Snapshot) (*Tree, error) {
	if err := r.reviveBranch(ctx, branch, last); err != nil {
		return nil, err
	}
	tip, err := r.Tip(ctx, branch)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(dir)
	if last.Switched && tip == last.BranchTip {
		return r.make(ctx, dir, name, "", last)
	}
	if tip != last.Head {
		last = Snapshot{Head: tip}
	}
	return r.make(ctx, dir, name, branch, last)
}

// reregister gives files that git has forgotten a new entry in its list. Git
// makes entries only for empty folders, so one is made beside and handed over.
func (r *Repo) reregister(ctx context.Context, dir, branch string) error {
	r.layout.Lock()
	defer r.layout.Unlock()
	spare, err := os.MkdirTemp(filepath.Dir(dir), "repair")
	if err != nil {
		return err
	}
	defer os.Remove(spare)
	if err := r.git.run(ctx, "worktree", "add", "--quiet", "--force", "--no-checkout", "--", spare, branch); err != nil {
		return err
	}
	gitDir := linkedGitDir(spare)
	if err := r.git.in(spare).run(ctx, "read-tree", "HEAD"); err != nil {
		return err
	}
	if err := r.writeNotes(gitDir, branch); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(spare, ".git"), filepath.Join(dir, ".git")); err != nil {
		return err
	}
	return r.git.run(ctx, "worktree", "repair", "--", dir)
}
