package mergegate

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"sluice/safe"
	"sluice/worktree"
)

const (
	defaultParallel = 5
	justStarted     = 2 * time.Second  // a lease that is younger loses little if it starts again
	shrinkFor       = 10 * time.Minute // how long the pool stays at one worktree after the disk was full
)

// pool decides which judgment has which worktree, and whose commands may run together.
type pool struct {
	dir      string
	trimming sync.Mutex // comes before mu

	mu         sync.Mutex
	changed    chan struct{}           // closed and replaced whenever something is granted
	leases     []*lease                // held and waiting, in the order that they came
	parallel   int                     // the plan's gate_parallel
	trees      map[member]worktree.OID // what each was last set up for
	removing   []member
	shrunkAt   time.Time
	spare      capacity
	monitoring bool

	ports portWatch
}

// access is how far a lease shares the machine with the commands of others.
type access int

const (
	noAccess access = iota
	sharedAccess
	soleAccess
)

// lease is one judgment's claim on the pool. All that changes in it is guarded by the pool's lock.
type lease struct {
	rank func() Rank
	need demand
	tree worktree.OID // the first that it checks, if that is known

	member    member // noMember while it waits
	grantedAt time.Time
	obstacle  string      // why it waits
	preempt   func() bool // asks it to give the worktree back, and reports whether it will; nil between attempts
	preempted bool

	wants, has access
	running    *execution
	own        []*execution // those that it has begun on the current tree
	others     []*execution // those of other leases that have run since the first
}

func (l *lease) holds() bool      { return l.member != noMember }
func (l *lease) background() bool { return l.rank() == Background }

// displaces also keeps the merge queue in order, whose tasks start together and reach the pool in any order.
func (l *lease) displaces(other *lease) bool {
	return l.rank().displaces(other.rank()) || l.rank() < other.rank() && time.Since(other.grantedAt) < justStarted
}

func newPool(dir string) *pool {
	return &pool{dir: dir, changed: make(chan struct{}), trees: map[member]worktree.OID{}}
}

// change runs edit under the lock, and then grants what has become possible.
func (p *pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	if len(p.leases) == 0 {
		return
	}
	ranks := make(map[*lease]Rank, len(p.leases)) // they may change during the sort
	for _, l := range p.leases {
		ranks[l] = l.rank()
	}
	order := slices.SortedStableFunc(slices.Values(p.leases), func(a, b *lease) int { return cmp.Compare(ranks[a], ranks[b]) })
	if members, turns := p.grantMembers(order), p.grantAccess(order); members || turns {
		close(p.changed)
		p.changed = make(chan struct{})
	}
}

func (p *pool) setParallel(parallel int) { p.change(func() { p.parallel = parallel }) }

// plannedParallel is the plan's gate_parallel, or 0.
func (p *pool) plannedParallel() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.parallel
}

func (p *pool) shrunk() bool { return time.Since(p.shrunkAt) < shrinkFor }

// shrink leaves room for one worktree. The next lease deletes the others once they are free.
func (p *pool) shrink() { p.change(func() { p.shrunkAt = time.Now() }) }

func (p *pool) holders() []*lease {
	return slices.DeleteFunc(slices.Clone(p.leases), func(l *lease) bool { return !l.holds() })
}

// grantMembers lets nobody overtake, so that a lease which needs much is not starved by those that need little.
func (p *pool) grantMembers(order []*lease) (granted bool) {
	obstacle := ""
	for _, l := range order {
		if l.holds() {
			continue
		}
		if obstacle == "" {
			holders := p.holders()
			free := p.freeMember(l.tree, holders)
			if free == noMember {
				obstacle = waitsForWorktree
			} else if p.parallel == 0 {
				obstacle = p.spare.obstacle(l, holders)
			}
			if obstacle == "" {
				l.member, l.grantedAt, granted = free, time.Now(), true
			} else {
				preemptOne(order, func(h *lease) bool {
					return l.displaces(h) && (obstacle != waitsForCores || p.spare.wouldFreeCores(h, l, holders))
				})
			}
		}
		l.obstacle = obstacle
	}
	return granted
}

// preemptOne takes the worktree from the last lease that is in the way, unless one is on its way back already.
func preemptOne(order []*lease, inTheWay func(*lease) bool) {
	if slices.ContainsFunc(order, func(l *lease) bool { return l.preempted }) {
		return
	}
	for _, l := range slices.Backward(order) {
		if l.holds() && inTheWay(l) && l.giveWay() {
			return
		}
	}
}

func (l *lease) giveWay() bool {
	if l.preempt != nil && l.preempt() {
		l.preempted = true
	}
	return l.preempted
}

func (p *pool) grantAccess(order []*lease) (granted bool) {
	for _, l := range order {
		if l.wants == noAccess {
			continue
		}
		blocked := false
		for _, other := range order {
			if other.has == soleAccess || other.has == sharedAccess && l.wants == soleAccess {
				if blocked = true; l.displaces(other) {
					other.giveWay()
				}
			} else if l.wants == soleAccess && other.holds() && other.rank() < l.rank() {
				blocked = true // it is only between two commands
			}
		}
		if blocked {
			break
		}
		l.has, l.wants, granted = l.wants, noAccess, true
	}
	return granted
}

// await returns once granted, which is called under the lock, says so. It tells waiting the first obstacle, if there is one.
func (p *pool) await(ctx context.Context, granted func() (obstacle string, ok bool), waiting func(obstacle string)) error {
	for {
		p.mu.Lock()
		obstacle, ok := granted()
		changed := p.changed
		p.mu.Unlock()
		if ok {
			return nil
		}
		if waiting != nil {
			waiting(obstacle)
			waiting = nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// reserve waits until the lease has a member. Release it even if that fails.
func (p *pool) reserve(ctx context.Context, l *lease, waiting func(obstacle string)) error {
	l.member = noMember
	p.change(func() {
		if p.leases = append(p.leases, l); !p.monitoring {
			p.monitoring, p.spare = true, measureCapacity()
			safe.Go("watching the checks", p.keepMonitoring)
		}
	})
	return p.await(ctx, func() (string, bool) { return l.obstacle, l.holds() }, waiting)
}

func (p *pool) release(l *lease) {
	p.change(func() { p.leases = slices.DeleteFunc(p.leases, func(other *lease) bool { return other == l }) })
}

// take waits until the lease has that access. Only a lease with a member may ask, so that whoever has access can finish.
func (p *pool) take(ctx context.Context, l *lease, wanted access, waiting func(obstacle string)) error {
	p.change(func() {
		if l.has >= wanted {
			l.has = wanted
		} else {
			l.has, l.wants = noAccess, wanted
		}
	})
	obstacle := waitsForExclusive
	if wanted == soleAccess {
		obstacle = waitsToRunAlone
	}
	err := p.await(ctx, func() (string, bool) { return obstacle, l.has == wanted }, waiting)
	if err != nil {
		p.yield(l)
	}
	return err
}

// yield gives up any access.
func (p *pool) yield(l *lease) { p.change(func() { l.has, l.wants = noAccess, noAccess }) }

// yieldShared keeps sole access, so that nothing comes between two commands that both need it.
func (p *pool) yieldShared(l *lease) {
	p.change(func() {
		if l.has == sharedAccess {
			l.has = noAccess
		}
	})
}

// What a run that waits says of itself.
const (
	waitsForWorktree  = "waiting for a free worktree"
	waitsForCores     = "waiting for free cores"
	waitsForMemory    = "waiting for free memory"
	waitsToRunAlone   = "waiting to run alone"
	waitsForExclusive = "waiting for a check that runs alone"
)
