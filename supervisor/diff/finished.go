package diff

import (
	"cmp"
	"context"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// finished returns the task of a request if that is over, and has no worktree to be read.
func (d *Diffs) finished(req api.DiffRequest) (t fleet.Task, over bool) {
	d.Store.Do(func(tx *store.Tx) {
		if found := tx.Task(req.Task); found != nil && found.Closed() && req.From == "" {
			t, over = found.Copy(), true
		}
	})
	return t, over
}

// finishedSides shows what a merged task put on the base, and the last snapshot of any other.
func (d *Diffs) finishedSides(ctx context.Context, t fleet.Task) (worktree.Sides, error) {
	gone := func(commit worktree.OID) error {
		return fault.Refuse("the changes of %s can't be shown: the repository no longer has the commit %s", t.Name(), commit.Short())
	}
	for _, l := range t.Merges {
		if t.Phase == fleet.Merged && !d.Repo.HasCommit(ctx, l.To) {
			return worktree.Sides{}, gone(l.To)
		}
	}
	switch {
	case t.Phase == fleet.Merged && len(t.Merges) > 0:
		return d.Repo.LandedWork(ctx, t.Landings())
	case t.Snapshot.Commit == "", t.Phase == fleet.Done && !d.Repo.HasCommit(ctx, t.Snapshot.Commit): // only one with no change is deleted
		return worktree.Sides{}, nil
	case !d.Repo.HasCommit(ctx, t.Snapshot.Commit):
		return worktree.Sides{}, gone(t.Snapshot.Commit)
	}
	// The base as the task last knew it, since the branch may be gone, or have taken the work in some other way.
	// What the task took from it later is in the snapshot's Inherited.
	base := t.BriefedOn
	if !d.Repo.HasCommit(ctx, base) {
		tip, _ := d.Repo.Tip(ctx, t.Base)
		base = cmp.Or(tip, t.Snapshot.Head)
	}
	return d.Repo.KeptWork(ctx, t.Snapshot, base, t.Since)
}

func (d *Diffs) finishedChanges(ctx context.Context, t fleet.Task) (api.Changes, error) {
	changes := api.Changes{Snapshot: t.Snapshot.Commit, Work: t.Snapshot.Tree, Files: []worktree.FileDiff{}, Seen: []string{}}
	sides, err := d.finishedSides(ctx, t)
	if err != nil || sides.To == "" {
		return changes, err
	}
	files, err := d.Repo.Diff(ctx, sides.From, sides.To)
	changes.Files = append(changes.Files, files...)
	return changes, err
}

func (d *Diffs) finishedPatch(ctx context.Context, t fleet.Task) ([]byte, error) {
	sides, err := d.finishedSides(ctx, t)
	if err != nil || sides.To == "" {
		return nil, err
	}
	patch, err := d.Repo.ReadablePatch(ctx, sides.From, sides.To)
	return []byte(patch), err
}
