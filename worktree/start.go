package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
)

// A task's work is what its agent changed, so it is measured from what it took
// from the base. Git's merge base says that only while the base moves forward.
// After an undo, a reset, an amend or a rebase, the commits that the base has
// dropped would count as the task's own. So each snapshot lists the commits
// that the task took from the base, and Start works from those.

// mergeBases returns the newest commits that work shares with any of the others.
func (r *Repo) mergeBases(ctx context.Context, work OID, others ...OID) ([]OID, error) {
	bases, err := r.git.oids(ctx, append([]string{"merge-base", "--all", string(work)}, oidArgs(others...)...)...)
	if isExit1(err) {
		return nil, nil
	}
	return bases, err
}

// Start returns a commit whose tree holds what the work took from elsewhere, and
// whose history holds every commit that it took that from. It is empty where
// git's own merge base with base is right. since is as for Tree.Scan.
// It refuses work that is entangled, as Scan has it.
func (r *Repo) Start(ctx context.Context, s Snapshot, base, since OID) (OID, error) {
	start, entangled, err := r.start(ctx, s, base, since)
	if err == nil && len(entangled) > 0 {
		err = fault.Refuse(`%s. Run "sluice pull" first. If the upstream has since dropped that change, have the agent drop it too.`,
			EntangledText(entangled))
	}
	return start, err
}

func (r *Repo) start(ctx context.Context, s Snapshot, base, since OID) (start OID, entangled []string, err error) {
	if start, err = r.taken(ctx, s, base, since); err != nil {
		return "", nil, err
	}
	return r.withoutPushed(ctx, s, start, base, since)
}

// taken is Start with the changes of the agent's pushed commits still in it.
func (r *Repo) taken(ctx context.Context, s Snapshot, base, since OID) (OID, error) {
	taken := slices.DeleteFunc(append(slices.Clone(s.Inherited), s.Synced),
		func(commit OID) bool { return commit == "" || commit == base })
	if len(taken) > 0 {
		dropped, err := r.git.oids(ctx, slices.Concat([]string{"rev-list", "--ignore-missing"}, oidArgs(taken...),
			[]string{"^" + string(base)})...)
		if err != nil {
			return "", err
		}
		taken = slices.DeleteFunc(taken, func(commit OID) bool { return !slices.Contains(dropped, commit) })
	}
	if len(taken) == 0 && since == "" {
		return "", nil
	}
	bases, err := r.mergeBases(ctx, s.Commit, append(slices.Clone(taken), base)...)
	if err != nil {
		return "", err
	}
	start, err := r.combine(ctx, s.Commit, since, bases...)
	for _, commit := range taken {
		if err == nil && start != "" && commit != s.Synced {
			start, err = r.addReplayed(ctx, start, commit, s)
		}
	}
	return start, err
}

// combine returns a commit that holds since and the others. Where they conflict the later counts, as the agent has merged it and chosen.
// work, if not empty, is the result of that merge, for settleLines.
func (r *Repo) combine(ctx context.Context, work, since OID, others ...OID) (all OID, err error) {
	all = since
	for _, next := range others {
		if all, err = r.combineTwo(ctx, all, next, since, work); err != nil {
			return "", err
		}
	}
	return all, nil
}

func (r *Repo) combineTwo(ctx context.Context, first, second, since, work OID) (OID, error) {
	if first == "" {
		return second, nil
	}
	common, err := r.mergeBases(ctx, first, second)
	switch {
	case err != nil || slices.Contains(common, second):
		return first, err
	case slices.Contains(common, first) || len(common) == 0:
		return second, nil
	}
	merged, err := r.Merge(ctx, second, first, "")
	if err != nil {
		return "", err
	}
	chosen := second
	if len(merged.Conflicts) > 0 {
		if chosen, err = r.withLandings(ctx, second, since); err != nil {
			return "", err
		}
	}
	tree, err := r.settleLines(ctx, merged, chosen, work)
	if err != nil {
		return "", err
	}
	return r.Join(ctx, tree, first, second)
}

// withLandings adds to a commit of the base what a task landed later, up to the snapshot since.
// Such a commit has an earlier state of the task's work, against which all that followed would look unlanded.
func (r *Repo) withLandings(ctx context.Context, commit, since OID) (OID, error) {
	if r.landings == nil || since == "" {
		return commit, nil
	}
	for _, l := range r.landings(since) {
		if has, err := r.Contains(ctx, commit, l.To); has || err != nil { // the user may have dropped and pruned it
			continue
		}
		sides, err := r.landedSides(ctx, l)
		if err != nil {
			return "", err
		}
		merged, err := r.Merge(ctx, commit, sides.To, sides.From)
		if err != nil {
			return "", err
		}
		tree, err := r.takePaths(ctx, merged.Tree, commit, merged.Conflicts)
		if err == nil {
			commit, err = r.Join(ctx, tree, commit)
		}
		if err != nil {
			return "", err
		}
	}
	return commit, nil
}

// addReplayed adds to start the changes of a dropped commit that the work still
// has though its history doesn't, as after a rebase or a squash.
func (r *Repo) addReplayed(ctx context.Context, start, dropped OID, s Snapshot) (OID, error) {
	common, err := r.mergeBases(ctx, start, dropped)
	if err != nil || len(common) == 0 || slices.Contains(common, dropped) {
		return start, err
	}
	// Where applying the commit again changes the work, the work has left it out.
	again, err := r.Merge(ctx, s.Commit, dropped, common[0])
	if err != nil {
		return "", err
	}
	left, err := r.ChangedPaths(ctx, s.Commit, again.Tree)
	if err != nil {
		return "", err
	}
	left = slices.DeleteFunc(left, func(path string) bool { return slices.Contains(again.Conflicts, path) })
	with, err := r.Merge(ctx, start, dropped, common[0])
	if err != nil {
		return "", err
	}
	untouched, err := r.backedOut(ctx, s, dropped, common)
	if err != nil {
		return "", err
	}
	tree, err := r.takePaths(ctx, with.Tree, start, slices.Concat(left, untouched, with.Conflicts))
	if err != nil {
		return "", err
	}
	return r.Join(ctx, tree, start, dropped)
}

// takePaths returns tree with some paths as source has them.
func (r *Repo) takePaths(ctx context.Context, tree, source OID, paths []string) (OID, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	changes, err := r.rawChanges(ctx, tree, source)
	if err != nil {
		return "", err
	}
	wanted := pathSet(paths)
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !wanted.covers(c.Path) })
	return r.editTree(ctx, tree, func(git runner) error { return setEntries(ctx, git, changes) })
}

// editTree loads a tree into an index of its own for edit, and returns the result.
func (r *Repo) editTree(ctx context.Context, tree OID, edit func(runner) error) (OID, error) {
	dir, err := r.tempDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	git := r.git.index(filepath.Join(dir, "index")).set("core.sparseCheckout=false")
	if err := git.run(ctx, "read-tree", string(tree)); err != nil {
		return "", err
	}
	if err := edit(git); err != nil {
		return "", err
	}
	return git.oid(ctx, "write-tree")
}

// setEntries gives each path of the changes its new version in git's index.
func setEntries(ctx context.Context, git runner, changes []Change) error {
	var removals, entries []string
	for _, c := range changes {
		if c.NewMode == "" {
			removals = append(removals, fmt.Sprintf("0 %s\t%s", strings.Repeat("0", len(c.OldBlob)), c.Path))
		} else {
			entries = append(entries, fmt.Sprintf("%s %s\t%s", c.NewMode, c.NewBlob, c.Path))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	// Git closes the gap after each removal, which is quickest from the end.
	slices.Reverse(removals)
	return git.paths(append(removals, entries...)).run(ctx, "update-index", "-z", "--index-info")
}

// pathTree is a set of files and directories.
type pathTree map[string]bool

func pathSet(list []string) pathTree {
	set := pathTree{}
	for _, path := range list {
		set[filepath.Clean(path)] = true
	}
	return set
}

// covers reports whether path is in the set, or under a directory that is.
func (set pathTree) covers(path string) bool { return set.cover(path) != "" }

// cover returns the member that is path or holds it, or "".
func (set pathTree) cover(path string) string {
	for ; path != "." && path != "/"; path = filepath.Dir(path) {
		if set[path] {
			return path
		}
	}
	return ""
}
