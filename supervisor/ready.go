package supervisor

import (
	"cmp"
	"fmt"
	"strings"

	"sluice/mergegate"
	"sluice/plan/brief"
	"sluice/supervisor/fleet"
)

// advanceHandoffLocked starts whatever a handoff's stage calls for.
func (s *supervisor) advanceHandoffLocked(t *task) {
	switch h := t.Handoff; {
	case h == nil || t.Closed():
	case h.Stage == fleet.Checking:
		s.startLocked(t.name, "checking the handoff", func() error { return s.checkHandoff(t, h) })
	case t.Verified() && t.Spec.ReadOnly && len(t.sight.Changes) == 0:
		s.startLocked(t.name, "cleaning up", func() error { return s.cleanUp(t, h.Work) })
	default:
		s.pilotLocked(t)
	}
}

// checkHandoff runs the gate on a handoff whose claims hold.
func (s *supervisor) checkHandoff(t *task, h *fleet.Handoff) error {
	verdict := mergegate.Verdict{Pass: true}
	now, err := s.look(s.ctx, t)
	if err == nil && (len(now.Changes) > 0 || !s.stored(t).Spec.ReadOnly) {
		// A grant that comes during the run may settle what the run holds against it.
		for outdated := true; outdated && err == nil; {
			j := s.judge(t, now, terms{})
			verdict, err = s.await(s.ctx, j, nil)
			s.locked(func() { outdated = !verdict.Pass && t.Handoff == h && j.grounds != s.groundsLocked(t) })
		}
	}
	s.locked(func() {
		if t.Handoff != h || h.Stage != fleet.Checking || s.leaving {
			return // overtaken, or left for the next supervisor
		}
		escalate := func(problem string) {
			s.recordLocked(t.name, &fleet.HandoffJudged{Stage: fleet.Escalated, Problem: problem})
		}
		// What the review step holds against it is about an earlier round.
		switch failed := failures(verdict, mergegate.StepReview); {
		case err != nil:
			escalate("its checks did not finish: " + err.Error())
		case now.Snapshot.Tree != h.Work:
			// It has gone on working. What was handed off is unjudged, so it can't count.
			s.recordLocked(t.name, &fleet.HandoffJudged{Stage: fleet.Returned, Problem: "The work changed before it was checked."})
		case len(failed) == 0:
			s.recordLocked(t.name, &fleet.HandoffJudged{Stage: fleet.Verified})
		case !agentsFault(failed, len(t.Stale()) > 0):
			escalate(t.life.mask(describeSteps(failed)))
		default:
			s.sendBackLocked(t, t.life.mask(describeSteps(failed))+"\n"+fleet.TryAgain)
		}
	})
	return nil
}

func failures(v mergegate.Verdict, except mergegate.StepName) []mergegate.Step {
	var failed []mergegate.Step
	for _, step := range v.With(mergegate.Fail) {
		if step.Name != except {
			failed = append(failed, step)
		}
	}
	return failed
}

// agentsFault reports whether the agent can mend any of the failures alone. It
// can't sync, and a check that fails on the base as well is not its doing.
func agentsFault(failed []mergegate.Step, staleContract bool) bool {
	mendable := false
	for _, step := range failed {
		if step.Name == mergegate.StepConflicts || step.Name == mergegate.StepContract && staleContract {
			return false
		}
		ran := false
		for _, run := range step.Runs {
			if run.Status == mergegate.Fail {
				ran, mendable = true, mendable || !run.FailsOnBase
			}
		}
		mendable = mendable || !ran
	}
	return mendable
}

// describeSteps words what steps found, with the end of each failing command's output.
func describeSteps(steps []mergegate.Step) string {
	const excerptLines, patchExcerpt = 40, 2000
	var text strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&text, "The gate's %s step: %s\n", step.Name, step.Detail)
		for _, finding := range step.Unlisted() {
			fmt.Fprintln(&text, finding)
		}
		for _, run := range step.Runs {
			if run.Status != mergegate.Fail {
				continue
			}
			if run.Patch != "" {
				fmt.Fprintf(&text, "%s (%s) changed tracked files:\n%s\n", run.Name, run.Command, brief.Fence(clip(run.Patch, patchExcerpt)))
			}
			excerpt := strings.Join(run.Excerpt(excerptLines), "\n")
			fmt.Fprintf(&text, "%s (%s) printed:\n%s\n", run.Name, run.Command, brief.Fence(cmp.Or(excerpt, "(no output)")))
		}
	}
	return strings.TrimSpace(text.String())
}

// settleHandoff carries out the person's choice for a handoff in the inbox.
func (s *supervisor) settleHandoff(c call, name string, verb fleet.Verb) error {
	t, err := s.placed(name)
	if err != nil {
		return err
	}
	problem := "The person has sent your work back. Look it over against your brief, and hand off again."
	s.locked(func() {
		if t.Handoff != nil && t.Handoff.Problem != "" {
			problem = t.Handoff.Problem
		}
	})
	switch verb {
	case fleet.SendBack:
		return s.sendBackByHand(c, t, "Your work is sent back. Find a way past this, and hand off again.\n"+problem)
	case fleet.Fresh:
		release := s.seize(t, "replaced by a fresh agent")
		err = s.commit(name, &fleet.Renewed{})
		release()
		if err != nil {
			return err
		}
		return s.resume(c, name, "What was wrong with that attempt:\n"+problem)
	}
	snapshot, err := s.save(t)
	if err != nil {
		return err
	}
	return s.commit(name, &fleet.HandoffJudged{Stage: fleet.Taken, Snapshot: snapshot.Commit, Work: snapshot.Tree})
}

// sendBackByHand gives the agent the person's objection, and a new set of attempts.
func (s *supervisor) sendBackByHand(c call, t *task, text string) error {
	if err := s.commit(t.name, &fleet.SentBack{Problem: text, ByPerson: true}); err != nil {
		return err
	}
	return s.send(c, t.name, text)
}
