// Package depcache runs the plan's setup, and spares it an install that has been made before.
//
// Only a plain install of Node packages is kept, since all that it does is known
// and lies in node_modules. The rest of a setup runs every time. An entry is named
// by the files, variables and programs that the install can have read, as they were
// on the disk, so it doesn't matter whose worktree it came from. Files are copied
// in and out, never linked.
package depcache

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Lifetime is how long something is kept for reuse without being used.
	Lifetime = 7 * 24 * time.Hour
	// Reserve is the free space, in bytes, below which nothing is kept for reuse.
	Reserve = 1 << 30

	mostEntries = 4
	mostBytes   = 8 << 30
	mostNotes   = 64 // of installs that can't be kept
)

// Cache is the kept installs of one repository. It is safe for concurrent use.
type Cache struct{ state string }

// In returns the cache in a state directory, which must be on the worktrees' file system.
func In(stateDir string) Cache { return Cache{stateDir} }

func (c Cache) path(parts ...string) string {
	return filepath.Join(c.state, "dependencies", filepath.Join(parts...))
}

// The parts of an entry. One without an original notes that its install can't be kept.
const (
	original = "original"
	ready    = "ready" // a copy, for the next worktree to take
)

// draft names a new directory in the place that the next supervisor empties.
func (c Cache) draft() string { return filepath.Join(c.state, "drafts", "dependencies-"+rand.Text()) }

// discard takes a directory out of use in one step, and deletes it.
func (c Cache) discard(dir string) {
	draft := c.draft()
	if os.MkdirAll(filepath.Dir(draft), 0o700) == nil && os.Rename(dir, draft) == nil {
		dir = draft
	}
	_ = os.RemoveAll(dir)
}

type entry struct {
	key   string
	used  time.Time
	kept  bool
	bytes int64 // of one copy
}

// entries are in the order of their last use, the latest first.
func (c Cache) entries() (all []entry) {
	names, _ := os.ReadDir(c.path())
	for _, name := range names {
		if info, err := os.Lstat(c.path(name.Name(), usedName)); err == nil {
			e := entry{key: name.Name(), used: info.ModTime()}
			e.bytes, e.kept = sizeOf(c.path(e.key, original))
			all = append(all, e)
		} else if name.IsDir() {
			all = append(all, entry{key: name.Name()})
		}
	}
	slices.SortFunc(all, func(a, b entry) int { return b.used.Compare(a.used) })
	return all
}

// usedName is a file whose time is that of the entry's last use.
const usedName = "used"

// Usage is what the cache holds.
type Usage struct {
	Installs int   `json:"installs"`
	Bytes    int64 `json:"bytes"` // less is taken up on a file system with reflinks
}

// Usage reads what the cache holds, and changes nothing.
func (c Cache) Usage() (u Usage) {
	for _, e := range c.entries() {
		if e.kept {
			spare, _ := sizeOf(c.path(e.key, ready))
			u.Installs, u.Bytes = u.Installs+1, u.Bytes+e.bytes+spare
		}
	}
	return u
}

// Prune gives up what is past the bounds, or has not been used for a Lifetime. It
// returns when the next entry will be that old, or zero if none is left.
func (c Cache) Prune(now time.Time) (next time.Time) {
	var installs, notes int
	var bytes int64
	for _, e := range c.entries() {
		if e.kept {
			installs, bytes = installs+1, bytes+e.bytes
		} else {
			notes++
		}
		if now.Sub(e.used) >= Lifetime || e.kept && (installs > mostEntries || bytes > mostBytes) || !e.kept && notes > mostNotes {
			c.discard(c.path(e.key))
			continue
		}
		if e.kept && installs > 1 && exists(c.path(e.key, ready)) {
			c.discard(c.path(e.key, ready))
		}
		next = e.used.Add(Lifetime)
	}
	return next
}

// Clear gives up everything.
func (c Cache) Clear() {
	if exists(c.path()) {
		c.discard(c.path())
	}
}

// HasRoom reports whether the disk would have its Reserve with that many more bytes on it.
func (c Cache) HasRoom(bytes int64) bool {
	var disk unix.Statfs_t
	// Some network drives report no size.
	return unix.Statfs(c.state, &disk) != nil || disk.Blocks == 0 || disk.Bavail*uint64(disk.Bsize) >= uint64(Reserve+bytes)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
