package fleet_test

import (
	"testing"
	"time"

	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
)

func (w *world) fail(task string, kind agent.FailureKind, message string) {
	w.do(task, &fleet.APIFailed{Provider: w.Task(task).Provider, Failure: agent.Failure{Kind: kind, Message: message}})
}

func (w *world) succeed(task string) {
	w.do(task, &fleet.Spent{Usage: fleet.Usage{Turns: 1}, Provider: w.Task(task).Provider})
}

func TestTheBreakerOpensProbesDoublesAndCloses(t *testing.T) {
	w := newWorld(t, append(named("a", "b", "c"), plan.Task{Name: "d", Agent: "other"})...)
	w.fail("a", agent.RateLimit, "429")
	w.fail("b", agent.Server, "500")
	w.want("working working working working")
	w.fail("c", agent.Timeout, "timed out")
	const open, probing = "held:breaker held:breaker held:breaker working", "working held:breaker held:breaker working"
	w.want(open)

	w.succeed("b") // in progress before it opened, so it proves nothing
	w.pass(5*time.Minute - time.Second)
	w.want(open)
	if w.Unavailable("acme", w.now) == "" || w.count("retried") != 0 {
		t.Fatal("something may call through the open breaker")
	}
	w.pass(time.Second)
	w.want(probing)
	if w.count("retried") != 1 {
		t.Fatalf("%d probes went out", w.count("retried"))
	}

	w.fail("a", agent.RateLimit, "429")
	w.pass(10*time.Minute - time.Second)
	w.want(open)
	w.pass(time.Second)
	w.want(probing)
	w.succeed("a")
	w.want("working working working working")
	if w.count("retried") != 4 {
		t.Errorf("%d retries in all, want two probes and two agents let go", w.count("retried"))
	}
}

func TestWhatDoesNotOpenTheBreaker(t *testing.T) {
	for name, run := range map[string]func(*world){
		"failures spread over more than the window": func(w *world) {
			for _, message := range []string{"1", "2", "3"} {
				w.fail("a", agent.Server, message)
				w.pass(31 * time.Second)
			}
		},
		"a success in between": func(w *world) {
			w.fail("a", agent.Server, "500")
			w.fail("a", agent.Server, "500")
			w.succeed("b")
			w.fail("a", agent.Server, "500")
		},
		"errors that only the user can fix": func(w *world) {
			w.fail("a", agent.Login, "401")
			w.fail("b", agent.BadRequest, "400")
			w.fail("a", agent.BadRequest, "another 400")
			w.pass(time.Hour)
			w.wantInbox(fleet.APIError, fleet.APIError)
			w.want("blocked blocked")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, named("a", "b")...)
			if run(w); w.count("breaker_opened") > 0 {
				t.Error("it opened")
			}
		})
	}
}

func TestTheVerySameErrorOpensTheBreakerWhateverItsStatus(t *testing.T) {
	w := newWorld(t, named("a", "b")...)
	for range 3 {
		w.pass(time.Hour)
		w.fail("a", agent.Login, "bad key")
	}
	w.want("held:breaker held:breaker")
}

func TestAnotherAgentProbesWhenTheProbeIsStopped(t *testing.T) {
	w := newWorld(t, named("a", "b")...)
	for range 3 {
		w.fail("a", agent.Server, "500")
	}
	w.pass(5 * time.Minute)
	w.want("working held:breaker")
	w.do("a", &fleet.Ended{})
	w.want("stopped working")
}
