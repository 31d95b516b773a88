package worktree

import (
	"context"
	"time"
)

// A scan doesn't write an object that the task's git directory has, though no ref there may keep it from the agent's
// own "git gc". So a step that reads a scan's objects is tried again after a new one. That also covers a git that was killed.

// retries is two because a gc deletes the packed objects first, and the loose ones later.
const retries = 2

// prepareRetry reports whether a step that has failed gets another try, and has the next snapshot write all its objects anew.
func (t *Tree) prepareRetry(ctx context.Context, try int) bool {
	t.index.source = nil
	return try < retries && ctx.Err() == nil && !isDiskFull(t.store("objects"))
}

// retryAfterScan runs a step that reads a scan's objects. The caller holds t.mu.
func (t *Tree) retryAfterScan(ctx context.Context, scan Scan, step func() error) error {
	for try := 0; ; try++ {
		if err := step(); err == nil || !t.prepareRetry(ctx, try) {
			return err
		}
		if later, _ := t.scan(ctx, scan.Onto, scan.Since); !later.Same(scan) {
			// The agent has written since, so that was another merge. The step says what is still missing.
			_, _ = t.Objects().Merge(ctx, scan.Onto, scan.Snapshot.Commit, scan.Start)
		}
	}
}

// keptSnapshot takes a snapshot and keeps it. The caller holds t.mu.
func (t *Tree) keptSnapshot(ctx context.Context) (Snapshot, error) {
	for try := 0; ; try++ {
		s, err := t.snapshot(ctx)
		if err != nil {
			return s, err
		}
		if err = t.keep(ctx, s, time.Now()); err == nil || !t.prepareRetry(ctx, try) {
			return s, err
		}
	}
}
