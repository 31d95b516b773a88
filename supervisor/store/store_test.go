package store_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/plan"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/testkit/storetest"
)

func notices(f *storetest.Fixture) (text string) {
	for _, notice := range f.Journal.Replay().Notices {
		text += notice.Text + "\n"
	}
	return text
}

func TestTheIdleTimerWaitsForRecoveryAndForJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := storetest.New(t)
		runsAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			synctest.Wait()
			return f.Context().Err() == nil
		}
		release := store.Read(f.Store, (*store.Tx).KeepAlive)
		release()
		if !runsAfter(2 * time.Hour) {
			t.Fatal("it exited during a long recovery")
		}
		f.Do(func(tx *store.Tx) {
			tx.Serve()
			_ = tx.Go("", "working", func() error { time.Sleep(time.Hour); return nil })
		})
		if !runsAfter(time.Hour + 29*time.Second) {
			t.Fatal("it exited before it had been idle for 30 seconds")
		}
		if runsAfter(2 * time.Second) {
			t.Error("it stayed with nothing to do")
		}
	})
}

func TestAJobIsRefusedOnceItCouldNotRun(t *testing.T) {
	f := storetest.New(t)
	f.Exit()
	f.Do(func(tx *store.Tx) {
		for _, err := range []error{
			tx.Go("", "a job", func() error { t.Error("the job ran"); return nil }),
			tx.Background("", "a watcher", func() { t.Error("the watcher ran") }),
		} {
			if !errors.Is(err, store.ErrShuttingDown) {
				t.Errorf("got %v, want a refusal", err)
			}
		}
	})
}

func TestAPanicBecomesANoticeAndFreesTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := storetest.New(t, "api", "web").Serve()
		f.Do(func(tx *store.Tx) {
			_ = tx.Go("api", "a job", func() error { return f.Update(func(*store.Tx) error { panic("in a transaction") }) })
			_ = tx.Background("api", "a watcher", func() { panic("in a watcher") })
		})
		synctest.Wait()
		if text := notices(f); !strings.Contains(text, "in a transaction") || !strings.Contains(text, "in a watcher") {
			t.Errorf("the notices are:\n%s", text)
		}
		if web := f.Task("web"); !web.Running() || f.Context().Err() != nil {
			t.Errorf("the other task is %s", web.State())
		}
	})
}

func TestASleepIsTakenOffEveryRunningClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := storetest.New(t, "api")
		time.Sleep(time.Hour)
		f.Do(func(tx *store.Tx) {
			f.Slept = 8 * time.Hour
			morning := tx.Now()
			for _, state := range []*fleet.Fleet{tx.Fleet, f.Journal.Replay()} {
				if got := state.Task("api").Time(morning); got != time.Hour {
					t.Errorf("an hour's work and a night's sleep count as %v", got)
				}
			}
		})
	})
}

func TestADeadlineActsWithNoOtherEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := storetest.New(t, "api").Serve()
		budget, _ := plan.Budget{}.With([]string{"time=10m"})
		f.Record("api", &fleet.Budgeted{Budget: budget})
		began := time.Now()
		if err := f.Wait(t.Context(), func(tx *store.Tx) bool { return tx.Task("api").Hold != "" }); err != nil {
			t.Fatal(err)
		}
		if took := time.Since(began).Round(time.Second); took != 10*time.Minute {
			t.Errorf("it was held after %v", took)
		}
	})
}

func TestAFullDiskRefusesDecisionsAndKeepsFacts(t *testing.T) {
	f := storetest.New(t, "api")
	f.Journal.SetFull(true)
	if err := f.Commit("api", &fleet.Granted{Patterns: []string{"web/"}}); !errors.Is(err, storetest.ErrFull) || len(f.Task("api").Granted) > 0 {
		t.Errorf("a grant that could not be written gave %v and %v", err, f.Task("api").Granted)
	}
	f.Record("api", &fleet.Spent{Usage: fleet.Usage{Turns: 3}})
	if turns := f.Task("api").Usage.Turns; turns != 3 || !store.Read(f.Store, (*store.Tx).Flush) {
		t.Fatalf("%d turns are counted, or the journal isn't behind", turns)
	}
	f.Journal.SetFull(false)
	if store.Read(f.Store, (*store.Tx).Flush) || f.Journal.Replay().Task("api").Usage.Turns != 3 {
		t.Error("the spend did not reach the journal once there was room")
	}
}

func TestAnEffectSeesEveryEventOfItsTransaction(t *testing.T) {
	f, seen := storetest.New(t), 0
	f.Hooks.OnEvent = append(f.Hooks.OnEvent, func(tx *store.Tx, _ fleet.Record) { seen += len(tx.Tasks) })
	f.Record("", &fleet.Created{Spec: plan.Task{Name: "api"}}, &fleet.Created{Spec: plan.Task{Name: "web"}})
	if seen != 4 {
		t.Errorf("two effects saw %d tasks between them", seen)
	}
}

func TestACopiedHandoffDoesNotChangeWithTheState(t *testing.T) {
	f := storetest.New(t, "api")
	f.Record("api", &fleet.HandedOff{Handoff: fleet.Handoff{Work: "old", Stage: fleet.Checking}})
	copied := f.Task("api")
	f.Record("api", &fleet.HandoffJudged{Stage: fleet.Taken, Snapshot: "s", Work: "new"})
	if h := copied.Handoff; h.Work != "old" || h.Stage != fleet.Checking {
		t.Errorf("the copy is now %+v", *h)
	}
}
