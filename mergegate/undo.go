package mergegate

import (
	"context"
	"fmt"

	"sluice/fault"
	"sluice/plain"
	"sluice/worktree"
)

// Undo prepares the Landing that takes l back: the base returns if l is still
// its unpushed tip, and gets a revert otherwise. Nothing moves until Land.
func (g *Gate) Undo(ctx context.Context, l Landing, env []string) (Landing, error) {
	repo, task := g.repo.WithEnv(env), plain.Line(l.Task)
	tip, err := repo.Tip(ctx, l.Branch)
	if err != nil {
		return Landing{}, err
	}
	back := Landing{Task: l.Task, Undo: true, Move: worktree.Move{Branch: l.Branch, From: tip, To: l.From}}
	if pushed, err := repo.Pushed(ctx, l.To); err != nil || tip == l.To && !pushed {
		return back, err
	}
	if there, err := repo.Contains(ctx, tip, l.To); err != nil {
		return Landing{}, err
	} else if !there {
		return Landing{}, fault.Refuse(`The landing of %s (%s) is no longer on %s, whose history was rewritten. Take it back with "git revert".`, task, l.To.Short(), l.Branch)
	}
	merged, err := repo.Merge(ctx, tip, l.From, l.To)
	if err != nil {
		return Landing{}, err
	}
	if !merged.Clean {
		return Landing{}, fault.Refuse(`Later commits changed what %s landed in %s, so nothing was undone. Run "git revert %s" and settle the conflict.`, task, some(merged.Conflicts), l.To.Short())
	}
	subject, err := repo.Subject(ctx, l.To)
	if err != nil {
		return Landing{}, err
	}
	back.Reverted = true
	back.To, err = repo.Commit(ctx, merged.Tree, tip, fmt.Sprintf("Revert \"%s\"\n\nThis reverts commit %s.\n\nSluice-Undo: %s\n", subject, l.To, task))
	return back, err
}
