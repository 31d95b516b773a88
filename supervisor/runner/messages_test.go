package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/fault"
	"sluice/safe"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/testkit/storetest"
)

// slowAdapter takes longer over a longer message, so that a later one could overtake it.
type slowAdapter struct {
	agent.Run
	got []string
}

func (a *slowAdapter) Send(_ context.Context, text string) error {
	time.Sleep(time.Duration(len(text)) * time.Second)
	a.got = append(a.got, text)
	return nil
}

func pausedRun(t *testing.T) (*storetest.Fixture, *Run, *slowAdapter) {
	f, adapter := storetest.New(t, "api").Serve(), &slowAdapter{}
	r := &Runner{Store: f.Store, Environments: environment.New(f.Store, nil, holder.Launcher{}, t.TempDir())}
	run := &Run{Task: "api", runner: r, adapter: adapter}
	run.ctx, run.cancel = context.WithCancel(f.Context())
	f.Do(func(tx *store.Tx) {
		r.tasks.Get(tx, "api").run = run
		tx.Record("api", &fleet.Paused{On: true})
		_ = tx.Background("api", "sending", func() { r.deliverMessages(run) })
	})
	return f, run, adapter
}

func TestMessagesWaitForAHoldAndArriveInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, run, adapter := pausedRun(t)
		sent := []string{"the longest comes first", "a shorter one", "last"}
		for _, text := range sent {
			f.Do(func(tx *store.Tx) { run.runner.Tell(tx, "api", text) })
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		if len(adapter.got) > 0 {
			t.Fatalf("a paused agent got %q", adapter.got)
		}
		f.Record("api", &fleet.Paused{})
		if err := run.Deliver("!"); err != nil || !slices.Equal(adapter.got, append(sent, "!")) {
			t.Errorf("it got %q (%v)", adapter.got, err)
		}
	})
}

func TestAMessageThatAStopOvertakesIsAccountedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, run, _ := pausedRun(t)
		f.Do(func(tx *store.Tx) { run.runner.Tell(tx, "api", "Use tabs.\nAlways.") })
		result := make(chan error)
		safe.Go("sending", func() { result <- run.Deliver("And this.") })
		synctest.Wait()
		run.cancel()
		f.Do(func(tx *store.Tx) { run.runner.dropMessages(tx, run) })
		if err := <-result; err == nil {
			t.Error("a message that was never sent counts as delivered")
		}
		if notices := f.Journal.Replay().Notices; len(notices) != 1 || !strings.HasSuffix(notices[0].Text, "message: Use tabs.") {
			t.Errorf("the notices are %v", notices)
		}
	})
}

func TestOnlyAHandoffThatFollowsTheUsersMessageAnswersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, run, _ := pausedRun(t)
		f.Do(func(tx *store.Tx) { tx.Task("api").Spec.AutoMerge = true })
		want := func(when string, waits bool) {
			t.Helper()
			if got := f.Task("api").Interventions; (got.Interruption != "") != waits {
				t.Errorf("%s: got %+v", when, got)
			}
		}
		takes := func(text string) { f.Do(func(tx *store.Tx) { run.Prompted(tx, text) }) }
		if err := run.runner.Send(api.Call{}, api.SendRequest{Task: "api", Text: "Wait."}); err != nil {
			t.Fatal(err)
		}
		f.Record("api", &fleet.Paused{}, &fleet.HandedOff{})
		want("a handoff while the message waits", true)
		synctest.Wait()
		f.Record("api", &fleet.HandedOff{})
		takes("Wait.")
		want("a handoff before the CLI has read it", true)
		f.Record("api", &fleet.HandedOff{})
		want("the next handoff", false)
		if err := run.Deliver("A contract has changed."); err != nil {
			t.Fatal(err)
		}
		takes("A contract has changed.")
		want("a message of Sluice's own", false)
	})
}

type refusingAdapter struct {
	agent.Run
	refusal error
}

func (a refusingAdapter) Send(context.Context, string) error { return a.refusal }

func TestAMessageThatTheAgentRefusesHoldsNoMergeAndAnswersNoQuestion(t *testing.T) {
	for refusal, holds := range map[error]bool{fault.Refuse("a menu is open"): false, errors.New("it was half written"): true} {
		synctest.Test(t, func(t *testing.T) {
			f, run, _ := pausedRun(t)
			f.Record("api", &fleet.Paused{})
			f.Do(func(tx *store.Tx) {
				tx.Task("api").Spec.AutoMerge, run.adapter = true, refusingAdapter{refusal: refusal}
			})
			f.Record("api", &fleet.ItemOpened{Item: fleet.Item{Kind: fleet.Question, Text: "Which?", AtTurnEnd: true}})
			err := run.runner.Send(api.Call{}, api.SendRequest{Task: "api", Text: "Wait."})
			f.Do(func(tx *store.Tx) {
				if open := tx.ClosingQuestion(tx.Task("api")); (open == nil) != holds {
					t.Errorf("%v: the question is %+v", refusal, open)
				}
			})
			if got := f.Task("api").Interventions; !errors.Is(err, refusal) || (got != fleet.Interventions{}) != holds {
				t.Errorf("%v: got %v and %+v", refusal, err, got)
			}
		})
	}
}
