package worktree

import (
	"context"
	"slices"
	"strings"

	"sluice/fault"
)

// Commit makes a commit as the user: with their identity, and signed if they
// sign. It runs no hook and moves no ref.
func (r *Repo) Commit(ctx context.Context, tree, parent OID, message string, moreParents ...OID) (OID, error) {
	user, err := r.Committer(ctx)
	if err != nil {
		return "", err
	}
	return user.Commit(ctx, tree, Author{}, message, append([]OID{parent}, moreParents...)...)
}

// Committer makes a series of commits as Repo.Commit makes one.
type Committer struct {
	git  runner
	sign bool
}

// Committer reads whether the user signs.
func (r *Repo) Committer(ctx context.Context) (Committer, error) {
	// Unlike git commit, commit-tree doesn't read this setting.
	sign, err := r.git.optional(ctx, "config", "--type=bool", "--get", "commit.gpgSign")
	return Committer{r.git, sign == "true"}, err
}

// Commit makes one commit. The zero Author is the user, now.
func (c Committer) Commit(ctx context.Context, tree OID, author Author, message string, parents ...OID) (OID, error) {
	args, git := []string{"commit-tree", string(tree)}, c.git
	for _, parent := range oidArgs(parents...) {
		args = append(args, "-p", parent)
	}
	if c.sign {
		args = append(args, "--gpg-sign")
	}
	if author.Name != "" {
		git = git.with("GIT_AUTHOR_NAME="+author.Name, "GIT_AUTHOR_EMAIL="+author.Email)
	}
	if author.Date != "" {
		git = git.with("GIT_AUTHOR_DATE=@" + author.Date)
	}
	commit, err := git.input(message).oid(ctx, args...)
	switch {
	case err == nil || ctx.Err() != nil:
		return commit, err
	case c.git.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil:
		return "", fault.Refuse(`Git doesn't know who you are. Set "git config user.name" and "git config user.email", then try again.`)
	case c.sign:
		return "", fault.Refuse("The commit could not be signed (%w). Unlock your key so that it needs no prompt, then try again.", err)
	}
	return "", err
}

// Subject returns the first line of a commit's message.
func (r *Repo) Subject(ctx context.Context, commit OID) (string, error) {
	return r.git.line(ctx, "rev-list", "-1", "--no-commit-header", "--format=%s", string(commit), "--")
}

// WithTrailers adds "Key: value" lines to the trailers of a commit message.
func (r *Repo) WithTrailers(ctx context.Context, message string, trailers ...string) (string, error) {
	args := []string{"interpret-trailers", "--no-divider", "--where=end", "--if-exists=addIfDifferent", "--if-missing=add"}
	for _, trailer := range trailers {
		args = append(args, "--trailer="+trailer)
	}
	// A last line such as "#12" is text here, not a comment to put trailers above.
	return r.git.set("trailer.separators=:").set("core.commentChar=\x01").input(strings.TrimSpace(message)+"\n").output(ctx, args...)
}

// internalCommit makes a commit of Sluice's own; empty parents are left out. It takes
// its date from a parent, so that the same input gives the same commit and
// git's date-ordered searches for a merge base stay short.
func (r *Repo) internalCommit(ctx context.Context, message string, tree OID, parents ...OID) (OID, error) {
	args := []string{"commit-tree", "--no-gpg-sign", string(tree)}
	newest := []string{"rev-list", "-1", "--no-commit-header", "--format=%ct"}
	for _, parent := range parents {
		if parent != "" && !slices.Contains(newest, string(parent)) {
			args, newest = append(args, "-p", string(parent)), append(newest, string(parent))
		}
	}
	recipe, parentList := strings.Join(append(args, message), " "), strings.Join(newest, " ")
	if commit, known := r.commits.get(recipe); known && r.touchLoose(commit) {
		return commit, nil
	}
	seconds, known := r.dates.get(parentList)
	if !known {
		var err error
		if seconds, err = r.git.line(ctx, append(newest, "--")...); err != nil {
			return "", err
		}
		r.dates.set(parentList, seconds)
	}
	date := "@" + seconds + " +0000"
	git := r.git.asSluice().with("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	commit, err := git.input(strings.TrimSpace(message)+"\n").oid(ctx, args...)
	if err == nil {
		r.commits.set(recipe, commit)
	}
	return commit, err
}
