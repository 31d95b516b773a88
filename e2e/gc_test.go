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
