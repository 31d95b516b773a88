package cli

import (
	"fmt"
	"strings"
	"testing"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

var (
	ready   = api.Task{Name: "api", State: fleet.Ready, Agent: "claude", Branch: "sluice/api", Changes: api.Totals{Files: 2, Added: 5}}
	passing = mergegate.Verdict{Task: "api", Pass: true, Work: "seen", Steps: []mergegate.Step{{Name: mergegate.StepChecks, Status: mergegate.Pass}}}
	failing = mergegate.Verdict{Task: "api", Steps: []mergegate.Step{{
		Name: mergegate.StepChecks, Status: mergegate.Fail, Detail: "tests failed",
		Runs: []mergegate.Run{{Name: "tests", Command: "make test", Status: mergegate.Fail, Output: "want 409\n"}},
	}}}
)

func TestBadUsageExitsWith2AndCallsNothing(t *testing.T) {
	s := newSupervisor(t)
	for line, want := range map[string]string{
		"nonsense":                      "unknown command",
		"show":                          "an argument is missing",
		"show a b":                      `"b" is one argument too many`,
		"show ":                         "is empty",
		"ls --nonsense":                 `See "sluice ls --help"`,
		"stop --all api":                "one argument too many",
		"merge api --waive ownership":   "only checks can be waived",
		"merge api --waive checks":      "--reason TEXT",
		"merge api form --message text": "one task at a time",
		"new api --":                    "command after -- is missing",
		"wait api --state asleep":       `"asleep" is not a state`,
		"answer first grant":            "not an item's number",
		"report --turns -1":             "can only add",
		"handoff -":                     api.EnvOutbox + " is not set",
		"completion csh":                "bash, zsh or fish",
	} {
		got := s.run(2, strings.Split(line, " ")...)
		contains(t, got.stderr, "sluice: ", want)
		if got.stdout != "" || len(s.Requests()) > 0 {
			t.Errorf("%s printed %q and called %v", line, got.stdout, s.Requests())
		}
	}
}

func TestTheKindOfTheSupervisorsErrorIsTheExitStatus(t *testing.T) {
	s := newSupervisor(t, ready)
	for status, kind := range map[int]fault.Kind{1: fault.Refused, 2: fault.Usage, 3: fault.Broken} {
		s.fails(api.Pause.Name, kind, "no such luck")
		if got := s.run(status, "pause", "api", "--json"); got != (result{stderr: "sluice: no such luck\n"}) {
			t.Errorf("got %q", got)
		}
	}
	s.reply(api.Pause.Name)
	contains(t, s.run(3, "pause", "api").stderr, "the supervisor went away")
}

func TestARepositoryProblemIsPrintedBesideARefusalThatOnlyHasItsWords(t *testing.T) {
	s := newSupervisor(t, ready)
	s.problem = worktree.ConfigError{Err: fault.Refuse("bad config")}
	s.fails(api.Resume.Name, fault.Refused, `no task is named "bad config"`)
	contains(t, s.run(1, "resume", "api").stderr, "sluice: bad config\n")
}

func TestARepositoryProblemIsPrintedOnce(t *testing.T) {
	s := newSupervisor(t, ready)
	s.problem = worktree.ConfigError{Err: fault.Refuse("bad config")}
	s.reply(api.Resume.Name, api.Reply{Done: true, Failure: api.FailureOf(fmt.Errorf("can't resume: %w", s.problem))})
	for _, got := range []result{s.run(0, "ls"), s.run(1, "resume", "api")} {
		if strings.Count(got.stderr, "bad config") != 1 {
			t.Errorf("got %q", got.stderr)
		}
	}
}

func TestLsPrintsATable(t *testing.T) {
	task := ready
	task.Usage, task.Budget.Turns = api.Usage{Turns: new(int64(3)), USD: new(1.5), Estimated: true}, 10
	lines := strings.Split(newSupervisor(t, task).run(0, "ls").stdout, "\n")
	for column, want := range map[string]string{"TASK": "api", "AGENT": "claude", "TURNS": "3/10", "COST": "~$1.50", "CHANGES": "2 files"} {
		if cell := string([]rune(lines[1])[strings.Index(lines[0], column):]); !strings.HasPrefix(cell, want) {
			t.Errorf("under %s is %q, want %q", column, cell, want)
		}
	}
}

func TestAnEmptyListIsAnArrayInJSON(t *testing.T) {
	s := newSupervisor(t)
	answers[api.Entry](s, api.Log.Name)
	for _, command := range []string{"ls", "inbox", "constraints", "log"} {
		if got := s.run(0, command, "--json"); got != (result{stdout: "[]\n"}) {
			t.Errorf("%s printed %q", command, got)
		}
	}
}

func TestAnAgentsControlCharactersNeverReachTheOutput(t *testing.T) {
	const text = "a\x1b[2J\u009b2J\x7fb"
	task := ready
	task.Goal, task.Reason = text, text
	s := newSupervisor(t, task)
	answers(s, api.Screen.Name, []string{text})
	answers(s, api.Patch.Name, []byte(text))
	s.fails(api.Resume.Name, fault.Refused, text)
	encoded := s.run(0, "show", "api", "--json")
	for _, got := range []result{
		encoded, s.run(0, "ls"), s.run(0, "show", "api"), s.run(0, "screen", "api"), s.run(0, "diff", "api"), s.run(1, "resume", "api"),
	} {
		if all := got.stdout + got.stderr; all == "" || strings.ContainsAny(all, "\x1b\u009b\x7f") {
			t.Errorf("got %q", all)
		}
	}
	if got := decode[api.Task](t, encoded.stdout).Goal; got != text {
		t.Errorf("the JSON holds %q", got)
	}
}

func TestAChangeIsReportedInWordsOrAsTheTask(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Send.Name, api.None{})
	if got := s.run(0, "send", "api", "Return", "409."); got != (result{stdout: "Sent to api.\n"}) {
		t.Errorf("got %q", got)
	}
	if got := decode[api.Task](t, s.run(0, "send", "api", "--json", "--", "-v").stdout); got.Name != "api" || got.State != fleet.Ready {
		t.Errorf("got %+v", got)
	}
	if sent := received[api.SendRequest](s, api.Send.Name); len(sent) != 2 || sent[0].Text != "Return 409." || sent[1].Text != "-v" {
		t.Errorf("sent %+v", sent)
	}
}

func TestGatePrintsTheLastVerdictAndExitsByIt(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Gate.Name, passing, failing)
	got := s.run(1, "gate", "api")
	contains(t, got.stdout, "tests failed", "│ $ make test", "│ want 409")
	contains(t, got.stderr, "--send-back")
	if decode[mergegate.Verdict](t, s.run(1, "gate", "api", "--json").stdout).Pass {
		t.Error("the JSON says that it passes")
	}
	answers(s, api.Gate.Name, failing, passing)
	contains(t, s.run(0, "gate", "api").stdout, "api passes the gate")
}

func TestWaitEndsAtTheStateOrTheTimeout(t *testing.T) {
	s := newSupervisor(t, ready)
	contains(t, s.run(1, "wait", "api", "--state", "merged", "--timeout", "1ms").stderr, "api is ready, not merged")
	answers(s, api.Watch.Name, api.View{Tasks: []api.Task{ready}}, api.View{Tasks: []api.Task{{Name: "api", State: fleet.Failed}}})
	contains(t, s.run(0, "wait", "api", "--state", "merged,failed").stdout, "api is failed.")
}

func TestStopSaysWhichWorkIsNotInASnapshot(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Stop.Name, api.StopReport{Unsaved: []api.Files{{Task: "api", Dir: "/trees/api", Failure: "disk full"}}})
	got := s.run(0, "stop", "api")
	contains(t, got.stderr, "disk full", "only in /trees/api")
	if got.stdout != "Stopped api.\n" {
		t.Errorf("got %q", got.stdout)
	}
}

func TestStopFailsWhenAProcessCouldNotBeEnded(t *testing.T) {
	s := newSupervisor(t, ready)
	answers(s, api.Stop.Name, api.StopReport{Saved: true, Survivors: map[string]int{"api": 2}})
	got := s.run(3, "stop", "api")
	contains(t, got.stderr, "api is not fully stopped: 2 of its processes")
	if got.stdout != "" {
		t.Errorf("got %q", got.stdout)
	}
}

func TestCompletionOffersTheTasksNotYetNamed(t *testing.T) {
	got := newSupervisor(t, ready, api.Task{Name: "form", State: fleet.Held}).run(0, "__complete", "merge", "api", "").stdout
	if !strings.HasPrefix(got, "form\theld\n:") {
		t.Errorf("got %q", got)
	}
}
