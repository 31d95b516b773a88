package mergegate

import (
	"math"
	"sync/atomic"
)

// Rank orders the judgments that wait for the pool. The lowest goes first, and equals in the order that they came.
type Rank int32

const (
	// Awaited is for work that the user waits for. The task n places behind the head of the merge queue has Awaited + n.
	Awaited Rank = 0
	// AgentAwaited is for work that only an agent waits for. Its commands start again later if they are in the user's way.
	AgentAwaited Rank = Background - 1
	// Background is for work that nobody waits for yet. Its commands run at low CPU
	// and I/O priority, and start again later if they are in the way of any other rank.
	Background Rank = math.MaxInt32
)

// displaces reports whether running commands of the other rank are stopped for this one, however long they have run.
func (r Rank) displaces(other Rank) bool { return r < other && other >= AgentAwaited }

// Priority is a judgment's rank, which may change while it runs. A nil Priority is Awaited.
type Priority struct{ rank atomic.Int32 }

// NewPriority returns a priority that starts at rank.
func NewPriority(rank Rank) *Priority {
	p := new(Priority)
	p.Set(rank)
	return p
}

// Set changes the rank. It never blocks, so it may be called in a transaction.
func (p *Priority) Set(rank Rank) { p.rank.Store(int32(rank)) }

// Rank returns the rank as it is now.
func (p *Priority) Rank() Rank {
	if p == nil {
		return Awaited
	}
	return Rank(p.rank.Load())
}
