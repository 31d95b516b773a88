package e2e

import (
	"testing"

	"sluice/testkit/gitrepo"
)

func TestAnAgentsCommitsInASubmoduleGoToThatSubmodule(t *testing.T) {
	t.Parallel()
	t.Run("it is moved", func(t *testing.T) {
		t.Parallel()
		s := newPlainRepoFixture(t, "[[check]]\nname = 'tests'\nrun = 'test -f mine/moved/fix'\n")
		s.sh(withSubmodule)
		agent := s.in(s.work("job", "put mine/first 1; save").Worktree)
		s.sh("git mv mine/lib mine/moved; git commit -qm Move")
		s.Eventually("the task to see the move", func() bool { return agent.Git("rev-parse", "main") == s.Git("rev-parse", "main") })
		agent.sh("git merge -q main; rm -rf mine/lib; git submodule -q update --init; (cd mine/moved; put fix f; git add fix; git commit -qm Fix); save")
		s.Must("merge", "job", "--yes")
	})
	t.Run("it is copied", func(t *testing.T) {
		t.Parallel()
		s := newPlainRepoFixture(t, "")
		s.sh("(git init -q mine/lib; cd mine/lib; put l l; save); git submodule -q add ./mine/lib mine/lib; save")
		s.work("first", "true")
		s.Must("discard", "first", "--yes")
		s.sh("cp -pR mine/lib mine/twin; git submodule -q add ./mine/twin mine/twin; save")
		s.work("job", "for name in lib twin; do (cd mine/$name; put fix $name; save); done; save")
		s.Must("merge", "job", "--yes")
		gitrepo.Equal(t, "the commits", s.sh("git submodule -q update --no-fetch; cat mine/*/fix"), "lib\ntwin")
	})
	t.Run("another takes its path", func(t *testing.T) {
		t.Parallel()
		s := newPlainRepoFixture(t, "")
		s.sh(withSubmodule)
		agent := s.in(s.work("job", "cd mine/lib; put fix f; save").Worktree)
		s.sh(`git rm -q mine/lib; git commit -qm Remove; git submodule -q add --name other "$TOP/inner" mine/lib; git commit -qm Reuse`)
		s.says("the discard", s.Run("discard", "job", "--yes").String(), "left in place")
		gitrepo.Equal(t, "the agent's commit", agent.sh("git -C mine/lib show HEAD:fix"), "f")
	})
	t.Run("another takes its path after a sync", func(t *testing.T) {
		t.Parallel()
		s := newPlainRepoFixture(t, "")
		s.sh(withSubmodule)
		agent := s.in(s.work("job", "put mine/first 1; save").Worktree)
		for _, script := range []string{"git rm -q mine/lib", `git submodule -q add --name other "$TOP/inner" mine/lib`} {
			s.sh(script + "; git commit -qm Step")
			s.Must("sync", "job")
		}
		gitrepo.Equal(t, "its remote", agent.sh("cd mine/lib; git fsck --no-dangling; basename $(git remote get-url origin)"), "inner")
	})
	t.Run("it is moved below its old path", func(t *testing.T) {
		t.Parallel()
		s := newPlainRepoFixture(t, "")
		s.sh("git config --global protocol.file.allow always; (git init -q ../lib; cd ../lib; put l l; save); git submodule -q add ../lib mine/lib; save")
		agent := s.in(s.work("job", "put mine/first 1; save").Worktree)
		s.sh("git mv mine/lib tmp; mkdir mine/lib; git mv tmp mine/lib/core; git commit -qm Move")
		s.sh("cd mine/lib/core; put new same; save; git reset -q --hard HEAD~")
		s.Must("sync", "job")
		s.Must("down", "--yes")
		agent.sh("cd mine/lib/core; put new same; git stash -qu")
		s.sh("cd mine/lib/core; " + pruneNow)
		s.Must("ls")
		s.awaitNoMirrored("-links 1")
		gitrepo.Equal(t, "the stash", agent.sh("git -C mine/lib/core show stash^3:new"), "same")
	})
}

func TestStashesAndBranchesInASubmoduleComeBack(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.sh(withSubmodule + "cd mine/lib; put l users; git stash -q")
	agent := s.in(s.work("job", `for dir in mine/lib/inner mine/lib; do (cd $dir
for n in 1 2; do put stashed $n; git stash push -qum "Try $n"; done; git checkout -qb side; put side s; save; git checkout -qb last HEAD~; git add -A
git commit -qm Last --allow-empty); done; save`).Worktree)
	const state = `for dir in mine/lib mine/lib/inner; do (cd $dir; git branch -v; git stash list; git show stash@{1}^3:stashed side:side); done`
	before := agent.sh(state)
	s.says("the discard", s.Run("discard", "job", "--yes").String(), "exit 0", "!left in place")
	s.sh("cd mine/lib; " + pruneNow + "; cd inner; " + pruneNow)
	s.Must("restore", "job")
	gitrepo.Equal(t, "the submodules", agent.sh(state), before)
}

func TestAStashInASubmoduleThatTheAgentClonedKeepsTheWorktree(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.sh(withSubmodule + "git submodule -q deinit --all")
	s.work("job", "git submodule -q update --init; cd mine/lib; put l stashed; git stash -q")
	s.says("the discard", s.Run("discard", "job", "--yes").String(), "left in place")
}

func TestATasksSubmoduleMovesWithTheRepository(t *testing.T) {
	t.Parallel()
	const cloneAgain = "rm -rf .git/modules; git submodule -q update --init"
	for name, c := range map[string]struct {
		steps []string // each is committed and synced
		then  string   // after a deinit
	}{
		"the user has put theirs away": {},
		"they have cloned it again":    {then: cloneAgain},
		"it has replaced another":      {[]string{"git rm -q mine/lib", `git submodule -q add --name other "$TOP/inner" mine/lib`}, cloneAgain},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "")
			s.sh(withSubmodule)
			agent := s.in(s.work("job", "put mine/first 1; save").Worktree)
			for _, script := range c.steps {
				s.sh(script + "; git commit -qm Step")
				s.Must("sync", "job")
			}
			s.sh("cd mine/lib; put new same; save; git reset -q --hard HEAD~")
			s.Must("gate", "job")
			s.Must("down", "--yes")
			agent.sh("cd mine/lib; put new same; git stash -qu")
			s.sh("git submodule -q deinit -f --all\n" + c.then + "\nmv ../repo ../moved")
			moved := s.in("../moved")
			moved.Must("merge", "job", "--yes", "--keep")
			moved.Must("down", "--yes")
			gitrepo.Equal(t, "the stash", agent.sh("git submodule -q foreach --recursive git fsck --no-dangling; git -C mine/lib show stash^3:new"), "same")
		})
	}
}

func TestATasksSubmoduleOutlastsWhatTheUserDoesWithTheirs(t *testing.T) {
	t.Parallel()
	for name, deed := range map[string]string{
		"its git directory is moved": "git submodule -q absorbgitdirs",
		"the mirrors are deleted":    "mv .git/sluice-submodules ../deleted",
		"Sluice runs in it too":      "cd mine/lib; sluice new other --yes -- true; sluice discard other --yes; " + pruneNow + "; sluice ls; sluice down --yes",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "[[check]]\nname = 'tests'\nrun = 'git -C mine/lib show HEAD'\n")
			s.sh("(git init -q mine/lib; cd mine/lib; put l l; save); git submodule -q add ./mine/lib mine/lib; save")
			task := s.work("job", "put mine/first 1; save; cd mine/lib; put l stashed; git stash -q")
			s.Must("gate", "job")
			s.sh(deed)
			agent := s.in(task.Worktree)
			agent.sh("put mine/second 2")
			s.Must("gate", "job")
			gitrepo.Equal(t, "the task's submodule", agent.sh("cd mine/lib; git fsck --no-dangling; git show stash:l"), "stashed")
			s.Must("merge", "job", "--yes")
		})
	}
}
