package mergegate_test

import (
	"strings"
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

// save is a shell function that commits everything.
const save = `save() { git add -A; git commit -qm "$@"; }; `

func keeping(t *testing.T, work string) *fixture {
	t.Helper()
	y := newFixture(t, "", save+work)
	y.sub.KeepHistory = true
	return y
}

func (y *fixture) subjects(revisions string) string {
	y.t.Helper()
	return strings.Join(strings.Split(strings.TrimSpace(y.Sh("git log --topo-order --reverse --format=%s "+revisions)), "\n"), "|")
}

func (y *fixture) sync() {
	y.t.Helper()
	Must(y.tree.Sync(y.t.Context(), y.Base(), ""))(y.t)
}

func TestKeptCommitsLandUnderAMergeOfTheTreeThatPassed(t *testing.T) {
	t.Parallel()
	const two = "put mine/x x; save One; put mine/y y; save Two; "
	moveBase := func(y *fixture) { y.Sh(save + "put other/b moved; save Moved") }
	for name, c := range map[string]struct {
		work string
		then func(*fixture)
		want string
	}{
		"committed":   {two, func(*fixture) {}, "One|Two"},
		"uncommitted": {two + "put mine/z z", moveBase, "One|Two|Add mine/z"},
		"synced": {two + "put mine/z z", func(y *fixture) {
			moveBase(y)
			y.sync()
			y.agent(save + "put mine/z 2; save Three")
		}, "One|Two|Add mine/z|Three"},
		"a conflict that the agent settled": {"put mine/a mine; put mine/x x; save One", func(y *fixture) {
			y.Sh(save + "put mine/a theirs; save Moved")
			y.sync()
			y.agent(save + "put mine/a both; save Settle")
		}, "One"},
		"the base dropped what it had taken": {two, func(y *fixture) {
			y.Sh(save + "put other/dropped d; save Dropped")
			y.sync()
			y.judge()
			y.Sh("git reset -q --hard HEAD^")
		}, "One|Two"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := keeping(t, c.work)
			c.then(y)
			v := y.judge()
			l := Must(y.gate.Commit(t.Context(), v, "", nil))(t)
			Equal(t, "landing", y.gate.Land(t.Context(), l), nil)
			Equal(t, "the tree", Must(y.TreeOf(t.Context(), y.Base()))(t), v.Tree)
			Equal(t, "the first parent", worktree.OID(strings.TrimSpace(y.Sh("git rev-parse main^"))), v.Base)
			Equal(t, "the commits", y.subjects("main^..main^2"), c.want)
			Equal(t, "commits without the trailer", y.Sh("git log --format=%s --invert-grep --grep='^Sluice-Task: t$' main^..main"), "")
			Equal(t, "commits of other paths", y.Sh("git log --format=%s main^..main^2 -- other"), "")
			if log := y.Sh("git log -p --format='%an %cn' main^..main"); strings.Contains(log, "<<<<") || strings.Contains(log, "Sluice") {
				t.Errorf("history has markers, or a commit of Sluice's:\n%s", log)
			}
		})
	}
}

func TestUncommittedWorkAloneNeedsNoMergeCommit(t *testing.T) {
	t.Parallel()
	y := keeping(t, "put mine/x x")
	l := y.land()
	Equal(t, "the commits", y.subjects(string(l.From)+"..main"), "Land it")
}

func TestKeptWorkLandsWholeAfterARevert(t *testing.T) {
	t.Parallel()
	y := keeping(t, "put mine/x x; save One")
	y.sub.Began = y.Base()
	l := y.land()
	Equal(t, "recovering a landing that ended", Must(y.gate.Recover(t.Context(), l))(t), true)
	y.Sh(save + "put other/b later; save Later")
	Equal(t, "undoing", y.gate.Land(t.Context(), Must(y.gate.Undo(t.Context(), l, nil))(t)), nil)
	Equal(t, "after the undo", strings.TrimSpace(y.Sh("git ls-files mine")), "mine/a")
	y.land()
	Equal(t, "after the second merge", strings.TrimSpace(y.Sh("cat mine/x other/b")), "x\nlater")
}

func TestKeptCommitsAreSeenByTheSearchForReverts(t *testing.T) {
	t.Parallel()
	y := keeping(t, "put mine/x 'a line'; save One")
	first, began := y.tree, y.Base()
	second := y.Task("u", save+"put mine/y y; save Other")
	y.land()
	y.tree, y.sub.Task, y.sub.Began = second, "u", began
	Equal(t, "following the base", second.Follow(t.Context()), nil)
	y.agent(save + "git reset -q --soft " + string(y.Base()) + "; save Squashed")
	y.expect(y.judge(), mergegate.StepConflicts, mergegate.Fail, "takes back")
	y.sub.BuiltOn = []string{"t"}
	Equal(t, "what fails for a task that is built on "+first.Branch, failures(y.judge()), "")
}

func TestEveryKeptCommitIsScanned(t *testing.T) {
	t.Parallel()
	token := "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
	y := keeping(t, "put mine/key "+token+"; ln -s /etc mine/link; head -c 11000000 /dev/zero >mine/big; save One; "+
		"git rm -q mine/key mine/link mine/big; put mine/x x; save 'Use "+token+"'")
	v := y.judge()
	Equal(t, "what fails", failures(v), "ownership: mine/key mine/big mine/link")
	y.expect(v, mergegate.StepOwnership, mergegate.Fail, "which will be masked")
	for _, finding := range v.Findings() {
		y.sub.Accepted = append(y.sub.Accepted, finding.Fingerprint)
	}
	l := Must(y.gate.Commit(t.Context(), y.judge(), "", nil))(t)
	if log := y.Sh("git log " + string(l.To)); strings.Contains(log, token) || !strings.Contains(log, "Use ****") {
		t.Errorf("the messages are\n%s", log)
	}
	y.sub.Accepted, y.sub.KeepHistory = nil, false
	Equal(t, "what fails when the commits are squashed", failures(y.judge()), "")
}

func TestOnlySluiceWritesItsTrailers(t *testing.T) {
	t.Parallel()
	y := keeping(t, "put mine/x x; save One -m 'Sluice-Task: other'")
	y.Sh(`mkdir -p .git/hooks; printf '#!/bin/sh\necho "Sluice-Undo: other" >>"$1"\n' >.git/hooks/commit-msg; chmod +x .git/hooks/commit-msg`)
	l := Must(y.gate.Commit(t.Context(), y.judge(), "Mine\n\nSluice-Task: other", nil))(t)
	Equal(t, "the messages", strings.Join(strings.Fields(y.Sh("git log --format=%B main.."+string(l.To))), " "),
		"Mine Sluice-Task: t One Sluice-Task: t")
}

func TestLaterRoundsFollowWhatWasPushed(t *testing.T) {
	t.Parallel()
	for keep, want := range map[bool]string{false: "One|Two", true: "One|Add mine/y|Merge branch 'main'|Two"} {
		y := keeping(t, "put mine/x x; save One; put mine/y y")
		y.sub.KeepHistory = keep
		var pushed mergegate.Pushed
		push := func() {
			v := y.judge()
			l := Must(y.gate.CommitOnto(t.Context(), v, pushed, "", nil))(t)
			Equal(t, "the tree", Must(y.TreeOf(t.Context(), l.To))(t), v.Tree)
			y.Sh("git merge-base --is-ancestor main " + string(l.To) + "; git branch -f pushed " + string(l.To))
			pushed = mergegate.Pushed{Commit: l.To, Snapshot: v.Snapshot}
		}
		push()
		y.Sh(save + "put other/b moved; save Moved")
		y.agent(save + "put mine/z z; save Two")
		push()
		push()
		Equal(t, "the branch", y.subjects("main..pushed"), want)
	}
}
