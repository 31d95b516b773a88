package supervisor

import (
	"context"
	"time"

	"sluice/supervisor/fleet"
)

func (s *supervisor) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// with runs do under the lock on the task that the person named.
func (s *supervisor) with(name string, do func(*task) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.fleet.Find(name); err != nil {
		return err
	}
	return do(s.tasks[name])
}

// until waits for a condition, which is tested under the lock at each change.
func (s *supervisor) until(ctx context.Context, holds func() bool) error {
	for {
		var done bool
		var changed <-chan struct{}
		s.locked(func() { done, changed = holds(), s.changed })
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// record notes what has happened, whether or not the disk has room for it.
func (s *supervisor) record(task string, events ...fleet.Event) {
	s.locked(func() { s.recordLocked(task, events...) })
}

func (s *supervisor) recordLocked(task string, events ...fleet.Event) {
	s.applyLocked(s.stampLocked(task, events))
	s.settleLocked()
}

// commit carries out a decision, unless the journal can't take it.
func (s *supervisor) commit(task string, events ...fleet.Event) (err error) {
	s.locked(func() { err = s.commitLocked(task, events...) })
	return err
}

func (s *supervisor) commitLocked(task string, events ...fleet.Event) error {
	records := s.stampLocked(task, events)
	if err := s.journal.Append(records...); err != nil {
		return err
	}
	s.foldLocked(records)
	s.settleLocked()
	return nil
}

// commitDurably is commit for what git is about to act on: it must outlast a power cut.
func (s *supervisor) commitDurably(task string, events ...fleet.Event) error {
	if err := s.commit(task, events...); err != nil {
		return err
	}
	return s.journal.Sync()
}

func (s *supervisor) stampLocked(task string, events []fleet.Event) []fleet.Record {
	now := s.nowLocked()
	records := make([]fleet.Record, len(events))
	for i, e := range events {
		records[i] = fleet.Record{At: now, Task: task, Event: e}
	}
	return records
}

// nowLocked reads the wall clock. The monotonic one stands still while the
// machine sleeps, so the gap between them is time that no agent had.
func (s *supervisor) nowLocked() time.Time {
	const noticeable = 2 * time.Second
	reading := time.Now()
	now := reading.Round(0) // without the monotonic part
	asleep := now.Sub(s.wall) - reading.Sub(s.monotonic)
	s.wall, s.monotonic = now, reading
	if asleep.Abs() > noticeable {
		s.applyLocked([]fleet.Record{{At: now, Event: &fleet.Slept{For: asleep}}})
	}
	return now
}

func (s *supervisor) applyLocked(records []fleet.Record) {
	wasBehind := s.journal.Behind()
	err := s.journal.Append(records...)
	if err != nil {
		if !wasBehind {
			s.log.Error("journal", "error", err)
			records = append(records, fleet.Record{At: records[0].At, Event: &fleet.Noticed{Text: err.Error()}})
		}
		s.journal.Owe(records...)
	}
	s.foldLocked(records)
}

func (s *supervisor) foldLocked(records []fleet.Record) {
	for _, r := range records {
		s.fleet.Apply(r)
		s.reactLocked(r, s.tasks[r.Task])
	}
}

// settleLocked applies what follows from the state, and tells everyone.
func (s *supervisor) settleLocked() {
	now := s.nowLocked()
	for {
		due := s.sightingsLocked(now)
		if len(due) == 0 {
			due = s.obstaclesLocked(now)
		}
		if len(due) == 0 && !s.leaving {
			due = s.fleet.Due(now)
		}
		if len(due) == 0 {
			break
		}
		s.applyLocked(due)
	}
	for _, t := range s.tasks {
		t.enforceHold()
	}
	s.regateLocked()
	if wake := s.fleet.Wake(now); !wake.IsZero() {
		// Timers stand still in a sleep too, so a far deadline is looked at again.
		s.alarm.Reset(min(wake.Sub(now), time.Minute))
	} else {
		s.alarm.Stop()
	}
	s.publishLocked()
}

func (s *supervisor) publishLocked() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// reactLocked starts the effects of an event. t is nil if it has no task.
func (s *supervisor) reactLocked(r fleet.Record, t *task) {
	switch e := r.Event.(type) {
	case *fleet.Created:
		s.adoptLocked(s.fleet.Task(e.Spec.Name))
		s.rejudgeLocked()
	case *fleet.Approved, *fleet.Granted, *fleet.Dropped, *fleet.Restored, *fleet.Finished, *fleet.Undone:
		s.rejudgeLocked()
	case *fleet.Launching:
		s.beginLifeLocked(t)
	case *fleet.Retried:
		s.tellLocked(t, "Your last request failed with an API error. Please carry on with your task.")
	case *fleet.HandedOff, *fleet.HandoffJudged:
		s.advanceHandoffLocked(t)
	case *fleet.Reconsidered, *fleet.Outdated:
		s.pilotLocked(t)
	case *fleet.Landed:
		for _, above := range s.tasks {
			s.pilotLocked(above)
		}
	case *fleet.ItemClosed:
		s.releaseAskerLocked(t, e.ID)
	}
	switch r.Event.(type) {
	case *fleet.Created, *fleet.Started, *fleet.Ended, *fleet.HandoffJudged, *fleet.Finished, *fleet.Dropped, *fleet.Restored, *fleet.Undone:
		s.milestone = true
	}
}
