package worktree_test

import (
	"testing"

	. "sluice/testkit/gitrepo"
)

// usersGit describes all of the user's git state that an agent must not change.
const usersGit = `git for-each-ref | grep -v sluice/; git stash list; cat .git/config; ls .git/hooks; cat .git/hooks/* .git/info/exclude`

func TestAnAgentsGitStateIsItsOwn(t *testing.T) {
	t.Parallel()
	r := New(t, start+"; put .git/hooks/pre-commit '#!/bin/sh' true; chmod +x .git/hooks/*; put .git/info/exclude private")
	r.Sh("git branch feature; git tag v1; put a stashed; git stash -q")
	before := r.Sh(usersGit)
	tree := r.Task("t", `test -z "$(git stash list)"; git describe --tags
put a x; git stash -q; git branch side; git tag mine; git branch -qD feature; git tag -d v1; put new n; save; git branch -f main HEAD
echo 'exit 1' >>"$(git rev-parse --git-path hooks)/pre-commit"; echo new >>"$(git rev-parse --git-path info/exclude)"
git gc -q --prune=now; git config core.worktree /nowhere; git config core.bare true`)
	Equal(t, "would land", wouldLand(t, r, tree, ""), "new")
	Equal(t, "the user's git", r.Sh(usersGit), before)
	Equal(t, "the user's view", r.Sh("git worktree list --porcelain | grep -c worktrees/t; git show sluice/t:new; "+
		"git fsck --no-dangling"), "1\nn")
}

func TestAnAgentSeesTheUsersRefsAndHooksChange(t *testing.T) {
	t.Parallel()
	r := New(t, start+`; put tools/hook '#!/bin/sh' 'cat "$(dirname "$(readlink -f "$0")")/word" >>"$REPO/../ran"'; `+
		`put tools/word linked; chmod +x tools/hook`)
	r.Sh("git branch gone; git branch kept; git branch held")
	tree := r.Task("t", "git pack-refs --all; put own o; save; git branch -f kept HEAD; git checkout -q held")
	r.Sh(`put a moved; save; git branch -qD gone; git branch -f kept; git branch -f held; git update-ref refs/remotes/origin/main HEAD
git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main; mkdir -p .git/hooks; ln -s ../../tools/hook .git/hooks/pre-commit`)
	Equal(t, "follow", tree.Follow(t.Context()), nil)
	Equal(t, "refs", r.In(tree.Dir, "git show main:a origin:a kept:own; git branch --list gone; git status --porcelain"),
		"moved\nmoved\no")
	r.In(tree.Dir, "git checkout -q sluice/t; git commit -q --allow-empty -m Hooked")
	Equal(t, "follow", tree.Follow(t.Context()), nil)
	Equal(t, "the hook, and the branch that it had left", r.In(tree.Dir, `cat "$REPO/../ran"; git show held:a`), "linked\nmoved")
}

func TestStashesAndSideBranchesOutliveTheUsersGCAndARemoval(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Sh("put doomed d; save")
	tree := r.Task("t", `put a first; git stash push -qm one; put u untracked; git stash push -qum two
git checkout -qb side; put s s; save; git tag -am Mine v2; git checkout -qb last HEAD~2; put l l; save`)
	wouldLand(t, r, tree, "")
	const state = `git fsck --no-dangling --no-reflogs
git stash list; git branch --show-current; git show stash@{1}:a stash@{0}^3:u side:s v2:s sluice/t:doomed`
	r.Sh("git reset -q --hard HEAD~; " + prune)
	wouldLand(t, r, tree, "")
	before := r.In(tree.Dir, state)
	s := Must(tree.Remove(t.Context(), false))(t).Snapshot
	r.Sh(prune)
	Equal(t, "restored", r.In(restore(t, r, tree, s).Dir, state), before)
}

func TestCommitsMadeAfterWorktreeRepairAreKept(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, want string }{
		"a commit":                 {"", "put two 2; git add two; git commit -qm Two", "sluice/t: a dir one two"},
		"after an unseen commit":   {"put unseen u; save", "put two 2; git add two; git commit -qm Two", "sluice/t: a dir one unseen"},
		"a switch to a new branch": {"", "git checkout -qb side; put two 2; save", "side: a dir one two"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			tree := r.Task("t", "put one 1; save")
			s := Must(tree.Save(t.Context()))(t)
			r.In(tree.Dir, c.before)
			r.Sh("git worktree repair 2>/dev/null")
			last := r.In(tree.Dir, c.after+"; git rev-parse HEAD")
			tree = Must(r.Repair(t.Context(), specOf(tree), s))(t)
			Must(tree.Save(t.Context()))(t)
			Equal(t, "checked out",
				r.In(tree.Dir, `echo $(git branch --show-current): $(git ls-files | cut -d/ -f1 | grep -v gitignore)`), c.want)
			Equal(t, "branches with the commit", r.In(tree.Dir, "git branch --contains "+last+" | wc -l | xargs"), "1")
		})
	}
}

func TestWatchingKeepsNoOldVersions(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "head -c 1000000 /dev/urandom >data")
	const objects = "find .git/objects .git/sluice/*/objects -type f | wc -l"
	before := r.Sh(objects)
	for range 12 {
		r.In(tree.Dir, "echo more >>data")
		Equal(t, "would land", wouldLand(t, r, tree, ""), "data")
	}
	Equal(t, "objects in the repository", r.Sh(objects), before)
	Equal(t, "copies in the scan store", r.Sh("find ../storage -type f -size +900k | wc -l | xargs"), "3")
}

func TestAHeavyWorktreeIsReadRightWhenOnlyChangesAreRead(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "mkdir many; cd many; seq 2100 | xargs touch")
	for _, step := range []string{
		"", "put many/1 x; put a x", "rm many/2; rm dir/b", "git checkout -q a dir", `printf 'x\r\n' >many/3`,
		"put .gitattributes '* text'",
	} {
		r.In(tree.Dir, step)
		got := Must(tree.Snapshot(t.Context()))(t).Tree
		Equal(t, "after "+step, string(got), r.In(tree.Dir, `export GIT_INDEX_FILE="$REPO/../index"; rm -f "$GIT_INDEX_FILE"; `+
			`git add -A 2>/dev/null; git write-tree`))
		Equal(t, "heavy", tree.Heavy(), true)
	}
}

func TestAReftableRepositoryWorks(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	if r.Sh("git refs migrate --ref-format=reftable >/dev/null 2>&1 || echo no") == "no" {
		t.Skip("this git can't convert a repository to reftable")
	}
	tree := r.Task("t", "put own o; save; put stashed s; git stash -qu")
	r.Sh("put other o; save")
	Equal(t, "would land", wouldLand(t, r, tree, ""), "own")
	Equal(t, "the user's view", r.Sh("git gc -q --prune=now; git worktree list | grep -c sluice/t; git show sluice/t:own"), "1\no")
	tree = restore(t, r, tree, Must(tree.Remove(t.Context(), false))(t).Snapshot)
	Equal(t, "restored", r.In(tree.Dir, "git stash pop -q >/dev/null; git rebase -q main; ls | xargs"), "a dir other own stashed")
}
