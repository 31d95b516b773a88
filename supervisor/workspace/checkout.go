package workspace

import (
	"context"
	"sync"
	"time"

	"sluice/safe"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// baselineDelay lets the agent start before the user's checkout is read, which takes as long as all the rest.
const baselineDelay = 50 * time.Millisecond

// baseline returns the fingerprint of the user's checkout from when a task first started, or nil.
type baseline func() worktree.Fingerprint

// noteCheckout gives a task its baseline, if it has none. Call noted before its agent starts.
func (w *Workspaces) noteCheckout(task string) (noted func()) {
	ctx, checkout := w.store.Context(), &w.locksOf(task).checkout
	if checkout.Load() != nil {
		return func() {}
	}
	var beginning safe.Group
	beginning.Go("reading the config", func() {
		finish := w.repo.BeginFingerprint(ctx)
		before := baseline(sync.OnceValue(func() worktree.Fingerprint {
			fingerprint, _ := finish(ctx) // the gate only lacks one warning
			return fingerprint
		}))
		checkout.Store(&before)
	})
	return func() {
		beginning.Wait()
		safe.AfterFunc(baselineDelay, "reading the checkout", func() {
			if before := checkout.Load(); before != nil {
				w.store.Do(func(tx *store.Tx) { _ = tx.Background(task, "reading the checkout", func() { (*before)() }) })
			}
		})
	}
}

// CheckoutChanges lists the paths that have been written in the user's checkout since a task started.
func (w *Workspaces) CheckoutChanges(ctx context.Context, task string) []string {
	before := w.locksOf(task).checkout.Load()
	if before == nil {
		return nil
	}
	now, err := w.repo.Fingerprint(ctx)
	if err != nil {
		return nil // the gate only lacks one warning
	}
	return now.Since((*before)())
}
