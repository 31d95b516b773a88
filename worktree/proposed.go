package worktree

import (
	"context"
	"slices"
	"strings"
	"time"

	"sluice/fault"
)

const branchFetchTimeout = 2 * time.Minute

// FetchProposed fetches a task's branch from where pushes to remote go. It returns the tip, or "" if there is no such branch.
func (r *Repo) FetchProposed(ctx context.Context, task, remote, branch string) (OID, error) {
	ctx, cancel := context.WithTimeout(ctx, branchFetchTimeout)
	defer cancel()
	source, err := r.pushSide(ctx, remote)
	if err != nil {
		return "", err
	}
	listed, err := r.git.output(ctx, "ls-remote", "--", source, heads+branch)
	tip := parseRefs(strings.ReplaceAll(listed, "\t", " "))[heads+branch] // the pattern also matches longer names
	if err == nil && tip != "" && !r.HasCommit(ctx, tip) {
		tip, err = r.fetchInto(ctx, task, source, heads+branch)
	}
	if err != nil {
		said, _, _ := strings.Cut(err.Error(), "\n")
		return "", fault.Refuse("Can't reach %s (%s). Check your connection, and that git needs no prompt there.", remote, said)
	}
	return tip, nil
}

// FetchCommit fetches a commit of a branch from either side of remote. The branch may have been deleted.
func (r *Repo) FetchCommit(ctx context.Context, task, remote, branch string, commit OID) error {
	if commit == "" || r.HasCommit(ctx, commit) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, branchFetchTimeout)
	defer cancel()
	pushed, err := r.pushSide(ctx, remote)
	if err != nil {
		return err
	}
	for _, source := range slices.Compact([]string{pushed, remote}) {
		for _, what := range []string{string(commit), heads + branch} { // not every server gives a commit by its hash
			if _, _ = r.fetchInto(ctx, task, source, what); r.HasCommit(ctx, commit) {
				return nil
			}
		}
	}
	return fault.Refuse("Can't fetch %s from %s. Check that git fetch works without a prompt.", commit.Short(), remote)
}

// FetchBranchFor returns the tip of a branch on remote, which it fetches for a task.
func (r *Repo) FetchBranchFor(ctx context.Context, task, remote, branch string) (OID, error) {
	ctx, cancel := context.WithTimeout(ctx, branchFetchTimeout)
	defer cancel()
	tip, err := r.fetchInto(ctx, task, remote, heads+branch)
	if err != nil {
		return "", fault.Refuse("Can't fetch %s from %s. Check that git fetch works without a prompt.", branch, remote)
	}
	return tip, nil
}

func (r *Repo) fetchInto(ctx context.Context, task, source, what string) (OID, error) {
	ref := proposedRefs + refName(task)
	err := r.git.run(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=",
		"--", source, "+"+what+":"+ref)
	if err != nil {
		return "", err
	}
	return r.refValue(ctx, ref)
}

// HasCommit reports whether the repository holds a commit.
func (r *Repo) HasCommit(ctx context.Context, commit OID) bool {
	return commit != "" && r.git.run(ctx, "cat-file", "-e", "--end-of-options", string(commit)+"^{commit}") == nil
}

// ShareCommits reports whether two commits have history in common that none of the others hold.
func (r *Repo) ShareCommits(ctx context.Context, first, second OID, others ...OID) (bool, error) {
	shared, err := r.mergeBases(ctx, first, second)
	if err != nil || len(shared) == 0 {
		return false, err
	}
	lacking, err := r.git.line(ctx, slices.Concat([]string{"rev-list", "-1"}, oidArgs(shared...), []string{"--not"}, oidArgs(others...))...)
	return lacking != "", err
}

// Authors names those who wrote the commits of tip that none of the others hold, the earliest first.
func (r *Repo) Authors(ctx context.Context, tip OID, others ...OID) ([]string, error) {
	args := []string{"rev-list", "--reverse", "--ignore-missing", "--no-commit-header", "--format=%aN", string(tip), "--not"}
	out, err := r.git.output(ctx, append(args, oidArgs(others...)...)...)
	var names []string
	for line := range strings.Lines(out) {
		if name := strings.TrimSpace(line); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// Delivered reports whether base holds all of a snapshot's work. since is as for Tree.Scan.
func (r *Repo) Delivered(ctx context.Context, base OID, s Snapshot, since OID) (bool, error) {
	start, _, err := r.start(ctx, s, base, since)
	if err != nil {
		return false, err
	}
	merged, err := r.Merge(ctx, base, s.Commit, start)
	if err != nil || !merged.Clean {
		return false, err
	}
	tree, err := r.TreeOf(ctx, base)
	return tree == merged.Tree, err
}

// LastShared returns the newest commit that two commits both hold.
func (r *Repo) LastShared(ctx context.Context, first, second OID) (OID, error) {
	return r.origin(ctx, first, second, "")
}
