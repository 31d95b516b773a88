package worktree

import (
	"context"
	"slices"
)

// An agent may push its commits to the upstream, and then pull a teammate's that are built on them. Its own are then
// in the history of what it has inherited, and must be taken out of that again to stay its work.

// EntangledText says why work can't be told from the upstream's in some paths.
func EntangledText(paths []string) string {
	return "the upstream has changed " + firstFew(paths) + " on top of commits that the agent pushed, so the two can't be told apart"
}

// pushedCommits lists those of a snapshot's Pushed that none of the others hold, parents first.
func (r *Repo) pushedCommits(ctx context.Context, s Snapshot, others ...OID) ([]OwnCommit, error) {
	if len(s.Pushed) == 0 {
		return nil, nil
	}
	commits, err := r.listCommits(ctx, s.Pushed, others)
	return slices.DeleteFunc(commits, func(c OwnCommit) bool { return !slices.Contains(s.Pushed, c.Commit) }), err
}

// withoutPushed returns start without the changes of the pushed commits that neither base nor since holds.
// The entangled paths are those where later commits overlap them. They lose the later changes too.
func (r *Repo) withoutPushed(ctx context.Context, s Snapshot, start, base, since OID) (_ OID, entangled []string, err error) {
	if len(s.Pushed) == 0 || start == "" {
		return start, nil, nil
	}
	settled := []OID{base, since}
	if synced, _ := r.Contains(ctx, start, s.Synced); synced { // its tree is the base's, whatever its history holds
		settled = append(settled, s.Synced)
	}
	commits, err := r.pushedCommits(ctx, s, settled...)
	for last := len(commits) - 1; last >= 0 && err == nil; last-- {
		newest := commits[last].Commit
		for last > 0 && slices.Equal(commits[last].Parents, []OID{commits[last-1].Commit}) {
			last--
		}
		var paths []string
		start, paths, err = r.revertInStart(ctx, start, base, newest, commits[last].Parents)
		entangled = append(entangled, paths...)
	}
	return start, slices.Compact(slices.Sorted(slices.Values(entangled))), err
}

// revertInStart returns start without what newest has changed since the merge of some earlier commits.
func (r *Repo) revertInStart(ctx context.Context, start, base, newest OID, earlier []OID) (_ OID, entangled []string, err error) {
	before, err := r.combine(ctx, "", "", earlier...)
	if err != nil || before == "" {
		return start, nil, err
	}
	merged, err := r.Merge(ctx, start, before, newest)
	if err != nil {
		return "", nil, err
	}
	if len(merged.Conflicts) > 0 {
		// Where the work has left out the upstream's version, there is nothing to take out.
		if entangled, err = r.ChangedPaths(ctx, base, start); err != nil {
			return "", nil, err
		}
		entangled = slices.DeleteFunc(entangled, func(path string) bool { return !slices.Contains(merged.Conflicts, path) })
	}
	tree, err := r.takePaths(ctx, merged.Tree, start, merged.Conflicts)
	if err == nil {
		tree, err = r.takePaths(ctx, tree, before, entangled)
	}
	if err == nil {
		start, err = r.Join(ctx, tree, start)
	}
	return start, entangled, err
}
