package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/supervisor/api"
	"sluice/testkit/rig"
)

func TestTwoClientsStartingAtOnceGetOneSupervisor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var clients sync.WaitGroup
	for i := range 4 {
		clients.Go(func() {
			if result := r.Run("new", fmt.Sprint("job", i), "--", "cat"); result.Exit != 0 {
				t.Errorf("client %d: %v", i, result)
			}
		})
	}
	clients.Wait()
	var tasks []api.Task
	if r.JSON(&tasks, "ls"); len(tasks) != 4 {
		t.Fatalf("%d tasks, want 4", len(tasks))
	}
	r.Eventually("the spare supervisors to make way", func() bool {
		return strings.Count(fmt.Sprint(r.Processes()), "sluice supervise") == 1
	})
}

func TestTwoClientsCannotTakeOneName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exits := make([]int, 3)
	var clients sync.WaitGroup
	for i := range exits {
		clients.Go(func() { exits[i] = r.Run("new", "job", "--", "cat").Exit })
	}
	clients.Wait()
	if slices.Sort(exits); exits[0] != 0 || exits[1] == 0 {
		t.Errorf("exit statuses %v, want one success", exits)
	}
	if branches := r.Git("branch", "--list", "--format=%(refname:short)", "sluice/*"); branches != "sluice/job" {
		t.Errorf("branches: %q", branches)
	}
}

func TestLogFollowsAsThingsHappen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must("new", "job", "--", "cat")
	log := r.Terminal(200, 40, "log", "job", "--follow", "--json")
	log.WaitFor(`"task":"job"`)
	r.Must("grant", "job", "late/news/")
	log.WaitFor("late/news/")
}

func TestConfirmationsAskAtATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("sluice.toml", "[[task]]\nname = 'job'\ncommand = ['sh', '-c', 'echo work > work.txt; echo written; cat']\n")
	start := r.Commit("Plan")
	answer := func(reply string, exit int, shown string, args ...string) {
		t.Helper()
		asked := r.Terminal(120, 50, args...)
		asked.WaitFor(shown, "[y/N]")
		asked.Type(reply + "\r")
		if got := asked.Exit(); got != exit {
			t.Fatalf("%q answered %q: exit %d, want %d\n%s", args, reply, got, exit, asked.Screen())
		}
	}
	answer("", 1, "echo work", "up", "--detach")
	r.Fails(2, "no task", "show", "job")
	answer("y", 0, "echo work", "up", "--detach")
	r.WaitScreen("job", "written")
	answer("n", 1, "Discard job, with 1 changed file?", "discard", "job")
	answer("no", 1, "! checks", "merge", "job")
	if r.Git("rev-parse", "main") != start {
		t.Fatal("the base moved on a no")
	}
	answer("Yes", 0, "Merge job?", "merge", "job")
	if !r.Exists("work.txt") {
		t.Fatal("nothing landed")
	}
	answer("y", 0, "Undo the merge of job", "undo")
	if r.Git("rev-parse", "main") != start {
		t.Error("the base did not go back")
	}
}

func TestBaseMovesOnlyToTheTreeThatPassedAndWasShownAtThePrompt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must("new", "job", "--", "cat")
	tree := r.In(r.Show("job").Worktree)
	tree.Write("shown.txt", "shown\n")
	asked := r.Terminal(120, 40, "merge", "job")
	asked.WaitFor("[y/N]")
	tree.Write("slipped-in.txt", "unseen\n")
	asked.Type("y\r")
	if exit := asked.Exit(); exit != 1 || r.Exists("shown.txt") {
		t.Errorf("exit %d, and the base has %q\n%s", exit, r.Git("ls-tree", "--name-only", "main"), asked.Screen())
	}
}

func TestNewOpensTheDashboardAtATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	screen := r.Terminal(100, 30, "new", "job", "--", "sh", "-c", "echo live in $SLUICE_TASK; cat")
	screen.WaitFor("live in job")
	screen.Press("q")
	if exit := screen.Exit(); exit != 0 || r.Show("job").Pid == nil {
		t.Errorf("exit %d, and the agent is %s", exit, r.Show("job").State)
	}
}
