package worktree

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

// memo remembers answers that follow from hashes alone, to spare a git process for each.
type memo[T any] struct {
	mu    sync.Mutex
	known map[string]T
}

func (m *memo[T]) get(key string) (value T, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known = m.known[key]
	return value, known
}

func (m *memo[T]) set(key string, value T) {
	const most = 256
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || len(m.known) >= most {
		m.known = map[string]T{}
	}
	m.known[key] = value
}

// touchLoose reports whether r has written an object and still has it. As git does, it makes the file look new.
func (r *Repo) touchLoose(oid OID) bool {
	now := time.Now()
	return os.Chtimes(filepath.Join(r.objectDir(), oid.looseName()), now, now) == nil
}
