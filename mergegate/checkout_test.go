package mergegate_test

import (
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
)

const hasNoCR = "test $(wc -c <other/b) = 2"

func TestAnEarlierTreesAttributesNeverDecideAVerdict(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{"an ordinary check": "", "one that hides a file": "git update-index --skip-worktree mine/a; "} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "", "put other/.gitattributes '* text eol=crlf'")
			y.check(before + hasNoCR)
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "tests: exit") // so it passes on the base
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "tests: exit")
			y.agent("rm other/.gitattributes; put mine/new n")
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
		})
	}
}

func TestNoPassOrInstallOutlastsTheCheckoutSettings(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"a filter":        "git config filter.crypt.smudge 'sed s/b/bb/'; git config filter.crypt.clean 'sed s/bb/b/'",
		"line endings":    "git config core.autocrlf true",
		"info/attributes": "put .git/info/attributes 'b text eol=crlf'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "put .gitattributes 'b filter=crypt'", "put mine/new n")
			y.sub.Setup = "wc -c <other/b >" + y.Top + "/size"
			y.check("grep -q 2 " + y.Top + "/size")
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
			y.Sh(change)
			y.expect(y.judge(), mergegate.StepChecks, mergegate.Fail, "")
		})
	}
}

func TestOtherSettingsCostNoPassAndNoCheckout(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "put .gitattributes '*.png binary'", "put mine/new 1")
	y.check("test -e ../first || touch -r other/b ../first; test ! other/b -nt ../first")
	y.judge()
	y.Sh("git config core.editor ed; git config lfs.repositoryformatversion 0")
	Equal(t, "remembered", y.lastRun(y.judge()).Cached, true)
	y.agent("put mine/new 2")
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Pass, "")
}

func TestAMessageHookHasItsInstallAfterATreeWithOtherAttributes(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "put .git/hooks/commit-msg '#!/bin/sh' 'test -e node_modules/lint'; chmod +x .git/hooks/commit-msg",
		"put mine/.gitattributes '*.png binary'")
	y.sub.Setup, y.sub.Message = "mkdir node_modules; touch node_modules/lint", "Work"
	y.check("test ! -e mine/.gitattributes")
	v := y.judge()
	Equal(t, "the last run", y.lastRun(v).Name+" "+string(y.lastRun(v).Status), "commit-msg hook pass")
}

func TestARewriteFailsOnTheBaseOnlyIfItIsOfTheSameFiles(t *testing.T) {
	t.Parallel()
	for work, same := range map[string]bool{"put mine/new n": true, "mv mine/8 mine/9": false} { // a verdict names only the first few
		t.Run(work, func(t *testing.T) {
			t.Parallel()
			y := newFixture(t, "for n in 1 2 3 4 5 6 7 8; do put mine/$n x; done", work)
			y.check("for file in mine/[0-9]; do echo y >>$file; done")
			Equal(t, "it fails on the base", y.lastRun(y.judge()).FailsOnBase, same)
		})
	}
}
