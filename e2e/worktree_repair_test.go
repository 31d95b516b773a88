package e2e

import (
	"testing"

	"sluice/supervisor/fleet"
	"sluice/testkit/gitrepo"
)

func TestAStashJustAfterWorktreeRepairStaysInTheTask(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.CloseSandbox()
	// The agent names the entry itself, since Sluice may point the worktree back before git starts.
	s.Must("new", "job", "--yes", "--", "sh", "-c", gitrepo.Prelude+`put mine/a stashed; own=$(cat .git); echo waiting
read -r entry; if git --git-dir="$entry" stash -q; then exit 1; fi
until test "$(cat .git)" = "$own"; do sleep 0.05; done; git stash -q`)
	s.WaitScreen("job", "waiting")
	s.Must("send", "job", s.sh(`git worktree repair 2>/dev/null; echo "$PWD"/.git/worktrees/job-*`))
	task := s.Wait("job", fleet.Stopped)
	gitrepo.Equal(t, "the user's stash", s.sh("git stash list"), "")
	gitrepo.Equal(t, "the task's stash", s.in(task.Worktree).sh("git show stash:mine/a"), "stashed")
}
