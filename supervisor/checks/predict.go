package checks

import (
	"context"

	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// base is a commit that a branch has, or is predicted to have, with its tree.
type base struct{ commit, tree worktree.OID }

// prediction is a task's work merged with the tree that the base should have when its turn comes.
type prediction struct {
	onto, snapshot, tree worktree.OID
}

// predictor merges queued work ahead of time. What it makes is only in objects.
type predictor struct {
	objects *worktree.Repo
	trees   map[worktree.OID]worktree.OID // by commit
	merges  map[mergeInputs]base
}

// mergeInputs names the base by its tree, so that a merge still stands once the tasks before it have landed.
type mergeInputs struct{ onto, snapshot, start worktree.OID }

func newPredictor(objects *worktree.Repo) *predictor {
	return &predictor{objects, map[worktree.OID]worktree.OID{}, map[mergeInputs]base{}}
}

func (p *predictor) tip(ctx context.Context, branch string) (tip base, err error) {
	if tip.commit, err = p.objects.KnownTip(ctx, branch); err != nil {
		return tip, err
	}
	if p.trees[tip.commit] == "" {
		p.trees[tip.commit], err = p.objects.TreeOf(ctx, tip.commit)
	}
	tip.tree = p.trees[tip.commit]
	return tip, err
}

// land returns the base as it would be with a scan's work. It has no commit if the work conflicts, or changes nothing.
func (p *predictor) land(ctx context.Context, onto base, scan workspace.Scan) (base, error) {
	inputs := mergeInputs{onto.tree, scan.Snapshot.Commit, scan.Start}
	if known, ok := p.merges[inputs]; ok {
		return known, nil
	}
	if err := scan.Tree.PublishCandidate(ctx, scan.Scan); err != nil {
		return base{}, err
	}
	merged, err := scan.Merged, error(nil)
	if onto.commit != scan.Onto {
		if merged, err = p.objects.Merge(ctx, onto.commit, scan.Snapshot.Commit, scan.Start); err != nil {
			return base{}, err
		}
	}
	result := base{tree: merged.Tree}
	if merged.Clean && merged.Tree != onto.tree {
		if err := p.objects.Hold(ctx, merged.Tree, onto.commit); err != nil {
			return base{}, err
		}
		if result.commit, err = p.objects.Join(ctx, merged.Tree, onto.commit); err != nil {
			return base{}, err
		}
	}
	p.merges[inputs] = result
	return result, nil
}
