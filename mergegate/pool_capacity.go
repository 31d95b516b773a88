package mergegate

import (
	"runtime"
	"slices"

	"sluice/mergegate/machine"
)

const (
	// fewCores is what a command that mostly waits stays under. It gets in however busy the cores are.
	fewCores      = 0.25
	memoryReserve = 256 << 20
)

// demand is what commands take of the machine.
type demand struct {
	Known  bool
	Cores  float64 // on average
	Memory int64   // at the most
}

// capacity is what the machine has for checks.
type capacity struct {
	cores, idle float64
	memory      int64 // available
}

// measureCapacity takes the cores to be idle until the monitor has watched them for a while.
func measureCapacity() capacity {
	cores := float64(runtime.GOMAXPROCS(0)) // unlike NumCPU, it follows a container's limit
	return capacity{cores: cores, idle: cores, memory: machine.AvailableMemory()}
}

// obstacle says what the machine lacks to check one more tree, or returns "". There is always room for one.
func (c capacity) obstacle(l *lease, holders []*lease) string {
	if len(holders) == 0 {
		return ""
	}
	need, rivals, used := l.expected(holders), 0, 0.0
	for _, h := range holders {
		now, expected := h.measured(), h.expected(holders)
		c.memory -= max(0, expected.Memory-now.Memory)
		if l.displaces(h) && (h.background() || !h.computes(holders)) {
			c.idle += now.Cores // it will yield them, or hardly has any
		} else {
			rivals, used = rivals+1, used+max(now.Cores, expected.Cores)
		}
	}
	switch {
	case c.memory < need.Memory+memoryReserve:
		return waitsForMemory
	case rivals > 0 && need.Cores >= fewCores && (used+need.Cores > c.cores+fewCores || c.idle < fewCores):
		return waitsForCores
	}
	return ""
}

// wouldFreeCores reports whether stopping h brings l closer to a start. It doesn't if l must wait for its equals anyway.
func (c capacity) wouldFreeCores(h, l *lease, holders []*lease) bool {
	for _, other := range holders {
		if l.displaces(other) {
			c.idle += other.measured().Cores
		}
	}
	return !h.background() && h.computes(holders) && c.obstacle(l, slices.DeleteFunc(slices.Clone(holders), l.displaces)) == ""
}

func (l *lease) computes(holders []*lease) bool {
	return max(l.measured().Cores, l.expected(holders).Cores) >= fewCores
}

func (l *lease) measured() demand {
	if l.running == nil {
		return demand{}
	}
	return l.running.now
}

// expected goes by the last run. Before the first, it goes by the others that run for the first time, which are most likely the same checks.
func (l *lease) expected(holders []*lease) demand {
	if l.need.Known {
		return l.need
	}
	var most demand
	for _, h := range holders {
		if now := h.measured(); !h.need.Known && now.Known {
			most = demand{true, max(most.Cores, now.Cores), max(most.Memory, now.Memory)}
		}
	}
	if !most.Known {
		most.Cores = 1
	}
	return most
}
