package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"sluice/testkit/rig"
)

// onEveryCore is a check that runs a script once for each core, all at the same time.
func onEveryCore(script string) string {
	return fmt.Sprintf("[[check]]\nname = 'tests'\nrun = 'for core in $(seq %d); do (%s) & done; wait'\n", runtime.NumCPU(), script)
}

// BenchmarkFiveThatCompute lands five tasks approved together, and five that are
// merged one after another, with a check that does a fixed amount of work on every core.
func BenchmarkFiveThatCompute(b *testing.B) {
	r := largeRig(b, 200)
	r.Link("seq")
	r.Write("sluice.toml", "parallel = 60\n"+onEveryCore("i=0; while [ $i -lt 400000 ]; do i=$((i+1)); done"))
	r.Commit("Add a check")
	next := 0
	edited := func(count int) (tasks []string) {
		for range count {
			task := startTask(r, next, work(b, "echo")...)
			r.Write(filepath.Join(r.Show(task).Worktree, fmt.Sprint("part", next), "new.txt"), task)
			tasks, next = append(tasks, task), next+1
		}
		return tasks
	}
	r.Must("merge", edited(1)[0], "--yes") // so that neither side has the first checkout
	var inRow, together []time.Duration
	for range 3 {
		tasks, began := edited(5), time.Now()
		for _, task := range tasks {
			r.Must("merge", task, "--yes")
		}
		inRow = append(inRow, time.Since(began))
		tasks, began = edited(5), time.Now()
		r.Must(append([]string{"merge", "--yes"}, tasks...)...)
		together = append(together, time.Since(began))
	}
	report(b, "×in-a-row", milliseconds(together)/milliseconds(inRow), 1.1, "median %.0f ms together, %.0f ms in a row",
		milliseconds(together), milliseconds(inRow))
}

// BenchmarkEchoWhileChecking times keys in Sluice and in tmux by turns, while five checks that the user waits for each use every core.
func BenchmarkEchoWhileChecking(b *testing.B) {
	r := newRig(b)
	r.Link("seq")
	signals := filepath.Join(r.Root, "signals")
	check(b, os.Mkdir(signals, 0o755))
	r.Setenv("SIGNALS", signals)
	r.Write("sluice.toml", "parallel = 60\ngate_parallel = 5\n"+onEveryCore(`: >"$SIGNALS/$SLUICE_PORT"; until [ -e "$SIGNALS/end" ]; do :; done`))
	r.Commit("Add a check")
	s, t := sluice(b, r, "echo"), tmux(b, "echo")
	var gates sync.WaitGroup
	defer gates.Wait()
	defer r.Write(filepath.Join(signals, "end"), "")
	for n := 1; n <= 5; n++ {
		startChecking(b, r, n, &gates)
	}
	r.Eventually("five checks to run", func() bool {
		s.watch(10 * time.Millisecond)
		running, _ := os.ReadDir(signals)
		return len(running) == 5
	})
	var ours, theirs []time.Duration
	for n := range 300 {
		ours, theirs = append(ours, s.echo(n)), append(theirs, t.echo(n))
	}
	report(b, "×tmux", milliseconds(ours)/milliseconds(theirs), 2, "median %.2f ms, tmux %.2f ms; 95th percentile %v, tmux %v",
		milliseconds(ours), milliseconds(theirs), slices.Sorted(slices.Values(ours))[285], slices.Sorted(slices.Values(theirs))[285])
}

func startChecking(b *testing.B, r *rig.Rig, n int, gates *sync.WaitGroup) {
	task := startTask(r, n, work(b, "echo")...)
	r.Write(filepath.Join(r.Show(task).Worktree, fmt.Sprint("part", n), "new.txt"), task)
	gates.Go(func() {
		if result := r.Run("gate", task); result.Exit != 0 {
			b.Error(result)
		}
	})
}
