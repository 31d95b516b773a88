package worktree

import (
	"context"
	"slices"
)

// Sides are the old and the new side of a diff.
type Sides struct{ From, To OID }

// KeptWork returns the sides that show the own work of a kept snapshot. since is as for Tree.Scan.
func (r *Repo) KeptWork(ctx context.Context, s Snapshot, base, since OID) (Sides, error) {
	from, _, err := r.start(ctx, s, base, since)
	if err == nil {
		from, err = r.origin(ctx, base, s.Commit, from)
	}
	return Sides{from, s.Commit}, err
}

// LandedWork returns the sides that show what some landings brought, and nothing that came between them.
// If they can't be put together, it returns those of the last.
func (r *Repo) LandedWork(ctx context.Context, landings []Landed) (all Sides, err error) {
	for i, l := range landings {
		next, err := r.landedSides(ctx, l)
		if err != nil {
			return all, err
		}
		if i > 0 {
			merged, err := r.Merge(ctx, all.To, next.To, next.From)
			if err == nil && merged.Clean {
				next.From = all.From
				next.To, err = r.Join(ctx, merged.Tree, all.To)
			}
			if err != nil {
				return all, err
			}
		}
		all = next
	}
	return all, nil
}

// landedSides knows of a pull request only its last commit on the base, which may be one of several.
func (r *Repo) landedSides(ctx context.Context, l Landed) (sides Sides, err error) {
	if sides = (Sides{l.From, l.To}); l.From != "" {
		return sides, nil
	}
	sides.From, err = r.git.oid(ctx, "rev-parse", "--verify", string(l.To)+"^")
	if err != nil || !r.HasCommit(ctx, l.Snapshot) || l.Since != "" && !r.HasCommit(ctx, l.Since) {
		return sides, err
	}
	return r.KeptWork(ctx, Snapshot{Commit: l.Snapshot}, sides.From, l.Since)
}

// KeepForDiff keeps the snapshot of a merged pull request for good, unless the commit l.To alone shows the same changes.
// It doesn't if the merge made several commits, or if that is merely where the base stood when the merge was seen.
func (r *Repo) KeepForDiff(ctx context.Context, l Landed) error {
	if own, err := r.landedSides(ctx, l); err == nil {
		work, workErr := r.rawChanges(ctx, own.From, own.To)
		shown, shownErr := r.rawChanges(ctx, l.To+"^", l.To)
		if workErr == nil && shownErr == nil && slices.Equal(work, shown) {
			return nil
		}
	}
	for _, commit := range []OID{l.Snapshot, l.Since} {
		if commit == "" {
			continue
		}
		if err := r.git.run(ctx, "update-ref", commitRefs+string(commit), string(commit)); err != nil {
			return err
		}
	}
	return nil
}

// SnapshotOf stands in for a merged task's snapshot that git has collected: what it merged, as staged changes.
func (r *Repo) SnapshotOf(ctx context.Context, l Landed) (Snapshot, error) {
	tree, err := r.TreeOf(ctx, l.To)
	if err != nil {
		return Snapshot{}, err
	}
	commit, err := r.Join(ctx, tree, l.From)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Commit: commit, Tree: tree, Staged: tree, Head: l.From, BranchTip: l.From, Inherited: []OID{l.From}}
	return s, r.git.run(ctx, "update-ref", commitRefs+string(commit), string(commit))
}
