package supervisor

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// rounds is how often a task is judged again because the base moved under it.
const rounds = 5

// approval is a task's place in the merge queue.
type approval struct {
	api.Approval
	terms
	keep    bool
	auto    bool
	behind  bool // another task stood before it
	outcome chan api.Outcome
}

func (s *supervisor) merge(c call, req api.MergeRequest, yield func(api.Outcome) error) error {
	var queued []*approval
	var err error
	s.locked(func() {
		var names []string
		for _, a := range req.Tasks {
			if _, err = s.fleet.Find(a.Task); err != nil {
				return
			}
			names = append(names, a.Task)
		}
		for _, name := range s.fleet.InOrder(names) {
			given := req.Tasks[slices.Index(names, name)]
			a := &approval{Approval: given, keep: req.Keep, terms: terms{message: given.Message, waiver: req.Waiver, env: c.Env}}
			s.enqueueLocked(a)
			queued = append(queued, a)
		}
	})
	for _, a := range queued {
		select {
		case outcome := <-a.outcome:
			err = yield(outcome)
		case <-c.Done():
			err = c.Err()
		}
		if err != nil {
			break
		}
	}
	return err
}

func (s *supervisor) enqueueLocked(a *approval) {
	a.outcome, a.behind = make(chan api.Outcome, 1), len(s.queue) > 0
	s.queue = append(s.queue, a)
	s.publishLocked()
	s.startLocked(a.Task, "the landing", func() error {
		if err := s.until(s.ctx, func() bool { return s.queue[0] == a }); err != nil {
			return err
		}
		outcome := api.Outcome{Task: a.Task}
		err := s.survive(func() error { return s.land(a, &outcome) })
		var t *task
		s.locked(func() {
			t, s.queue = s.tasks[a.Task], s.queue[1:]
			if err != nil {
				outcome.Refusal = err.Error()
				s.recordLocked(a.Task, &fleet.Noticed{Text: "did not land: " + outcome.Refusal})
			} else {
				outcome.Rivals = s.rivalsLocked(t)
			}
			s.settleLocked()
		})
		// Removing a large worktree is slow, and the next task needn't wait for it.
		if outcome.Landed && !a.keep {
			s.cleanUpLanded(t, &outcome)
		}
		outcome.Kept = outcome.Landed && s.stored(t).Phase != fleet.Merged
		a.outcome <- outcome
		return nil
	})
}

func (s *supervisor) land(a *approval, outcome *api.Outcome) error {
	if err := s.checkCancelled(a); err != nil {
		return err
	}
	t, _, err := s.inspect(s.ctx, a.Task)
	if err != nil {
		return err
	}
	for range rounds {
		verdict, now, err := s.pass(t, a.Work, a.terms)
		if len(verdict.Steps) > 0 {
			outcome.Gate = &verdict
		}
		if err := s.checkCancelled(a); err != nil {
			return err
		}
		if err != nil {
			s.returnFromQueue(t, a, verdict)
			return err
		}
		step, err := s.gate.Commit(s.ctx, verdict, s.message(t, a.terms), a.env)
		if err != nil {
			return err
		}
		if err := s.vetAuto(t, a, verdict); err != nil {
			return err
		}
		if err := s.checkCancelled(a); err != nil {
			return err
		}
		err = s.moveBase(t, a, step, now)
		if !errors.Is(err, mergegate.ErrBaseMoved) {
			if outcome.Landed = err == nil; outcome.Landed {
				outcome.Commit = step.To
				_, _ = s.look(s.ctx, t)
				outcome.Notices = s.runPostHooks(t, a, step)
			}
			return err
		}
	}
	return fault.Refuse("%s can't merge: the base moved during each of %d runs of the gate, which is the limit. Try again when it is quiet", t.name, rounds)
}

// runPostHooks holds up the queue, because the hooks work in the checkout that the next landing changes.
func (s *supervisor) runPostHooks(t *task, a *approval, landing mergegate.Landing) []string {
	env := a.env
	if env == nil {
		s.locked(func() { env = t.envLocked() })
	}
	notices := s.gate.RunPostHooks(s.ctx, landing, env)
	for _, notice := range notices {
		s.record(t.name, &fleet.Noticed{Text: notice})
	}
	return notices
}

func (s *supervisor) message(t *task, asked terms) (message string) {
	s.locked(func() { message = cmp.Or(strings.TrimSpace(asked.message), t.commitMessage()) })
	return message
}

// pass judges a task for a landing, and returns an error unless it may land.
// approved, if not empty, is the only work that may.
func (s *supervisor) pass(t *task, approved worktree.OID, asked terms) (verdict mergegate.Verdict, now sight, err error) {
	if now, err = s.lookApproved(t, approved); err != nil {
		return verdict, now, err
	}
	if now.stacked() {
		var lower string
		s.locked(func() { lower = s.fleet.Stack(t.Task)[0].Spec.Name })
		return verdict, now, fault.Refuse(`%s can't merge before %s, which it is built on. Run "sluice merge %[2]s %[1]s"`, t.name, lower)
	}
	if verdict, err = s.await(s.ctx, s.judge(t, now, asked), nil); err != nil {
		return verdict, now, err
	}
	if !verdict.Pass {
		return verdict, now, verdict.Refusal()
	}
	if approved != "" {
		if _, err = s.lookApproved(t, approved); err != nil {
			return verdict, now, err
		}
	}
	return verdict, now, s.keep(t, now)
}

func (s *supervisor) lookApproved(t *task, approved worktree.OID) (sight, error) {
	now, err := s.look(s.ctx, t)
	if err != nil || approved == "" || approved == now.Snapshot.Tree {
		return now, err
	}
	newer, _ := now.tree.Objects().Changes(s.ctx, approved, now.Snapshot.Tree)
	return now, fault.Refuse("%s has changed since you approved it (%s), so nothing landed. Look at what is new, and approve again",
		t.name, clip(strings.Join(sight{Changes: newer}.paths(), ", "), 200))
}

// returnFromQueue takes a task that was ready, and fails on the base as it is
// now, back to its agent or to the inbox.
func (s *supervisor) returnFromQueue(t *task, a *approval, verdict mergegate.Verdict) {
	failed := failures(verdict, mergegate.StepReview)
	s.locked(func() {
		if len(failed) > 0 && agentsFault(failed, len(t.Stale()) > 0) && (a.behind || t.Verified() && t.Handoff.Stage == fleet.Verified) {
			s.sendBackLocked(t, "Your work fails on the base as it is now, with other tasks' work in it.\n"+t.life.mask(describeSteps(failed)))
		}
	})
}
