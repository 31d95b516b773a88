package worktree

import (
	"context"

	"sluice/fault"
	"sluice/plain"
)

const syncMessage = "Bring in the base"

// Sync brings base into the worktree and returns the paths that conflict, which
// are left for the agent as git merge leaves them. What the base has dropped goes.
// It keeps a snapshot first, and commits uncommitted work. since is as for Scan.
func (t *Tree) Sync(ctx context.Context, base, since OID) ([]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, err := t.snapshotToRewrite(ctx)
	if err != nil {
		return nil, err
	}
	if len(s.Unmerged) > 0 {
		return nil, fault.Refuse("%s still has a conflict from an earlier merge. Have the agent settle it, then sync again.",
			plain.Line(s.Unmerged[0]))
	}
	if doing := operationInProgress(t.GitDir); doing != "" && s.Merging == "" {
		return nil, fault.Refuse("A %s is in progress in the worktree. Have the agent finish or abort it, then sync again.", doing)
	}
	w, err := t.own().planSync(ctx, s, base, since)
	if err != nil || w.Head == "" {
		return nil, err
	}
	if err := t.rewrite(ctx, s, w); err != nil {
		return nil, err
	}
	if sparse, _ := t.git.optional(ctx, "config", "--type=bool", "core.sparseCheckout"); sparse == "true" && w.Merging == "" {
		_ = t.git.run(ctx, "sparse-checkout", "reapply") // without it, a few more files are on disk
	}
	return w.Conflicts, t.repo.fillSubmodules(ctx, t.Dir, false)
}

// planSync works the merge out without touching the worktree. Its Head is empty if there is nothing to do.
func (r *Repo) planSync(ctx context.Context, s Snapshot, base, since OID) (w rewrite, err error) {
	start, err := r.Start(ctx, s, base, since)
	if err != nil {
		return w, err
	}
	merged, err := r.merge(ctx, base, start, mergeSide{"task", s.Commit}, mergeSide{"base", base})
	if err != nil {
		return w, err
	}
	if has, err := r.Contains(ctx, s.Commit, base); err != nil || has && merged.Tree == s.Tree {
		return w, err
	}
	w = rewrite{From: s.Tree, To: merged.Tree, OldHead: s.Head, Head: s.Commit}
	if committed, err := r.TreeOf(ctx, s.Head); err != nil {
		return w, err
	} else if committed == s.Tree && s.Merging == "" {
		w.Head = s.Head
	}
	// With start as a parent, git too knows that the work has nothing more to take from there.
	incoming := base
	if follows, _ := r.Contains(ctx, base, start); start != "" && !follows {
		if incoming, err = r.internalCommit(ctx, "The base", base+"^{tree}", base, start); err != nil {
			return w, err
		}
		w.Synced = incoming
	}
	behind, err := r.Contains(ctx, base, w.Head)
	switch {
	case err != nil:
	case !merged.Clean:
		w.Merging, w.Conflicts, w.Stages = incoming, merged.Conflicts, merged.stages
	case behind && incoming == base:
		w.Head = base
	default:
		w.Head, err = r.git.asSluice().oid(ctx, "commit-tree", "--no-gpg-sign", "-m", syncMessage, "-p", string(w.Head), "-p",
			string(incoming), string(merged.Tree))
	}
	return w, err
}
