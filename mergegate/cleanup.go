package mergegate

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/mergegate/machine"
	"sluice/safe"
	"sluice/session/holder"
)

// A command that is cut off leaves the rows, files and locks that it would have removed at its end, and a later run may
// pass or fail on those. So the gate doesn't choose to cut off one that has something to clean up.

// cleanup delays the gate's own cancellations of one judgment. It is safe for concurrent use.
type cleanup struct {
	mu      sync.Mutex
	limit   *time.Timer // nil unless a cleanup is pending
	delayed func()
}

// begin notes a change that the commands have yet to clean up. One that hangs is waited for only until the limit.
func (c *cleanup) begin(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit == nil {
		c.limit = safe.AfterFunc(limit, "waiting for a check to clean up", c.end)
	}
}

func (c *cleanup) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit != nil {
		c.limit.Stop()
	}
	if c.limit = nil; c.delayed != nil {
		c.delayed()
	}
}

func (c *cleanup) pending() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limit != nil
}

// then calls cancel as soon as no cleanup is pending.
func (c *cleanup) then(cancel func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.delayed = cancel; c.limit == nil {
		cancel()
	}
}

// expect tells the worktree which jobs are still to run on its tree, the next one first.
func (b *checkWorktree) expect(jobs []job) {
	const leastLimit = time.Minute
	b.cleansUp, b.cleanupLimit = false, leastLimit
	for _, j := range jobs {
		record := b.gate.history.of(j.historyKey())
		b.cleansUp = b.cleansUp || record.CleansUp
		b.cleanupLimit += time.Duration(2 * record.Seconds * float64(time.Second))
	}
	if !b.cleansUp {
		b.cleanup.end()
	}
}

// cleansUp reports whether an execution that has ended used a server, or removed a file under a fixed name.
func (e execution) cleansUp() bool {
	for path, use := range e.files() {
		for name := path; use&holder.Removes != 0 && len(name) > 1; name = filepath.Dir(name) {
			if _, shared := e.effects.files[name]; shared {
				return true
			}
		}
	}
	return e.effects.server
}

// removeLocks deletes the locks that an execution held when it was cut off, which would fail every later run. A lock
// is a name that it looked for and then made, with no more in it than a few words.
func (e execution) removeLocks() {
	const clockLag, callLimit, sizeLimit = 20 * time.Millisecond, time.Second, 256
	uses := e.files()
	for lock, at := range e.effects.files {
		isOwn := func(path string) bool {
			info, err := os.Lstat(path)
			return err == nil && (path == lock && info.IsDir() || !info.IsDir() && info.Size() <= sizeLimit) &&
				uses[path]&(holder.Makes|holder.Removes|holder.Appends) == holder.Makes && machine.Birth(path).After(at.Add(-clockLag))
		}
		// A later birth is that of somebody else's file under the same name.
		if uses[lock]&holder.Probes == 0 || !isOwn(lock) || machine.Birth(lock).After(at.Add(callLimit)) {
			continue
		}
		var paths []string
		if info, err := os.Lstat(lock); err == nil && info.IsDir() {
			entries, _ := os.ReadDir(lock)
			for _, entry := range entries {
				paths = append(paths, filepath.Join(lock, entry.Name()))
			}
		}
		if !slices.ContainsFunc(paths, func(path string) bool { return !isOwn(path) }) {
			for _, path := range append(paths, lock) {
				_ = os.Remove(path)
			}
		}
	}
}
