package worktree

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"sluice/fault"
	"sluice/plain"
)

// ErrNoSuchBranch means that a remote answered, and lacks what was asked for.
var ErrNoSuchBranch = errors.New("no such branch")

// unattended has git fail where it would ask for a password or a passphrase. It has no terminal, but could open a window.
func (g runner) unattended() runner {
	// A fetch that hangs, or the ssh master that it starts, must not hold up the next supervisor.
	g.inheritedLock = nil
	return g.with("GIT_ASKPASS=", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never").set("credential.interactive=false")
}

// FetchBranch brings one branch of a remote up to date, and changes no other ref. It never prompts.
func (r *Repo) FetchBranch(ctx context.Context, b RemoteBranch) error {
	began := time.Now()
	err := r.FetchRef(ctx, b.Remote, heads+b.Branch, b.Ref)
	if err == nil || errors.Is(err, ErrNoSuchBranch) {
		r.fetched.Store(b.Ref, began)
	}
	return err
}

// FetchRef is FetchBranch for any ref.
func (r *Repo) FetchRef(ctx context.Context, remote, there, here string) error {
	git := r.git.unattended()
	fetch := func() error {
		// FETCH_HEAD is what a pull of the user's, running just now, is about to merge.
		return git.run(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
			"--no-auto-maintenance", "--refmap=", "--", remote, "+"+there+":"+here)
	}
	if err := fetch(); err == nil || ctx.Err() != nil {
		return err
	}
	const noMatch = 2
	err := git.run(ctx, "ls-remote", "--exit-code", "--", remote, there)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noMatch {
		return fault.Refuse("%w on %s: %s", ErrNoSuchBranch, plain.Line(remote), plain.Line(strings.TrimPrefix(there, heads)))
	}
	if err == nil { // the remote is there, so another git may have held the ref
		err = fetch()
	}
	if failed, ok := errors.AsType[*gitError](err); ok {
		cause, _, _ := strings.Cut(failed.stderr, "\n")
		return fault.Refuse("%s can't be reached (%s)", plain.Line(remote), plain.Line(cause))
	}
	return err
}
