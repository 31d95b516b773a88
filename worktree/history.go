package worktree

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Author is who wrote a commit, and when.
type Author struct {
	Name, Email string
	Date        string // as git stores it
}

// OwnCommit is a commit that a task's work has, and did not take from the base or from another task.
type OwnCommit struct {
	Commit, Tree OID
	Parents      []OID
	Author       Author
	Message      string
	MergedIn     bool // it came with another branch that was merged into the task's
}

// Internal reports whether Sluice made the commit, of uncommitted work or for a sync.
func (c OwnCommit) Internal() bool { return c.Author.Email == internalEmail }

const internalEmail = "sluice@localhost"

// OwnCommits lists a snapshot's own commits, parents first. The last is the snapshot itself, unless the list is empty,
// as it may be if the agent has committed nothing. start is as Start returns it; the history of the others is left out too.
// They must include the since that start was found with.
func (r *Repo) OwnCommits(ctx context.Context, s Snapshot, base, start OID, others ...OID) ([]OwnCommit, error) {
	pushed, err := r.pushedCommits(ctx, s, append([]OID{base}, others...)...)
	if err == nil && len(pushed) > 0 { // the agent may have dropped or squashed them since
		var gone []OID
		gone, err = r.git.oids(ctx, slices.Concat([]string{"rev-list", "--ignore-missing"}, oidArgs(s.Pushed...), []string{"^" + string(s.Commit)})...)
		pushed = slices.DeleteFunc(pushed, func(c OwnCommit) bool { return slices.Contains(gone, c.Commit) })
	}
	taken := slices.Concat([]OID{base, start, s.Synced}, s.Inherited, others)
	if err != nil || len(pushed) == 0 && s.Merging == "" && slices.Contains(taken, s.Head) {
		return nil, err
	}
	commits, err := r.listCommits(ctx, []OID{s.Commit}, taken)
	if len(commits) == 0 {
		return nil, err
	}
	for i := range pushed {
		pushed[i].MergedIn = false
	}
	return append(pushed, commits...), err
}

// listCommits lists the history of tips without that of the others, parents first. MergedIn is as seen from the first tip.
func (r *Repo) listCommits(ctx context.Context, tips, others []OID) ([]OwnCommit, error) {
	out, err := r.git.output(ctx, slices.Concat([]string{
		"rev-list", "--topo-order", "--no-commit-header", "--date=raw", "--format=%x00%H%n%T%n%P%n%an%n%ae%n%ad%n%B", string(tips[0]),
		"--ignore-missing",
	}, oidArgs(tips[1:]...), []string{"--not"}, oidArgs(others...), []string{"--"})...)
	if err != nil {
		return nil, err
	}
	var commits []OwnCommit
	firstParent := tips[0]
	for _, record := range strings.Split(out, "\x00")[1:] {
		const fields = 7
		f := strings.SplitN(record, "\n", fields)
		f = append(f, make([]string, fields-len(f))...)
		c := OwnCommit{Commit: OID(f[0]), Tree: OID(f[1]), Author: Author{f[3], f[4], f[5]}, Message: strings.TrimSpace(f[6])}
		for parent := range strings.FieldsSeq(f[2]) {
			c.Parents = append(c.Parents, OID(parent))
		}
		if c.MergedIn = c.Commit != firstParent; !c.MergedIn && len(c.Parents) > 0 {
			firstParent = c.Parents[0]
		}
		commits = append(commits, c)
	}
	slices.Reverse(commits)
	return commits, nil
}

// Subjects returns the subjects of the latest commits of a branch, without merges and without those of tasks,
// which may quote their goals and show Sluice's style in place of the repository's.
func (r *Repo) Subjects(ctx context.Context, tip OID, most int) ([]string, error) {
	out, err := r.git.output(ctx, "rev-list", "--no-merges", "--invert-grep", "--grep=^Sluice-Task: ", "--grep=^Sluice-Undo: ",
		"-"+strconv.Itoa(most), "--no-commit-header", "--format=%s", string(tip), "--")
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// UserEmail returns the address under which the user commits, or "" if git has none.
func (r *Repo) UserEmail(ctx context.Context) string {
	ident, _ := r.git.line(ctx, "var", "GIT_AUTHOR_IDENT") // Commit says what is missing
	_, email, _ := strings.Cut(ident, "<")
	email, _, _ = strings.Cut(email, ">")
	return email
}

// Pick returns the tree of onto, a commit or a tree, with the changes of one commit. Where they conflict, a path is as
// fallback has it, so that no conflict marker enters history.
func (r *Repo) Pick(ctx context.Context, onto OID, c OwnCommit, fallback OID) (OID, error) {
	if len(c.Parents) == 0 {
		changes, err := r.rootChanges(ctx, c.Commit)
		if err != nil {
			return "", err
		}
		return r.editTree(ctx, onto, func(git runner) error { return setEntries(ctx, git, changes) })
	}
	return r.MergeOr(ctx, onto, c.Commit, c.Parents[0], fallback)
}

func (r *Repo) rootChanges(ctx context.Context, commit OID) ([]Change, error) {
	logged, err := r.Logged(ctx, []OID{commit})
	if len(logged) == 0 {
		return nil, err
	}
	return logged[0].Changes, err
}

// MergeOr is Merge that takes the paths that conflict from fallback.
func (r *Repo) MergeOr(ctx context.Context, base, work, since, fallback OID) (OID, error) {
	merged, err := r.Merge(ctx, base, work, since)
	if err != nil {
		return "", err
	}
	return r.takePaths(ctx, merged.Tree, fallback, merged.Conflicts)
}
