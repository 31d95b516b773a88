package mergegate

import (
	"context"
	"fmt"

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

func (v Verdict) checkPassed() error {
	task := plain.Line(v.Task)
	switch failed := v.With(Fail); {
	case len(failed) > 0:
		return fault.Refuse("%s can't merge: %s", task, failed[0].Detail)
	case !v.Pass || !v.passes():
		return fault.Refuse(`%s has not passed the gate. Run "sluice gate %s".`, task, task)
	case v.Provisional:
		return fault.Refuse("%s is built on work that has not been merged. Merge that first.", task)
	}
	return nil
}

// Commit turns a verdict that passed into a commit on its base, made as the user: env is their environment, for identity,
// signing and the message hooks. If the task's commits are kept, it is a merge of them. An empty text stands for the draft.
// Nothing moves yet, but a ref keeps the commit.
func (g *Gate) Commit(ctx context.Context, v Verdict, text string, env []string) (Landing, error) {
	if err := v.checkPassed(); err != nil {
		return Landing{}, err
	}
	repo, release, err := g.repo.WithEnv(env).Private() // until a ref holds the commits
	if err != nil {
		return Landing{}, err
	}
	defer release()
	if text, err = g.finalMessage(ctx, repo, v, text, env); err != nil {
		return Landing{}, err
	}
	copies := series{repo: repo, verdict: v, whole: text}
	if copies.user, err = repo.Committer(ctx); err != nil {
		return Landing{}, err
	}
	if kept := v.kept(v.commits()); len(kept) > 0 {
		if err := copies.underMerge(ctx, kept); err != nil {
			return Landing{}, err
		}
	}
	commit, err := copies.user.Commit(ctx, v.Tree, worktree.Author{}, text, v.Base, copies.tip)
	if err != nil {
		return Landing{}, err
	}
	return Landing{Task: v.Task, Move: worktree.Move{Branch: v.Branch, From: v.Base, To: commit}}, repo.KeepLanding(ctx, commit)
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
