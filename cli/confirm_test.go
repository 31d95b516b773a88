package cli

import (
	"strings"
	"testing"

	"sluice/supervisor/api"
)

func TestOnlyAYesOnATerminalConfirms(t *testing.T) {
	for _, c := range []struct {
		args     []string
		method   api.MethodName
		question string
	}{
		{[]string{"discard", "api"}, api.Discard.Name, "Discard api, with 2 changed files? [y/N] "},
		{[]string{"merge", "api"}, api.Merge.Name, "Merge api? [y/N] "},
		{[]string{"undo"}, api.Undo.Name, "Undo the merge of api into main"},
		{[]string{"pr", "api"}, api.Propose.Name, "Push api to origin"},
		{[]string{"up"}, api.Launch.Name, "start 1 task? [y/N] "},
		{[]string{"new", "api"}, api.Launch.Name, "start 1 task? [y/N] "},
	} {
		t.Run(c.args[0], func(t *testing.T) {
			s := newSupervisor(t, ready)
			answers(s, api.Watch.Name, api.View{LastLanding: &api.Landing{Task: "api", Base: "main", Commit: "0123456789abcdef"}})
			answers(s, api.Gate.Name, passing)
			answers(s, api.Destination.Name, api.Push{Remote: "origin"})
			answers(s, api.Preview.Name, api.LaunchPreview{Starts: []string{"api"}, Unapproved: true})
			s.stdin = strings.NewReader("y\n")
			contains(t, s.run(1, c.args...).stderr, "add --yes")
			for _, typed := range []string{"\n", "n\n", "yesterday\n", "\x04"} {
				s.types(typed)
				contains(t, s.run(1, c.args...).stderr, c.question, "nothing was changed")
			}

			s.reply(c.method, api.Reply{Done: true}) // until here, a call fails the test
			s.types(" Yes\n")
			s.run(0, c.args...)
			s.stdin = strings.NewReader("")
			if got := s.run(0, append(c.args, "--yes")...); strings.Contains(got.stderr, "[y/N]") {
				t.Errorf("--yes asked %q", got.stderr)
			}
			if calls := received[any](s, c.method); len(calls) != 2 {
				t.Errorf("%s was called with %v, want two calls", c.method, calls)
			}
		})
	}
}

func TestAYesIsForTheWorkThatWasShownAndStdoutStaysJSON(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Gate.Name, passing)
	answers(s, api.Merge.Name, api.Outcome{Task: "api", Landed: true})
	s.types("y\n")
	got := s.run(0, "merge", "api", "--json")
	contains(t, got.stderr, "checks", "Merge api?")
	if outcomes := decode[[]api.Outcome](t, got.stdout); len(outcomes) != 1 || !outcomes[0].Landed {
		t.Errorf("got %+v", outcomes)
	}
	if approved := received[api.MergeRequest](s, api.Merge.Name)[0].Tasks[0].Work; approved != passing.Work {
		t.Errorf("approved %q", approved)
	}
}

func TestMergeRefusesAFailingTaskWithoutAsking(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Gate.Name, failing)
	s.types("y\n")
	if got := s.run(1, "merge", "api"); strings.Contains(got.stderr, "[y/N]") {
		t.Errorf("it asked %q", got.stderr)
	}
}

func TestMergeExitsWith1UnlessEveryTaskIsMerged(t *testing.T) {
	s := newSupervisor(t)
	answers(s, api.Merge.Name, api.Outcome{Task: "form", Refusal: "form conflicts"}, api.Outcome{Task: "api", Landed: true})
	got := s.run(1, "merge", "form", "api", "--yes")
	contains(t, got.stdout, "Merged api")
	contains(t, got.stderr, "form conflicts")
}

func TestTheYesFlagNeitherDiscardsRivalsNorDeletesIgnoredFiles(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Merge.Name, api.Outcome{Task: "api", Landed: true, Rivals: []string{"api-2"}})
	contains(t, s.run(0, "merge", "api", "--yes").stdout, "api-2 is still open")
	answers(s, api.Discard.Name, api.Removal{Left: true, Excess: true, Notes: []string{"its ignored files are past the limit"}})
	contains(t, s.run(0, "discard", "api", "--yes").stdout, "past the limit")
	if calls := received[api.DiscardRequest](s, api.Discard.Name); len(calls) != 1 || calls[0].Force {
		t.Errorf("got %+v", calls)
	}
}

func TestUpLaunchesThePlanThatItShowedAndOpensTheDashboardOnATerminal(t *testing.T) {
	s := newSupervisor(t)
	answers(s, api.Preview.Name, api.LaunchPreview{Starts: []string{"api"}, Digest: "shown"})
	contains(t, s.run(0, "up", "--dry-run").stdout, "Permissions")
	answers(s, api.Launch.Name, []api.Task{ready})
	contains(t, s.run(0, "up", "--yes").stdout, "Started api on branch sluice/api.")
	if digest := received[api.LaunchRequest](s, api.Launch.Name)[0].Digest; digest != "shown" {
		t.Errorf("launched %q", digest)
	}
	contains(t, s.run(1).stderr, "needs a terminal")
	for _, flag := range []string{"--detach", "--json", "--yes"} {
		s.stdout = s.types("")
		s.run(0, "up", "--yes", flag)
	}
	if len(s.dashboards) != 1 || s.dashboards[0].Task != "api" {
		t.Errorf("opened %+v", s.dashboards)
	}
}
