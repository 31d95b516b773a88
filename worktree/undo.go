package worktree

import (
	"context"
	"slices"

	"sluice/fault"
)

// Landed is a landing as SinceUndo needs it.
type Landed struct {
	From, To OID // the base before and after
	Snapshot OID // the work that landed
	Since    OID // of a pull request, which has no From: as for Tree.Scan
}

// SinceUndo returns what to pass as since, for a kept snapshot, once the task's landing
// is taken back. It is empty if what was passed before the landing will do. Otherwise
// the work has taken in more of the base since, and with it the landing, whose changes
// must count as its own again. removed says that a sync has taken them out of the
// work instead, because the base had dropped them.
func (r *Repo) SinceUndo(ctx context.Context, s Snapshot, since OID, l Landed) (next OID, removed bool, err error) {
	taken := slices.DeleteFunc(append(slices.Clone(s.Inherited), s.Synced), func(commit OID) bool { return commit == "" })
	if len(taken) == 0 {
		return "", false, nil
	}
	bases, err := r.mergeBases(ctx, s.Commit, taken...)
	if err != nil {
		return "", false, err
	}
	start, err := r.combine(ctx, s.Commit, since, bases...)
	if err != nil || start == l.Snapshot || start == "" {
		return "", false, err
	}
	if start, _, err = r.withoutPushed(ctx, s, start, l.To, l.Snapshot); err != nil {
		return "", false, err
	}
	merged, err := r.Merge(ctx, start, l.From, l.To)
	if err != nil {
		return "", false, err
	}
	tree, err := r.takePaths(ctx, merged.Tree, l.From, merged.Conflicts)
	if err != nil {
		return "", false, err
	}
	before, err := r.TreeOf(ctx, start)
	if err != nil {
		return "", false, err
	}
	if next, err = r.internalCommit(ctx, "The base without an undone merge", tree, start); err != nil {
		return "", false, err
	}
	return next, tree == before, r.git.run(ctx, "update-ref", commitRefs+string(next), string(next))
}

// Reapply puts the changes of a landing back into the worktree, after keeping a snapshot. It is all or nothing.
func (t *Tree) Reapply(ctx context.Context, l Landed) error {
	if err := t.lock(); err != nil {
		return err
	}
	defer t.mu.Unlock()
	s, err := t.snapshotToRewrite(ctx)
	if err != nil {
		return err
	}
	merged, err := t.own().Merge(ctx, s.Commit, l.To, l.From)
	if err != nil {
		return err
	}
	if !merged.Clean {
		return fault.Refuse(`%s has since been changed in the worktree, so the work can't be put back there. It is in the commit %s.`,
			firstFew(merged.Conflicts), l.To.Short())
	}
	return t.rewrite(ctx, s, rewrite{From: s.Tree, To: merged.Tree})
}
