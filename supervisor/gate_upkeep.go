package supervisor

import (
	"time"

	"sluice/supervisor/store"
)

// gateUpkeepInterval is measured on the wall clock, since a timer stands still while a laptop sleeps.
const gateUpkeepInterval = time.Hour

// tidyGate gives up the gate's unused worktrees, if that is due, and returns when it is due next.
func (s *supervisor) tidyGate(now, due time.Time) time.Time {
	if now.Before(due) {
		return due
	}
	s.store.Do(func(tx *store.Tx) {
		const doing = "deleting the gate's unused worktrees"
		_ = tx.Background("", doing, func() {
			if ctx := s.store.Context(); ctx.Err() == nil {
				s.store.ReportError("", doing, s.gate.RemoveUnused(ctx, now))
			}
		})
	})
	return now.Add(gateUpkeepInterval)
}
