package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sluice/supervisor/fleet"
)

// room limits the size of every file that the supervisor and its gits write.
// Unlike a small file system, this needs no privilege.
func (w crashFixture) room(bytes uint64) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit)
	if limit.Cur = min(bytes, limit.Max); err == nil {
		err = unix.Prlimit(w.Supervisor(), unix.RLIMIT_FSIZE, &limit, nil)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func TestWorkIsNeverLostToAFullDisk(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Must("gate", "api")
	base := w.Git("rev-parse", "main")

	// The disk fills in the middle of a line.
	w.room(uint64(len(w.Read(w.journal())) + 10))
	w.Fails(3, "Free some space", "budget", "api", "turns=50")
	w.Fails(3, "Free some space", "new", "form", "--yes", "--owns", "web/")
	if result := w.speak("api", "", "report", "--turns", "2"); result.Exit != 0 || turnsOf(w.Show("api")) != 5 {
		t.Errorf("spend is not counted on a full disk: %v", result)
	}
	w.Fails(1, "Free some space", "merge", "api", "--yes")

	w.room(0)
	w.edit("api", "server/late.go", "late\n")
	w.Must("stop", "api")
	if command, lives := w.Processes()[*w.task.Pid]; lives {
		t.Errorf("the agent was not stopped: %s", command)
	}
	w.Fails(3, "was not discarded", "discard", "api", "--yes")
	if w.Git("rev-parse", "main") != base || w.Git("status", "--porcelain") != "" || !w.Exists(filepath.Join(w.task.Worktree, "server/late.go")) {
		t.Error("a refused command changed the base, the checkout or the worktree")
	}

	// With room again, what was owed is written with no command to prompt it.
	w.room(unix.RLIM_INFINITY)
	w.Eventually("the journal to catch up", func() bool { return strings.Contains(w.Read(w.journal()), "stopped by you") })
	w.crash()

	// A supervisor can start on a full disk too.
	if result := w.Exec("sh", "-c", "ulimit -S -f 0 && sluice ls"); result.Exit != 0 || !strings.Contains(result.Stdout, string(fleet.Stopped)) {
		t.Fatal(result)
	}
	w.room(unix.RLIM_INFINITY)
	if task := w.Show("api"); turnsOf(task) != 5 || strings.Contains(fmt.Sprint(task.Budget), "50") {
		t.Errorf("after a restart, api has %d turns and the budget %v", turnsOf(task), task.Budget)
	}
	w.Must("merge", "api", "--yes")
	if got := w.Read("server/work.go") + w.Read("server/late.go"); got != "work\nlate\n" {
		t.Errorf("the base has %q", got)
	}
}
