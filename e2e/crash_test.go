package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sluice/session/holder"
	"sluice/testkit/rig"
)

var (
	crashRounds = flag.Int("crash.rounds", 8, "how many rounds the fault test runs; each has a kill")
	crashSeed   = flag.Uint64("crash.seed", 1, "the seed of the fault test's first repository")
)

// TestWorkIsNeverLostUnderRandomKills does random work, kills a process at a
// random moment of it, and checks the promises. The seed fixes the choices; the
// scheduler adds its own.
func TestWorkIsNeverLostUnderRandomKills(t *testing.T) {
	t.Parallel()
	var counting sync.Mutex
	tally := map[string]int{}
	count := func(what string, n int) {
		counting.Lock()
		defer counting.Unlock()
		tally[what] += n
	}
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%4d %s", tally[what], what)
		}
	})
	perRepository := min(20, (*crashRounds+1)/2) // at least two, as root and not
	for done, seed := 0, *crashSeed; done < *crashRounds; done, seed = done+perRepository, seed+1 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newFaultRun(t, seed)
			for n := range min(perRepository, *crashRounds-done) {
				killTarget, doing := s.round(n%4 == 1)
				s.verify()
				if killTarget == theClients { // its landing may still be going on, which the user's git would meet
					s.Must("down", "--yes")
					s.refresh()
				}
				count("rounds verified", 1)
				count("kills of "+string(killTarget), 1)
				for _, verb := range doing {
					count("kills during "+verb, 1)
				}
			}
			s.landEverything()
			count("files written", len(s.ledger("written")))
			count("commits by agents", len(s.ledger("commits")))
			count("landings compared with their task's writes", len(s.landings))
		})
	}
}

type killTarget string

const (
	aGit             killTarget = "a git"
	theSupervisor    killTarget = "the supervisor"
	supervisorAndGit killTarget = "the supervisor and its git"
	twoSupervisors   killTarget = "the supervisor and then its successor"
	theDashboard     killTarget = "the dashboard"
	theClients       killTarget = "the dashboard and a waiting command"
)

var victims = []killTarget{aGit, aGit, aGit, theSupervisor, theSupervisor, supervisorAndGit, twoSupervisors, theDashboard, theClients}

// pendingKill is one round's kill, waiting for its moment.
type pendingKill struct {
	killTarget killTarget
	random     *rand.Rand
	verbs      []string // it springs only at a git with one of these
	odds       int
	disarmed   bool // until a check runs on a predicted base
	supervisor *os.Process
	dashboard  *rig.Terminal
	kills      int
}

// round works until a kill has hit, and says whom it hit and during what.
func (s *faultRun) round(inQueue bool) (killTarget, []string) {
	p := &pendingKill{killTarget: oneOf(s.random, victims), random: rand.New(rand.NewPCG(s.random.Uint64(), 0)), verbs: []string{""}, odds: 25}
	// Half of the kills wait for a git that writes, or reads would draw nearly all.
	if p.killTarget == supervisorAndGit || p.random.IntN(2) == 0 {
		p.verbs, p.odds = []string{" read-tree ", " update-ref ", " checkout-index ", " unpack-objects "}, 4
	}
	act := s.act
	if inQueue {
		p.killTarget = oneOf(p.random, []killTarget{aGit, theSupervisor, theSupervisor, twoSupervisors})
		again := false
		act = func() []string {
			s.locked(func() { p.disarmed = true })
			if again {
				s.discardBroken() // no base is predicted behind a task that has failed
			}
			again = true
			return s.mergeAll()
		}
		p.disarmed, p.odds = true, p.odds/2
	}
	if p.killTarget == theDashboard || p.killTarget == theClients {
		p.dashboard = s.Terminal(100, 30)
		defer p.dashboard.Close()
		p.dashboard.WaitFor("main")
	}
	p.supervisor, _ = os.FindProcess(s.Supervisor())
	s.locked(func() { s.pendingKill = p })
	defer s.locked(func() { s.pendingKill = nil })

	doing := act()
	for acts := 0; s.kills() == 0; acts++ {
		if acts == 200 {
			s.t.Fatalf("no moment came to kill %s", p.killTarget)
		}
		doing = act()
	}
	s.t.Logf("killed %s during %s", p.killTarget, doing)
	if p.killTarget == twoSupervisors {
		s.refresh()
	}
	s.locked(func() { s.pendingKill = nil })
	s.refresh()
	if lived := s.Supervisor() == p.supervisor.Pid; lived != (p.killTarget == aGit || p.dashboard != nil) {
		s.t.Fatalf("after a kill of %s, the supervisor lives: %t", p.killTarget, lived)
	}
	if p.killTarget == twoSupervisors && p.kills == 1 {
		return theSupervisor, doing // the successor was through before its moment came
	}
	return p.killTarget, doing
}

func (s *faultRun) kills() (n int) {
	s.locked(func() {
		if s.pendingKill != nil {
			n = s.pendingKill.kills
		}
	})
	return n
}

const speculativeCheck = "speculative-check"

// tapGit has each git announce itself, since most live too briefly to be found.
func (s *faultRun) tapGit() {
	pipe := filepath.Join(s.Root, "gits")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		s.t.Fatal(err)
	}
	file, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { file.Close() })
	// A check that had the pipe open for reading would share it with others, and so never run ahead of its turn.
	s.Program("git", fmt.Sprintf(`test -n "$SLUICE_BASE" || echo $$ $PPID $* 1<>%q; exec %q "$@"`, pipe, realGit(s.t)))
	// A predicted base is a commit of Sluice's own.
	s.Program("announce-speculation", fmt.Sprintf(`test "$(git log -1 --format=%%an HEAD^)" != Sluice || { echo %s >>%q; sleep 0.1; }`,
		speculativeCheck, pipe))
	go func() {
		for lines := bufio.NewScanner(file); lines.Scan(); {
			var pid, parent int
			_, _ = fmt.Sscan(lines.Text(), &pid, &parent)
			s.locked(func() { s.springLocked(pid, parent, lines.Text()) })
		}
	}()
}

// springLocked sees a git that has just started, and may kill.
func (s *faultRun) springLocked(pid, parent int, command string) {
	p := s.pendingKill
	if p == nil {
		return
	}
	byAnother := parent != 0 && parent != p.supervisor.Pid // a check's line names no parent
	if p.killTarget == twoSupervisors && p.kills == 1 && byAnother && p.random.IntN(6) == 0 && parent == s.Supervisor() {
		if syscall.Kill(parent, syscall.SIGKILL) == nil {
			p.kills++
		}
		return
	}
	if command == speculativeCheck {
		p.disarmed = false
		if p.kills == 0 && p.killTarget != aGit && p.random.IntN(3) == 0 && p.supervisor.Kill() == nil {
			p.kills++
		}
	}
	wanted := !p.disarmed && slices.ContainsFunc(p.verbs, func(verb string) bool { return strings.Contains(command, verb) })
	if p.kills > 0 || parent != p.supervisor.Pid || !wanted || p.random.IntN(p.odds) != 0 {
		return
	}
	git, _ := os.FindProcess(pid)
	if ancestors := holder.Ancestors(pid); len(ancestors) == 0 || ancestors[0] != parent {
		return // it has ended, and its id may be a stranger's by now
	}
	// From a git's first instruction to well past its end.
	time.Sleep(time.Duration(p.random.Int64N(int64(oneOf(p.random, []time.Duration{2, 8, 40}) * time.Millisecond))))
	var hit bool
	switch p.killTarget {
	case aGit:
		hit = git.Kill() == nil
	case theSupervisor, twoSupervisors:
		hit = p.supervisor.Kill() == nil
	case supervisorAndGit:
		hit = git.Kill() == nil && p.supervisor.Kill() == nil
	case theDashboard:
		hit = p.dashboard.Process().Kill() == nil
	case theClients:
		hit = s.client != nil && s.client.Kill() == nil && p.dashboard.Process().Kill() == nil
	}
	if hit {
		p.kills++
	}
}

func oneOf[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
