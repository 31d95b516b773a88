package mergequeue_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

func (f *fixture) wantBase(t *testing.T, tasks ...string) {
	t.Helper()
	var recorded []string
	state := f.Journal.Replay()
	for _, landing := range state.Landings {
		recorded = append(recorded, landing.Task)
	}
	if !slices.Equal(f.base, tasks) || !slices.Equal(recorded, tasks) || state.Move != nil {
		t.Errorf("the base has %v, the journal %v and the move %v; want %v", f.base, recorded, state.Move, tasks)
	}
}

func wantRefusal(t *testing.T, outcome api.Outcome, words string) {
	t.Helper()
	if outcome.Landed || !strings.Contains(outcome.Refusal, words) {
		t.Errorf("got %+v, want a refusal with %q", outcome, words)
	}
}

func TestTasksMergeInOrderPastOneThatFailsOrPanics(t *testing.T) {
	f := newFixture(t, "a", "b", "c", "d")
	f.during["verify b"] = func() error { return fault.Refuse("its checks fail") }
	f.during["commit c"] = func() error { panic("on purpose") }
	outcomes := f.merge(false, "a", "b", "c", "d")
	wantRefusal(t, outcomes[1], "its checks fail")
	wantRefusal(t, outcomes[2], "on purpose")
	f.wantBase(t, "a", "d")
	if !slices.Contains(f.steps, "rejected b") {
		t.Errorf("b was not sent back: %v", f.steps)
	}
}

func TestAMergeOnAFullDiskGetsOneMoreTry(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.during["commit a"] = func() error {
		delete(f.during, "commit a")
		return syscall.ENOSPC
	}
	f.during["commit b"] = func() error { return syscall.ENOSPC }
	wantRefusal(t, f.merge(false, "a", "b")[1], "no space")
	f.wantBase(t, "a")
}

func TestAutoMergeHeedsWhatComesAfterTheGateHasPassed(t *testing.T) {
	for words, event := range map[string]fleet.Event{
		"needed a grant": &fleet.Granted{Patterns: []string{"web/"}},
		"stopped by you": &fleet.Halted{Work: "api", Reason: "stopped by you"},
		"was discarded":  &fleet.TaskDiscarded{},
	} {
		f := newFixture(t, "api", "other")
		f.during["commit api"] = func() error { return f.Store.Commit("api", event) }
		wantRefusal(t, f.merge(true, "api", "other")[0], words)
		f.wantBase(t, "other")
	}
}

func TestADiscardIsRefusedFromTheMoveUntilTheCleanUp(t *testing.T) {
	for _, step := range []string{"land api", "finish api"} {
		f := newFixture(t, "api")
		var refusal error
		f.at(step, func() { refusal = f.discard("api") })
		f.merge(false, "api")
		if task := f.Task("api"); fault.KindOf(refusal) != fault.Refused || refusal == nil || task.Closing || task.Phase != fleet.Merged {
			t.Fatalf("a discard during %q gave %v, and the task is %s", step, refusal, task.State())
		}
		delete(f.during, step)
		if _, err := f.queue.Undo(api.Call{Context: t.Context()}, ""); err != nil {
			t.Errorf("the undo failed: %v", err)
		}
		f.wantBase(t)
	}
}

func TestAMergedPullRequestLeavesAnotherTasksMovePending(t *testing.T) {
	f := newFixture(t, "api", "web")
	f.at("land api", func() {
		f.Record("web", &fleet.Landed{Landing: fleet.Landing{Task: "web", To: "upstream"}})
		if move := f.Journal.Replay().Move; move == nil || move.Landing.Task != "api" {
			t.Errorf("a crash now would recover the move %v", move)
		}
	})
	f.merge(false, "api")
	f.wantBase(t, "api")
}

func TestCancelSparesOnlyAMoveThatHasBegun(t *testing.T) {
	for step, want := range map[string][]string{"verify a": {"a", "b"}, "commit a": {"a", "b"}, "land a": {"b"}} {
		f, waits := newFixture(t, "a", "b"), make(chan func() []string, 1)
		f.at(step, func() { waits <- store.Read(f.Store, f.queue.CancelAll) })
		wantRefusal(t, f.merge(false, "a", "b")[1], "was cancelled")
		if cancelled := (<-waits)(); !slices.Equal(cancelled, want) || len(f.base)+len(want) != 2 {
			t.Errorf("a stop during %q cancelled %v, and the base has %v", step, cancelled, f.base)
		}
	}
}

func TestABaseThatKeepsMovingIsGivenUpOn(t *testing.T) {
	f := newFixture(t, "api")
	f.during["land api"] = func() error { return mergegate.ErrBaseMoved }
	wantRefusal(t, f.merge(false, "api")[0], "each of 5 runs")
	f.wantBase(t)
}

func TestAMoveThatFailsAfterItWasMadeCounts(t *testing.T) {
	f := newFixture(t, "api")
	f.during["land api"] = func() error { f.base = append(f.base, "api"); return errors.New("git was killed") }
	if outcome := f.merge(false, "api")[0]; !outcome.Landed {
		t.Errorf("got %+v", outcome)
	}
	f.wantBase(t, "api")
}

func TestUndoIsRefusedWhenAnotherMergeComesFirst(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.merge(false, "a")
	f.at("undo a", func() { f.merge(false, "b") })
	if _, err := f.queue.Undo(api.Call{Context: t.Context()}, "a"); err == nil || !strings.Contains(err.Error(), "another has come after it") {
		t.Errorf("got %v", err)
	}
	f.wantBase(t, "a", "b")
}

func TestAMoveThatALaterMergeRepairsIsCleanedUp(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.during["land a"] = func() error { f.base = append(f.base, "a"); return errors.New("git was killed") }
	f.during["recover a"] = func() error { delete(f.during, "recover a"); return errors.New("the index is locked") }
	f.merge(false, "a", "b")
	f.wantBase(t, "a", "b")
	if err := f.Wait(t.Context(), func(tx *store.Tx) bool { return tx.Task("a").Phase == fleet.Merged }); err != nil {
		t.Fatal(err)
	}
}
