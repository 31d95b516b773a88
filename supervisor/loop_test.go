package supervisor

import (
	"testing"
	"time"

	"sluice/plan"
	"sluice/supervisor/board"
	"sluice/supervisor/fleet"
)

func TestASleepIsTakenOffEveryRunningClock(t *testing.T) {
	dir := t.TempDir()
	journal, state, err := board.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer journal.Close()
	// The wall clock was last read eight hours ago, and the monotonic one just now.
	evening := time.Now().Round(0).Add(-8 * time.Hour)
	s := &supervisor{journal: journal, fleet: state, tasks: map[string]*task{}, wall: evening, monotonic: time.Now()}
	s.applyLocked([]fleet.Record{
		{At: evening, Event: &fleet.Created{Spec: plan.Task{Name: "api"}}},
		{At: evening.Add(-time.Hour), Task: "api", Event: &fleet.Started{}},
	})
	s.nowLocked()
	morning := s.nowLocked()

	again, replayed, err := board.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer again.Close()
	for _, f := range []*fleet.Fleet{state, replayed} {
		if got := f.Task("api").Time(morning).Round(time.Hour); got != time.Hour {
			t.Errorf("an hour's work and a night's sleep count as %v", got)
		}
	}
}
