package fleet_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
)

// world runs a fleet on a fake clock, the way the supervisor's loop does.
type world struct {
	*fleet.Fleet
	t       *testing.T
	now     time.Time
	records []fleet.Record
}

func newWorld(t *testing.T, tasks ...plan.Task) *world {
	w := &world{Fleet: &fleet.Fleet{}, t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.do("", &fleet.Approved{Plan: &plan.Plan{
		Parallel: 5,
		Breaker:  plan.Breaker{Failures: 3, Window: plan.Duration(time.Minute), Wait: plan.Duration(5 * time.Minute)},
		Watchdog: plan.Watchdog{Silence: plan.Duration(10 * time.Minute), Repeats: 3},
	}})
	for _, spec := range tasks {
		w.do("", &fleet.Created{Spec: spec, Provider: "acme" + spec.Agent, Hooked: true})
		if w.Task(spec.Name).Phase == fleet.Starting {
			w.do(spec.Name, &fleet.Started{Pid: 1}, &fleet.Began{Conversation: "c"}, &fleet.Acting{Activity: agent.Working})
		}
	}
	t.Cleanup(w.checkReplay)
	return w
}

func named(names ...string) (tasks []plan.Task) {
	for _, name := range names {
		tasks = append(tasks, plan.Task{Name: name, Attempts: 2})
	}
	return tasks
}

func (w *world) do(task string, events ...fleet.Event) {
	var due []fleet.Record
	for _, e := range events {
		due = append(due, fleet.Record{At: w.now, Task: task, Event: e})
	}
	for round := 0; len(due) > 0 || round == 0; round++ {
		if round > 100 {
			w.t.Fatalf("the rules never settle: %v", due)
		}
		for _, r := range due {
			w.Apply(r)
		}
		w.records, due = append(w.records, due...), w.Due(w.now)
	}
}

// pass moves the clock on, waking only when the fleet asked to be woken.
func (w *world) pass(d time.Duration) {
	end := w.now.Add(d)
	for wake := w.Wake(w.now); !wake.IsZero() && !wake.After(end); wake = w.Wake(w.now) {
		w.now = wake
		w.do("")
	}
	w.now = end
}

// want checks every task's state, written as "working held:budget".
func (w *world) want(states string) {
	w.t.Helper()
	var got []string
	for _, t := range w.Tasks {
		state := string(t.State())
		if t.State() == fleet.Held {
			state += ":" + w.Why(t)
		}
		got = append(got, state)
	}
	if strings.Join(got, " ") != states {
		w.t.Fatalf("states are %q, want %q", got, states)
	}
}

func (w *world) wantInbox(kinds ...fleet.ItemKind) []fleet.Item {
	w.t.Helper()
	items := w.Pending()
	for i, item := range items {
		if len(items) != len(kinds) || item.Kind != kinds[i] {
			w.t.Fatalf("the inbox holds %+v, want %v", items, kinds)
		}
	}
	if len(items) < len(kinds) {
		w.t.Fatalf("the inbox is empty, want %v", kinds)
	}
	return items
}

func (w *world) count(kind fleet.Kind) (n int) {
	for _, r := range w.records {
		if r.Kind() == kind {
			n++
		}
	}
	return n
}

// checkReplay shows that the stored records alone give the same state.
func (w *world) checkReplay() {
	replayed := &fleet.Fleet{}
	for _, r := range w.records {
		data, _ := json.Marshal(r.Event)
		e, err := fleet.Decode(r.Kind(), data)
		if err != nil {
			w.t.Fatalf("%T can't be stored: %v", r.Event, err)
		}
		replayed.Apply(fleet.Record{At: r.At, Task: r.Task, Event: e})
	}
	got, _ := json.Marshal(replayed)
	if want, _ := json.Marshal(w.Fleet); string(got) != string(want) {
		w.t.Errorf("replayed:\n%s\nlive:\n%s", got, want)
	}
}

func TestUnknownIsShownAsUnknownUntilTheAgentSignals(t *testing.T) {
	w := newWorld(t)
	w.do("", &fleet.Created{Spec: plan.Task{Name: "a"}, Hooked: true})
	w.do("a", &fleet.Started{Pid: 1})
	w.want("starting")
	w.do("a", &fleet.Acting{Activity: agent.Unknown})
	w.want("unknown")
	if w.Task("a").Usage.Knows(fleet.Turns) {
		t.Error("turns are known before any hook came up")
	}
	w.do("a", &fleet.Spent{Usage: w.Price(agent.Response{Model: "unheard-of", Input: 10})})
	if usage := w.Task("a").Usage; !usage.Unpriced || usage.Tokens != 10 {
		t.Errorf("a response of unknown price gave %+v", usage)
	}
}

func TestTheInboxPutsTheMostPressingFirstAndKeepsADismissedItemAway(t *testing.T) {
	w := newWorld(t, named("a", "b", "c")...)
	w.do("a", &fleet.Stalled{Silent: true})
	w.do("b", &fleet.Ended{Failed: true, Crashed: true, Reason: "exit 3"})
	w.do("c", &fleet.ItemOpened{Item: fleet.Item{Kind: fleet.Permission}})
	items := w.wantInbox(fleet.Permission, fleet.Crash, fleet.Stall)
	w.want("working failed blocked")

	w.do("a", &fleet.ItemClosed{ID: items[2].ID, Answer: "dismiss"})
	w.do("c", &fleet.Ended{})
	w.wantInbox(fleet.Crash)
	w.do("a", &fleet.Stalled{})
	w.do("a", &fleet.Stalled{Silent: true})
	w.do("b", &fleet.Launching{})
	w.wantInbox(fleet.Stall)
}

func TestAnAnswerIsAKeyANameALabelOrANumber(t *testing.T) {
	item := fleet.Item{Kind: fleet.Permission, Choices: fleet.Choices(fleet.Allow, fleet.Always, fleet.Deny)}
	for _, answer := range []string{"a", "ALWAYS", "always allow this", " 2 "} {
		if choice, err := item.Choose(answer); err != nil || choice.Verb != fleet.Always {
			t.Errorf("%q gave %+v, %v", answer, choice, err)
		}
	}
	if _, err := item.Choose("maybe"); err == nil || !strings.Contains(err.Error(), "allow, always, deny") {
		t.Errorf("a wrong answer gave %v", err)
	}
	question := fleet.Item{Kind: fleet.Question, Choices: fleet.Options([]string{"red"}, 1)}
	if choice, _ := question.Choose("neither"); choice.Label != "neither" {
		t.Errorf("a question's own words gave %+v", choice)
	}
}

func TestWorkGoesBackWhileAttemptsLast(t *testing.T) {
	w := newWorld(t, named("a")...)
	for range 2 {
		w.do("a", w.Task("a").RejectEvent("wrong"))
		w.want("working")
	}
	w.do("a", w.Task("a").RejectEvent("still wrong"))
	w.want("blocked")
	w.wantInbox(fleet.BadHandoff)
	w.do("a", &fleet.Prompted{Typed: true})
	w.wantInbox()
	if w.OwesHandoff(w.Task("a")) {
		t.Error("a turn that the user typed would be reminded")
	}
	w.do("a", &fleet.Prompted{})
	if !w.OwesHandoff(w.Task("a")) {
		t.Error("a turn that Sluice sent would not be reminded")
	}
}

func TestARivalThatLandsStandsInForTheTaskThatWasNamed(t *testing.T) {
	w := newWorld(t, plan.Task{Name: "a", Rivals: "a"}, plan.Task{Name: "a2", Rivals: "a"}, plan.Task{Name: "next", After: []string{"a"}})
	w.do("a", &fleet.Ended{}, &fleet.TaskDiscarded{})
	w.want("discarded working queued")
	w.wantInbox(fleet.Upstream)
	w.do("a2", &fleet.Landed{Landing: fleet.Landing{Task: "a2", From: "1", To: "2", Keep: true}})
	w.want("discarded working starting")
	w.wantInbox()
}
