package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sluice/supervisor/fleet"
)

func TestABudgetHoldsOnAFullDisk(t *testing.T) {
	t.Parallel()
	w := crashFixture{taskFixture: newTaskFixture(t)}
	w.Must("new", "job", "--yes", "--budget", "turns=10", "--", "sh", "-c",
		`read go; ulimit -f 0; for i in $(seq 40); do sluice report --turns 1; done; echo finished; cat`)
	w.room(0)
	defer w.room(unix.RLIM_INFINITY)
	w.Must("send", "job", "go")
	if turns := turnsOf(w.Wait("job", fleet.Held)); turns != 10 {
		t.Errorf("held at %d turns", turns)
	}
	w.item("job", fleet.OverBudget)
	w.says("the inbox", w.item("", fleet.Machine).Text, "Free some space")
	w.room(unix.RLIM_INFINITY)
	w.Eventually("the item to leave", func() bool { return !strings.Contains(w.Must("inbox"), "Free some space") })
}

// A supervisor is left with no claim, as one of an older version has none, and
// with no way to make its socket again.
func TestDownSignalsOnlyTheSupervisorThatItCannotCall(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Write("supervise", "read never\n")
	decoy := w.Command("sh", "supervise")
	input, err := decoy.StdinPipe()
	if err != nil || decoy.Start() != nil {
		t.Fatal("the decoy did not start")
	}
	defer func() { _, _ = input.Close(), decoy.Wait() }()
	socket, _ := w.home.Socket()
	w.Exec("sh", "-c", `rm -r .git/sluice-supervisor-*; touch "$0.new"; mv "$0.new" "$0"`, socket)

	w.Fails(3, `Run "sluice down"`, "ls")
	w.says("down", w.Run("down").String(), "exit 0", "Stopped every agent", "by a signal")
	w.Eventually("only the decoy to be left", func() bool {
		left := w.Processes()
		return len(left) == 1 && left[decoy.Process.Pid] != ""
	})
	w.wantWhole(3)
}
