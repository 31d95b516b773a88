package worktree_test

import (
	"testing"
	"time"

	. "sluice/testkit/gitrepo"
)

func TestTagsComeBackWithTheirAnnotations(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", `git tag plain; git tag -am 'Release notes' v1; git tag -am Outer nested v1 2>/dev/null
git tag -am 'A key' key "$(echo key | git hash-object -w --stdin)"`)
	const tags = "git for-each-ref --format='%(refname) %(objecttype) %(objectname) %(subject)' refs/tags; git fsck --no-dangling"
	before := r.In(tree.Dir, tags)
	s := Must(tree.Remove(t.Context(), false))(t).Snapshot
	Equal(t, "the user's tags", r.Sh("git gc -q --prune=now; "+tags), "")
	tree = restore(t, r, tree, s)
	Equal(t, "restored", r.In(tree.Dir, tags), before)

	Must(tree.Remove(t.Context(), false))(t)
	Must(r.Prune(t.Context(), r.Base(), time.Now().AddDate(1, 0, 0), nil))(t)
	Equal(t, "refs once its snapshots are pruned", r.Sh("git for-each-ref refs/sluice/snapshots refs/sluice/tags"), "")
}
