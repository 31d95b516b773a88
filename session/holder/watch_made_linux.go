package holder

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sluice/plain"
	"sluice/safe"
)

// followUpPace is how soon the watcher looks at the result of a call, if no other call comes.
const followUpPace = 10 * time.Millisecond

// identity tells a file from a later one with its name, which may get the same inode.
type identity struct {
	inode uint64
	born  unix.StatxTimestamp
}

func identify(path string) (_ identity, exists bool) {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &info)
	return identity{info.Ino, info.Btime}, err == nil
}

// pendingCall is one that has been allowed to make a name, or to remove one that the tree made. It may yet fail.
type pendingCall struct {
	removes bool
	thread  uint32
	at      time.Time
}

// noteCreation follows the names that the tree makes in directories which it has not made.
func (c call) noteCreation(path string, use FileUse, provisional bool) {
	if c.Record == "" || !filepath.IsAbs(path) {
		return
	}
	_, own := c.made[path]
	if use&Removes != 0 {
		if own {
			c.pending[path] = pendingCall{removes: true, thread: c.pid, at: time.Now()}
			c.followUpSoon()
		}
		return
	} else if use&Makes == 0 && (!own || use&Replaces == 0 || c.opening.is) { // only a rename puts another file under its own name
		return
	}
	if use&Makes != 0 && ((use|c.files[path])&(Probes|Reads) != 0) {
		c.lookedFor[path] = true
	}
	for dir := filepath.Dir(path); len(dir) > 1; dir = filepath.Dir(dir) {
		if _, below := c.made[dir]; below {
			return
		}
	}
	if now, exists := identify(path); exists && now != c.made[path] { // another process was quicker
		return
	}
	c.pending[path], c.provisional[path] = pendingCall{thread: c.pid, at: time.Now()}, provisional
	c.followUpSoon()
}

// noteMove keeps someone else's file from counting as the tree's under its new name.
func (c call) noteMove(from string) {
	for name := from; len(name) > 1; name = filepath.Dir(name) {
		if c.files[name]&Makes != 0 {
			return
		}
	}
	if file, exists := identify(from); exists && c.covers(from) {
		c.moved[file] = true
	}
}

// followUp learns what the earlier calls have done. Those of the thread that calls now, if any, are over.
func (w *watcher) followUp(thread uint32) {
	const callLimit = time.Second
	for path, call := range w.pending {
		now, exists := identify(path)
		over := now != w.made[path] && (exists || call.removes)
		if over && call.removes {
			delete(w.made, path)
		} else if over {
			w.made[path] = now
		}
		if over || call.thread == thread || time.Since(call.at) > callLimit {
			delete(w.pending, path)
		}
	}
	for _, log := range w.logs {
		log.pass()
	}
}

func (w *watcher) followUpSoon() {
	if w.followUpDue {
		return
	}
	w.followUpDue = true
	safe.AfterFunc(followUpPace, "following the tree's files", func() {
		w.serving.Lock()
		defer w.serving.Unlock()
		w.followUp(0)
		if w.followUpDue = false; len(w.pending)+len(w.logs) > 0 {
			w.followUpSoon()
		}
	})
}

// leftovers is for a tree that is gone.
func (w *watcher) leftovers() (left Leftovers) {
	w.serving.Lock()
	defer w.serving.Unlock()
	w.followUp(0)
	for _, path := range slices.Sorted(maps.Keys(w.made)) {
		if now, exists := identify(path); exists && now == w.made[path] {
			for _, made := range w.describe(path, false) {
				made.Provisional = w.provisional[path]
				left.Made = append(left.Made, made)
			}
		}
	}
	for _, log := range w.logs {
		if log.Created || len(log.Spans)+len(log.Replaced) > 0 {
			left.Logs = append(left.Logs, log.Lines)
		}
	}
	return left
}

// describe returns a name that the tree made, and those that it made below. The names in a directory that it moved had others then.
func (w *watcher) describe(path string, moved bool) []Made {
	use := w.files[path]
	now, exists := stampOf(path)
	if file, _ := identify(path); !exists || w.moved[file] {
		return nil
	}
	made := []Made{{Path: path, Stamp: now, LookedFor: w.lookedFor[path]}}
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		made[0].Bare = err == nil && w.isBare(path, info)
		return made
	}
	entries, err := os.ReadDir(path)
	moved, made[0].Bare = moved || use&Replaces != 0, err == nil
	for _, entry := range entries {
		var below []Made
		if name := filepath.Join(path, entry.Name()); moved || w.files[name]&Makes != 0 || entry.Type() == fs.ModeSocket {
			below = w.describe(name, moved)
		}
		made[0].Bare = made[0].Bare && len(below) == 1 && below[0].Bare && !entry.IsDir()
		made = append(made, below...)
	}
	return made
}

func (w *watcher) isBare(path string, info fs.FileInfo) bool {
	const pidLimit = 16 // bytes
	text, err := os.Readlink(path)
	if info.Mode().IsRegular() && info.Size() <= pidLimit {
		var data []byte
		data, err = plain.ReadFile(path, pidLimit, 0)
		text = string(data)
	}
	pid, _ := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	return err == nil && (text == "" || w.callers[uint32(pid)])
}
