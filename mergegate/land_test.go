package mergegate_test

import (
	"errors"
	"strings"
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
)

func (y *fixture) commit() mergegate.Landing {
	y.t.Helper()
	return Must(y.gate.Commit(y.t.Context(), y.judge(), "Land it", nil))(y.t)
}

func (y *fixture) land() mergegate.Landing {
	y.t.Helper()
	l := y.commit()
	Equal(y.t, "landing", y.gate.Land(y.t.Context(), l), nil)
	return l
}

const work = "put mine/a new; put mine/deep/new n; put mine/forced.log f; git add -f mine/forced.log"

func TestBaseMovesOnlyToTheTreeThatPassed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, status string }{
		"clean":            {"", ""},
		"unrelated edits":  {"put other/b edit; put other/c c; git add other/c; put loose l", " M other/b\nA  other/c\n?? loose"},
		"only touched":     {"touch -t 200101010000 mine/a", ""},
		"squash by config": {"git config branch.main.mergeOptions --squash", ""},
		"another branch":   {"git checkout -qb other; put mine/a edit", " M mine/a"},
		"held elsewhere":   {"git checkout -q --detach; git worktree add -q ../linked main", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "", work)
			y.Sh(c.user)
			v, l := y.judge(), y.land()
			Equal(t, "main", y.Sh("git log -1 --format='%T %P %an' main"), string(v.Tree+" "+l.From)+" Test User")
			Equal(t, "status", y.Sh("git status --porcelain; ! test -d ../linked || git -C ../linked status --porcelain"), c.status)
		})
	}
}

func TestWatchingNeverDisturbsWhatIsInALandingsWay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, words string }{
		"same file edited":     {"git config merge.autoStash true; echo 10 >>mine/a", "mine/a is in the way"},
		"same file staged":     {"echo 10 >>mine/a; git add mine/a", "mine/a is in the way"},
		"edit git can't see":   {"git update-index --assume-unchanged mine/a; echo 10 >>mine/a", "nothing was changed"},
		"untracked file":       {"put mine/deep/new theirs", "mine/deep/new is in the way"},
		"ignored file":         {"put mine/forced.log theirs", "mine/forced.log is in the way"},
		"ignored directory":    {"put mine/forced.log/inner theirs", "mine/forced.log/inner is in the way"},
		"file for a directory": {"put .git/info/exclude deep; put mine/deep theirs", "mine/deep is in the way"},
		"index.lock":           {"touch .git/index.lock", "index.lock exists"},
		"branch locked":        {"touch .git/refs/heads/main.lock", "would not move main"},
		"guarded by a hook":    {hook("reference-transaction", "exit 1"), "would not move main"},
		"base moved on":        {"put other/b later; save", "the base has moved"},
		"base rewound":         {"git reset -q --hard HEAD~", "the base has moved"},
		"mid-rebase":           {"! git rebase -q --exec false HEAD~ 2>/dev/null", "A rebase of main is in progress"},
		"mid-bisect":           {"git bisect start", "A bisect of main is in progress"},
		"mid-merge":            {"git checkout -qb side; put s s; save; git checkout -q main; git merge -q --no-ff --no-commit side", "A merge of main is in progress"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "save First; put second s", work)
			l := y.commit()
			y.Sh(c.user)
			const rest = "git rev-parse main; find .git -name '*.lock' -o -name 'sluice-next*'"
			before := y.State(y.Root) + y.Sh(rest)
			err := y.gate.Land(t.Context(), l)
			Refused(t, err, c.words)
			Equal(t, "ErrBaseMoved", errors.Is(err, mergegate.ErrBaseMoved), strings.HasPrefix(name, "base"))
			Equal(t, "checkout", y.State(y.Root)+y.Sh(rest), before)
		})
	}
}

func TestAProvisionalVerdictCannotLand(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", work)
	y.sub.Onto = y.Base()
	_, err := y.gate.Commit(t.Context(), y.judge(), "Land it", nil)
	Refused(t, err, "has not been merged")
}

func TestAGitKilledInALandingLeavesAWholeCheckout(t *testing.T) {
	t.Parallel()
	const once = `test ! -e ../armed || { rm ../armed; kill -9 $PPID; }`
	for name, c := range map[string]struct {
		trap   string
		landed bool
	}{
		"writing files": {"put .git/info/attributes 'new filter=trap'; git config filter.trap.smudge '" + once + "; cat'", false},
		"at the ref":    {hook("reference-transaction", once), false},
		"after the ref": {hook("reference-transaction", `test $1 != committed || `+once), true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "", work)
			l := y.commit()
			y.Sh("touch -t 200101010000 mine/a; git update-index --refresh; put other/b edit; touch ../armed; " + c.trap)
			Equal(t, "Land succeeded", y.gate.Land(t.Context(), l) == nil, c.landed)
			Equal(t, "Recover", Must(y.gate.Recover(t.Context(), l))(t), c.landed)
			Equal(t, `what "git reset --keep" takes for edited`, y.Sh("git diff-files --name-only"), "other/b")
			Equal(t, "checkout", y.Sh("git status --porcelain --ignored; find .git -name '*.lock'"), " M other/b")
			if !c.landed {
				Equal(t, "second try", y.gate.Land(t.Context(), l), nil)
			}
		})
	}
}

func TestUndo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, log string }{
		"still the tip": {"", "Start"},
		"pushed":        {"git update-ref refs/remotes/origin/main main", `Revert "Land it",Land it,Start`},
		"built upon":    {"put other/c c; save Later", `Revert "Land it",Later,Land it,Start`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "", work)
			l := y.land()
			y.Sh(c.user + "\nput other/b edit")
			landed := y.Sh("git rev-parse main^{tree}")
			back := Must(y.gate.Undo(t.Context(), l, nil))(t)
			Equal(t, "undone before Land", Must(y.gate.Recover(t.Context(), back))(t), false)
			Equal(t, "undo", y.gate.Land(t.Context(), back), nil)
			Equal(t, "undone after Land", Must(y.gate.Recover(t.Context(), back))(t), true)
			Equal(t, "history", y.Sh("git log --format=%s | paste -sd, -"), c.log)
			Equal(t, "checkout", y.Sh("git status --porcelain --ignored; ls mine"), " M other/b\na")
			y.land()
			Equal(t, "landed again", y.Sh("git rev-parse main^{tree}"), landed)
		})
	}
}

func TestUndoRefusesToPickASide(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", work)
	l := y.land()
	y.Sh("put mine/a later; save")
	_, err := y.gate.Undo(t.Context(), l, nil)
	Refused(t, err, "mine/a, so nothing was undone")
}
