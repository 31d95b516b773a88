package worktree_test

import (
	"testing"

	. "sluice/testkit/gitrepo"
)

func TestAMergeCanBeAbortedAfterARestore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ task, base, after, left string }{
		"a file against a directory":      {"put x mine", "put x/y base", "", ""},
		"an edit in a replaced directory": {"put dir/b mine", "rm -r dir; put dir base", "", ""},
		"a replaced directory":            {"rm -r dir; put dir mine", "put dir/b base; put dir/c c", "", ""},
		"other work beside a conflict":    {"put a mine", "put a base", "put notes n; put dir/b unstaged", " M dir/b\n?? notes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			tree := r.Task("t", c.task)
			r.Sh(c.base + "; save")
			Must(tree.Sync(t.Context(), r.Base(), ""))(t)
			before := r.In(tree.Dir, c.after+"\ngit status --porcelain")
			tree = restore(t, r, tree, Must(tree.Remove(t.Context(), false))(t).Snapshot)
			Equal(t, "still conflicts", len(Must(tree.Snapshot(t.Context()))(t).Unmerged) > 0, true)
			Equal(t, "restored", r.In(tree.Dir, "git --no-optional-locks status --porcelain"), before)
			Equal(t, "aborted", r.In(tree.Dir, "git merge --abort; git status --porcelain"), c.left)
		})
	}
}

func TestAMergeCanBeCommittedAfterARestore(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a mine")
	r.Sh("put a base; save")
	Must(tree.Sync(t.Context(), r.Base(), ""))(t)
	r.In(tree.Dir, "put s staged; git add s; put s unstaged")
	tree = restore(t, r, tree, Must(tree.Remove(t.Context(), false))(t).Snapshot)
	Equal(t, "the commit", r.In(tree.Dir, "put a both; git add a; git commit -q --no-edit; git show HEAD:s HEAD^2:a; cat s"),
		"staged\nbase\nunstaged")
}
