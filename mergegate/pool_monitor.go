package mergegate

import (
	"slices"
	"time"

	"sluice/mergegate/machine"
	"sluice/safe"
	"sluice/session/holder"
)

const (
	usagePace       = 100 * time.Millisecond // while a lease waits or a command is young
	steadyUsagePace = time.Second
	portPace        = 100 * time.Millisecond
	overlapPortPace = 10 * time.Millisecond  // a server may live for a single request
	warmUpTime      = 150 * time.Millisecond // before a command's start-up no longer decides its figures
)

// execution is one run of one command. It is guarded by the pool's lock.
type execution struct {
	tree     *holder.Tree  // nil until it has started
	launched chan struct{} // closed once it has, or has failed to
	began    time.Time
	site     site
	before   commandRecord // its history when it began
	effects  *sideEffects
	peers    []*execution // those that ran at the same time

	now        demand
	peakMemory int64
	cpu        time.Duration // as of sampledAt
	sampledAt  time.Time
	runnable   time.Duration // the time that its processes were on a core or waited for one
	starvedFor time.Duration // how long they have mostly waited
	sawBusy    bool          // the machine had no idle core
	sawLowDisk bool
	listeners  []*listener
}

// begin notes that a lease with access is about to start a command.
func (p *pool) begin(l *lease, at site, before commandRecord) *execution {
	p.watchPorts() // what listens already is not this command's
	e := &execution{launched: make(chan struct{}), began: time.Now(), sampledAt: time.Now(), site: at, before: before, effects: newSideEffects()}
	p.change(func() {
		for _, other := range p.leases {
			if other == l {
				continue
			}
			if len(other.own) > 0 {
				other.others = append(other.others, e)
			}
			if peer := other.running; peer != nil {
				if peer.peers, e.peers = append(peer.peers, e), append(e.peers, peer); !slices.Contains(l.others, peer) {
					l.others = append(l.others, peer)
				}
			}
		}
		l.running, l.own = e, append(l.own, e)
	})
	return e
}

// finish returns the execution as it ended, and what has run since the lease began on its tree.
func (p *pool) finish(l *lease) (final execution, ran interleaving) {
	p.catchUp(l)
	p.watchPorts()
	p.change(func() {
		e := l.running
		final = *e
		for _, own := range l.own {
			ran.own = append(ran.own, *own)
		}
		for _, other := range l.others {
			ran.others = append(ran.others, *other)
			if p.hasMoreToCome(*other) {
				ran.unfinished = append(ran.unfinished, *other)
			}
		}
		e.peers, l.running = nil, nil // a chain of peers would keep every execution alive
	})
	return final, ran
}

// catchUp waits for the news of all that the other leases' commands did while the lease's own, which has ended, was running.
func (p *pool) catchUp(l *lease) (others []*execution) {
	p.mu.Lock()
	others = slices.Clone(l.others)
	p.mu.Unlock()
	for _, other := range others {
		if <-other.launched; other.tree != nil {
			other.tree.CatchUp()
		}
	}
	return others
}

// started lists the executions that have processes.
func (p *pool) started() (running []*execution, trees []*holder.Tree) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.leases {
		if e := l.running; e != nil && e.tree != nil {
			running, trees = append(running, e), append(trees, e.tree)
		}
	}
	return running, trees
}

// keepMonitoring starts monitor again after a panic, since the leases that wait depend on it.
func (p *pool) keepMonitoring() {
	for safe.Call("watching the checks", func() error { p.monitor(); return nil }) != nil {
		time.Sleep(time.Second)
	}
}

// monitor watches the commands and the machine for as long as there is a lease. Each round also
// grants what a change of rank has made possible.
func (p *pool) monitor() {
	var idle machine.IdleMeter
	idle.Read()
	for sampled, granted, cost := time.Now(), time.Now(), time.Duration(0); ; {
		p.mu.Lock()
		pace, hurry, changed := portPace, false, p.changed
		for _, l := range p.leases {
			hurry = hurry || !l.holds() || l.running != nil && time.Since(l.running.began) < steadyUsagePace
		}
		if len(p.holders()) > 1 {
			pace = overlapPortPace
		}
		over := len(p.leases) == 0
		p.monitoring = !over
		p.mu.Unlock()
		if over {
			return
		}
		select {
		case <-time.After(max(pace, min(4*cost, steadyUsagePace))): // on macOS each look starts a process
		case <-changed:
		}
		began := time.Now()
		p.watchPorts()
		if took := time.Since(began); cost == 0 || took < cost {
			cost = took
		}
		if age := time.Since(sampled); age >= steadyUsagePace || hurry && age >= usagePace {
			p.sample(&idle)
			sampled = time.Now()
		} else if time.Since(granted) >= usagePace {
			p.change(func() {})
			granted = time.Now()
		}
	}
}

func (p *pool) sample(meter *machine.IdleMeter) {
	running, trees := p.started()
	var usage []holder.Usage
	if len(trees) > 0 {
		usage = holder.Observe(trees...)
	}
	spare, lowDisk, now := measureCapacity(), diskIsLow(p.dir), time.Now()
	if idle, known := meter.Read(); known {
		spare.idle = idle
	}
	p.change(func() {
		p.spare = spare
		for i, e := range running {
			e.sawBusy, e.sawLowDisk = e.sawBusy || spare.idle < fewCores, e.sawLowDisk || lowDisk
			if len(usage[i].Pids) > 0 {
				e.observe(usage[i], spare, now)
			}
		}
	})
}

// observe counts the processes that wait for a core too, since on a busy machine a command gets less than it wants.
func (e *execution) observe(u holder.Usage, spare capacity, now time.Time) {
	interval := now.Sub(e.sampledAt)
	got, runnable := max(0, u.CPU-e.cpu).Seconds()/interval.Seconds(), min(float64(u.Runnable), spare.cores)
	e.cpu, e.sampledAt, e.peakMemory = u.CPU, now, max(e.peakMemory, u.Memory)
	if e.starvedFor += interval; got >= runnable/4 || spare.idle >= fewCores {
		e.starvedFor = 0
	}
	if now.Sub(e.began) < warmUpTime {
		return
	}
	e.runnable += time.Duration(runnable * float64(interval))
	cores := max(got, runnable)
	if e.now.Known {
		cores = (cores + e.now.Cores) / 2
	}
	e.now = demand{Known: true, Cores: cores, Memory: u.Memory}
}

func (p *pool) isStarved(e *execution) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return e.starvedFor >= time.Second
}

func (e *execution) sockets() []holder.SocketUse {
	if e.tree == nil {
		return nil
	}
	return e.tree.Sockets()
}

// anyPort is a bind to port 0.
var anyPort = holder.SocketUse{Bind: true}

// bound lists the addresses that it asked for by name, however briefly it had them, and those that it was refused.
func (e *execution) bound() (addresses []machine.Address) {
	for _, use := range e.sockets() {
		if use.Bind && use != anyPort {
			addresses = append(addresses, machine.Address{Port: use.Port, Path: use.Path})
		}
	}
	return addresses
}

// overlapped reports whether any other command ran at the same time.
func (e *execution) overlapped() bool { return len(e.peers) > 0 }
