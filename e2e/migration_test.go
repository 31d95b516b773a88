package e2e

import (
	"testing"

	"sluice/testkit/gitrepo"
)

// Format 1 made a task an ordinary linked worktree, with two notes in its entry.
const worktreeOfFormat1 = `git worktree add -q "$TREE" sluice/form; cd "$TREE"
printf sluice/form >"$(git rev-parse --git-dir)/sluice-branch"; printf %s "$TOP/repo" >"$(git rev-parse --git-dir)/sluice-root"
`

func TestWorktreesOfFormat1MoveToGitDirectoriesOfTheirOwn(t *testing.T) {
	t.Parallel()
	const conflict = "git checkout -qb side; put web/committed side; save; git checkout -q -; put web/committed own; save; "
	for name, c := range map[string]struct{ left, finish string }{
		"uncommitted work": {"put web/staged s; git add web; put web/staged edited; put web/new n; git update-index --split-index", ""},
		"a stash":          {"put web/committed stashed; git stash -q", "git stash pop -q; grep -qx stashed web/committed"},
		"a merge":          {conflict + "git merge -q side >/dev/null || true", "put web/committed both; save; git rev-parse HEAD^2"},
		"a rebase":         {conflict + "git rebase -q side >/dev/null 2>&1 || true", "git rebase --abort; grep -qx own web/committed"},
		"another branch":   {"git checkout -qb side; put web/side s; save", "git checkout -q -; git merge -q side"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := repoFixture{stored(t, "../testdata/state/1")}
			s.Setenv("TOP", s.Root)
			tree := homeOf(s.Rig).Worktree("form")
			s.sh("put README.md users; git stash -q; TREE=" + quoted(tree) + "\n" + worktreeOfFormat1 + c.left)
			const state = `git status --porcelain=v2 --branch -uall; git stash list | grep sluice/form | cut -d: -f2-; git diff HEAD`
			before := s.in(tree).sh(state)

			s.Must("show", "form")
			s.sh("git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now; git fsck --no-dangling")
			gitrepo.Equal(t, "the worktree", s.in(tree).sh(state), before)
			s.says("its git", s.in(tree).sh("git rev-parse --git-common-dir; git stash list"), "/.git/sluice/form-", "!on main")
			gitrepo.Equal(t, "its entries", s.sh("git worktree list | grep -c worktrees/form"), "1")
			s.in(tree).sh(c.finish)
			s.Must("merge", "form", "--yes")
			s.says("what landed", s.Git("show", "--name-only", "--format="), "web/committed", "!server/")
		})
	}
}

func TestWhatFormat1FailedToRemoveIsSetAside(t *testing.T) {
	t.Parallel()
	s := repoFixture{stored(t, "../testdata/state/1")}
	s.Write(homeOf(s.Rig).Worktree("api")+"/server/__pycache__/left", "left\n")
	s.Must("undo", "--yes")
	s.says("the log", s.Must("log", "api"), "set-aside")
	s.Must("merge", "api", "--yes")
	s.says("what landed", s.Git("show", "--name-status", "--format="), "A\tserver/committed", "!D\t", "!left")
}
