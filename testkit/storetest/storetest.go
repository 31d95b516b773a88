// Package storetest gives the supervisor's unit tests a store with its journal in memory.
// Inside a synctest bubble, its clock and its timers are fake.
package storetest

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"sluice/plan"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// ErrFull is what Append returns on a full disk.
var ErrFull = errors.New("no space left on device")

// Journal keeps records in memory.
type Journal struct {
	mu       sync.Mutex
	full     bool
	written  []fleet.Record
	buffered []fleet.Record
}

// SetFull fills the disk, or frees it.
func (j *Journal) SetFull(full bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.full = full
}

// Append implements store.Journal.
func (j *Journal) Append(records ...fleet.Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.full {
		return ErrFull
	}
	j.written, j.buffered = slices.Concat(j.written, j.buffered, records), nil
	return nil
}

// Buffer implements store.Journal.
func (j *Journal) Buffer(records ...fleet.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.buffered = append(j.buffered, records...)
}

// Behind implements store.Journal.
func (j *Journal) Behind() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.buffered) > 0
}

// Sync implements store.Journal.
func (*Journal) Sync() error { return nil }

// Replay returns the state that the written records fold to.
func (j *Journal) Replay() *fleet.Fleet {
	j.mu.Lock()
	defer j.mu.Unlock()
	state := &fleet.Fleet{}
	for _, record := range j.written {
		state.Apply(record)
	}
	return state
}

// Fixture is a store that is still recovering.
type Fixture struct {
	*store.Store
	Journal *Journal
	// Slept is added to the time of day, as if the machine had slept that long.
	Slept time.Duration
}

// New returns a store with a plan and running tasks. It exits with the test.
func New(tb testing.TB, tasks ...string) *Fixture {
	f, began := &Fixture{Journal: &Journal{}}, time.Now()
	f.Store = store.New(f.Journal, &fleet.Fleet{}, func() (time.Time, time.Duration) {
		return time.Now().Round(0).Add(f.Slept), time.Since(began)
	})
	tb.Cleanup(func() {
		f.Exit()
		f.WaitForJobs()
	})
	f.Record("", &fleet.Approved{Plan: &plan.Plan{
		Parallel: 5, Checks: []plan.Check{{Name: "tests", Run: "true"}},
		Watchdog: plan.Watchdog{Silence: plan.Duration(time.Hour), Repeats: 3},
	}})
	for _, name := range tasks {
		f.Record("", &fleet.Created{Spec: plan.Task{Name: name, Attempts: 2}, Base: "main"})
		f.Record(name, &fleet.Launching{}, &fleet.WorktreeCreated{Dir: "/worktrees/" + name, Branch: "sluice/" + name}, &fleet.Started{Pid: 1})
	}
	return f
}

// Serve ends recovery, and keeps the store from exiting for idleness.
func (f *Fixture) Serve() *Fixture {
	f.Do(func(tx *store.Tx) {
		tx.Serve()
		tx.KeepAlive()
	})
	return f
}
