package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/gitrepo"
	"sluice/testkit/rig"
)

// stormAgent writes a file for each word that it is sent, or for a burst many, and
// reports a turn. It adds each word to notes that the user edits too, and deletes a
// file of the base. It records its files, commits and turns in ledgers that Sluice knows
// nothing of. It also rewrites many files, so that a landing takes a while, and has a
// tool that only KILL ends.
const stormAgent = `(trap '' TERM HUP; exec sleep 86400) &
mkdir -p "$SLUICE_TASK"
write() {
	rm -f "$SLUICE_TASK/obsolete" && echo "$1" >>"$SLUICE_TASK/notes" &&
	echo "$1" >"$HOME/draft-$1" && mv "$HOME/draft-$1" "$SLUICE_TASK/$1" && echo "$SLUICE_TASK/$1" >>"$HOME/written"
}
commit() { git add -A && git commit -qm "$1" && git rev-parse HEAD >>"$HOME/commits"; }
while read -r word; do
	case $word in *" "*) continue ;; *) write "$word" ;; esac
	for i in $(seq 40); do echo "$word" >"$SLUICE_TASK/bulk$i"; done
	echo "$SLUICE_TASK/$word" >>"$HOME/rewritten"
	case $word in
	commit*) commit "$word" ;;
	stage*) git add -A ;;
	burst*) for i in $(seq 12); do write "$word-$i"; [ $((i % 4)) != 0 ] || commit "$word"; sleep 0.05; done ;;
	esac
	echo "$SLUICE_TASK" >>"$HOME/reported"
	sluice report --turns 1 && echo "$SLUICE_TASK" >>"$HOME/counted"
done`

// stormPlan's check keeps a ledger of the trees that passed it.
const stormPlan = `[[check]]
name = "sound"
run = 'announce-speculation; ! ls */broken-* && git rev-parse HEAD^{tree} >>"$HOME/passed"'
`

// faultRun is a repository in which random work is done while processes are killed.
type faultRun struct {
	*rig.Rig
	t        *testing.T
	random   *rand.Rand
	serial   int
	made     int  // tasks
	merged   bool // there may be a landing to undo
	tasks    []api.Task
	landings map[string]bool  // the commits that have been verified
	turns    map[string]int64 // the most that each task was ever shown to have spent

	mu          sync.Mutex
	pendingKill *pendingKill
	client      *os.Process // the command that is waiting for its answer
}

func (s *faultRun) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *faultRun) ledger(name string) []string { return strings.Fields(s.Read(s.Home + "/" + name)) }

// refresh lists the tasks. It fails unless it works at once, or a kill cut it off.
func (s *faultRun) refresh() {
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

func (s *faultRun) those(fit func(api.Task) bool) (names []string) {
	for _, task := range s.tasks {
		if fit(task) {
			names = append(names, task.Name)
		}
	}
	return names
}

func (s *faultRun) pick(fit func(api.Task) bool) string {
	return oneOf(s.random, s.those(fit))
}

// newFaultRun runs an odd seed as a plain user, if the tests run as root.
func newFaultRun(t *testing.T, seed uint64) *faultRun {
	s := &faultRun{Rig: rig.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), turns: map[string]int64{}, landings: map[string]bool{}}
	s.Program("storm-agent", stormAgent)
	s.Write("sluice.toml", stormPlan)
	for n := 1; n <= 30; n++ { // a later task starts with no file of its own
		s.Write(fmt.Sprintf("t%d/notes", n), "user 0\n\n\n\n\n")
		s.Write(fmt.Sprintf("t%d/obsolete", n), "to be-deleted\n")
	}
	s.Commit("Plan")
	s.Git("clone", "-q", ".", "../upstream")
	for _, ledger := range []string{"passed", "written", "rewritten", "commits", "reported", "counted"} {
		s.Write(s.Home+"/"+ledger, "")
	}
	for _, name := range []string{"README.md", "staged", "untracked"} {
		s.Write(name, "mine")
	}
	s.Git("add", "staged")
	s.tapGit()
	if seed%2 == 1 {
		s.DropRoot()
	}
	s.prepare("new")()
	s.refresh()
	return s
}

// run runs a command that may be refused, but may break only in the round's kill. It is safe in any goroutine.
func (s *faultRun) run(args ...string) (stdout string, ok bool) {
	var out, said strings.Builder
	cmd := s.Command("sluice", append([]string{"--yes"}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, &said
	if err := cmd.Start(); err != nil {
		s.t.Error(err)
		return "", false
	}
	defer time.AfterFunc(2*rig.Deadline, func() { _ = cmd.Process.Kill(); s.t.Errorf("%q hung", args) }).Stop()
	s.locked(func() { s.client = cmd.Process })
	_ = cmd.Wait()
	exit := cmd.ProcessState.ExitCode()
	s.t.Logf("%s: exit %d %s", strings.Join(args, " "), exit, &said)
	if fault.Kind(exit) == fault.Broken && s.kills() == 0 {
		s.t.Errorf("%q broke, with no kill in its round", args)
	}
	return out.String(), exit == 0
}

func (s *faultRun) merge(keep bool, tasks ...string) (allLanded bool) {
	rewritten, written := s.ledger("rewritten"), s.ledger("written")
	out, allLanded := s.run(append([]string{"merge", "--json", fmt.Sprint("--keep=", keep)}, tasks...)...)
	var outcomes []api.Outcome
	_ = json.Unmarshal([]byte(out), &outcomes) // a kill leaves none
	for _, outcome := range outcomes {
		if outcome.Landed {
			s.verifyLanded(outcome.Task, string(outcome.Commit), written, rewritten)
		}
	}
	return allLanded
}

func (s *faultRun) discardBroken() {
	defer s.refresh()
	broken := func(touch api.Touch) bool { return strings.Contains(touch.Path, "broken") }
	for _, task := range s.those(func(t api.Task) bool { return stillOpen(t) && slices.ContainsFunc(t.Touched, broken) }) {
		s.run("discard", task)
	}
}

// mergeAll gives three tasks new work, and queues them together.
func (s *faultRun) mergeAll() []string {
	defer s.refresh()
	for range 3 - len(s.those(stillOpen)) {
		s.prepare("new")()
	}
	s.refresh()
	tasks := s.those(stillOpen)
	s.random.Shuffle(len(tasks), func(i, k int) { tasks[i], tasks[k] = tasks[k], tasks[i] })
	for _, task := range tasks {
		s.serial++
		word := fmt.Sprint("plain-", s.serial)
		if _, sent := s.run("send", task, word); sent {
			s.Eventually(task+" to write", func() bool { return slices.Contains(s.ledger("written"), task+"/"+word) })
		}
	}
	s.merged = true
	if s.merge(s.random.IntN(2) == 0, tasks...); s.t.Failed() {
		s.t.FailNow()
	}
	return []string{"speculative runs"}
}

// userEdits adds a file, and changes the first line of the notes that the agents add to.
const userEdits = `put user/$N $N; git add user; sed -i~ "1s/^user .*/user $N/" */notes; rm */notes~; `

// userScripts is what the user does with git. They amend and reset only a commit of their own.
var userScripts = map[string]string{
	"commit": userEdits + `git commit -qm Mine -- user '*/notes'`,
	"amend":  `git log -1 --format=%s | grep -qx Mine || exit 0; ` + userEdits + `git commit -q --amend -m Mine -- user '*/notes'`,
	"reset":  `git log -1 --format=%s | grep -qx Mine || exit 0; git reset -q --keep HEAD~; git add staged`,
	"pull":   `(cd ../upstream; put theirs/$N $N; save); git pull -q --rebase --autostash ../upstream main; git add staged`,
	"prune":  pruneNow,
}

// prepare makes the random choices of one action, and returns the action.
func (s *faultRun) prepare(verb string) func() {
	s.serial++
	serial := strconv.Itoa(s.serial)
	word := oneOf(s.random, []string{"plain", "plain", "stage", "commit", "commit", "burst", "burst", "burst", "broken"}) + "-" + serial
	if verb == "new" || verb == "edit" { // the agent's git may find its file among what the user's next prune deletes
		s.Exec("sh", "-c", "echo "+word+" | git hash-object -w --stdin")
	}
	switch verb {
	case "new":
		s.made++
		task := fmt.Sprint("t", s.made)
		return func() {
			if _, made := s.run("new", task, "--owns", task+"/", "--", "storm-agent"); made {
				s.run("send", task, word)
			}
		}
	case "edit":
		task := s.pick(stillOpen)
		return func() { s.run("send", task, word) }
	case "undo":
		if s.merged = s.random.IntN(2) == 0; s.random.IntN(4) == 0 { // a pushed landing is reverted
			s.Git("update-ref", "refs/remotes/origin/main", "main")
		}
		return func() { s.run("undo") }
	case "merge":
		task, keep := s.pick(hasWork), s.random.IntN(3) == 0
		s.merged = true
		return func() { s.merge(keep, task) }
	case "restore", "gate", "stop", "discard", "sync":
		fit := map[string]func(api.Task) bool{"restore": isDiscarded, "gate": hasWork}[verb]
		if fit == nil {
			fit = stillOpen
		}
		task := s.pick(fit)
		return func() { s.run(verb, task) }
	}
	s.verifyBase() // before the reflog is expired
	return func() {
		result := s.Exec("sh", "-c", gitrepo.Prelude+"N="+serial+"; "+userScripts[verb])
		s.t.Logf("the user's %s: exit %d %s", verb, result.Exit, result.Stderr)
		if result.Exit != 0 && s.kills() == 0 {
			s.t.Errorf("the user's %s failed", verb)
		}
	}
}

// act does two or three random things at once that the last listing allows, and says which.
// The user's own git doesn't run beside a landing or an undo, which it could make the user amend.
func (s *faultRun) act() []string {
	defer s.refresh()
	open := len(s.those(stillOpen))
	var verbs, chosen []string
	offer := func(possible bool, some ...string) {
		if possible {
			verbs = append(verbs, some...)
		}
	}
	offer(open < 3, "new")
	offer(open > 0, "edit", "edit", "edit", "edit", "sync", "sync", "stop", "discard")
	offer(len(s.those(hasWork)) > 0, "gate")
	offer(open < 4 && len(s.those(isDiscarded)) > 0, "restore")
	if s.random.IntN(3) == 0 {
		chosen = append(chosen, oneOf(s.random, []string{"commit", "commit", "amend", "reset", "pull", "prune"}))
	} else {
		offer(len(s.those(hasWork)) > 0, "merge", "merge", "merge", "merge")
		offer(s.merged, "undo", "undo")
	}
	for n := 2 + s.random.IntN(2); len(chosen) < n; {
		chosen = append(chosen, oneOf(s.random, verbs))
	}
	var actions []func()
	for _, verb := range chosen {
		actions = append(actions, s.prepare(verb))
	}
	var all sync.WaitGroup
	for _, action := range actions {
		all.Go(action)
	}
	if all.Wait(); s.t.Failed() {
		s.t.FailNow()
	}
	return chosen
}
