package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BenchmarkWarmGate times `sluice gate` after each of an agent's edits, with a
// check that takes no time. Every run has a new tree, so no pass is remembered.
func BenchmarkWarmGate(b *testing.B) {
	r := largeRig(b, 50_000)
	r.Write("sluice.toml", "[[check]]\nname = 'tests'\nrun = 'true'\n")
	r.Commit("Add a check")
	task := startTask(r, 0, work(b, "echo")...)
	edited := filepath.Join(r.Show(task).Worktree, "part0/folder0/file0.txt")
	var times []time.Duration
	for n := range 8 {
		time.Sleep(time.Second)
		r.Write(edited, fmt.Sprintln("round", n))
		began := time.Now()
		r.Must("gate", task)
		times = append(times, time.Since(began))
	}
	cold, warm := times[0], times[1:]
	report(b, "ms", milliseconds(warm), 1000, "slowest %v; the first, which checks out the gate's worktree, %v",
		slices.Max(warm).Round(time.Millisecond), cold.Round(time.Millisecond))
}
