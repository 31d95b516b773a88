package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// WatchObjects calls changed once it is watching, and again whenever a mirror may have
// come to differ from the user's objects, so that TrimMirrors is due. Like Watch, it blocks until ctx ends.
func (r *Repo) WatchObjects(ctx context.Context, changed func()) {
	const window = 5 * time.Millisecond // as for the refs
	// While a gc or a large "git add" runs, each call reads much of what the last one did.
	rested := func() {
		began := time.Now()
		changed()
		select {
		case <-time.After(min(4*time.Since(began), time.Second)):
		case <-ctx.Done():
		}
	}
	wanted := func(path string) bool {
		return filepath.Dir(path) != r.CommonDir || slices.Contains([]string{mirrorName, submoduleMirrors}, filepath.Base(path))
	}
	if events := notifier(); events != nil {
		for events.Add(r.CommonDir) == nil {
			for _, dir := range r.mirroredDirs() {
				_ = events.Add(dir) // it may be missing
			}
			rested()
			if _, err := collect(ctx, events, window, wanted); err != nil && !errors.Is(err, fsnotify.ErrEventOverflow) {
				break
			}
		}
		events.Close()
	}
	poll(ctx, func() uint64 { return stamp("", r.mirroredDirs()...) }, changed)
}

// mirroredDirs lists the directories that the mirrors follow.
func (r *Repo) mirroredDirs() (dirs []string) {
	dirs = []string{filepath.Join(r.CommonDir, submoduleMirrors)}
	for _, m := range r.allMirrors() {
		dirs = append(dirs, filepath.Dir(m.dir), realPath(m.objects))
		for _, dir := range m.dirs() {
			dirs = append(dirs, m.source(dir))
		}
	}
	return dirs
}
