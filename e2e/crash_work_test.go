package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/fault"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// stormAgent writes a file for each word that it is sent, and reports a turn. It
// notes both in ledgers that Sluice knows nothing of. It also rewrites many
// files, so that a landing takes a while, and has a tool that only KILL ends.
const stormAgent = `(trap '' TERM HUP; exec sleep 86400) &
mkdir -p "$SLUICE_TASK"
while read -r word; do
	echo "$word" >"$SLUICE_TASK/$word" && echo "$SLUICE_TASK/$word" >>"$HOME/written"
	for i in $(seq 40); do echo "${word#*-}" >"$SLUICE_TASK/bulk$i"; done
	case $word in commit*) git add -A && git commit -qm "$word" ;; stage*) git add -A ;; esac
	echo "$SLUICE_TASK" >>"$HOME/reported"
	sluice report --turns 1 && echo "$SLUICE_TASK" >>"$HOME/counted"
	echo "$word" >>"$HOME/done"
done`

// stormPlan's check keeps a ledger of the trees that passed it.
const stormPlan = `[[check]]
name = "sound"
run = '! ls */broken-* && git rev-parse HEAD^{tree} >>"$HOME/passed"'
`

// storm is a repository in which random work is done while processes are killed.
type storm struct {
	*rig.Rig
	t      *testing.T
	random *rand.Rand
	serial int
	merged bool // there may be a landing to undo
	tasks  []api.Task
	turns  map[string]int64 // the most that each task was ever shown to have spent

	mu     sync.Mutex
	trap   *trap
	client *os.Process // the command that is waiting for its answer
}

func newStorm(t *testing.T, seed uint64) *storm {
	s := &storm{Rig: rig.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), turns: map[string]int64{}}
	s.Program("storm-agent", stormAgent)
	s.Write("sluice.toml", stormPlan)
	s.Commit("Plan")
	s.Write(s.Home+"/passed", s.Git("log", "--format=%T")+"\n")
	for _, ledger := range []string{"written", "reported", "counted", "done"} {
		s.Write(s.Home+"/"+ledger, "")
	}
	for _, name := range []string{"README.md", "staged", "untracked"} {
		s.Write(name, "mine")
	}
	s.Git("add", "staged")
	s.tapGit()
	s.create()
	s.refresh()
	return s
}

func (s *storm) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *storm) ledger(name string) []string { return strings.Fields(s.Read(s.Home + "/" + name)) }

// try runs a command that may be refused, but may break only in the round's kill.
func (s *storm) try(args ...string) bool {
	var said strings.Builder
	cmd := s.Command("sluice", append([]string{"--yes"}, args...)...)
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer time.AfterFunc(2*rig.Deadline, func() { _ = cmd.Process.Kill(); s.t.Errorf("%q hung", args) }).Stop()
	s.locked(func() { s.client = cmd.Process })
	_ = cmd.Wait()
	exit := cmd.ProcessState.ExitCode()
	s.t.Logf("%s: exit %d %s", strings.Join(args, " "), exit, &said)
	if fault.Kind(exit) == fault.Broken && s.kills() == 0 {
		s.t.Fatal("that command broke, with no kill in its round")
	}
	return exit == 0
}

// refresh lists the tasks. It fails unless it works at once, or a kill cut it off.
func (s *storm) refresh() {
	for {
		before := s.kills()
		result := s.Run("ls", "--json")
		if s.tasks = nil; result.Exit == 0 && json.Unmarshal([]byte(result.Stdout), &s.tasks) == nil {
			break
		}
		if s.kills() == before {
			s.t.Fatalf("the next command did not recover: %v", result)
		}
	}
	for _, task := range s.tasks {
		if turnsOf(task) < s.turns[task.Name] {
			s.t.Fatalf("%s had spent %d turns, and now shows %d", task.Name, s.turns[task.Name], turnsOf(task))
		}
		s.turns[task.Name] = turnsOf(task)
	}
}

func turnsOf(task api.Task) int64 {
	if task.Usage.Turns == nil {
		return 0
	}
	return *task.Usage.Turns
}

func stillOpen(t api.Task) bool { return !t.State.Closed() }

func isDiscarded(t api.Task) bool { return t.State == fleet.Discarded }

// hasWork gives a task that has not been looked at since a restart the benefit of the doubt.
func hasWork(t api.Task) bool { return stillOpen(t) && (len(t.Touched) > 0 || t.Work == "") }

func (s *storm) those(fit func(api.Task) bool) (names []string) {
	for _, task := range s.tasks {
		if fit(task) {
			names = append(names, task.Name)
		}
	}
	return names
}

func (s *storm) pick(fit func(api.Task) bool) string {
	return oneOf(s.random, s.those(fit))
}

func (s *storm) create() {
	s.serial++
	name := fmt.Sprint("t", s.serial)
	s.try("new", name, "--owns", name+"/", "--", "storm-agent")
	s.edit(name)
}

// edit has an agent write a file, and waits until it has or is no longer there.
func (s *storm) edit(name string) {
	s.serial++
	word := fmt.Sprint(oneOf(s.random, []string{"plain", "plain", "plain", "plain", "stage", "stage", "commit", "commit", "broken"}), "-", s.serial)
	if !s.try("send", name, word) {
		return
	}
	s.refresh()
	if task, _ := (api.View{Tasks: s.tasks}).Task(name); task.Pid != nil {
		s.Eventually("the agent to write "+word, func() bool {
			return slices.Contains(s.ledger("done"), word) || holder.Ancestors(*task.Pid) == nil
		})
	}
}

// act does one random thing that the last listing allows, and says which.
func (s *storm) act() string {
	defer s.refresh()
	open := len(s.those(stillOpen))
	var verbs []string
	offer := func(possible bool, some ...string) {
		if possible {
			verbs = append(verbs, some...)
		}
	}
	offer(open < 3, "new")
	offer(open > 0, "edit", "edit", "edit", "stop", "discard")
	offer(len(s.those(hasWork)) > 0, "gate", "merge", "merge", "merge")
	offer(s.merged, "undo", "undo")
	offer(open < 4 && len(s.those(isDiscarded)) > 0, "restore")
	verb := oneOf(s.random, verbs)
	switch verb {
	case "new":
		s.create()
	case "edit":
		s.edit(s.pick(stillOpen))
	case "undo":
		if s.random.IntN(4) == 0 { // a pushed landing is reverted
			s.Git("update-ref", "refs/remotes/origin/main", "main")
		}
		s.merged = s.try(verb) && s.random.IntN(2) == 0
	case "restore":
		s.try(verb, s.pick(isDiscarded))
	case "merge":
		s.merged = true
		s.try(verb, s.pick(hasWork), fmt.Sprint("--keep=", s.random.IntN(3) == 0))
	case "gate":
		s.try(verb, s.pick(hasWork))
	default:
		s.try(verb, s.pick(stillOpen))
	}
	return verb
}
