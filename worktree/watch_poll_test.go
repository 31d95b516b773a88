package worktree

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestPollingSlowsDownAsItCostsMore(t *testing.T) {
	t.Parallel()
	for cost, want := range map[time.Duration]int{time.Millisecond: 120, 100 * time.Millisecond: 29, time.Second: 3} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var looks, changes int
			poll(ctx, func() uint64 {
				looks++
				<-time.After(cost) // on the bubble's own clock
				return 1
			}, func() { changes++ })
			if looks != want || changes != 1 {
				t.Errorf("at %v a look: %d looks and %d changes in a minute, want %d and 1", cost, looks, changes, want)
			}
		})
	}
}
