package supervisor

import (
	"cmp"
	"errors"
	"fmt"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/fleet"
)

// move makes a change of the base, journalled so that a crash in it is recovered.
func (s *supervisor) move(m fleet.Move) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	if err := s.finishMove(); err != nil {
		return err
	}
	var stale error
	s.locked(func() {
		if n := len(s.fleet.Landings); m.Step.Undo && (n == 0 || s.fleet.Landings[n-1] != m.Landing) {
			stale = fault.Refuse("another landing came first, so nothing was undone. Look again")
		} else if !m.Step.Undo {
			stale = s.tasks[m.Landing.Task].checkOpen()
		}
		// In the same step as the checks, or a discard could come between.
		if stale = cmp.Or(stale, s.ctx.Err()); stale != nil {
			return
		}
		if m.Step.From == m.Step.To { // the user has already taken it off the base
			stale = s.commitLocked(m.Landing.Task, m.Made())
		} else {
			stale = s.commitLocked(m.Landing.Task, &fleet.Moving{Move: m})
		}
	})
	if stale != nil || m.Step.From == m.Step.To {
		return stale
	}
	if err := s.journal.Sync(); err != nil {
		return err
	}
	defer s.refsChanged()
	err := s.gate.Land(s.ctx, m.Step)
	landed := err == nil
	if err != nil && fault.KindOf(err) != fault.Refused && !errors.Is(err, mergegate.ErrBaseMoved) {
		var unmended error
		if landed, unmended = s.gate.Recover(s.ctx, m.Step); unmended != nil {
			return errors.Join(err, unmended)
		}
	}
	s.endMove(m, landed)
	if landed {
		return nil
	}
	return err
}

// finishMove settles a move that was cut off. The caller holds s.moving.
func (s *supervisor) finishMove() error {
	var m *fleet.Move
	s.locked(func() { m = s.fleet.Move })
	if m == nil {
		return nil
	}
	landed, err := s.gate.Recover(s.ctx, m.Step)
	if err != nil {
		return fmt.Errorf("a landing of %s was cut off, and can't be put right: %w", m.Landing.Task, err)
	}
	s.endMove(*m, landed)
	return nil
}

func (s *supervisor) endMove(m fleet.Move, made bool) {
	if made {
		s.record(m.Landing.Task, m.Made())
	} else {
		s.record(m.Landing.Task, &fleet.MoveAbandoned{})
	}
}

// moveBase puts an approved task's commit on the base.
func (s *supervisor) moveBase(t *task, a *approval, step mergegate.Landing, now sight) error {
	if err := s.repo.KeepLanding(s.ctx, step.To); err != nil {
		return err
	}
	return s.move(fleet.Move{Step: step, Landing: fleet.Landing{
		Task: t.name, Base: step.Branch, From: step.From, To: step.To,
		Snapshot: now.Snapshot.Commit, Work: now.Snapshot.Tree, Since: now.scan.Since, Keep: a.keep, Auto: a.auto,
	}})
}
