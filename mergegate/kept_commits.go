package mergegate

import (
	"context"
	"slices"

	"sluice/mergegate/message"
	"sluice/plain"
	"sluice/worktree"
)

// A task's commits enter history as copies, never as they are. Git would take a commit that is on the base for merged even
// after a revert, so work that is undone, and a fork that shares its commits, would lose those changes at the next merge.
// A copy also has no parent that the base has dropped or that another task owns, and carries the task's trailer.

// copyable returns the commits that bring changes of their own. A merge's changes arrive with the commit that ends the copies.
func copyable(commits []worktree.OwnCommit, task string) []worktree.OwnCommit {
	return slices.DeleteFunc(slices.Clone(commits), func(c worktree.OwnCommit) bool {
		return len(c.Parents) > 1 || message.PushedBySluice(c, task)
	})
}

// kept returns those of the commits that are to be copied. There are none if all of the work is uncommitted.
func (v Verdict) kept(commits []worktree.OwnCommit) []worktree.OwnCommit {
	commits = copyable(commits, v.Task)
	if !v.keepsHistory || !slices.ContainsFunc(commits, func(c worktree.OwnCommit) bool { return !c.Internal() }) {
		return nil
	}
	return commits
}

func (v Verdict) commits() []worktree.OwnCommit {
	if v.story == nil {
		return nil
	}
	return v.story.change.Commits
}

// series is a line of commits that is being made.
type series struct {
	repo      *worktree.Repo
	user      worktree.Committer
	verdict   Verdict
	whole     string // the message of the whole change
	tip, tree worktree.OID
}

func (s *series) startAt(ctx context.Context, commit worktree.OID) (err error) {
	s.tip = commit
	s.tree, err = s.repo.TreeOf(ctx, commit)
	return err
}

// add makes a commit of tree, unless that changes nothing. One with no text is named for its files.
func (s *series) add(ctx context.Context, tree worktree.OID, author worktree.Author, text string) (err error) {
	if tree == s.tree {
		return nil
	}
	if text = message.Clean(s.verdict.story.hide(text)); text == "" {
		files, err := s.repo.Changes(ctx, s.tree, tree)
		if err != nil {
			return err
		}
		text = s.verdict.story.hide(message.OfFiles(files, s.whole))
	}
	if text, err = s.repo.WithTrailers(ctx, text, taskTrailer(s.verdict.Task)); err != nil {
		return err
	}
	s.tree = tree
	s.tip, err = s.user.Commit(ctx, tree, author, text, s.tip)
	return err
}

// copy applies the commits in turn, and ends with one that has what is still missing from the tree last.
func (s *series) copy(ctx context.Context, commits []worktree.OwnCommit, last worktree.OID) (err error) {
	root, trees := s.tip, map[worktree.OID]worktree.OID{s.tip: s.tree}
	for _, c := range s.verdict.commits() {
		trees[c.Commit] = c.Tree
	}
	for _, c := range commits {
		if c.Commit == s.verdict.Snapshot {
			break
		}
		tree := c.Tree
		if len(c.Parents) == 0 || trees[c.Parents[0]] != s.tree {
			if tree, err = s.repo.Pick(ctx, s.tip, c, last); err != nil {
				return err
			}
		}
		// The agent may have squashed into its commit some of what the work starts from, and the base lacks.
		if start := s.verdict.story.start; start != "" {
			if tree, err = s.repo.MergeOr(ctx, tree, root, start, last); err != nil {
				return err
			}
		}
		if tree, err = s.repo.WithSettingsOf(ctx, s.verdict.story.snapshot, s.tree, tree, last); err != nil {
			return err
		}
		if c.Internal() {
			c.Author, c.Message = worktree.Author{}, ""
		}
		if err := s.add(ctx, tree, c.Author, c.Message); err != nil {
			return err
		}
	}
	return s.add(ctx, last, worktree.Author{}, "")
}

// underMerge makes the copies that a landing's merge commit takes as its second parent. Commits in one line from the base
// keep their place and their trees. Any others are applied to the base's tip.
func (s *series) underMerge(ctx context.Context, commits []worktree.OwnCommit) error {
	v := s.verdict
	root, last := v.Base, v.Tree
	if first := commits[0]; v.story.start == "" && len(commits) == len(v.commits()) && len(first.Parents) == 1 {
		if onBase, err := s.repo.Contains(ctx, v.Base, first.Parents[0]); err != nil {
			return err
		} else if onBase {
			root, last = first.Parents[0], v.Work
		}
	}
	if err := s.startAt(ctx, root); err != nil {
		return err
	}
	return s.copy(ctx, commits, last)
}

// catchUp merges the base into the series, if that lacks it.
func (s *series) catchUp(ctx context.Context) error {
	v := s.verdict
	if has, err := s.repo.Contains(ctx, s.tip, v.Base); has || err != nil {
		return err
	}
	tree, err := s.repo.MergeOr(ctx, s.tip, v.Base, "", v.Tree)
	if err != nil {
		return err
	}
	s.tree = tree
	s.tip, err = s.user.Commit(ctx, tree, worktree.Author{}, mergeSubject(v.Branch)+"\n\n"+taskTrailer(v.Task)+"\n", s.tip, v.Base)
	return err
}

func mergeSubject(branch string) string { return "Merge branch '" + plain.Line(branch) + "'" }
