package e2e

import (
	"testing"

	"sluice/testkit/gitrepo"
)

const pruneNow = "git reflog expire --expire=now --all; git gc -q --prune=now"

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
			s.Eventually("the gc's room to be freed", func() bool {
				return user.sh(`find "$(git rev-parse --git-path sluice-objects)" -type f -links 1 ! -name alternates || echo busy`) == ""
			})
			gitrepo.Equal(t, "the task's versions", agent.sh(read), "same\nsame\nlater")
			s.says("the merge", s.Run("merge", "job", "--yes").String(), "exit 0", "!left in place")
			s.Eventually("the mirror to be emptied", func() bool {
				return user.sh(`ls "$(git rev-parse --git-path sluice-objects)"`) == "info"
			})
			user.sh(pruneNow + "; git fsck --no-dangling")
			s.Must("undo", "--yes")
			gitrepo.Equal(t, "the restored commits", agent.sh("git fsck --no-dangling; git show HEAD~:./new"), "same")
		})
	}
}

func TestARunningTaskSeesTheUsersLooseCommitsAndFreesTheRoomOfAGC(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	agent := s.in(s.work("job", "put mine/first 1; save").Worktree)
	for _, script := range []string{"put idea 1; git stash -qu; git rev-parse stash", "git checkout -q --detach; put idea 2; save; git rev-parse HEAD"} {
		commit := s.sh(script)
		s.Eventually("the task to read "+commit, func() bool { return agent.Exec("git", "show", commit).Exit == 0 })
	}
	s.sh("git checkout -q main; git stash clear; " + pruneNow)
	s.Eventually("the gc's room to be freed", func() bool {
		return s.sh("find .git/sluice-objects -type f -links 1 ! -name alternates || echo busy") == ""
	})
	agent.sh("git fsck --no-dangling")
}
