package worktree_test

import (
	"slices"
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

// wouldLand lists the paths that tree would change on main, or its conflicts.
func wouldLand(t *testing.T, r *Repo, tree *worktree.Tree, since worktree.OID) string {
	t.Helper()
	return describeScan(t, Must(tree.Scan(t.Context(), r.Base(), since))(t))
}

func describeScan(t *testing.T, scan worktree.Scan) string {
	t.Helper()
	Equal(t, "the branch's update", scan.Unpublished, nil)
	if len(scan.Entangled) > 0 {
		return "entangled in " + strings.Join(scan.Entangled, " ")
	}
	if conflicts := slices.Concat(scan.Merged.Conflicts, scan.Snapshot.Unmerged); len(conflicts) > 0 {
		return "conflict in " + strings.Join(conflicts, " ")
	}
	return strings.Join(scan.Paths(), " ")
}

func TestSyncKeepsUncommittedWork(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a mine 2 3 4 5 6 7 8 9; put new n")
	r.Sh("put a 1 2 3 4 5 6 7 8 base; save; git config merge.ff only; git config commit.gpgSign true")
	Equal(t, "conflicts", len(Must(tree.Sync(t.Context(), r.Base(), ""))(t)), 0)
	Equal(t, "files", r.In(tree.Dir, "cat a new | xargs"), "mine 2 3 4 5 6 7 8 base n")
	Equal(t, "would land", wouldLand(t, r, tree, ""), "a new")
}

func TestSyncNeverPicksASide(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a mine; put dir/b edited")
	r.Sh("put a base; rm dir/b; save")
	Equal(t, "conflicts", strings.Join(Must(tree.Sync(t.Context(), r.Base(), ""))(t), " "), "a dir/b")
	Equal(t, "unsettled", wouldLand(t, r, tree, ""), "conflict in a dir/b")
	_, err := tree.Sync(t.Context(), r.Base(), "")
	Refused(t, err, "still has a conflict")

	// Editing is enough: the agent may not be allowed to run git.
	r.In(tree.Dir, "put a both; touch -t 209901010000 a; rm dir/b")
	Equal(t, "settled", wouldLand(t, r, tree, ""), "a")
	r.Sh("put later l; save")
	Equal(t, "second sync", len(Must(tree.Sync(t.Context(), r.Base(), ""))(t)), 0)
	Equal(t, "files", r.In(tree.Dir, "cat a later | xargs"), "both l")
}

func TestWorkThatLandedNoLongerCounts(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a first; put dir/b first")
	landed := Must(tree.Save(t.Context()))(t).Commit
	r.Sh("put a first; put dir/b first; save; put dir/b later; save")
	r.In(tree.Dir, "put a second")
	Equal(t, "without since", wouldLand(t, r, tree, ""), "conflict in a dir/b")
	Equal(t, "with since", wouldLand(t, r, tree, landed), "a")
	Equal(t, "conflicts", len(Must(tree.Sync(t.Context(), r.Base(), landed))(t)), 0)
	Equal(t, "after a sync", wouldLand(t, r, tree, ""), "a")
}

func TestDropTakesBackOnlyThatPath(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a x; put 'dir/[n]' n; save; rm dir/b; put dir/deep/u u; put dirty kept")
	r.Sh("put a base; save")
	for _, path := range []string{"dir/", "a"} {
		Must(tree.Drop(t.Context(), r.Base(), "", path))(t)
	}
	Equal(t, "would land", wouldLand(t, r, tree, ""), "dirty")
	Equal(t, "kept", r.Sh("git show $(git for-each-ref --count=1 --format='%(refname)' refs/sluice/snapshots):dir/deep/u"), "u")
	_, err := tree.Drop(t.Context(), r.Base(), "", "../repo/a")
	Refused(t, err, "has not changed")
}

func TestOnlyTheBasesAttributesDecideAMerge(t *testing.T) {
	t.Parallel()
	r := New(t, start+"; put dir/.gitattributes 'b merge=union'")
	tree := r.Task("t", "put a mine; put dir/b mine; put .gitattributes 'a merge=union'")
	r.Sh("put a base; put dir/b base; save; put .gitattributes 'a merge=union'")
	Equal(t, "would land", wouldLand(t, r, tree, ""), "conflict in a")
}
