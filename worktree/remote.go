package worktree

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"sluice/fault"
)

// Pushed reports whether any remote branch is known to hold commit.
func (r *Repo) Pushed(ctx context.Context, commit OID) (bool, error) {
	ref, err := r.git.line(ctx, "for-each-ref", "--count=1", "--contains", string(commit), "refs/remotes/")
	return ref != "", err
}

// Remote names the remote that git would push branch to, and counts the commits
// of branch that it isn't known to have.
func (r *Repo) Remote(ctx context.Context, branch string) (remote string, unpushed int, err error) {
	chosen, err := r.git.line(ctx, "for-each-ref", "--format=%(push:remotename)", heads+branch)
	if err != nil {
		return "", 0, err
	}
	out, err := r.git.output(ctx, "remote")
	if err != nil {
		return "", 0, err
	}
	switch remotes := strings.Fields(out); {
	case slices.Contains(remotes, chosen):
		remote = chosen
	case slices.Contains(remotes, "origin"):
		remote = "origin"
	case len(remotes) == 1:
		remote = remotes[0]
	default:
		return "", 0, fault.Refuse(`%s has no remote to push to. Add one with "git remote add origin URL".`, branch)
	}
	count, err := r.git.line(ctx, "rev-list", "--count", heads+branch, "--not", "--remotes="+remote, "--")
	if err == nil {
		unpushed, err = strconv.Atoi(count)
	}
	return remote, unpushed, err
}

// Push sets a branch on remote to commit. It replaces only a commit that an
// earlier Push put there.
func (r *Repo) Push(ctx context.Context, remote, branch string, commit OID) error {
	const ours = "refs/sluice/pushed/"
	listed, err := r.git.line(ctx, "ls-remote", "--", remote, heads+branch)
	if err != nil {
		return fault.Refuse("Can't reach %s (%w). Check that git push works without a prompt.", remote, err)
	}
	there, _, _ := strings.Cut(listed, "\t")
	if there != "" && r.git.run(ctx, "show-ref", "--verify", "--quiet", ours+there) != nil {
		return fault.Refuse("%s on %s has commits that Sluice did not push, and it never forces over those. Merge that branch, "+
			"or delete it there.", branch, remote)
	}
	if err := r.git.run(ctx, "update-ref", ours+string(commit), string(commit)); err != nil {
		return err
	}
	// With hooks: pre-push is the user's guard, and is how LFS uploads.
	err = r.git.withHooks().run(ctx, "push", "--quiet", "--no-follow-tags", "--force-with-lease="+heads+branch+":"+there,
		"--", remote, string(commit)+":"+heads+branch)
	if err != nil {
		return fault.Refuse("%s did not take the push (%w).", remote, err)
	}
	return nil
}
