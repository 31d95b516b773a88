package mergegate

import (
	"context"
	"fmt"
	"strings"

	"sluice/fault"
	"sluice/plain"
	"sluice/worktree"
)

// Landing is a move of the base that is ready to be made. Journal it, call Land,
// then journal the outcome; if the outcome is missing at start-up, call Recover.
type Landing struct {
	worktree.Move
	Task     string `json:"task"`
	Undo     bool   `json:"undo,omitempty"`     // it takes an earlier landing back
	Reverted bool   `json:"reverted,omitempty"` // by a new commit, not by going back
	Pull     bool   `json:"pull,omitempty"`     // it brings in the upstream, which Task then names
}

// ErrBaseMoved means that the verdict is for a base that is gone. Judge again.
var ErrBaseMoved = worktree.ErrMoved

// Commit turns a verdict that passed into one commit on its base, made as the
// user: env is their environment, for identity, signing and the message hooks.
// Nothing moves yet.
func (g *Gate) Commit(ctx context.Context, v Verdict, message string, env []string) (Landing, error) {
	task := plain.Line(v.Task)
	switch failed := v.With(Fail); {
	case len(failed) > 0:
		return Landing{}, fault.Refuse("%s can't merge: %s", task, failed[0].Detail)
	case !v.Pass || !v.passes():
		return Landing{}, fault.Refuse(`%s has not passed the gate. Run "sluice gate %s".`, task, task)
	case v.Provisional:
		return Landing{}, fault.Refuse("%s is built on work that has not been merged. Merge that first.", task)
	case strings.TrimSpace(message) == "":
		return Landing{}, fault.Refuse("The commit message is empty. Write one and try again.")
	}
	repo := g.repo.WithEnv(env)
	message, err := stamp(ctx, repo, v, message)
	if err != nil {
		return Landing{}, err
	}
	if v.Waiver == "" {
		all, err := repo.Hooks(ctx)
		if err != nil {
			return Landing{}, err
		}
		hooks, err := messageHooks(ctx, all)
		if err != nil {
			return Landing{}, err
		}
		b := checkWorktree{gate: g, repo: repo}
		defer b.release()
		var run Run
		if message, run, err = b.hookMessage(ctx, v, hooks, message, env, func(Run) {}); err != nil {
			return Landing{}, err
		} else if run.Status != Pass {
			return Landing{}, fault.Refuse("The %s refused the commit message (%s). Edit the message and try again.\n%s",
				run.Name, run.Detail, strings.TrimSpace(run.Output))
		}
	}
	commit, err := repo.Commit(ctx, v.Tree, v.Base, message)
	return Landing{Task: v.Task, Move: worktree.Move{Branch: v.Branch, From: v.Base, To: commit}}, err
}

// Land moves the base, and the checkout that has it. After a refusal or
// ErrBaseMoved nothing has changed. After any other error, call Recover.
func (g *Gate) Land(ctx context.Context, l Landing) error {
	verb := "merge"
	if l.Undo {
		verb = "undo"
	} else if l.Pull {
		verb = "pull"
	}
	return g.repo.Move(ctx, l.Move, fmt.Sprintf("sluice: %s %s", verb, plain.Line(l.Task)))
}

// Recover puts the user's checkout right after a Land that may have been cut
// off, and reports whether the base moved. It is safe to repeat.
func (g *Gate) Recover(ctx context.Context, l Landing) (landed bool, err error) {
	return g.repo.RecoverMove(ctx, l.Move)
}
