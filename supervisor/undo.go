package supervisor

import (
	"cmp"
	"errors"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

func (s *supervisor) undo(c call, expected worktree.OID) (api.Undone, error) {
	var last fleet.Landing
	var t *task
	s.locked(func() {
		if n := len(s.fleet.Landings); n > 0 {
			last = s.fleet.Landings[n-1]
			t = s.tasks[last.Task]
		}
	})
	undone := api.Undone{Landing: landing(last)}
	switch {
	case t == nil:
		return undone, fault.Refuse("there is no landing to undo")
	case expected != "" && expected != last.To:
		return undone, fault.Refuse("the last landing is now that of %s, so nothing was undone. Look again", last.Task)
	}
	if err := s.until(c, func() bool { return !t.Closing }); err != nil {
		return undone, err
	}
	t.working.Lock()
	defer t.working.Unlock()
	made := mergegate.Landing{Task: last.Task, Move: worktree.Move{Branch: last.Base, From: last.From, To: last.To}}
	err := mergegate.ErrBaseMoved
	for round := 0; round < rounds && errors.Is(err, mergegate.ErrBaseMoved); round++ {
		var step mergegate.Landing
		if step, err = s.gate.Undo(s.ctx, made, c.Env); err != nil {
			return undone, err
		}
		move := fleet.Move{Step: step, Landing: last}
		if !step.Reverted {
			if move.Heirs, err = s.heirsOf(last); err != nil {
				return undone, err
			}
		}
		if err = s.move(move); step.Reverted {
			undone.Revert = step.To
		}
	}
	if err != nil {
		return undone, err
	}
	if err := s.bringBack(t); err != nil {
		return undone, err
	}
	_, err = s.look(s.ctx, t)
	return undone, err
}

// heirsOf returns the tasks that were started on a landing, or have merged it since.
func (s *supervisor) heirsOf(l fleet.Landing) (heirs []string, err error) {
	work := map[string]worktree.OID{}
	s.locked(func() {
		for _, t := range s.tasks {
			if t.Base == l.Base && t.Since == "" && t.Dir != "" && t.Phase != fleet.Done {
				work[t.name] = cmp.Or(t.sight.Snapshot.Commit, t.Snapshot.Commit, t.Snapshot.Head)
			}
		}
	})
	for name, commit := range work {
		if holds, err := s.repo.Contains(s.ctx, commit, l.To); err != nil {
			return nil, err
		} else if holds {
			heirs = append(heirs, name)
		}
	}
	return heirs, nil
}

// bringBack gives a task whose landing was undone its worktree again, if that was removed.
func (s *supervisor) bringBack(t *task) error {
	if s.watched(t) {
		return nil
	}
	placed, err := s.restoreTree(t)
	s.locked(func() {
		if err == nil {
			s.recordLocked(t.name, placed)
		}
		s.watchLocked(t) // even after a failure, so that the next look tries again
	})
	return err
}
