package worktree_test

import (
	"testing"

	. "sluice/testkit/gitrepo"
)

func TestUnchangedWorkIsSavedAfterTheScansAreDeleted(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put new n")
	Equal(t, "before", wouldLand(t, r, tree, ""), "new")
	r.In(r.Top, "rm -r storage/scans")
	Equal(t, "the saved file", r.Sh("git show "+string(Must(tree.Save(t.Context()))(t).Commit)+":new"), "n")
	Equal(t, "after", wouldLand(t, r, tree, ""), "new")
}
