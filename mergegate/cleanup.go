package mergegate

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/safe"
	"sluice/session/holder"
)

// A command that is cut off leaves the rows, files and locks that it would have removed at its end, and a later run may
// pass or fail on those. So the gate doesn't choose to cut off one that has something to clean up.

// cleanup delays the gate's own cancellations of one judgment. It is safe for concurrent use.
type cleanup struct {
	mu      sync.Mutex
	limit   *time.Timer     // nil unless a cleanup is pending
	files   map[string]bool // that it has changed; "" stands for a server
	changed time.Time
	delayed func()
}

// begin notes a change that the commands have yet to clean up. One that hangs is waited for only until the limit.
func (c *cleanup) begin(file string, limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit == nil {
		c.limit, c.files = safe.AfterFunc(limit, "waiting for a check to clean up", c.end), map[string]bool{}
	}
	c.files[file], c.changed = true, time.Now()
}

// endIfDone ends the wait once all the files are gone again.
func (c *cleanup) endIfDone() {
	const callLimit = time.Second // in which a file that was allowed is made
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit == nil || time.Since(c.changed) < callLimit {
		return
	}
	for file := range c.files {
		if !isGone(file) {
			return
		}
	}
	c.endLocked()
}

func isGone(file string) bool {
	_, err := os.Lstat(file)
	return err != nil && filepath.IsAbs(file)
}

func (c *cleanup) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLocked()
}

func (c *cleanup) endLocked() {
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

// cleanupHabit is what a command's last run did with the data that it put outside its worktree.
type cleanupHabit string

const (
	unknownHabit cleanupHabit = ""
	cleansUp     cleanupHabit = "cleans up"
	leavesAll    cleanupHabit = "leaves all"
)

// mayCleanUp is for a side effect on a file. In a first run, one that was looked for before it was made may be a lock.
func (h cleanupHabit) mayCleanUp(e *execution, change holder.Change) bool {
	return h == cleansUp || h == unknownHabit && (change.Use|e.tree.UseOf(change.File))&(holder.Probes|holder.Reads) != 0
}

// expectedCleanup is that of the jobs which are still to run on a tree.
type expectedCleanup struct {
	habit cleanupHabit
	limit time.Duration
}

// expect comes before each job, with those that follow it.
func (b *checkWorktree) expect(jobs []job) {
	b.expected = expectedCleanup{habit: leavesAll, limit: time.Minute}
	for _, j := range jobs {
		record := b.gate.history.of(j.historyKey())
		if record.Habit != leavesAll && b.expected.habit != cleansUp {
			b.expected.habit = record.Habit
		}
		if b.expected.limit += time.Duration(2 * record.Seconds * float64(time.Second)); record.Habit == unknownHabit {
			b.expected.limit += cmp.Or(j.timeout, defaultTimeout)
		}
	}
	if b.expected.habit == leavesAll {
		b.cleanup.end()
	}
}

// removedNames lists the files under a fixed name that an execution, which has ended, removed for good.
func (e execution) removedNames() (names []string) {
	for path, use := range e.files() {
		for name := path; use&holder.Removes != 0 && len(name) > 1; name = filepath.Dir(name) {
			if e.effects.files[name] && isGone(path) {
				names = append(names, path)
				break
			}
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) // a directory stands for its files
	return names
}
