package mergegate_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/mergegate"
	"sluice/plan"
	. "sluice/testkit/gitrepo"
)

// suite has a test for each of three values, and counts its runs.
const suite = `put mine/values a b c; put mine/run.sh 'set -e' 'for t in mine/tests/*.sh; do sh $t; done'
for v in a b c; do put mine/tests/$v.sh "grep -q $v mine/values"; done`

func suiteFixture(t *testing.T, work string) *fixture {
	y := newFixture(t, suite, work)
	y.check("echo >>" + y.Top + "/runs; sh mine/run.sh")
	return y
}

func unaccepted(v mergegate.Verdict) string {
	var paths []string
	for _, finding := range v.Unaccepted() {
		paths = append(paths, finding.Path)
	}
	return strings.Join(paths, " ")
}

func TestATaskThatTouchesNoDefinitionRunsTheChecksOnce(t *testing.T) {
	t.Parallel()
	y := suiteFixture(t, `put mine/values a b x d; put mine/tests/c.sh 'grep -q x mine/values'; put mine/tests/d.sh 'grep -q d mine/values'`)
	v := y.judge()
	y.expect(v, mergegate.StepChecks, mergegate.Pass, "")
	Equal(t, "runs", y.Sh("wc -l <../runs | xargs"), "1")
	for _, file := range v.Files {
		Equal(t, "the note on "+file.Path, file.Note, "")
	}
}

func TestAChangeThatTheChecksPassWithoutIsOnlyNoted(t *testing.T) {
	t.Parallel()
	y := suiteFixture(t, "rm mine/tests/a.sh; put mine/.gitignore x; put .github/workflows/ci.yml c")
	y.sub.Rules.Map.Owns = nil
	v := y.judge()
	var notes []string
	for _, file := range v.Files {
		notes = append(notes, file.Note)
	}
	Equal(t, "verdict", fmt.Sprint(v.Pass, notes), "true [changes CI or a git hook changes what git sees deletes a test file]")
	y.judge()
	Equal(t, "runs, with both remembered", y.Sh("wc -l <../runs | xargs"), "2")
}

func TestTheChangeThatMakesTheDifferenceIsNamed(t *testing.T) {
	t.Parallel()
	y := suiteFixture(t, "put mine/values a c; rm mine/tests/a.sh mine/tests/b.sh; put mine/.eslintrc {}")
	v := y.judge()
	y.expect(v, mergegate.StepChecks, mergegate.Fail, "mine/tests/b.sh deletes a test file, and without that tests fails")
	Equal(t, "findings", unaccepted(v), "mine/tests/b.sh")
	Equal(t, "the run shown", y.lastRun(v).Name, "tests, as main has it")

	y.sub.Accepted = []string{v.Findings()[0].Fingerprint}
	y.expect(y.judge(), mergegate.StepChecks, mergegate.Warn, "accepted: mine/tests/b.sh")
	y.agent("put mine/values c")
	Equal(t, "findings once another deleted test would fail", unaccepted(y.judge()), "mine/tests/a.sh")
}

func TestTwoChangesThatCoverForEachOtherAreBothNamed(t *testing.T) {
	t.Parallel()
	y := suiteFixture(t, "put mine/values a c; rm mine/tests/b.sh; put mine/run.sh true")
	Equal(t, "findings", unaccepted(y.judge()), "mine/run.sh mine/tests/b.sh")
}

func TestAcceptingOneEditDoesNotAcceptTheNext(t *testing.T) {
	t.Parallel()
	y := suiteFixture(t, "put mine/values a; put mine/run.sh 'sh mine/tests/a.sh'")
	y.sub.Accepted = []string{y.judge().Findings()[0].Fingerprint}
	Equal(t, "pass", y.judge().Pass, true)
	y.agent("put mine/run.sh true")
	Equal(t, "findings", unaccepted(y.judge()), "mine/run.sh")
}

func TestAHookAndAContractCannotBeWeakenedEither(t *testing.T) {
	t.Parallel()
	const work = "put mine/values a c; rm mine/tests/b.sh"
	hooked := newFixture(t, suite+"\n"+hook("pre-commit", "sh mine/run.sh"), work)
	Equal(t, "findings with a hook", unaccepted(hooked.judge()), "mine/tests/b.sh")
	bound := newFixture(t, suite, work)
	bound.sub.Contracts = []plan.Contract{{Name: "values", Check: "sh mine/run.sh"}}
	Equal(t, "findings with a contract", unaccepted(bound.judge()), "mine/tests/b.sh")
}
