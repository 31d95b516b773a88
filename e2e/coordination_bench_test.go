package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// crowd commits 20,000 files.
func (c taskFixture) crowd() {
	for i := range 20_000 {
		c.Write(fmt.Sprintf("src/%d/%d.txt", i/50, i), fmt.Sprintln(i))
	}
	c.Commit("Many files")
}

// awaitView waits on the supervisor's own views, which makes it read no worktree.
func (c taskFixture) awaitView(socket string, holds func(api.View) bool) {
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Deadline)
	defer cancel()
	enough := errors.New("enough")
	err := api.Watch.Each(ctx, api.At(socket), api.None{}, func(v api.View) error {
		if holds(v) {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		c.t.Fatal(err)
	}
}

// BenchmarkConflictWarning times an edit to the warning on both tasks, and counts the
// git processes that start while nothing changes.
func BenchmarkConflictWarning(b *testing.B) {
	c := newTaskFixture(b)
	c.crowd()
	c.Write("CHANGELOG.md", "# Changes\n")
	trace := filepath.Join(c.Root, "trace")
	c.Setenv("GIT_TRACE2", trace)
	c.up(`shared = ["CHANGELOG.md"]` + "\n" + planned("a") + planned("b"))
	c.edit("a", "CHANGELOG.md", "# Changes\n- a\n")
	other := c.Show("b")
	socket := filepath.Join(other.Brief, "../../socket")
	set := func(content string, conflicts int) {
		c.Write(filepath.Join(other.Worktree, "CHANGELOG.md"), content)
		c.awaitView(socket, func(v api.View) bool {
			return len(v.Tasks[0].Conflicts) == conflicts && len(v.Tasks[1].Conflicts) == conflicts
		})
	}
	var worst time.Duration
	for b.Loop() {
		start := time.Now()
		set("# Changes\n- b\n", 1)
		worst = max(worst, time.Since(start))
		b.StopTimer()
		set("# Changes\n", 0)
		b.StartTimer()
	}
	time.Sleep(2 * time.Second)
	before := strings.Count(c.Read(trace), " start ")
	time.Sleep(5 * time.Second)
	if before == 0 {
		b.Fatal("git left no trace, so its idle starts can't be counted")
	}
	b.ReportMetric(worst.Seconds(), "worst-s")
	b.ReportMetric(float64(strings.Count(c.Read(trace), " start ")-before), "idle-gits")
}

// BenchmarkWave times a landing to the start of the task after it, beside a bare `git worktree add`.
func BenchmarkWave(b *testing.B) {
	c := newTaskFixture(b)
	c.crowd()
	c.up("")
	var wave, bare time.Duration
	for i := 0; b.Loop(); i++ {
		first, next := fmt.Sprint("first", i), fmt.Sprint("next", i)
		c.Must("new", first, "--owns", first+"/")
		c.Must("new", next, "--owns", next+"/", "--after", first)
		c.finish(first, "")
		c.Must("merge", first, "--yes")
		c.Wait(next, fleet.Working)
		var log []api.Entry
		c.JSON(&log, "log")
		at := map[string]time.Time{}
		for _, entry := range log {
			at[entry.Task+" "+string(entry.Kind)] = entry.At
		}
		wave += at[next+" started"].Sub(at[first+" landed"])
		c.Must("stop", next)

		start := time.Now()
		c.Git("worktree", "add", "--detach", filepath.Join(c.Root, next), "main")
		bare += time.Since(start)
	}
	b.ReportMetric(bare.Seconds()/float64(b.N), "add-s")
	b.ReportMetric((wave-bare).Seconds()/float64(b.N), "beyond-add-s")
}
