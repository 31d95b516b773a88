package depcache

import (
	"context"
	"sync"
	"time"
)

// longestWait bounds the wait for another worktree's install, which may be paused or at a prompt.
const longestWait = 2 * time.Minute

// installing has a channel for each entry that is being made, which is closed when that is over.
var installing sync.Map

// awaitTurn lets worktrees that start together install once. Those that have waited go
// on side by side, so an install that can't be kept is not made one after another.
func (c Cache) awaitTurn(ctx context.Context, key string, waiting func()) (done func()) {
	if exists(c.path(key)) {
		return func() {}
	}
	own := make(chan struct{})
	other, taken := installing.LoadOrStore(c.path(key), own)
	if !taken {
		return func() {
			installing.Delete(c.path(key))
			close(own)
		}
	}
	waiting()
	select {
	case <-other.(chan struct{}):
	case <-time.After(longestWait):
	case <-ctx.Done():
	}
	return func() {}
}
