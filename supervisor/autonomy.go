package supervisor

import (
	"cmp"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// What the plan lets happen to a ready task without the person.

// pilotLocked takes a verified handoff to its roles, and from there back to
// its agent, to the person or onto the base.
func (s *supervisor) pilotLocked(t *task) {
	h := t.Handoff
	if !s.fleet.Piloted(t.Task) || t.piloted == h {
		return
	}
	t.piloted = h
	s.startLocked(t.name, "acting on its handoff", func() error {
		reason := s.pilot(t, h)
		s.locked(func() {
			if t.piloted == h {
				t.piloted = nil
			}
			if reason != nil && t.Handoff == h && s.fleet.Piloted(t.Task) {
				s.recordLocked(t.name, &fleet.Halted{Work: h.Work, Reason: reason.Error()})
			}
		})
		return nil
	})
}

// pilot returns what leaves the task to the person, unless the rules have said so themselves.
func (s *supervisor) pilot(t *task, h *fleet.Handoff) error {
	now, err := s.look(s.ctx, t)
	if err != nil {
		return err
	}
	stands := func() bool { return t.Handoff == h && s.fleet.Piloted(t.Task) && now.Snapshot.Tree == h.Work }
	var errands []*errand
	s.locked(func() {
		if !stands() {
			return
		}
		said, p := t.On(h.Work), s.fleet.Plan
		if said.Note == nil && p.Review.Auto || s.underWayLocked(reviewers, t, h.Work) != nil {
			errands = append(errands, s.consultLocked(reviewers, t, now, &sitting{env: t.envLocked(), patient: true}))
		}
		if said.Evaluation == nil && p.Evaluates(t.Spec) {
			errands = append(errands, s.consultLocked(evaluator, t, now, &sitting{env: t.envLocked(), patient: true}))
		}
	})
	for _, e := range errands {
		err = cmp.Or(err, e.wait(s.ctx))
	}
	if err != nil {
		return err
	}

	var course fleet.Event
	var landing *approval
	s.locked(func() {
		if !stands() {
			return
		}
		if course = s.fleet.Course(t.Task); course != nil {
			s.recordLocked(t.name, course)
		} else if t.Spec.AutoMerge && len(s.fleet.Stack(t.Task)) == 0 { // else it is piloted again when the lower task lands
			landing = &approval{Approval: api.Approval{Task: t.name, Work: h.Work}, auto: true, terms: terms{env: t.envLocked()}}
			s.enqueueLocked(landing)
		}
	})
	if back, ok := course.(*fleet.Regraded); ok {
		s.nextRound(t, h, back.Problem)
	}
	if landing == nil {
		return nil
	}
	select {
	case outcome := <-landing.outcome:
		if !outcome.Landed {
			return fault.Refuse("did not land by itself: %s", outcome.Refusal)
		}
	case <-s.ctx.Done():
	}
	return nil
}

// nextRound gets the evaluator's objections to the agent. One that has exited
// of its own accord is started again; one that was stopped is not.
func (s *supervisor) nextRound(t *task, h *fleet.Handoff, problem string) {
	waiting := func() bool { return t.Handoff == h && h.Stage == fleet.Returned && !t.Closed() }
	var l *life
	var hooked bool
	s.locked(func() { l, hooked = t.life, t.Hooked })
	if l != nil {
		if s.deliver(t, l, problem) == nil && hooked {
			return
		}
		// Nothing tells whether a plain command read its terminal before it exited.
		if s.until(s.ctx, func() bool { return t.life != l || !waiting() || hooked && l.ctx.Err() == nil }) != nil {
			return
		}
	}
	s.locked(func() {
		if !waiting() {
			return
		}
		exited := t.Phase == fleet.Stopped && t.Reason != stoppedByPerson && !t.Crashed
		if !exited || s.resumeLocked(t, nil, problem) != nil {
			s.recordLocked(t.name, &fleet.HandoffJudged{Stage: fleet.Escalated, Problem: problem})
		}
	})
}

// vetAuto has the last word on a landing that nobody approved: a grant, a
// review or a stop may have come while it stood in the queue.
func (s *supervisor) vetAuto(t *task, a *approval, verdict mergegate.Verdict) (err error) {
	s.locked(func() {
		objection := s.fleet.Objection(t.Task, verdict.Work)
		for _, step := range verdict.Steps {
			if step.Name == mergegate.StepChecks && step.Status != mergegate.Pass {
				objection = cmp.Or(objection, step.Detail)
			}
		}
		if findings := verdict.Findings(); len(findings) > 0 {
			objection = cmp.Or(objection, "it has a finding ("+findings[0].String()+")")
		}
		if a.auto && objection != "" {
			err = fault.Refuse("%s", objection)
		}
	})
	return err
}

// settleReview carries out the person's choice for a task that roles left to them.
func (s *supervisor) settleReview(c call, item fleet.Item, verb fleet.Verb) error {
	t, err := s.placed(item.Task)
	if err != nil {
		return err
	}
	if verb == fleet.SendBack {
		return s.sendBackByHand(c, t, "Your work is sent back. Deal with this, and hand off again.\n"+cmp.Or(item.Context, item.Text))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.env == nil {
		t.env = c.Env
	}
	return s.commitLocked(t.name, &fleet.Reconsidered{})
}
