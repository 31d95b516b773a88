package main

import (
	"strings"
	"testing"

	"sluice/mergegate"
	"sluice/worktree"
)

func TestOnlyTheGatesOwnObjectionsCountAsStops(t *testing.T) {
	changed := []mergegate.File{{Change: worktree.Change{Path: "a"}}}
	checks := func(patch string) []mergegate.Step {
		runs := []mergegate.Run{{Status: mergegate.Fail, Patch: patch}}
		return []mergegate.Step{{Name: mergegate.StepChecks, Status: mergegate.Fail, Detail: "tests: exit 1", Runs: runs}}
	}
	for name, c := range map[string]struct {
		verdict mergegate.Verdict
		want    outcome
		reason  string
	}{
		"no change":       {mergegate.Verdict{Pass: true}, empty, ""},
		"a pass":          {mergegate.Verdict{Pass: true, Files: changed}, passed, ""},
		"a note":          {mergegate.Verdict{Pass: true, Files: []mergegate.File{{Change: changed[0].Change, Note: "is a test"}}}, noted, "a is a test"},
		"a failing check": {mergegate.Verdict{Files: changed, Steps: checks("")}, failing, "tests: exit 1"},
		"a rewrite":       {mergegate.Verdict{Files: changed, Steps: checks("diff")}, stopped, "tests: exit 1"},
		"a finding":       {mergegate.Verdict{Files: changed, Steps: []mergegate.Step{{Findings: []mergegate.Finding{{Path: "a_test.go"}}}}}, stopped, "a_test.go"},
	} {
		if got, reasons := classify(c.verdict); got != c.want || !strings.Contains(strings.Join(reasons, "\n"), c.reason) {
			t.Errorf("%s is %s with %q, want %s with %q", name, got, reasons, c.want, c.reason)
		}
	}
}
