package worktree

import (
	"context"

	"sluice/fault"
	"sluice/plain"
)

// Sync brings base into the worktree and returns the paths that conflict, which
// are left for the agent as git merge leaves them. It keeps a snapshot first,
// and commits uncommitted work to the task's branch.
//
// since is as for Merge, but pass it only if base holds that work already;
// after a sync it is no longer needed.
func (t *Tree) Sync(ctx context.Context, base, since OID) ([]string, error) {
	s, err := t.Save(ctx)
	if err != nil {
		return nil, err
	}
	if len(s.Unmerged) > 0 {
		return nil, fault.Refuse("%s still has a conflict from an earlier merge. Have the agent settle it, then sync again.", plain.Line(s.Unmerged[0]))
	}
	if doing := underWay(t.GitDir); doing != "" && s.Merging == "" {
		return nil, fault.Refuse("A %s is under way in the worktree. Have the agent finish or abort it, then sync again.", doing)
	}
	if synced, err := t.repo.Contains(ctx, s.Commit, base); synced || err != nil {
		return nil, err
	}
	work := s.Commit
	if committed, err := t.repo.TreeOf(ctx, s.Head); err != nil {
		return nil, err
	} else if committed == s.Tree && s.Merging == "" {
		work = s.Head
	}
	incoming, work, err := t.repo.graft(ctx, base, work, since)
	if err != nil {
		return nil, err
	}
	git := t.git.asSluice().set("branch." + t.Branch + ".mergeOptions=")
	if err := git.run(ctx, "reset", "--quiet", "--mixed", string(work), "--"); err != nil {
		return nil, err
	}
	err = git.run(ctx, "merge", "--quiet", "--strategy=ort", "--ff", "--commit", "--no-edit", "--no-autostash",
		"--no-gpg-sign", "--no-verify-signatures", "-m", "Bring in the base", string(incoming))
	if err == nil {
		return nil, t.repo.fillSubmodules(ctx, t.Dir, false)
	}
	if state, _ := readStatus(ctx, t.git, "--untracked-files=no"); len(state.unmerged) > 0 {
		return state.unmerged, nil
	}
	return nil, err
}
