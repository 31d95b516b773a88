package worktree_test

import (
	"testing"

	. "sluice/testkit/gitrepo"
)

func withSubmodule(t *testing.T) *Repo {
	t.Helper()
	r := New(t, start)
	r.Sh(`git config --file ../identity user.name n; git config --file ../identity user.email e
git init -q ../lib; cd ../lib; git config include.path "$REPO/../identity"; put l 1; put .gitignore '*.log'; save
cd "$REPO"; git -c protocol.file.allow=always submodule -q add ../lib lib; git -C lib config include.path "$REPO/../identity"; save`)
	return r
}

const bump = "(cd lib; put l 2; save); "

func TestAnOutdatedSubmoduleIsNotTheAgentsWork(t *testing.T) {
	t.Parallel()
	r := withSubmodule(t)
	synced, rebased := r.Task("synced", "put a mine; git -C lib checkout -q HEAD"), r.Task("rebased", "put own o; save")
	r.Sh(bump + "put a base; save")
	Must(synced.Sync(t.Context(), r.Base(), ""))(t)
	Equal(t, "after a sync with a conflict", r.In(synced.Dir, "put a both; touch -t 209901010000 a; cat lib/l"), "2")
	Equal(t, "would land", wouldLand(t, r, synced, ""), "a")

	wouldLand(t, r, rebased, "")
	r.In(rebased.Dir, "git rebase -q main")
	Equal(t, "after a rebase", wouldLand(t, r, rebased, ""), "own")
}

func TestASubmoduleThatTheAgentMovedStaysItsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after string }{
		"forward":          {before: "cd lib; put l 3; save"},
		"back":             {before: "git -C lib checkout -q HEAD~"},
		"committed, reset": {before: "(cd lib; put l 3; save); save", after: "git reset -q HEAD~"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withSubmodule(t)
			r.Sh(bump + "save")
			tree := r.Task("t", c.before)
			Equal(t, "would land", wouldLand(t, r, tree, ""), "lib")
			tree = restore(t, r, tree, Must(tree.Remove(t.Context(), false))(t).Snapshot)
			r.In(tree.Dir, c.after)
			Equal(t, "after a restore", wouldLand(t, r, tree, ""), "lib")
		})
	}
}

func TestSyncLeavesTheAgentOnItsBranchInASubmodule(t *testing.T) {
	t.Parallel()
	r := withSubmodule(t)
	tree := r.Task("t", "git -C lib checkout -qb mine")
	r.Sh("put other o; save")
	Must(tree.Sync(t.Context(), r.Base(), ""))(t)
	Equal(t, "branch", r.In(tree.Dir, "git -C lib branch --show-current"), "mine")
}

func TestSyncFollowsASubmoduleThatIsMovedOrReplaced(t *testing.T) {
	t.Parallel()
	r := withSubmodule(t)
	moved, replaced := r.Task("moved", "put own o"), r.Task("replaced", "put own o")
	edited, noted := r.Task("edited", "put lib/l edited"), r.Task("noted", "put lib/notes.log n")
	r.Sh("git mv lib lib2; save")
	Must(moved.Sync(t.Context(), r.Base(), ""))(t)
	Equal(t, "moved", r.In(moved.Dir, "git status --porcelain; ls | xargs; cat lib2/l"), "a dir lib2 own\n1")

	r.Sh("git rm -q lib2; put lib/l vendored; save")
	Must(replaced.Sync(t.Context(), r.Base(), ""))(t)
	Equal(t, "replaced", r.In(replaced.Dir, "ls -A lib"), "l")
	_, err := edited.Sync(t.Context(), r.Base(), "")
	Refused(t, err, "submodule lib")
	Equal(t, "the edit", r.In(edited.Dir, "cat lib/l"), "edited")
	_, err = noted.Sync(t.Context(), r.Base(), "")
	Refused(t, err, "submodule lib")
}
