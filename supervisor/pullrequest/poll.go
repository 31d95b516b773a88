package pullrequest

import (
	"cmp"
	"context"

	"sluice/forge"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// poll records what the forge says of a task's pull request, or why it says nothing. readable is false if there is no use in asking again.
func (p *PullRequests) poll(ctx context.Context, l *link, task string) (readable bool, err error) {
	t := p.Store.Task(task)
	if !followed(&t) || t.Proposal.URL == "" || t.Following.Status.State == forge.Merged {
		return false, nil
	}
	f, err := p.open(ctx, l, t, t.Proposal.Remote)
	if err == nil && f.Route().Kind == forge.Unknown {
		return false, nil
	}
	if err == nil {
		_, err = p.read(ctx, l, t)
	}
	if err != nil && ctx.Err() == nil {
		// The message of one cause may differ each time, by the minutes that a rate limit has left.
		if cause := forge.CauseOf(err); cause != l.cause || t.Following.Status.Problem == "" {
			p.setProblem(l, task, err)
			if l.cause != 0 && t.Following.Status.Problem != "" { // the event announces only the first problem
				p.Store.Notice(task, p.Store.Task(task).Following.Status.Problem)
			}
			l.cause = cause
		}
	}
	return p.Store.Task(task).Following.Status.State != forge.Closed, err
}

// read asks the forge about a task's pull request, and records its status and its new feedback.
func (p *PullRequests) read(ctx context.Context, l *link, t fleet.Task) (forge.PullRequest, error) {
	found, err := l.forge.Status(ctx, t.Proposal.URL)
	if err != nil {
		return forge.PullRequest{}, err
	}
	old := t.Following.Status
	status := fleet.PullRequestStatus{
		State: found.State, Draft: found.Draft, Checks: found.Result(), Review: found.Review, Conflict: found.Conflict,
		Head: found.Head, Tree: old.Tree, MergeCommit: found.MergeCommit,
	}
	if found.State == forge.Opened {
		if p.lags(ctx, l, t, found.Head) {
			status.Head, status.Checks, found.Checks = t.Proposal.Commit, forge.NoChecks, nil // they are the last round's
		} else if found.Head != t.Proposal.Commit {
			err = p.readHead(ctx, l, t, &status)
		}
	}
	var feedback []feedback
	if found.State == forge.Opened {
		var unread error
		feedback, unread = p.newFeedback(ctx, l, t, found)
		err = cmp.Or(unread, err)
	}
	if err != nil {
		status.Problem = old.Problem // the caller words it, and it is not news twice
	}
	p.update(t.Name(), func(s *fleet.PullRequestStatus) { *s = status })
	p.report(t.Name(), feedback)
	return found.PullRequest, err
}

// lags reports whether the forge has yet to notice the last push. It gives the same head if someone has forced the branch back.
func (p *PullRequests) lags(ctx context.Context, l *link, t fleet.Task, head worktree.OID) bool {
	if !t.PushedEarlier(head) || head == t.Following.Status.Head {
		return false
	}
	tip, _ := p.Repo.WithEnv(l.env).FetchProposed(ctx, string(t.Key()), t.Proposal.Remote, t.Proposal.Branch)
	return tip != head
}

// readHead fetches a head that is not Sluice's last push, and notes whether the task has it.
func (p *PullRequests) readHead(ctx context.Context, l *link, t fleet.Task, status *fleet.PullRequestStatus) error {
	old := t.Following.Status
	if status.Head == "" || status.Head == old.Head && old.Tree != "" && old.Incoming == "" {
		return nil
	}
	status.Tree = ""
	if err := p.Repo.WithEnv(l.env).FetchCommit(ctx, string(t.Key()), t.Proposal.Remote, t.Proposal.Branch, status.Head); err != nil || t.Dir == "" {
		return err
	}
	scan, err := p.Workspaces.Scan(ctx, t.Name())
	if err != nil {
		return err
	}
	status.Incoming = p.incoming(ctx, l, t, scan, status.Head)
	status.Tree, err = p.Repo.TreeOf(ctx, status.Head)
	return err
}
