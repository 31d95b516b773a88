package secrets

import (
	"maps"
	"sync"
)

// Store keeps the credentials that each task has been given, in memory only. It is safe for concurrent use.
type Store struct {
	mu     sync.Mutex
	byTask map[string]Known
}

// Add keeps earlier values too, since a token that was rotated may still be in the task's files.
func (s *Store) Add(task string, known Known) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byTask == nil {
		s.byTask = map[string]Known{}
	}
	all := Known{}
	maps.Copy(all, s.byTask[task])
	maps.Copy(all, known)
	s.byTask[task] = all
}

// Of returns a task's credentials, which must be left alone. It is nil until the first Add.
func (s *Store) Of(task string) Known {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byTask[task]
}
