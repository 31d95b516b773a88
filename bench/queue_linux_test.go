package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// queueRig is a repository of 200 files whose check takes no time until slow is called.
type queueRig struct {
	*rig.Rig
	tasks int
}

func newQueueRig(b *testing.B) *queueRig {
	r := &queueRig{Rig: largeRig(b, 200)}
	r.Program("suite", "true")
	r.Program("worker", `mkdir -p "$1"; echo "$1" >"$1/work.txt"
printf 'Status: pass\n## Completed\n- Did the work.\n' | sluice handoff -; exec cat`)
	r.Setenv("GIT_TRACE", filepath.Join(r.Root, "gits"))
	r.Write("sluice.toml", "[[check]]\nname = 'tests'\nrun = 'suite'\n")
	r.Commit("Add a check")
	return r
}

// ready starts tasks, and waits until each has handed off and passed.
func (r *queueRig) ready(count int) (names []string) {
	for range count {
		r.tasks++
		names = append(names, startTask(r.Rig, r.tasks, "worker", fmt.Sprint("part", r.tasks)))
	}
	for _, name := range names {
		r.Wait(name, fleet.Ready)
	}
	return names
}

// gits counts the git processes so far, those of the watchers too.
func (r *queueRig) gits() int {
	return strings.Count(r.Read(r.Getenv("GIT_TRACE")), "trace: built-in: git ")
}

// land times one "sluice merge" of new tasks, none of which has a verdict that holds.
func (r *queueRig) land(count int, check string) (took time.Duration, gits int) {
	r.Program("suite", "true")
	names := r.ready(count)
	r.Program("suite", check)
	for _, name := range names {
		r.Write(filepath.Join(r.Show(name).Worktree, "part"+strings.TrimPrefix(name, "task"), "work.txt"), "not checked yet\n")
		r.Show(name)
	}
	before, began := r.gits(), time.Now()
	r.Must(append([]string{"merge", "--yes"}, names...)...)
	return time.Since(began), r.gits() - before
}

// BenchmarkFiveLandings compares five tasks that are approved together with one, with a check
// that waits for 10 s. With hooks, pre-commit and commit-msg each wait for 1 s more.
func BenchmarkFiveLandings(b *testing.B) {
	for _, hooks := range []bool{false, true} {
		b.Run(fmt.Sprint("hooks=", hooks), func(b *testing.B) {
			r := newQueueRig(b)
			if hooks {
				r.Program("pre-commit", "sleep 1")
				r.Program("commit-msg", "sleep 1")
				r.Git("config", "core.hooksPath", r.Bin)
			}
			one, oneGits := r.land(1, "sleep 10")
			five, fiveGits := r.land(5, "sleep 10")
			report(b, "×one", five.Seconds()/one.Seconds(), 1.3, "one %v with %d gits, five %v with %d",
				one.Round(time.Millisecond), oneGits, five.Round(time.Millisecond), fiveGits)
		})
	}
}

// BenchmarkMergeKey times the gate view from the enter that confirms M until it shows that the base has moved,
// and until it closes, with the agent stopped and the worktree removed. The check takes 10 s, and has passed.
func BenchmarkMergeKey(b *testing.B) {
	r := newQueueRig(b)
	var landed, closed []time.Duration
	var gitsToLand, gits int
	for range 7 {
		r.Program("suite", "true")
		name := r.ready(1)[0]
		r.Program("suite", "sleep 10")
		s := r.Terminal(cols, rows)
		s.WaitFor(name)
		s.Press("m")
		s.WaitFor("ready to merge")
		s.Press("M")
		s.WaitFor("into main?")
		time.Sleep(300 * time.Millisecond) // a person reads the message
		before, began := r.gits(), time.Now()
		s.Press("enter")
		s.Until("the landing", func(screen string) bool {
			return strings.Contains(screen, "✓ merged ─") || strings.Contains(screen, "merged into")
		})
		landed, gitsToLand = append(landed, time.Since(began)), r.gits()-before
		s.WaitFor("merged into")
		closed, gits = append(closed, time.Since(began)), r.gits()-before
		s.Close()
	}
	report(b, "ms", milliseconds(landed), 300, "median of %d, with %d gits; cleaned up after %.0f ms and %d gits",
		len(landed), gitsToLand, milliseconds(closed), gits)
}
