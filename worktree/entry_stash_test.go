package worktree_test

import (
	"testing"

	. "sluice/testkit/gitrepo"
)

func TestAStashMadeAfterWorktreeRepairMovesToTheTask(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a early; git stash push -qm early")
	s := Must(tree.Save(t.Context()))(t)
	r.In(tree.Dir, "put a staged; git add a; put new n; git add new")
	r.Sh(`put a older; git stash store -m 'On sluice/t: older' \
"$(GIT_COMMITTER_DATE=2020-01-01T00:00:00 git stash create)"; git worktree repair 2>/dev/null`)
	r.In(tree.Dir, "git stash push -qm first; put dir/b second; git stash push -qm second")
	r.Sh("put a newer; git stash push -qm newer")
	tree = Must(r.Repair(t.Context(), specOf(tree), s))(t)
	const list = "git stash list --format=%gs | cut -d' ' -f3 | xargs"
	Equal(t, "the user's stash", r.Sh(list+"; git show stash:a"), "newer older\nnewer")
	Equal(t, "the task's stash", r.In(tree.Dir, list), "second first early")
	Equal(t, "its status", r.In(tree.Dir, "git status --porcelain"), "A  new")
	Must(tree.Save(t.Context()))(t)
	r.Sh("git reflog expire --expire-unreachable=now --all; git gc -q --prune=now")
	Equal(t, "popped", r.In(tree.Dir, "git stash pop -q; git stash pop -q; cat a dir/b | xargs"), "staged second")
}
