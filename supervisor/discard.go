package supervisor

import (
	"fmt"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func (s *supervisor) discard(name string) error {
	var t *task
	err := s.with(name, func(found *task) error {
		t = found
		t.cancelJudgments()
		return t.checkOpen()
	})
	if err != nil {
		return err
	}
	release := s.seize(t, "stopped for a discard")
	defer release()
	if s.stored(t).Dir == "" {
		// A crash may have cut its first start short.
		s.complain(name, "cleaning up", s.repo.Vacate(s.ctx, s.home.Worktree(name)))
		return s.commit(name, &fleet.Dropped{})
	}
	if _, err := s.save(t); err != nil {
		return fmt.Errorf("%s was not discarded, because its work could not be snapshotted: %w", name, err)
	}
	tree, err := s.tree(s.ctx, t)
	if err != nil {
		return err
	}
	if err := s.commitDurably(name, &fleet.Dropped{}); err != nil {
		return err
	}
	return s.removeTree(t, tree)
}

// seize stops a task and takes its worktree, which keeps it from starting again
// until the result is called.
func (s *supervisor) seize(t *task, reason string) (release func()) {
	for {
		var l *life
		s.locked(func() { l = s.haltLocked(t, reason) })
		if l != nil {
			<-l.done
		}
		t.working.Lock()
		s.locked(func() { l, t.seized = t.life, t.life == nil })
		if l == nil {
			return func() {
				s.locked(func() { t.seized = false })
				t.working.Unlock()
			}
		}
		t.working.Unlock()
	}
}

func (s *supervisor) restore(name string) error {
	var t *task
	if err := s.with(name, func(found *task) error { t = found; return nil }); err != nil {
		return err
	}
	s.creating.Lock()
	defer s.creating.Unlock()
	t.working.Lock()
	defer t.working.Unlock()
	var err error
	s.locked(func() {
		if t.Phase != fleet.Discarded {
			err = fault.Refuse("%s is %s, not discarded, so there is nothing to restore", name, t.State())
		}
	})
	if err != nil {
		return err
	}
	if s.stored(t).Dir == "" {
		return s.commit(name, &fleet.Restored{})
	}
	placed, err := s.restoreTree(t)
	if err != nil {
		return err
	}
	s.locked(func() {
		s.recordLocked(name, placed, &fleet.Restored{})
		s.watchLocked(t)
	})
	return nil
}

func (s *supervisor) discardRoutes(r routes) {
	verb(r, api.Drop, func(_ call, req api.DropRequest) error { return s.drop(req.Task, req.Paths) })
	verb(r, api.Discard, func(_ call, req api.Named) error { return s.discard(req.Task) })
	verb(r, api.Restore, func(_ call, req api.Named) error { return s.restore(req.Task) })
}
