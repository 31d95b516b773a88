package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Spec says where a task's worktree is and what it is for.
type Spec struct {
	Dir     string // its last element names the task's refs and kept files
	Name    string // for its branch, if that is not to be named like Dir
	Branch  string // the one that it has, or had before it was removed; empty at first
	Base    string // the branch that it will land on
	Briefed OID    // a commit of the base that it is known to have been given
}

// Add makes a worktree on a new branch that starts at from, and copies in what
// .worktreeinclude names. The branch is sluice/NAME or, if that is taken, the
// first free name like it. On failure nothing is left.
func (r *Repo) Add(ctx context.Context, spec Spec, from OID) (*Tree, error) {
	return r.create(ctx, spec, Snapshot{Head: from}, "")
}

// Fork is Add for a copy of a kept snapshot of another task, with its ignored files.
func (r *Repo) Fork(ctx context.Context, spec Spec, s Snapshot, original string) (*Tree, error) {
	return r.create(ctx, spec, s, original)
}

// Restore brings a removed worktree back from its last snapshot: its commits,
// stashes and side branches, and its staged, unstaged, untracked and ignored
// files. One that Remove left in place is returned as it is. Anything else in
// its place is set aside, and the note says where.
func (r *Repo) Restore(ctx context.Context, spec Spec, s Snapshot) (t *Tree, note string, err error) {
	t = r.tree(spec.Dir, spec.Branch)
	if t.intact() {
		spec.Branch = cmp.Or(readLine(t.file(branchNote)), spec.Branch)
		if t, err = r.Repair(ctx, spec, s); err == nil {
			err = t.restoreSkipped()
		}
	} else {
		if !isEmpty(spec.Dir) && !t.has(unfinishedNote) {
			place, err := r.setAside(spec.Dir)
			if err != nil {
				return nil, "", err
			}
			note = "what was left of its old worktree is now in " + plain.Line(place)
		}
		t, err = r.create(ctx, spec, s, filepath.Base(spec.Dir))
	}
	return t, note, err
}

// intact reports whether no removal of the worktree has begun.
func (t *Tree) intact() bool {
	if t.has(recordName) {
		return !t.has(unfinishedNote) && exists(filepath.Join(t.Dir, ".git"))
	}
	return t.sharedEntry() != "" && exists(filepath.Join(t.Dir, ".git"))
}

// create checks s out. keptAs names the task whose ignored files it gets, if any.
func (r *Repo) create(ctx context.Context, spec Spec, s Snapshot, keptAs string) (*Tree, error) {
	if err := r.RemovePartial(ctx, spec.Dir); err != nil {
		return nil, err
	}
	t := r.tree(spec.Dir, "")
	err := t.claimBranch(ctx, spec, s)
	if err == nil {
		err = errors.Join(t.fillGitDir(ctx, spec, s), t.restorePatterns(keptAs), r.restoreLFS(ctx, keptAs))
	}
	if err == nil {
		err = t.fill(ctx, s, keptAs)
	}
	if err == nil {
		err = os.Remove(t.file(unfinishedNote))
	}
	if err != nil {
		_, _ = t.destroy(context.WithoutCancel(ctx)) // the first error is the one that explains
		return nil, fmt.Errorf("can't make a worktree for %s: %w", plain.Line(t.name()), err)
	}
	if keptAs == t.name() {
		return t, t.restoreSkipped()
	}
	return t, nil
}

// claimBranch makes the task's branch in the user's repository. It notes the name first, so that a crash leaves no stray branch.
func (t *Tree) claimBranch(ctx context.Context, spec Spec, s Snapshot) (err error) {
	r := t.repo
	// A removal that failed half way has left the branch.
	if spec.Branch != "" {
		tip, _ := r.Tip(ctx, spec.Branch)
		if holder, err := r.holder(ctx, spec.Branch); tip == s.Head && err == nil && holder == "" {
			t.Branch = spec.Branch
		}
	}
	r.layout.Lock()
	defer r.layout.Unlock()
	fresh := t.Branch == ""
	if fresh {
		if t.Branch, err = r.freeBranch(ctx, cmp.Or(spec.Name, t.name())); err != nil {
			return err
		}
	}
	if err := writeFile(t.file(unfinishedNote), nil, 0o644); err != nil {
		return err
	}
	err = t.updateRecord(func(rec *record) error { *rec = newRecord(spec, s); return nil })
	if err = errors.Join(err, writeFile(t.file(branchNote), []byte(t.Branch), 0o644)); err != nil || !fresh {
		return err
	}
	return r.setRef(ctx, heads+t.Branch, s.Head, "")
}

func newRecord(spec Spec, s Snapshot) record {
	rec := record{Base: spec.Base, Inherited: s.Inherited, Pushed: s.Pushed, Pulls: s.Pulls, Apart: s.Apart, Synced: s.Synced, Published: s.Head}
	if len(s.Inherited) > 0 {
		rec.Checked = [2]OID{s.Head, s.Merging}
	} else if spec.Briefed != "" {
		rec.Tips = []OID{spec.Briefed}
	}
	return rec
}

// fillGitDir gives the task its git directory, with the refs of s and the user's.
func (t *Tree) fillGitDir(ctx context.Context, spec Spec, s Snapshot) error {
	if err := errors.Join(t.initGitDir(s.Head, t.repo.mirrorDir()), t.copyCheckoutSettings(t.repo.mainGitDir())); err != nil {
		return err
	}
	// The user's refs come first, or the one that the agent is on would be taken for its own.
	if err := writeFile(t.file("HEAD"), []byte("ref: "+heads+t.Branch+"\n"), 0o644); err != nil {
		return err
	}
	if err := t.Follow(ctx); err != nil {
		return err
	}
	if s.Commit != "" && len(s.Inherited) == 0 { // from format 1
		s.Stashes = t.repo.sharedStashes(ctx, spec.Branch)
	}
	return t.restoreRefs(ctx, s)
}

func (t *Tree) fill(ctx context.Context, s Snapshot, keptAs string) error {
	r := t.repo
	if err := os.MkdirAll(t.Dir, 0o777); err != nil {
		return err
	}
	if err := errors.Join(link(t.Dir, t.GitDir), t.register(ctx)); err != nil {
		return err
	}
	if err := t.checkOut(ctx, cmp.Or(s.Tree, s.Head)); err != nil {
		return err
	}
	if err := r.fillSubmodules(ctx, t.Dir, false); err != nil {
		return err
	}
	if s.Tree == "" {
		_ = os.Link(t.file("index"), filepath.Join(t.entry(), "index")) // otherwise the first scan writes it
	} else if err := errors.Join(r.writeSkipped(ctx, t.git, s), restoreIndex(ctx, t.git, s), t.markMovedSubmodules(ctx, s)); err != nil {
		return err
	}
	if err := r.include(ctx, t.Dir); err != nil {
		return err
	}
	if exists(filepath.Join(r.Root, ".worktreeinclude")) {
		if err := t.noteMade(ctx, nil); err != nil {
			return err
		}
	}
	hooked, err := t.runPostCheckout(ctx, s.Head)
	if err != nil {
		return fault.Refuse("the repository's post-checkout hook failed (%w). Fix the hook and try again.", err)
	}
	if hooked {
		paths, err := t.listIgnored(ctx)
		if err == nil {
			err = errors.Join(t.keepOutput(paths, nil), t.writeMade(paths, nil))
		}
		if err != nil {
			return err
		}
	}
	if keptAs == "" {
		return nil
	}
	return errors.Join(t.noteReplaced(keptAs, s, func(string) bool { return true }), t.restoreIgnored(ctx, keptAs, true),
		t.restoreSubmoduleWork(ctx, keptAs))
}

// runPostCheckout runs the user's hooks for a new worktree, and reports whether there were any.
func (t *Tree) runPostCheckout(ctx context.Context, head OID) (ran bool, err error) {
	git := t.repo.git.in(t.Dir)
	all, err := findHooks(ctx, git)
	if err != nil {
		return false, err
	}
	hooks, err := all.For(ctx, "post-checkout")
	if err != nil || len(hooks) == 0 {
		return false, err
	}
	return true, t.noteOutput(ctx, func() (err error) {
		for _, hook := range hooks {
			if err == nil {
				err = git.withHooks().program(ctx, hook.Command(strings.Repeat("0", len(head)), string(head), "1"))
			}
		}
		return err
	})
}
