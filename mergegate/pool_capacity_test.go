package mergegate

import (
	"testing"
	"time"

	"sluice/session/holder"
)

func TestTheMachineDecidesHowManyTreesAreChecked(t *testing.T) {
	const gigabyte = 1 << 30
	at := func(rank Rank, need, now demand) *lease {
		return &lease{rank: func() Rank { return rank }, need: need, running: &execution{now: now}}
	}
	waits, oneCore, allCores, large := demand{true, 0.01, 0}, demand{true, 1, 0}, demand{true, 3.9, 0}, demand{true, 0, 3 * gigabyte}
	quiet, busy := capacity{4, 4, 5 * gigabyte}, capacity{4, 0, 5 * gigabyte}
	for name, c := range map[string]struct {
		machine capacity
		need    demand
		holders []*lease
		want    string
	}{
		"the first, whatever it needs":       {capacity{1, 0, 0}, large, nil, ""},
		"cores to spare":                     {quiet, oneCore, []*lease{at(0, oneCore, oneCore), at(0, oneCore, demand{})}, ""},
		"cores that another is yet to take":  {quiet, oneCore, []*lease{at(0, allCores, demand{})}, waitsForCores},
		"another takes more than last time":  {quiet, oneCore, []*lease{at(0, waits, allCores)}, waitsForCores},
		"cores that the agents use":          {busy, oneCore, []*lease{at(0, oneCore, oneCore)}, waitsForCores},
		"a check that waits":                 {busy, waits, []*lease{at(0, allCores, allCores)}, ""},
		"the background yields":              {busy, allCores, []*lease{at(Background, allCores, allCores)}, ""},
		"a handoff's check that waits":       {busy, allCores, []*lease{at(AgentAwaited, waits, waits)}, ""},
		"new, like one that is seen to wait": {busy, demand{}, []*lease{at(0, demand{}, waits)}, ""},
		"new, like one that computes":        {quiet, demand{}, []*lease{at(0, demand{}, allCores)}, waitsForCores},
		"memory that another is yet to take": {quiet, large, []*lease{at(0, large, demand{})}, waitsForMemory},
		"memory beside what another has":     {quiet, large, []*lease{at(0, large, large)}, ""},
	} {
		if got := c.machine.obstacle(at(Awaited, c.need, demand{}), c.holders); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAHandoffsCheckGivesUpItsCoresOnlyIfThatLetsTheUsersStart(t *testing.T) {
	allCores := demand{true, 3.9, 0}
	for name, c := range map[string]struct {
		holders []Rank
		waiting Rank
		want    int
	}{
		"for the user":                {[]Rank{AgentAwaited}, Awaited, 1},
		"for the queue":               {[]Rank{AgentAwaited}, Awaited + 3, 1},
		"for another handoff":         {[]Rank{AgentAwaited}, AgentAwaited, 0},
		"the user must wait anyway":   {[]Rank{Awaited, AgentAwaited}, Awaited, 0},
		"the user waits for that too": {[]Rank{Awaited + 1}, Awaited, 0},
	} {
		p, stopped := newPool(t.TempDir()), 0
		p.spare = capacity{4, 0, 1 << 30}
		for i, rank := range c.holders {
			p.leases = append(p.leases, &lease{
				rank: func() Rank { return rank }, need: allCores, member: member(i + 1), running: &execution{now: allCores},
				preempt: func() bool { stopped++; return true },
			})
		}
		p.change(func() { p.leases = append(p.leases, &lease{rank: func() Rank { return c.waiting }, need: allCores}) })
		if stopped != c.want {
			t.Errorf("%s: %d were stopped, want %d", name, stopped, c.want)
		}
	}
}

func TestALaterTaskInTheQueueGivesWayOnlyIfItHasJustStarted(t *testing.T) {
	for age, want := range map[time.Duration]bool{-time.Hour: true, time.Minute: false} {
		p := newPool(t.TempDir())
		later := &lease{rank: func() Rank { return Awaited + 2 }, member: 1, grantedAt: time.Now().Add(-age), preempt: func() bool { return true }}
		p.change(func() { p.parallel, p.leases = 1, []*lease{later, {rank: func() Rank { return Awaited + 1 }}} })
		if later.preempted != want {
			t.Errorf("after %s, it gave way: %t", age, later.preempted)
		}
	}
}

func TestNobodyRunsAloneBetweenTheCommandsOfOneBeforeIt(t *testing.T) {
	p := newPool(t.TempDir())
	before := &lease{rank: func() Rank { return Awaited + 1 }, member: 1}
	behind := &lease{rank: func() Rank { return Awaited + 2 }, member: 2, wants: soleAccess}
	p.change(func() { p.leases = []*lease{behind, before} })
	if p.change(func() { before.wants = soleAccess }); before.has != soleAccess || behind.has != noAccess {
		t.Fatalf("the first has access %d, and the second %d", before.has, behind.has)
	}
	if p.release(before); behind.has != soleAccess {
		t.Error("the second never got its turn")
	}
}

func TestACommandStuckAtLowPriorityStartsAgainOnlyIfItStarves(t *testing.T) {
	for name, c := range map[string]struct {
		usage holder.Usage
		idle  float64
		want  bool
	}{
		"it gets its core":     {holder.Usage{Runnable: 1, CPU: time.Second}, 0, false},
		"it waits for input":   {holder.Usage{}, 0, false},
		"the machine is quiet": {holder.Usage{Runnable: 1}, 1, false},
		"it waits for a core":  {holder.Usage{Runnable: 1, CPU: time.Second / 10}, 0, true},
	} {
		began, restarted := time.Now(), false
		e := &execution{began: began, sampledAt: began}
		e.observe(c.usage, capacity{cores: 2, idle: c.idle}, began.Add(time.Second))
		b := checkWorktree{gate: New(nil, t.TempDir()), giveWay: func() bool { restarted = true; return true }}
		if b.followRank(&commandPriority{stuck: true}, e); restarted != c.want {
			t.Errorf("%s: restarted is %t", name, restarted)
		}
	}
}
