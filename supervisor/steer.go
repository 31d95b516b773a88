package supervisor

import (
	"context"
	"fmt"
	"strings"

	"sluice/fault"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// messageLimit bounds a message to an agent.
const messageLimit = 64 << 10

func (s *supervisor) pause(name string) error {
	return s.with(name, func(t *task) error {
		if !t.Running() {
			return fault.Refuse("%s is %s, so there is nothing to pause", name, t.State())
		}
		s.recordLocked(name, &fleet.Paused{On: true})
		return nil
	})
}

// resume lifts a pause, or starts a task again with a message, and waits until it runs.
func (s *supervisor) resume(c call, name, message string) error {
	var t *task
	var dying *life
	if err := s.with(name, func(found *task) error {
		if t = found; t.life != nil && t.life.ctx.Err() != nil {
			dying = t.life
		}
		return nil
	}); err != nil {
		return err
	}
	if dying != nil {
		<-dying.done
	}
	if err := s.with(name, func(t *task) error { return s.resumeLocked(t, c.Env, message) }); err != nil {
		return err
	}
	return s.awaitStart(c, t)
}

func (s *supervisor) resumeLocked(t *task, env []string, message string) error {
	if err := t.checkOpen(); err != nil {
		return err
	}
	if limit := s.fleet.Exhausted(t.Task, s.nowLocked()); limit != "" && !t.Paused {
		return fault.Refuse(`%s. Raise it with "sluice budget"`, limit)
	}
	switch {
	case t.Paused, t.Hold == fleet.HoldOwnership:
		return s.commitLocked(t.name, &fleet.Paused{})
	case t.Hold != "":
		return fault.Refuse("%s is held, and goes on by itself: %s", t.name, s.fleet.Unavailable(t.Provider, s.nowLocked()))
	case t.Phase == fleet.Queued:
		return fault.Refuse("%s is queued: %s", t.name, s.fleet.Waiting(t.Task).Why)
	case t.Active():
		return fault.Refuse("%s is running already", t.name)
	case t.seized || t.Closing || s.leaving:
		return fault.Refuse("%s is being cleaned up, and can't start now", t.name)
	}
	if env != nil {
		t.env = env
	}
	if err := s.checkProgram(t.Spec, t.Prefix, t.envLocked()); err != nil && t.Hooked {
		return err
	}
	t.opening = message
	if t.Dir == "" {
		return s.commitLocked(t.name, &fleet.Requeued{})
	}
	return s.commitLocked(t.name, &fleet.Launching{})
}

// awaitStart waits until a task is past starting, and says why if its agent never ran.
func (s *supervisor) awaitStart(ctx context.Context, t *task) (failure error) {
	if err := s.until(ctx, func() bool {
		if t.Unstarted {
			failure = fault.Refuse("%s could not start: %s", t.name, t.Reason)
		}
		return t.Phase != fleet.Starting
	}); err != nil {
		return err
	}
	return failure
}

func checkMessage(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.Misuse("the message is empty")
	case len(text) > messageLimit:
		return fault.Misuse("the message is over the limit of %d KB. Put it in a file, and send the path", messageLimit>>10)
	}
	return nil
}

// send gives an agent a message from the person, and resumes it if need be.
func (s *supervisor) send(c call, name, text string) error {
	if err := checkMessage(text); err != nil {
		return err
	}
	var t *task
	var l *life
	var later bool
	if err := s.with(name, func(found *task) error {
		t, l = found, found.life
		if later = t.Hold != ""; later {
			s.tellLocked(t, text)
		}
		return nil
	}); err != nil || later {
		return err
	}
	if l == nil || l.ctx.Err() != nil {
		return s.resume(c, name, text)
	}
	return s.deliver(t, l, text)
}

// tellLocked gives a running agent a message, as soon as it isn't held.
func (s *supervisor) tellLocked(t *task, text string) {
	if l := t.life; l != nil {
		s.startLocked(t.name, "sending a message", func() error {
			if err := s.deliver(t, l, text); l.ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
}

func (s *supervisor) deliver(t *task, l *life, text string) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	var hooked bool
	if err := s.until(l.ctx, func() bool {
		free := l.run != nil && t.Hold == ""
		if hooked = t.Hooked; free {
			l.sent, l.typed = text, false
		}
		return free
	}); err != nil {
		return fault.Refuse("%s ended before it could take the message", t.name)
	}
	if err := l.run.Send(l.ctx, text); err != nil {
		return fmt.Errorf("%s did not take the message: %w", t.name, err)
	}
	if !hooked {
		s.record(t.name, &fleet.Prompted{})
	}
	return nil
}

func (s *supervisor) setBudget(req api.BudgetRequest) (budget plan.Budget, err error) {
	s.locked(func() { budget, err = s.setBudgetLocked(req) })
	return budget, err
}

func (s *supervisor) setBudgetLocked(req api.BudgetRequest) (plan.Budget, error) {
	budget := s.fleet.Budget
	if req.Task != "" {
		t, err := s.fleet.Find(req.Task)
		if err != nil {
			return budget, err
		}
		budget = t.Spec.Budget
	}
	budget, err := budget.With(req.Limits)
	if err != nil || len(req.Limits) == 0 {
		return budget, err
	}
	return budget, s.commitLocked(req.Task, &fleet.Budgeted{Budget: budget})
}

func (s *supervisor) retire(id int) (err error) {
	s.locked(func() {
		err = fault.Misuse(`no standing constraint has the number %d. List them with "sluice constraints"`, id)
		for _, c := range s.fleet.Standing() {
			if c.ID == id {
				err = s.commitLocked("", &fleet.Retired{ID: id})
			}
		}
	})
	return err
}
