package e2e

import (
	"bufio"
	"encoding/json"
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

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

var (
	crashRounds = flag.Int("crash.rounds", 10, "how many kills the fault test makes")
	crashSeed   = flag.Uint64("crash.seed", 1, "the seed of the fault test's first repository")
)

// TestWorkIsNeverLostUnderRandomKills does random work, kills a process at a
// random moment of it, and checks the promises. The seed fixes the choices; the
// scheduler adds its own.
func TestWorkIsNeverLostUnderRandomKills(t *testing.T) {
	t.Parallel()
	const perRepository = 20
	tally := map[string]int{}
	for done, seed := 0, *crashSeed; done < *crashRounds; done, seed = done+perRepository, seed+1 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newStorm(t, seed)
			for range min(perRepository, *crashRounds-done) {
				tally[s.round()]++
				s.verify()
			}
			s.landEverything()
			tally["files written"] += len(s.written())
		})
	}
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d %s", tally[what], what)
	}
}

// stormAgent writes a file for each word that it is sent, and then notes that
// in a ledger. It also rewrites many files, so that a landing takes a while.
const stormAgent = `(trap '' TERM HUP; exec sleep 86400) &
mkdir -p "$SLUICE_TASK"; echo waiting
while read -r word; do
	echo "$word" >"$SLUICE_TASK/$word"
	for i in $(seq 40); do echo "${word#*-}" >"$SLUICE_TASK/bulk$i"; done
	echo "$SLUICE_TASK/$word" >>"$HOME/ledger"
	case $word in commit*) git add -A && git commit -qm "$word" ;; stage*) git add -A ;; esac
	sluice report --turns 1
	echo "wrote $word."
done`

// stormPlan's check keeps a record of the trees that passed it.
const stormPlan = `[[check]]
name = "sound"
run = '! ls */broken-* && git rev-parse HEAD^{tree} >>"$HOME/passed"'
`

const personsFiles = " M README.md\nA  staged\n?? untracked"

type storm struct {
	*rig.Rig
	t      *testing.T
	random *rand.Rand
	serial int
	tasks  []api.Task
	turns  map[string]int

	mu   sync.Mutex
	trap func(pid int, command string) // sees each git that the supervisor starts
	boss int
}

func newStorm(t *testing.T, seed uint64) *storm {
	s := &storm{Rig: rig.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), turns: map[string]int{}}
	s.Program("storm-agent", stormAgent)
	s.Write("sluice.toml", stormPlan)
	s.Commit("Plan")
	s.Write(s.Home+"/passed", s.Git("rev-parse", "HEAD^{tree}")+"\n")
	s.Write(s.Home+"/ledger", "")
	for _, name := range []string{"README.md", "staged", "untracked"} {
		s.Write(name, "mine")
	}
	s.Git("add", "staged")
	s.tapGit()
	s.create()
	s.edit()
	return s
}

// tapGit has each git announce itself, since most live too briefly to be found.
func (s *storm) tapGit() {
	pipe := filepath.Join(s.Root, "gits")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		s.t.Fatal(err)
	}
	file, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { file.Close() })
	s.Program("git", fmt.Sprintf(`echo $$ $PPID $* 1<>%q; exec %q "$@"`, pipe, filepath.Join(filepath.Dir(rig.Binary(s.t)), "git")))
	go func() {
		for lines := bufio.NewScanner(file); lines.Scan(); {
			var pid, parent int
			_, _ = fmt.Sscan(lines.Text(), &pid, &parent)
			s.mu.Lock()
			if s.trap != nil && parent == s.boss {
				s.trap(pid, lines.Text())
			}
			s.mu.Unlock()
		}
	}()
}

// round works until a kill has hit, and says whom it hit and during what.
func (s *storm) round() string {
	victim := []string{"git", "git", "git", "supervisor", "supervisor", "supervisor", "supervisor and git", "dashboard"}[s.random.IntN(8)]
	var dashboard *rig.Terminal
	if victim == "dashboard" {
		dashboard = s.Terminal(100, 30)
		dashboard.WaitFor("main")
	}
	s.list()
	boss := s.Supervisor()
	supervisor, _ := os.FindProcess(boss)
	aim := rand.New(rand.NewPCG(s.random.Uint64(), 0))
	// Half of the kills wait for a git that writes, or reads would draw nearly all.
	targets, odds := []string{""}, 25
	if victim == "supervisor and git" {
		targets, odds = []string{" read-tree "}, 2
	} else if aim.IntN(2) == 0 {
		targets, odds = []string{" read-tree ", " update-ref ", " worktree add ", " worktree remove "}, 4
	}
	hit := false
	s.mu.Lock()
	s.boss, s.trap = boss, func(pid int, command string) {
		if hit || aim.IntN(odds) != 0 || !slices.ContainsFunc(targets, func(verb string) bool { return strings.Contains(command, verb) }) {
			return
		}
		git, _ := os.FindProcess(pid)
		time.Sleep(time.Duration(aim.IntN(5000)) * time.Microsecond)
		switch victim {
		case "dashboard":
			hit = dashboard.Process().Kill() == nil
		case "git":
			hit = git.Kill() == nil
		default:
			if hit = supervisor.Kill() == nil; victim != "supervisor" {
				_ = git.Kill()
			}
		}
	}
	s.mu.Unlock()
	for {
		doing := s.act()
		s.mu.Lock()
		over := hit
		s.mu.Unlock()
		if !over {
			continue
		}
		s.t.Logf("killed %s during %s", victim, doing)
		if dashboard != nil {
			dashboard.Close()
		}
		return victim + " during " + doing
	}
}

// try runs a command that a kill may cut short.
func (s *storm) try(args ...string) bool {
	result := s.Run(append([]string{"--yes"}, args...)...)
	s.t.Logf("%s: exit %d %s", strings.Join(args, " "), result.Exit, result.Stderr)
	return result.Exit == 0
}

func (s *storm) list() {
	s.t.Helper()
	s.tasks = nil
	if s.JSON(&s.tasks, "ls") != 0 {
		s.t.Fatal("ls failed")
	}
}

func stillOpen(t api.Task) bool { return t.State != fleet.Merged && t.State != fleet.Discarded }

func (s *storm) those(fit func(api.Task) bool) (names []string) {
	for _, task := range s.tasks {
		if fit(task) {
			names = append(names, task.Name)
		}
	}
	return names
}

func (s *storm) pick(fit func(api.Task) bool) string {
	if names := s.those(fit); len(names) > 0 {
		return names[s.random.IntN(len(names))]
	}
	return "none"
}

// refresh is list for when the supervisor may be killed at any moment.
func (s *storm) refresh() {
	for !decodes(s.Run("ls", "--json"), &s.tasks) {
		s.t.Log("ls was cut off")
	}
}

func (s *storm) create() {
	s.serial++
	name := fmt.Sprint("t", s.serial)
	s.try("new", name, "--owns", name+"/", "--", "storm-agent")
}

// edit has an agent write a file, and waits until it has or is no longer there.
func (s *storm) edit() {
	s.refresh()
	name := s.pick(stillOpen)
	s.serial++
	word := fmt.Sprint([]string{"plain", "plain", "plain", "stage", "stage", "commit", "commit", "broken"}[s.random.IntN(8)], "-", s.serial)
	s.Run("resume", name)
	s.Run("wait", name, "--state", "working,idle,unknown,stopped,failed")
	if s.try("send", name, word) {
		s.Eventually("the agent to write "+word, func() bool {
			var now api.Task
			return strings.Contains(s.Run("screen", name).Stdout, "wrote "+word+".") ||
				!decodes(s.Run("show", name, "--json"), &now) || now.State == fleet.Stopped || now.State == fleet.Failed
		})
	}
}

func (s *storm) act() string {
	s.refresh()
	verb := []string{"new", "edit", "edit", "edit", "stop", "gate", "merge", "merge", "merge", "undo", "discard", "restore"}[s.random.IntN(12)]
	switch open := len(s.those(stillOpen)); {
	case open == 0:
		verb = "new"
	case open >= 3 && verb == "new":
		verb = "edit"
	case open >= 4 && verb == "restore":
		verb = "discard"
	}
	switch verb {
	case "new":
		s.create()
		s.edit()
	case "edit":
		s.edit()
	case "undo":
		if s.random.IntN(4) == 0 { // a pushed landing is reverted
			s.Git("update-ref", "refs/remotes/origin/main", "main")
		}
		s.try(verb)
	case "restore":
		s.try(verb, s.pick(func(t api.Task) bool { return t.State == fleet.Discarded }))
	case "merge":
		s.try(verb, s.pick(stillOpen), fmt.Sprint("--keep=", s.random.IntN(3) == 0))
	default:
		s.try(verb, s.pick(stillOpen))
	}
	return verb
}

func (s *storm) written() []string { return strings.Fields(s.Read(s.Home + "/ledger")) }

func (s *storm) verify() {
	s.list()
	s.Eventually("every agent without a supervisor to end", func() bool {
		s.list()
		running := len(s.those(func(t api.Task) bool { return stillOpen(t) && t.State != fleet.Stopped && t.State != fleet.Failed }))
		for _, command := range s.Processes() {
			if command == "sleep 86400" {
				running--
			}
		}
		return running >= 0
	})
	if tree := s.Git("rev-parse", "main^{tree}"); !strings.Contains(s.Read(s.Home+"/passed"), tree) {
		s.t.Fatalf("main is at the tree %s, which never passed", tree)
	}
	if got := s.Git("--no-optional-locks", "status", "--porcelain", "--ignored"); got != personsFiles || s.Read("README.md")+s.Read("staged")+s.Read("untracked") != "mineminemine" {
		s.t.Fatalf("the person's checkout changed:\n%s", got)
	}
	s.Eventually("no lock to be left in the person's way", func() bool {
		return s.Exec("sh", "-c", "ls .git/*.lock .git/refs/heads/*.lock").Stdout == ""
	})
	for _, task := range s.tasks {
		if task.Usage.Turns != nil && int(*task.Usage.Turns) >= s.turns[task.Name] {
			s.turns[task.Name] = int(*task.Usage.Turns)
		} else if s.turns[task.Name] > 0 {
			s.t.Fatalf("%s lost some of its %d turns", task.Name, s.turns[task.Name])
		}
		s.verifyFiles(task)
	}
}

// verifyFiles finds each file that the agent wrote where the task's state says it is.
func (s *storm) verifyFiles(task api.Task) {
	source := "main"
	if task.State == fleet.Discarded {
		source = s.Git("for-each-ref", "--sort=-refname", "--count=1", "--format=%(refname)", "refs/sluice/snapshots/"+task.Name+"/")
	}
	for _, path := range s.written() {
		if filepath.Dir(path) != task.Name {
			continue
		}
		s.Eventually(fmt.Sprintf("%s of a task that is %s", path, task.State), func() bool {
			found := s.Exec("cat", filepath.Join(task.Worktree, path))
			if !stillOpen(task) {
				found = s.Exec("git", "show", source+":"+path)
			}
			return found.Stdout == filepath.Base(path)+"\n"
		})
	}
}

// landEverything shows that no kill left anything stuck: all sound work can
// still reach the base, and then nothing of the tasks is left.
func (s *storm) landEverything() {
	s.Must("stop", "--all", "--yes")
	for _, task := range s.tasks {
		if task.State == fleet.Discarded {
			s.Must("restore", task.Name)
		}
		for _, path := range s.written() {
			if strings.HasPrefix(path, task.Name+"/broken") {
				s.Must("drop", task.Name, path)
			}
		}
		if task.State != fleet.Merged && !s.try("merge", task.Name) {
			s.Must("discard", task.Name, "--yes") // it had nothing new
		}
	}
	for _, path := range s.written() {
		if s.Exists(path) == strings.Contains(path, "broken") {
			s.t.Errorf("%s is on the base: %t", path, s.Exists(path))
		}
	}
	s.Git("fsck", "--no-dangling")
	if left := s.Git("worktree", "list"); strings.Contains(left, "/worktrees/") {
		s.t.Errorf("worktrees are left:\n%s", left)
	}
}

func decodes[T any](result rig.Result, into *T) bool {
	var fresh T
	ok := result.Exit == 0 && json.Unmarshal([]byte(result.Stdout), &fresh) == nil
	if ok {
		*into = fresh
	}
	return ok
}
