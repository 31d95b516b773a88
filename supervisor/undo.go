package supervisor

import (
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
	if !s.isLastLanding(last) {
		return undone, fault.Refuse("the landing of %s has just been undone, or another has come after it. Look again", last.Task)
	}
	since, err := s.sinceUndo(t, last)
	if err != nil {
		return undone, err
	}
	made := mergegate.Landing{Task: last.Task, Move: worktree.Move{Branch: last.Base, From: last.From, To: last.To}}
	err = mergegate.ErrBaseMoved
	for round := 0; round < rounds && errors.Is(err, mergegate.ErrBaseMoved); round++ {
		var step mergegate.Landing
		if step, err = s.gate.Undo(s.ctx, made, c.Env); err != nil {
			return undone, err
		}
		if undone.Revert = ""; step.Reverted {
			undone.Revert = step.To
			if err := s.repo.KeepLanding(s.ctx, step.To); err != nil {
				return undone, err
			}
		}
		err = s.move(fleet.Move{Step: step, Landing: last, Since: since})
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

func (s *supervisor) isLastLanding(l fleet.Landing) (last bool) {
	s.locked(func() { last = len(s.fleet.Landings) > 0 && s.fleet.Landings[len(s.fleet.Landings)-1] == l })
	return last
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

// sinceUndo finds where a task's own work begins once its landing is taken back. The caller holds t.working.
func (s *supervisor) sinceUndo(t *task, l fleet.Landing) (since worktree.OID, err error) {
	state, landed := s.stored(t), worktree.Landed{From: l.From, To: l.To, Snapshot: l.Snapshot}
	if s.watched(t) {
		if state.Snapshot, err = s.save(t); err != nil {
			return "", err
		}
	}
	since, removed, err := s.repo.SinceUndo(s.ctx, state.Snapshot, state.Since, landed)
	switch {
	case err != nil || !removed || state.Phase == fleet.Merged:
		return since, err
	case state.Closed():
		return "", fault.Refuse(`a sync has taken the work of %s out of its worktree. Run "sluice restore %[1]s" first`, t.name)
	}
	return since, s.retryHeld(t, func(tree *worktree.Tree) error { return tree.Reapply(s.ctx, landed) })
}
