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
	awaitSpare(r)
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

// BenchmarkGateByChangedFiles times `sluice gate` on a task that has just
// changed 1,000 files, and 10,000, in the same repository.
func BenchmarkGateByChangedFiles(b *testing.B) {
	r := largeRig(b, 10_000)
	r.Write("sluice.toml", "[[check]]\nname = 'tests'\nrun = 'true'\n")
	r.Commit("Add a check")
	r.Must("new", "wide", "--yes", "--owns", "part*/", "--", "true")
	tree := r.Show("wide").Worktree
	gate := func(files int) float64 {
		var times []time.Duration
		for round := range 3 {
			r.Must("down") // or the watcher would do part of the work before the clock starts
			for i := range files {
				r.Write(filepath.Join(tree, largePath(i)), fmt.Sprintln(i, "of", files, "in round", round))
			}
			began := time.Now()
			r.Must("gate", "wide")
			times = append(times, time.Since(began))
		}
		return milliseconds(times)
	}
	few, many := gate(1000), gate(10_000)
	report(b, "×1000", many/few, 10, "median %.0f ms for 1,000 files, %.0f ms for 10,000", few, many)
}
