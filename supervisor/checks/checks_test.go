package checks

import (
	"context"
	"strings"
	"testing"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plan"
	"sluice/plan/handoff"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/testkit/storetest"
	"sluice/worktree"
)

func TestAVerdictHoldsUntilOneOfItsInputsChanges(t *testing.T) {
	record := func(event fleet.Event) func(*store.Tx) { return func(tx *store.Tx) { tx.Record("api", event) } }
	for name, c := range map[string]struct {
		change   func(*store.Tx)
		outdated bool
	}{
		"the same plan, read again": {func(tx *store.Tx) { tx.Plan = new(*tx.Plan) }, false},
		"spend":                     {record(&fleet.Spent{Usage: fleet.Usage{Turns: 1}}), false},
		"the handoff is verified":   {record(&fleet.HandoffJudged{Stage: fleet.Verified}), false},
		"the handoff is rejected":   {record(&fleet.HandoffJudged{Stage: fleet.Rejected}), true},
		"a new handoff":             {record(&fleet.HandedOff{Handoff: fleet.Handoff{Report: &handoff.Handoff{}, Stage: fleet.Checking}}), true},
		"a grant":                   {record(&fleet.Granted{Patterns: []string{"web/"}}), true},
		"an accepted finding":       {record(&fleet.FindingAccepted{}), true},
		"a sync":                    {record(&fleet.Synced{Base: "newer"}), true},
		"another check":             {record(&fleet.Approved{Plan: &plan.Plan{Checks: []plan.Check{{Name: "lint", Run: "false"}}}}), true},
	} {
		f := storetest.New(t, "api")
		f.Record("api", &fleet.HandedOff{Handoff: fleet.Handoff{Report: &handoff.Handoff{}, Stage: fleet.Checking}})
		checks := &Checks{Store: f.Store, Workspaces: workspace.New(f.Store, nil, "")}
		f.Do(func(tx *store.Tx) {
			run := &Run{task: "api", inputs: checks.inputsOf(tx, "api")}
			c.change(tx)
			if got := checks.Outdated(tx, run); got != c.outdated {
				t.Errorf("after %s, outdated is %t", name, got)
			}
		})
	}
}

func TestANewHandoffEndsOnlyTheRunForTheOneThatItReplaces(t *testing.T) {
	for name, c := range map[string]struct {
		work                worktree.OID
		joined, left, ended bool // the user
	}{
		"other work":            {work: "newer", ended: true},
		"the same work":         {work: workspace.Scan{}.Work()},
		"the user waits for it": {work: "newer", joined: true},
		"the user has left":     {work: "newer", joined: true, left: true, ended: true},
	} {
		f, ended := storetest.New(t, "api"), false
		checks := &Checks{Store: f.Store}
		run := &Run{priority: mergegate.NewPriority(mergegate.AgentAwaited), outdate: func() { ended = true }}
		if run.join(mergegate.AgentAwaited); c.joined {
			run.join(mergegate.Awaited)
		}
		if c.left {
			gone, leave := context.WithCancel(t.Context())
			leave()
			if _, err := checks.Await(gone, run, nil); err == nil {
				t.Errorf("%s: the wait has no error", name)
			}
		}
		f.Do(func(tx *store.Tx) {
			checks.tasks.Get(tx, "api").running = []*Run{run}
			checks.OnEvent(tx, fleet.Record{Task: "api", Event: &fleet.HandedOff{Handoff: fleet.Handoff{Work: c.work}}})
		})
		if ended != c.ended {
			t.Errorf("%s: ended is %t", name, ended)
		}
	}
}

func TestARunThatCannotStartEndsAtOnce(t *testing.T) {
	f := storetest.New(t, "api")
	checks := &Checks{Store: f.Store, Workspaces: workspace.New(f.Store, nil, "")}
	f.Exit()
	if _, err := checks.Await(t.Context(), checks.Start("api", workspace.Scan{}, Options{}), nil); err == nil || !strings.Contains(err.Error(), "shutting down") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWhatTheAgentCanFixGoesBackToIt(t *testing.T) {
	failing := func(onBase ...bool) mergegate.Step {
		step := mergegate.Step{Name: mergegate.StepChecks}
		for _, fails := range onBase {
			step.Runs = append(step.Runs, mergegate.Run{Status: mergegate.Fail, FailsOnBase: fails})
		}
		return step
	}
	for name, c := range map[string]struct {
		failed      []mergegate.Step
		stale, want bool
	}{
		"its own check":           {[]mergegate.Step{failing(false)}, false, true},
		"a check that was broken": {[]mergegate.Step{failing(true)}, false, false},
		"one of each":             {[]mergegate.Step{failing(true, false)}, false, true},
		"a conflict as well":      {[]mergegate.Step{failing(false), {Name: mergegate.StepConflicts}}, false, false},
		"an edited contract":      {[]mergegate.Step{{Name: mergegate.StepContract}}, false, true},
		"an old contract":         {[]mergegate.Step{{Name: mergegate.StepContract}}, true, false},
	} {
		if got := AgentCanFix(c.failed, c.stale); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestNoRunStartsForATaskThatClosedSinceItsScan(t *testing.T) {
	f := storetest.New(t, "api")
	checks := &Checks{Store: f.Store, Workspaces: workspace.New(f.Store, nil, "")}
	f.Record("api", &fleet.TaskDiscarded{})
	if _, err := checks.Await(t.Context(), checks.Start("api", workspace.Scan{}, Options{}), nil); !fault.IsMoot(err) {
		t.Errorf("got %v", err)
	}
}

func TestAFailureIsKnownByItsChecksAndNotByTheirOutput(t *testing.T) {
	failing := func(name, output string) fleet.Facts {
		runs := []mergegate.Run{{Name: name, Status: mergegate.Fail, Output: output}}
		return outcome(mergegate.Verdict{Steps: []mergegate.Step{{Name: mergegate.StepChecks, Status: mergegate.Fail, Runs: runs}}}).Facts
	}
	if lint := failing("lint", "3s"); lint != failing("lint", "4s") || lint == failing("test", "3s") {
		t.Errorf("lint has %q, again %q, and test %q", lint, failing("lint", "4s"), failing("test", "3s"))
	}
}
