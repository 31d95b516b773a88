package mergegate_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"sluice/mergegate"
	"sluice/plan"
	. "sluice/testkit/gitrepo"
)

func hook(name, script string) string {
	return "put .git/hooks/" + name + " '#!/bin/sh' '" + script + "'; chmod +x .git/hooks/" + name + "\n"
}

func TestGateFailsClosed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start, setup, check, words string
		timeout                    time.Duration
	}{
		"failing":              {check: "test ! -e mine/new", words: "tests: exit"},
		"missing":              {check: "no-such-command", words: "command not found"},
		"killed":               {check: "kill -9 $$", words: "tests"},
		"hanging":              {check: "trap 'exit 0' TERM; sleep 600 & wait", timeout: 100 * time.Millisecond, words: "timed out at its limit of 100ms"},
		"failing on main too":  {check: "false", words: "already failing on main"},
		"ignored file needed":  {check: "test ! -e mine/new || test -e mine/needed.log", words: "tests: exit"},
		"failing setup":        {setup: "test ! -e mine/new", check: "true", words: "setup: exit"},
		"refusing hook":        {start: hook("pre-commit", "git diff --cached --quiet"), words: "pre-commit hook: exit"},
		"reformatting hook":    {start: hook("pre-commit", "echo tidy >mine/new; git add mine/new"), words: "it rewrote mine/new"},
		"hook the agent edits": {start: "put mine/pre-commit '#!/bin/sh' false; chmod +x mine/pre-commit; git config core.hooksPath mine", words: "pre-commit hook: exit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, c.start, "put mine/new n; put mine/needed.log l; put mine/pre-commit '#!/bin/sh' true")
			if y.sub.Setup = c.setup; c.check != "" {
				y.sub.Checks = []plan.Check{{Name: "tests", Run: c.check, Timeout: plan.Duration(c.timeout)}}
			}
			v := y.judge()
			y.expect(v, mergegate.StepChecks, mergegate.Fail, c.words)
			_, err := y.gate.Commit(t.Context(), v, "Land", nil)
			Refused(t, err, "t can't merge")
		})
	}
}

func TestAFailedChecksRunOnTheBaseIsShownOnlyWhileItLasts(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n")
	y.sub.Snapshot = Must(y.tree.Save(t.Context()))(t)
	y.check("test ! -e mine/new")
	shown := false
	v := Must(y.gate.Judge(t.Context(), y.sub, func(now mergegate.Verdict) {
		for _, run := range now.Step(mergegate.StepChecks).Runs {
			shown = shown || run.Name == "tests on main" && run.Status == mergegate.Running
		}
	}))(t)
	Equal(t, "shown", shown, true)
	Equal(t, "runs in the verdict", len(v.Step(mergegate.StepChecks).Runs), 1)
}

func TestGateFailsClosedWhenCancelled(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n")
	y.sub.Snapshot = Must(y.tree.Save(t.Context()))(t)
	y.check(`seq 100000; printf '\033[31mred\033]0;title\007\b\n'; sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	v, err := y.gate.Judge(ctx, y.sub, func(now mergegate.Verdict) {
		if runs := now.Step(mergegate.StepChecks).Runs; len(runs) > 0 && strings.HasSuffix(runs[0].Output, "100000\nred^H\n") {
			cancel()
		}
	})
	Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	y.expect(v, mergegate.StepChecks, mergegate.Fail, "cancelled")
	Equal(t, "the verdict is cancelled", v.Cancelled(), true)
	worded := mergegate.Verdict{Steps: []mergegate.Step{{Status: mergegate.Fail, Detail: "the evaluator says no; cancelled"}}}
	Equal(t, "a failure with that word is cancelled", worded.Cancelled(), false)
	Equal(t, "output is bounded", strings.HasPrefix(v.Step(mergegate.StepChecks).Runs[0].Output, "[earlier output is past the limit of 64 KB]"), true)
}

func TestChecksRunOnTheMergedTree(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "put other/lib 'greet() { :; }'; put mine/use :", "put mine/use greet")
	y.check(". other/lib; . mine/use")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "on the merged result")
	y.Sh("put other/lib :; save")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "tests: exit")
}

func TestSetupAndChecksRunOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "")
	y.sub.Setup = "echo setup >>" + y.Top + "/ran; mkdir node_modules; touch node_modules/dep"
	y.check("echo check >>" + y.Top + "/ran; test -e node_modules/dep && test ! -e stale.log && touch stale.log")
	for _, round := range [][2]string{
		{"put mine/a 1", "setup check"},
		{"", ""},
		{"put mine/a 2", "check"},
		{"put mine/go.sum s", "setup check"},
		{"put mine/a 3; rm -rf ../../gate/gate", "setup check"},
	} {
		y.agent(round[0] + "\n: >../../ran")
		y.gate = mergegate.New(y.Repo.Repo, y.Top+"/gate") // as after a restart
		y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
		Equal(t, "after "+round[0], y.Sh("xargs <../ran"), round[1])
	}
}

func TestAWaiverIsRecordedAndCoversOnlyTheChecks(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n; put other/b x")
	y.check("false")
	y.sub.Waiver = "the runner\nis down"
	Equal(t, "failures", failures(y.judge()), "ownership: other/b")
	y.agent("git checkout -q other")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Skipped, "waived")
	y.land()
	Equal(t, "trailers", y.Sh("git log -1 --format='%(trailers)'"), "Sluice-Task: t\nSluice-Waived: checks: the runner^Jis down")
}

func TestMessageHooksHaveTheLastWord(t *testing.T) {
	t.Parallel()
	y := newFixture(t, hook("commit-msg", `grep -q ^feat "$1" && echo Change-Id: I1 >>"$1"`), "put mine/new n")
	y.sub.Message = "Add it"
	v := y.judge()
	y.expect(v, mergegate.StepChecks, mergegate.Warn, "commit-msg hook: it refuses the draft")
	_, err := y.gate.Commit(t.Context(), v, "Add it", nil)
	Refused(t, err, "commit-msg hook refused")
	l := Must(y.gate.Commit(t.Context(), v, "feat: add it\n\n---\n# kept", nil))(t)
	Equal(t, "message", y.Sh("git log -1 --format=%B "+string(l.To)), "feat: add it\n\n---\n# kept\n\nSluice-Task: t\nChange-Id: I1")
}

func TestSetupComesBeforeAMessageHookEvenWithNoChecks(t *testing.T) {
	t.Parallel()
	y := newFixture(t, hook("commit-msg", "test -e node_modules"), work)
	y.sub.Setup, y.sub.Message = "mkdir node_modules", "Land it"
	y.land()
}
