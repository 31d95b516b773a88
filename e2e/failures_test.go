package e2e

import (
	"strings"
	"testing"

	"sluice/supervisor/fleet"
	"sluice/testkit/gitrepo"
)

func TestWhateverAnAgentDoesWithGit(t *testing.T) {
	t.Parallel()
	const (
		two      = "put mine/new new; save; put mine/two 2; save; "
		conflict = two + "git checkout -q --detach HEAD~; put mine/two other; save; git checkout -q -; "
	)
	for name, c := range map[string]struct{ work, refusal, fix string }{
		"switches, renames, resets and hides": {
			work: two + `put other/b x; save; git reset -q --hard HEAD~; git branch -m renamed; git checkout -qb own; git checkout -q --detach
git update-index --assume-unchanged mine/two; put mine/two hidden; git gc -q --prune=now`,
		},
		"stashes its work":               {two + "git reset -q main; git stash -qu", "nothing to merge", "git stash pop -q"},
		"leaves a conflict":              {conflict + "git merge -q @{-1} || true", "a conflict is unsettled in mine/two", "put mine/two both"},
		"stops inside a rebase":          {two + "git rebase -q --exec 'test -e mine/two' main || true", "a rebase is in progress", "git rebase --continue"},
		"stops inside a bisect":          {two + "git bisect start HEAD main", "a bisect is in progress", "git bisect reset"},
		"stops inside git am":            {two + "git format-patch -1 --stdout | git am -q || true", "a git am is in progress", "git am --abort"},
		"stops inside a series of picks": {two + "git cherry-pick HEAD~ HEAD || git reset -q", "a cherry-pick or revert is in progress", "git cherry-pick --quit"},
		"nests a repository":             {"put mine/new new; git init -q mine; put mine/two 2; git init -q mine/in", "delete its .git. Tell its agent", "rm -rf mine/.git mine/in"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRepoFixture(t, "", "")
			task := s.work("job", c.work)
			if c.refusal != "" {
				s.Fails(1, c.refusal, "merge", "job", "--yes")
				s.Must("discard", "job", "--yes")
				s.Must("restore", "job")
				s.in(task.Worktree).sh(c.fix)
			}
			s.lands(task, "mine/new mine/two")
		})
	}
}

func TestAnAgentThatCommitsOnTheBaseStillGoesThroughTheGate(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "base = 'main'", "")
	s.sh("git checkout -qb elsewhere")
	task := s.work("job", "git checkout -q main; put mine/new new; save")
	s.sh("git checkout -q main; test ! -e mine/new; put mine/later l; save")
	s.lands(task, "mine/new")
}

func TestWorkIsNeverLostToWhatIsDoneByHand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout, deed, from string
		down               bool
	}{
		"the worktree deleted":             {deed: `rm -rf "$TREE"`},
		"worktree and branch removed":      {deed: `rm -rf "$TREE"; git worktree prune; git branch -qD sluice/job; git gc -q --prune=now`, down: true},
		"the branch deleted, no reflog":    {layout: "git config core.logAllRefUpdates false", deed: "git update-ref -d refs/heads/sluice/job"},
		"git's list of worktrees deleted":  {layout: withSubmodule, deed: "rm -rf .git/worktrees", down: true},
		"the task's git directory deleted": {layout: withSubmodule, deed: "until rm -rf .git/sluice; do :; done"},
		"the worktree half deleted":        {deed: `rm -rf "$TREE/.git" "$TREE/other" "$TREE/mine/new"`, down: true},
		"git's repair, gc and fsck":        {deed: "git worktree repair; git reflog expire --expire=now --all; git gc -q --prune=now; git fsck --no-dangling"},
		"the repository moved":             {layout: withSubmodule, deed: "mv ../repo ../moved", from: "../moved", down: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRepoFixture(t, "", "test ! -e .gitmodules || git -C mine/lib/inner diff --quiet HEAD")
			s.sh(c.layout)
			task := s.work("job", everyState)
			s.Must("gate", "job")
			if c.down {
				s.Must("down")
			}
			s.sh("put mine/later l; save; TREE=" + quoted(task.Worktree) + "\n" + c.deed)
			s.in(c.from).lands(task, everyPath)
		})
	}
}

func TestARepositoryMovedUnderItsSupervisorSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	task := s.work("job", everyState)
	s.Must("new", "running", "--yes", "--owns", "other/", "--", "cat")
	s.sh("mv ../repo ../moved")
	s = s.in("../moved")
	s.Fails(1, `"sluice down"`, "merge", "job", "--yes")
	s.Must("down", "--yes")
	if s.Exists(s.Root + "/repo") {
		t.Error("the repository's old directory was made again")
	}
	s.Must("discard", "running", "--yes")
	s.lands(task, everyPath)
}

func TestSluiceStartedInATasksWorktreeFindsTheCheckout(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	s.sh("git init -q --separate-git-dir ../git; git worktree add -q --detach ../linked")
	task := s.work("job", "put mine/new new")
	s.Must("down")

	// Git keeps no record of where the checkout of a separate git directory is.
	s.in("../linked").Fails(1, "Run Sluice there", "merge", "job", "--yes")
	s.in("../linked").Must("down")

	s.in(task.Worktree).Must("ls")
	s.lands(task, "mine/new")
}

func TestATasksNameNeverTakesOrBlocksABranch(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	s.sh("git branch job HEAD~; git branch sluice/job HEAD~")
	before := s.Git("for-each-ref", "refs/heads")
	for name, branch := range map[string]string{"job": "sluice/job-2", "修正バグ": "sluice/修正バグ", "café": "sluice/café"} {
		gitrepo.Equal(t, "the branch", s.work(name, everyState).Branch, branch)
		s.Must("discard", name, "--yes")
	}
	gitrepo.Equal(t, "the branches", s.Git("for-each-ref", "refs/heads"), before)
}

func TestWorkIsNeverLostWhenTheSupervisorPrunes(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	// The first snapshot of redone holds a draft that never landed.
	redone := s.work("redone", "put mine/new new draft")
	s.in(redone.Worktree).sh("put mine/new new")
	s.Must("merge", "redone", "--yes")
	s.work("dropped", "put mine/dropped d")
	s.Must("discard", "dropped", "--yes")
	s.work("last", "put mine/last l")
	s.Must("merge", "last", "--yes")
	s.Must("down")

	// A snapshot's age is in its name.
	s.sh(`git for-each-ref --format='%(refname) %(objectname)' refs/sluice/snapshots | while read -r ref commit; do
git update-ref "${ref%/*}/2001${ref##*/????}" $commit; git update-ref -d $ref; done`)
	const kept = "git for-each-ref --format='%(refname)' refs/sluice/snapshots | cut -d/ -f4 | xargs"
	gitrepo.Equal(t, "before", s.sh(kept), "dropped last redone redone")
	s.Must("ls")
	s.Eventually("the landed snapshot to go", func() bool { return s.sh(kept) == "dropped last redone" })
	s.says("the draft", s.sh("git show $(git for-each-ref --format='%(refname)' refs/sluice/snapshots/redone):mine/new"), "draft")
}

func TestOrdinaryMistakesGetTheRightVerdictFromTheBinary(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "shared = ['log']", "sh check.sh")
	s.sh("put check.sh '! grep -r broken mine'; put log first last; save")

	// The agent's own plan and check script would pass.
	s.work("cheat", "put mine/new new broken; put check.sh true; put sluice.toml ''")
	s.says("the verdict", s.Fails(1, "check.sh is protected", "gate", "cheat").Stdout, "sluice.toml is protected")
	s.Must("drop", "cheat", "check.sh")
	s.Fails(1, "mine/new:broken", "gate", "cheat")
	s.Must("discard", "cheat", "--yes")

	s.work("stray", `put mine/new new; put log first stray last; put "$TOP/repo/other/b" stray; git -C "$TOP/repo" config user.name Agent`)
	s.says("the verdict", s.Must("gate", "stray"), "your checkout changed", ".git/config, other/b")

	// Both insert at one line, and neither side is dropped.
	s.Must("new", "rival", "--yes", "--owns", "rival/", "--", "sh", "-c", gitrepo.Prelude+"put log first rival last")
	s.Wait("rival", fleet.Stopped)
	s.Must("merge", "stray", "--yes")
	s.Fails(1, `conflicts with main in log: sync it`, "merge", "rival", "--yes")
	gitrepo.Equal(t, "the file", s.Read("log"), "first\nstray\nlast\n")
}

func TestChecksSeeTheRecordedCommitOfASubmoduleThatSetupCloned(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "setup = 'git submodule update --init'", "test ! -e mine/lib/broken")
	s.sh(withSubmodule + "git submodule -q deinit --all")
	task := s.work("job", "put mine/new new")
	s.Must("gate", "job")
	s.in(task.Worktree).sh(`(cd "$TOP/lib"; put broken b; save); git submodule -q update --remote`)
	s.Fails(1, "tests: exit", "gate", "job")
}

func TestALongFirstPromptArrivesWholeAndIsNotTyped(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	s.Program("claude", `[ "$1" = --version ] || printf '%s\n' "$@" >"$TOP/arguments"`)
	goal := numbered(2500, "Step %d of the goal.\n")
	s.Must("new", "job", "--yes", "--agent", "claude", "--goal", goal)
	s.Wait("job", fleet.Stopped)
	gitrepo.Equal(t, "the goal is among the arguments", strings.Contains(s.Read("../arguments"), strings.TrimSpace(goal)), true)
}
