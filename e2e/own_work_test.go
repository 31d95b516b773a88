package e2e

import (
	"strings"
	"sync"
	"testing"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/gitrepo"
	"sluice/testkit/rig"
)

// newPlainRepoFixture has no check and no root, whom file modes would not bind.
func newPlainRepoFixture(t *testing.T, plan string, programs ...string) repoFixture {
	s := repoFixture{taskFixture{rig.New(t), t}}
	s.Link(programs...)
	s.Setenv("TOP", s.Root)
	s.DropRoot()
	s.Write("sluice.toml", plan)
	s.sh("put mine/a 1 2 3; put other/b b; put .gitignore '*.log' .env out/ node_modules/; save")
	return s
}

// open has a task with no owned paths run a script to its end, so that no stray path is caught by its ownership.
func (s repoFixture) open(name, script string) api.Task {
	s.t.Helper()
	s.Must("new", name, "--yes", "--", "sh", "-c", gitrepo.Prelude+script)
	task := s.Wait(name, fleet.Stopped, fleet.Failed)
	if task.State == fleet.Failed {
		s.t.Fatalf("the agent failed: %s\n%s", task.Reason, s.Must("screen", name))
	}
	return task
}

func TestUndoneWorkDoesNotComeBackThroughASync(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.open("bad", "put bad bad")
	s.Must("merge", "bad", "--yes")
	task := s.open("job", "put mine/new new")
	s.Must("undo", "--yes")
	s.Must("discard", "bad", "--yes")
	s.Must("sync", "job")
	gitrepo.Equal(t, "the undone file is in the worktree", s.Exists(task.Worktree+"/bad"), false)
	s.lands(task, "mine/new")
}

func TestARewriteOfTheBaseIsNotTheAgentsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ rewrite, left string }{
		"reset":         {"git reset -q --hard HEAD~", "test ! -e conf"},
		"amend":         {"put conf right; git commit -qa --amend -m Right", "grep -qx right conf"},
		"reset, pruned": {"git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now", "test ! -e conf"},
	} {
		for _, then := range []string{"show", "sync", "down"} {
			t.Run(name+" and "+then, func(t *testing.T) {
				t.Parallel()
				s := newPlainRepoFixture(t, "")
				s.sh("put conf oops; save")
				task := s.open("job", "put mine/new new")
				if then == "down" {
					s.Must("down")
				}
				if s.sh(c.rewrite); then != "down" {
					s.Must(then, "job")
				}
				s.lands(task, "mine/new")
				s.sh(c.left)
			})
		}
	}
}

func TestAfterAPullWithRebaseTasksLandAndLandingsAreUndone(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	s.sh(`git clone -q . ../origin; git remote add origin ../origin; (cd ../origin; put other/theirs t; save)`)
	s.open("first", "put mine/a first")
	s.Must("merge", "first", "--yes")
	task := s.open("job", "put mine/a second")
	s.sh("git pull -q --rebase origin main")
	s.lands(task, "mine/a")
	s.Must("undo", "--yes")
	s.says("the undo", s.Must("undo", "--yes"), "first is back")
	gitrepo.Equal(t, "the base", s.sh("cat mine/a other/theirs | xargs"), "1 2 3 t")
	s.Must("discard", "job", "--yes")
	s.lands(s.Show("first"), "mine/a")
}

func TestUndoBringsBackALandingThatTheUserHasResetAway(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	task := s.open("job", "put mine/new new")
	s.Must("merge", "job", "--yes")
	tip := s.sh("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now; git rev-parse HEAD")
	s.Must("undo", "--yes")
	gitrepo.Equal(t, "the base", s.Git("rev-parse", "HEAD"), tip)
	s.lands(task, "mine/new")
}

func TestWorkThatWasKeptSyncedAndUndoneLandsAgain(t *testing.T) {
	t.Parallel()
	for name, between := range map[string]string{
		"reverted": "put other/later l; save", "taken off": "",
		"rebased":    "git clone -q . ../origin; (cd ../origin; git reset -q --hard HEAD~; put other/later l; save); git pull -q --rebase ../origin main",
		"reset away": "git reset -q --hard HEAD~",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "")
			task := s.open("job", "put mine/new new")
			s.Must("merge", "job", "--yes", "--keep")
			s.sh(between)
			s.Must("sync", "job")
			s.Must("undo", "--yes")
			s.says("the diff", s.Must("diff", "job"), "+new", "!later")
			s.Must("sync", "job")
			s.lands(task, "mine/new")
		})
	}
}

func TestADiscardDuringALandingIsRefused(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	task := s.open("job", "put mine/new new")
	s.sh(`mkfifo ../go-on; put .git/hooks/reference-transaction '#!/bin/sh' \
'if [ $1 = prepared ] && mkdir "$TOP/moving" 2>&-; then cat "$TOP/go-on"; fi'; chmod +x .git/hooks/*`)
	var merging sync.WaitGroup
	merging.Go(func() { gitrepo.Equal(t, "the merge's status", s.Run("merge", "job", "--yes").Exit, 0) })
	s.Eventually("the base to begin moving", func() bool { return s.Exists("../moving") })
	discard := s.Run("discard", "job", "--yes")
	s.sh("echo >../go-on")
	merging.Wait()
	if discard.Exit != 1 || !strings.Contains(discard.Stderr, "is being merged") {
		t.Fatalf("the discard: %v", discard)
	}
	s.Must("undo", "--yes")
	s.lands(task, "mine/new")
}

func TestTheUsersGCBreaksNeitherADiffNorARecovery(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	task := s.open("job", "put mine/new new")
	s.sh("put other/later l; save")
	s.Must("gate", "job")
	s.sh("put other/last l; save")
	s.Must("gate", "job")
	s.sh("git reset -q --hard HEAD~")
	s.Must("diff", "job")
	s.sh(pruneNow)
	s.says("the diff", s.Must("diff", "job"), "+new")
	s.sh("git gc -q --prune=now; rm -rf " + quoted(task.Worktree))
	s.lands(task, "mine/new")
}

func TestNamesThatDifferOnlyInPunctuationKeepTheirSnapshotsApart(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	refs := map[string]string{"fix-login": "fix-login", "fix login": "fix%20login", "v1.2": "v1.2", "@": "@", "a..b": "a.%2Eb"}
	for name := range refs {
		s.open(name, "put word "+quoted(name))
		s.Must("discard", name, "--yes")
	}
	for name, ref := range refs {
		gitrepo.Equal(t, "the snapshot", s.Git("show", lastSnapshot(s.Rig, ref)+":word"), name)
	}
}

// A sync, or the agent's own merge, may bring in the base while the gate is landing the work as it was just before.
func TestMergingABaseFromBeforeItsOwnLandingGivesATaskNoConflict(t *testing.T) {
	t.Parallel()
	s := newPlainRepoFixture(t, "")
	task := s.open("job", "put mine/a 1 2 3 first")
	agent := func(script string) { s.sh("cd " + quoted(task.Worktree) + "; " + script) }
	s.Must("merge", "job", "--keep", "--yes")
	older := s.sh("put mine/a users 2 3 first; save; git rev-parse HEAD")
	for _, word := range []string{"second", "third"} {
		agent("put mine/a 1 2 3 " + word)
		s.Must("merge", "job", "--keep", "--yes")
	}
	s.sh("put mine/a later 2 3 third; save")
	agent("save; git merge -q " + older + " >/dev/null || true; put mine/a users 2 3 fourth; save")
	s.lands(task, "mine/a")
	gitrepo.Equal(t, "the file", s.Read("mine/a"), "later\n2\n3\nfourth\n")
}

func TestAConflictInAFileNeitherLandsItsDroppedLinesNorGivesALaterConflict(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ agentsLine, user, want string }{
		"the agent takes the base's whole file": {"4", "put mine/a users 2 3 later 5 6 7; save", "later"},
		"the agent settles only the markers":    {"dropped", "", "4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPlainRepoFixture(t, "")
			s.sh("put mine/a 1 2 3 4 5 6 7; save")
			task := s.open("job", "put mine/a first 2 3 dropped 5 6 7")
			s.Must("merge", "job", "--keep", "--yes")
			s.sh("git reset -q --hard HEAD~; put mine/a users 2 3 4 5 6 7; save")
			s.Eventually("the task to see the new base", func() bool { return s.In(task.Worktree).Git("rev-parse", "main") == s.Git("rev-parse", "main") })
			s.sh("cd " + quoted(task.Worktree) + "; save; git merge -q main >/dev/null || true; put mine/a users 2 3 " + c.agentsLine + " 5 6 new; save")
			s.sh(c.user)
			s.lands(task, "mine/a")
			gitrepo.Equal(t, "the file", s.Read("mine/a"), "users\n2\n3\n"+c.want+"\n5\n6\nnew\n")
		})
	}
}
