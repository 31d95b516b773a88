package worktree

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// An agent that fetches with --depth gets commits without their parents. Its own
// git knows where to stop. The user's does not, so such a commit would corrupt
// their repository, and no snapshot may lead to one.

// omitIncomplete takes the commits whose history is incomplete out of s. Its files are not affected.
func (t *Tree) omitIncomplete(ctx context.Context, s *Snapshot) (err error) {
	t.scans.incomplete = nil
	if !t.hasOwnShallowCuts() {
		return nil
	}
	known := map[OID]bool{"": false}
	isIncomplete := func(commit OID) bool {
		if _, asked := known[commit]; !asked {
			failed := t.Objects().git.run(ctx, "rev-list", "--quiet", string(commit), "--not", "--glob=refs/*")
			if wasKilled(failed) || ctx.Err() != nil {
				err = failed
			}
			known[commit] = failed != nil
			if failed != nil {
				t.scans.incomplete = append(t.scans.incomplete, commit)
			}
		}
		return known[commit]
	}
	for _, commit := range []*OID{&s.Head, &s.BranchTip, &s.Merging} {
		if isIncomplete(*commit) {
			*commit = ""
		}
	}
	maps.DeleteFunc(s.TagObjects, func(name string, _ OID) bool { return isIncomplete(s.Refs[name]) })
	maps.DeleteFunc(s.Refs, func(_ string, commit OID) bool { return isIncomplete(commit) })
	s.Stashes = slices.DeleteFunc(s.Stashes, func(stash Stash) bool { return isIncomplete(stash.Commit) })
	return err
}

func (t *Tree) hasOwnShallowCuts() bool {
	cuts := readLine(t.file("shallow"))
	return cuts != "" && cuts != readLine(filepath.Join(t.repo.CommonDir, "shallow"))
}

// hasIncompleteWork reports whether the last snapshot omitted commits that can't be fetched again.
func (t *Tree) hasIncompleteWork(ctx context.Context) bool {
	if len(t.scans.incomplete) == 0 {
		return false
	}
	fetched := strings.Fields(readLine(t.file("shallow")))
	for line := range strings.Lines(readLine(t.file("FETCH_HEAD"))) {
		commit, _, _ := strings.Cut(line, "\t")
		fetched = append(fetched, commit)
	}
	own, err := t.git.line(ctx, slices.Concat([]string{"rev-list", "-1", "--ignore-missing"}, oidArgs(t.scans.incomplete...),
		[]string{"--not", "--remotes"}, fetched, []string{"--"})...)
	return own != "" || err != nil
}
