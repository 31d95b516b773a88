package mergegate

import (
	"context"
	"strings"

	"sluice/mergegate/message"
	"sluice/worktree"
)

// Pushed is what a task's branch on a remote has already. It is zero before the first push to a new branch.
type Pushed struct {
	Commit   worktree.OID // the branch's tip, whose changes the task must have
	Snapshot worktree.OID // the work that was pushed last, if any
}

// CommitOnto is Commit for a branch that is to be pushed. The landing's To has the verdict's tree, and descends from the
// base and from pushed.Commit; it is pushed.Commit if nothing is new. For a later round, the draft is of that round only.
func (g *Gate) CommitOnto(ctx context.Context, v Verdict, pushed Pushed, text string, env []string) (Landing, error) {
	if err := v.checkPassed(); err != nil {
		return Landing{}, err
	}
	repo := g.repo.WithEnv(env)
	s := series{repo: repo, verdict: v, whole: v.text(text)}
	commits, parents, err := v.commits(), []worktree.OID{v.Base}, error(nil)
	if s.user, err = repo.Committer(ctx); err != nil {
		return Landing{}, err
	}
	if pushed.Commit != "" {
		parents = []worktree.OID{pushed.Commit, v.Base}
		if has, err := repo.Contains(ctx, pushed.Commit, v.Base); err != nil {
			return Landing{}, err
		} else if has {
			parents = parents[:1]
		}
		if commits, err = repo.OwnCommits(ctx, v.story.snapshot, v.Base, v.story.start, v.story.since, pushed.Commit, pushed.Snapshot); err != nil {
			return Landing{}, err
		}
	}
	if err := s.startAt(ctx, parents[0]); err != nil {
		return Landing{}, err
	}
	switch kept := v.kept(commits); {
	case s.tree == v.Tree && len(parents) == 1:
	case len(kept) > 0:
		if err = s.catchUp(ctx); err == nil {
			err = s.copy(ctx, kept, v.Tree)
		}
	default:
		if pushed.Commit != "" && strings.TrimSpace(text) == "" {
			text, err = v.draftRound(ctx, repo, pushed, commits)
		}
		if err == nil {
			text, err = g.finalMessage(ctx, repo, v, text, env)
		}
		if err == nil {
			s.tip, err = s.user.Commit(ctx, v.Tree, worktree.Author{}, text, parents...)
		}
	}
	return Landing{Task: v.Task, Move: worktree.Move{Branch: v.Branch, From: v.Base, To: s.tip}}, err
}

// draftRound drafts a message for what the work has beyond a branch that was pushed.
func (v Verdict) draftRound(ctx context.Context, repo *worktree.Repo, pushed Pushed, commits []worktree.OwnCommit) (string, error) {
	caughtUp, err := repo.MergeOr(ctx, pushed.Commit, v.Base, "", v.Tree)
	if err != nil {
		return "", err
	}
	round := *v.story
	if round.change.Files, err = repo.Changes(ctx, caughtUp, v.Tree); err != nil || len(round.change.Files) == 0 {
		return mergeSubject(v.Branch), err
	}
	round.change.Commits = commits
	if pushed.Snapshot != "" {
		round.account = message.LastRound(round.account)
	}
	return round.Draft(), nil
}
