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
		gated.Facts = failureFacts(failed)
	}
	return gated
}

// failureFacts leaves out the commands' output, which differs from run to run.
func failureFacts(failed []mergegate.Step) fleet.Facts {
	var names []string
	for _, step := range failed {
		names = append(append(names, string(step.Name)), step.Paths...)
		for _, run := range step.Runs {
			if run.Status == mergegate.Fail {
				names = append(names, run.Name)
			}
		}
	}
	return fleet.FactsOf(names...)
}

// Observe returns the events that bring the state in line with the last trial merges and verdicts.
func (c *Checks) Observe(tx *store.Tx, now time.Time) (due []fleet.Record) {
	queue := c.Queue(tx)
	for _, t := range tx.Tasks {
		scan := c.Workspaces.Status(tx, t.Name()).Scan
		// The merge queue sends back what fails in it, so the inbox needn't hear of that.
		if scan.Work() == "" || slices.ContainsFunc(queue, func(queued Queued) bool { return queued.Task == t.Name() }) {
			continue
		}
		if run := c.tasks.Peek(tx, t.Name()).last; run != nil && run.outcome.Work != "" && run.scan.Same(scan) && run.outcome != t.Gate.Last {
			due = append(due, fleet.Record{At: now, Task: t.Name(), Event: new(run.outcome)})
		}
		if h := t.Handoff; h.AwaitsPass() && h.NeedsFetch && !scan.Snapshot.NeedsFetch && scan.Work() == h.Work {
			due = append(due, fleet.Record{At: now, Task: t.Name(), Event: &fleet.HandoffJudged{Stage: fleet.Checking}})
		}
		var conflict fleet.Conflicted
		if t.Verified() && c.blocks(tx, t.Name(), scan) {
			conflict = fleet.Conflicted{Text: "conflicts with " + t.Base, Facts: fleet.FactsOf(scan.Merged.Conflicts...)}
			if len(scan.Merged.Conflicts) > 0 {
				conflict.Text += " in " + plain.Clip(strings.Join(scan.Merged.Conflicts, ", "), 200)
			}
		}
		// Through JSON, a name that isn't UTF-8 would come back as another.
		conflict.Text = strings.ToValidUTF8(conflict.Text, "?")
		if conflict != (fleet.Conflicted{Text: t.Gate.Conflict, Facts: t.Gate.ConflictFacts}) {
			due = append(due, fleet.Record{At: now, Task: t.Name(), Event: &conflict})
		}
	}
	return due
}

// RunAhead starts the runs that nobody has asked for yet, and cancels those whose tree is out of date.
func (c *Checks) RunAhead(tx *store.Tx) {
	queue := c.Queue(tx)
	c.dropUnqueued(tx, queue)
	c.speculateSoon(tx, queue)

	room := sideBySide(tx)
	for task, runs := range c.tasks.All(tx) {
		for _, run := range runs.running {
			if !run.background() || run.gaveWay {
				continue
			}
			if run.scan.Same(c.Workspaces.Status(tx, task).Scan) && run.inputs.plan == c.inputsOf(tx, task).plan && tx.Task(task).Verified() {
				room--
			} else {
				run.giveWay()
			}
		}
	}
	if len(queue) > 0 || tx.Move != nil || tx.Phase() != store.Serving {
		return // the base is about to move
	}
	for _, t := range tx.Tasks {
		if room > 0 && !c.isRunning(tx, t.Name()) && c.needsRerun(tx, t) {
			c.start(tx, t.Name(), c.Workspaces.Status(tx, t.Name()).Scan, Options{}, mergegate.Background)
			room--
		}
	}
}

// sideBySide is how many runs may be started unasked. The gate's pool decides how many of them run commands at once.
func sideBySide(tx *store.Tx) int {
	const usual = 5
	if tx.Plan == nil {
		return usual
	}
	return max(usual, tx.Plan.GateParallel)
}

func (c *Checks) isRunning(tx *store.Tx, task string) bool {
	return slices.ContainsFunc(c.tasks.Peek(tx, task).running, func(run *Run) bool { return !run.gaveWay })
}

func (c *Checks) needsRerun(tx *store.Tx, t *fleet.Task) bool {
	if !t.Verified() || t.Closed() || t.Spec.ReadOnly || len(t.Pushes()) > 0 || t.Handoff.Overruled {
		return false
	}
	recorded, run, scan := t.Gate.Last, c.tasks.Peek(tx, t.Name()).last, c.Workspaces.Status(tx, t.Name()).Scan
	switch {
	case scan.Work() != t.Handoff.Work || c.blocks(tx, t.Name(), scan) || len(t.Stale()) > 0:
		return false // the reason is known without a run
	case scan.Since != t.Since:
		return false // part of its work has just been merged, and the next scan leaves that out
	case run != nil:
		return !run.shared || !c.holds(tx, run, scan)
	case recorded.Work != t.Handoff.Work:
		return t.Handoff.Stage == fleet.Verified // what the user took as it is was never said to pass
	}
	return recorded.Base != scan.Onto || recorded.Problem != ""
}
