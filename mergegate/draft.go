package mergegate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sluice/mergegate/message"
	"sluice/mergegate/secrets"
	"sluice/worktree"
)

// Story is all that a task's commit message is drafted from.
type Story struct {
	account message.Account
	change  message.Change
	mask    func(string) string

	snapshot worktree.Snapshot
	start    worktree.OID
	since    worktree.OID
}

// ReadStory reads the commits that a scan's work has beyond scan.Onto. mask, which may be nil, hides the task's secrets.
func ReadStory(ctx context.Context, repo *worktree.Repo, a message.Account, scan worktree.Scan, mask func(string) string) (*Story, error) {
	s := &Story{account: a, change: message.Change{Files: scan.Changes}, mask: mask, snapshot: scan.Snapshot, start: scan.Start, since: scan.Since}
	var err error
	if s.change.Commits, err = repo.OwnCommits(ctx, scan.Snapshot, scan.Onto, scan.Start, scan.Since); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.change.Commits, func(c worktree.OwnCommit) bool { return !c.Internal() }) {
		s.change.UserEmail = repo.UserEmail(ctx)
	}
	return s, nil
}

// hide works on a nil Story too.
func (s *Story) hide(text string) string {
	if s != nil && s.mask != nil {
		text = s.mask(text)
	}
	return secrets.Redact(text, nil)
}

// Draft returns the message of the whole change, with no secret in it.
func (s *Story) Draft() string {
	if s == nil {
		return ""
	}
	// A secret may not be recognised once its lines are wrapped.
	account, change := s.account, s.change
	account.Goal, change.Commits = s.hide(account.Goal), slices.Clone(change.Commits)
	for i := range change.Commits {
		change.Commits[i].Message = s.hide(change.Commits[i].Message)
	}
	return s.hide(message.Draft(account, change))
}

// text returns the user's message, or the draft if they wrote none.
func (v Verdict) text(users string) string {
	if strings.TrimSpace(users) == "" {
		return strings.TrimSpace(v.story.Draft())
	}
	return message.Clean(v.story.hide(users))
}

// TitleAndText returns a pull request's account of the whole change: the user's message, or the draft if that is empty.
func (v Verdict) TitleAndText(users string) (title, text string) { return message.Split(v.text(users)) }

// readStory comes first in a judgment, since the scans and the message hooks need the commits.
func (t *evaluation) readStory(ctx context.Context) (err error) {
	scan := worktree.Scan{Snapshot: t.Snapshot, Onto: t.verdict.Base, Start: t.Since, Changes: t.changes()}
	account := t.Handoff.Account
	account.Task = cmp.Or(account.Task, t.Task)
	if t.verdict.story, err = ReadStory(ctx, t.repo, account, scan, t.Mask); err != nil {
		return err
	}
	t.verdict.keepsHistory = t.KeepHistory
	return nil
}

func (t *evaluation) changes() []worktree.Change {
	changes := make([]worktree.Change, len(t.verdict.Files))
	for i, file := range t.verdict.Files {
		changes[i] = file.Change
	}
	return changes
}
