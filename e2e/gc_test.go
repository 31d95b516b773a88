package e2e

import (
	"testing"

	"sluice/testkit/gitrepo"
)

const pruneNow = "git reflog expire --expire=now --all; git gc -q --prune=now"

// awaitNoMirrored waits until the mirrors have no file that passes a test of find's. One with a single link takes room.
func (s repoFixture) awaitNoMirrored(test string) {
	s.t.Helper()
	s.Eventually("the mirrors to let go of their files", func() bool {
		return s.sh("find .git/sluice-* -path '*sluice-objects/*' -type f ! -name alternates "+test+" || echo busy") == ""
	})
}

// The task's git finds each version among the user's objects, so it doesn't write its own.
func TestAGCWhileTheSupervisorIsDownTakesNoVersionFromATask(t *testing.T) {
	t.Parallel()
	const (
		drop = "put new same; git add new; git commit -qm Dropped; git reset -q --hard HEAD~"
		work = "put new same; git stash -qu; put new same; save; put new later; save"
		read = "git fsck --no-dangling; git show stash^3:./new HEAD~:./new HEAD:./new"
	)
	for name, c := range map[string]struct{ layout, dir, before, after string }{
		"dropped before the task began": {dir: "mine", before: drop},
		"dropped while it is down":      {dir: "mine", after: drop},
		"in a submodule":                {layout: withSubmodule, dir: "mine/lib", before: drop},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "")
			s.sh(c.layout + "put mine/kept k; save")
			user := s.in(c.dir)
			user.sh(c.before)
			task := s.work("job", "put mine/first 1; save")
			agent := s.in(task.Worktree + "/" + c.dir)
			s.Must("down", "--yes")
			user.sh(c.after)
			agent.sh(work)
			user.sh(pruneNow)

			s.Must("ls")
			s.awaitNoMirrored("-links 1")
			gitrepo.Equal(t, "the task's versions", agent.sh(read), "same\nsame\nlater")
			s.says("the merge", s.Run("merge", "job", "--yes").String(), "exit 0", "!left in place")
			s.awaitNoMirrored("")
			user.sh(pruneNow + "; git fsck --no-dangling")
			s.Must("undo", "--yes")
			gitrepo.Equal(t, "the restored commits", agent.sh("git fsck --no-dangling; git show HEAD~:./new"), "same")
		})
	}
}

func TestAnIdleTaskFollowsTheUsersObjects(t *testing.T) {
	t.Parallel()
	for _, watch := range []string{"", "poll"} {
		t.Run("SLUICE_WATCH="+watch, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "")
			s.Setenv("SLUICE_WATCH", watch)
			s.sh(withSubmodule)
			task := s.work("job", "put mine/first 1; save")
			for _, c := range [][2]string{
				{".", "put idea 1; git stash -qu; git rev-parse stash"},
				{".", "git worktree add -q --detach ../linked; cd ../linked; put idea 2; save; git rev-parse HEAD"},
				{"mine/lib/inner", "put idea 3; save; git rev-parse HEAD; git reset -q --hard HEAD~"},
				{".", "mv .git/sluice-objects ../deleted; rm -r ../deleted; git rev-parse HEAD"},
			} {
				commit, agent := s.in(c[0]).sh(c[1]), s.in(task.Worktree+"/"+c[0])
				s.Eventually("the task to read what came of "+c[1], func() bool { return agent.Exec("git", "show", commit).Exit == 0 })
			}
			s.sh("git stash clear; git prune; cd mine/lib/inner; " + pruneNow)
			s.awaitNoMirrored("-links 1")
			s.Must("merge", "job", "--yes")
		})
	}
}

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
