package supervisor

import (
	"strings"
	"time"

	"sluice/mergegate"
	"sluice/supervisor/fleet"
)

// Keeping "ready" true: a task with a verified handoff is ready only while it can merge.

// outcome is what the state keeps of a verdict. The review step has items of its own in the inbox.
func outcome(v mergegate.Verdict) fleet.Gated {
	gated := fleet.Gated{Work: v.Work, Base: v.Base}
	if failed := failures(v, mergegate.StepReview); len(failed) > 0 {
		gated.Problem = failed[0].Detail + "\n" + describeSteps(failed)
	}
	return gated
}

// obstaclesLocked returns the events that bring the state in line with the last trial merges and verdicts.
func (s *supervisor) obstaclesLocked(now time.Time) (due []fleet.Record) {
	for _, t := range s.tasks {
		// The merge queue sends back what fails in it, so the inbox needn't hear of that.
		if t.sight.Snapshot.Tree == "" || s.queuedLocked(t) {
			continue
		}
		if j := t.judged; j != nil && j.outcome.Work != "" && j.of.same(t.sight) && j.outcome != t.Gate.Last {
			due = append(due, fleet.Record{At: now, Task: t.name, Event: new(j.outcome)})
		}
		conflict := ""
		if merged := t.sight.Merged; t.Verified() && !merged.Clean {
			conflict = "conflicts with " + t.Base
			if len(merged.Conflicts) > 0 {
				conflict += " in " + clip(strings.Join(merged.Conflicts, ", "), 200)
			}
		}
		// Through JSON, a name that isn't UTF-8 would come back as another.
		if conflict = strings.ToValidUTF8(conflict, "?"); conflict != t.Gate.Conflict {
			due = append(due, fleet.Record{At: now, Task: t.name, Event: &fleet.Conflicted{Text: conflict}})
		}
	}
	return due
}

func (s *supervisor) queuedLocked(t *task) bool {
	for _, a := range s.queue {
		if a.Task == t.name {
			return true
		}
	}
	return false
}

// regateLocked judges one finished task again whose verdict no longer holds. It
// does so only while the gate is idle, and gives way to any other run.
func (s *supervisor) regateLocked() {
	busy := len(s.queue) > 0 || s.fleet.Move != nil || s.leaving || s.ctx.Err() != nil
	for _, t := range s.tasks {
		for _, j := range t.judging {
			if j.background && (!j.of.same(t.sight) || !t.Verified()) {
				j.giveWay()
			}
			busy = true
		}
	}
	for _, stored := range s.fleet.Tasks {
		if t := s.tasks[stored.Spec.Name]; !busy && s.verdictOutdatedLocked(t) {
			s.startJudgmentLocked(t, t.sight, terms{}).background = true
			return
		}
	}
}

func (s *supervisor) verdictOutdatedLocked(t *task) bool {
	last, j := t.Gate.Last, t.judged
	switch {
	case !t.Verified() || t.Closed() || t.seized || t.Spec.ReadOnly || t.Proposal != nil || t.Handoff.Overruled:
		return false
	case t.sight.Snapshot.Tree != t.Handoff.Work || !t.sight.Merged.Clean || len(t.Stale()) > 0:
		return false // the reason is known without a run
	case j != nil:
		return !j.shared || j.gaveWay || !j.of.same(t.sight) || j.grounds != s.groundsLocked(t)
	case last.Work != t.Handoff.Work:
		return t.Handoff.Stage == fleet.Verified // what the user took as it is was never said to pass
	}
	return last.Base != t.sight.Onto || last.Problem != ""
}

func (j *judgment) giveWay() {
	j.gaveWay = true
	j.cancel()
}

// settleObstacle carries out the user's choice for a task that can no longer merge.
func (s *supervisor) settleObstacle(c call, item fleet.Item, verb fleet.Verb) error {
	t, err := s.placed(item.Task)
	if err != nil {
		return err
	}
	if verb == fleet.SendBack {
		return s.sendBackByHand(c, t, "Your work no longer passes the gate.\n"+item.Context+"\n"+fleet.TryAgain)
	}
	now, err := s.look(c, t)
	if err == nil {
		s.judge(t, now, terms{env: c.Env})
	}
	return err
}
