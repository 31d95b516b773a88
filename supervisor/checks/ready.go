package checks

import (
	"slices"
	"strings"
	"time"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// This file keeps "ready" true: a task with a verified handoff is ready only while it can merge.

// outcome is what the state keeps of a verdict.
func outcome(v mergegate.Verdict) fleet.Gated {
	gated := fleet.Gated{Work: v.Work, Base: v.Base}
	if failed := Failures(v); len(failed) > 0 {
		gated.Problem = strings.ToValidUTF8(failed[0].Detail+"\n"+Describe(failed), "?")
	}
	return gated
}

// Observe returns the events that bring the state in line with the last trial merges and verdicts.
func (c *Checks) Observe(tx *store.Tx, now time.Time) (due []fleet.Record) {
	queue := c.Queue(tx)
	for _, t := range tx.Tasks {
		scan := c.Workspaces.Status(tx, t.Name()).Scan
		// The merge queue sends back what fails in it, so the inbox needn't hear of that.
		if scan.Work() == "" || slices.Contains(queue, t.Name()) {
			continue
		}
		if run := c.tasks.Peek(tx, t.Name()).last; run != nil && run.outcome.Work != "" && run.scan.Same(scan) && run.outcome != t.Gate.Last {
			due = append(due, fleet.Record{At: now, Task: t.Name(), Event: new(run.outcome)})
		}
		conflict := ""
		if t.Verified() && !scan.Merged.Clean {
			conflict = "conflicts with " + t.Base
			if len(scan.Merged.Conflicts) > 0 {
				conflict += " in " + plain.Clip(strings.Join(scan.Merged.Conflicts, ", "), 200)
			}
		}
		// Through JSON, a name that isn't UTF-8 would come back as another.
		if conflict = strings.ToValidUTF8(conflict, "?"); conflict != t.Gate.Conflict {
			due = append(due, fleet.Record{At: now, Task: t.Name(), Event: &fleet.Conflicted{Text: conflict}})
		}
	}
	return due
}

// RerunOutdated runs the gate again for one finished task whose verdict no longer holds.
// It does so only while the gate is idle, and the run gives way to any other.
func (c *Checks) RerunOutdated(tx *store.Tx) {
	busy := len(c.Queue(tx)) > 0 || tx.Move != nil || tx.Phase() != store.Serving
	for task, runs := range c.tasks.All(tx) {
		for _, run := range runs.running {
			if run.background && (!run.scan.Same(c.Workspaces.Status(tx, task).Scan) || !tx.Task(task).Verified()) {
				run.giveWay()
			}
			busy = true
		}
	}
	for _, t := range tx.Tasks {
		if !busy && c.needsRerun(tx, t) {
			c.start(tx, t.Name(), c.Workspaces.Status(tx, t.Name()).Scan, Options{}).background = true
			return
		}
	}
}

func (c *Checks) needsRerun(tx *store.Tx, t *fleet.Task) bool {
	if !t.Verified() || t.Closed() || t.Spec.ReadOnly || len(t.Pushes()) > 0 || t.Handoff.Overruled {
		return false
	}
	recorded, run, scan := t.Gate.Last, c.tasks.Peek(tx, t.Name()).last, c.Workspaces.Status(tx, t.Name()).Scan
	switch {
	case scan.Work() != t.Handoff.Work || !scan.Merged.Clean || len(t.Stale()) > 0:
		return false // the reason is known without a run
	case run != nil:
		return !run.shared || !c.holds(tx, run, scan)
	case recorded.Work != t.Handoff.Work:
		return t.Handoff.Stage == fleet.Verified // what the user took as it is was never said to pass
	}
	return recorded.Base != scan.Onto || recorded.Problem != ""
}
