package mergegate

import (
	"context"
	"slices"
	"sync"
	"time"
)

// sharedRuns lets judgments that want the same job on the same tree wait for one execution of it.
type sharedRuns struct {
	mu    sync.Mutex
	byKey map[string]*sharedRun // by the job's pass file
}

// sharedRun is a sequence of jobs that one judgment runs and others may follow.
type sharedRun struct {
	keys []string
	lent *Priority // the highest of the followers'
	done chan struct{}

	mu       sync.Mutex
	runs     []Run // masked
	revision int
	complete bool // it was not cut off, so its failures count
}

// join returns the run that has one of the wanted keys. If there is none, the caller leads a new one and must finish it.
func (s *sharedRuns) join(keys, wanted []string, lent *Priority) (run *sharedRun, leads bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range wanted {
		if run := s.byKey[key]; run != nil {
			return run, false
		}
	}
	if s.byKey == nil {
		s.byKey = map[string]*sharedRun{}
	}
	run = &sharedRun{keys: keys, lent: lent, done: make(chan struct{})}
	for _, key := range wanted {
		s.byKey[key] = run
	}
	return run, true
}

func (s *sharedRuns) finish(run *sharedRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range run.keys {
		if s.byKey[key] == run {
			delete(s.byKey, key)
		}
	}
	close(run.done)
}

func (r *sharedRun) publish(runs []Run, complete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs, r.complete = runs, complete
	r.revision++
}

// follow waits for the run's end, and meanwhile shows the command that it is at. If the leader had the same jobs
// and got through them, it returns their runs. Otherwise the follower finds the passes on record.
func (r *sharedRun) follow(ctx context.Context, keys []string, rank func() Rank, show func([]Run)) (runs []Run, err error) {
	ticks := time.NewTicker(outputInterval)
	defer ticks.Stop()
	for seen := 0; ; {
		r.mu.Lock()
		if rank() < r.lent.Rank() {
			r.lent.Set(rank())
		}
		now, revision := r.runs, r.revision
		r.mu.Unlock()
		if last := len(now) - 1; revision != seen && last >= 0 && now[last].inProgress() {
			show(now[last:])
		}
		seen = revision
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.done:
			if r.complete && slices.Equal(r.keys, keys) {
				return slices.Clone(r.runs), nil
			}
			return nil, nil
		}
	}
}
