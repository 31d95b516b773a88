package supervisor

import (
	"fmt"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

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
	method(r, api.List, anyone, s.listTasks)
	method(r, api.Blob, anyone, s.blob)
	method(r, api.DropPaths, person, func(_ call, req api.DropRequest) (dropped api.Dropped, err error) {
		for _, path := range req.Bytes {
			req.Paths = append(req.Paths, string(path))
		}
		dropped.Note, err = s.dropPaths(req.Task, req.Paths)
		return dropped, err
	})
	method(r, api.DiscardTask, person, func(_ call, req api.DiscardRequest) (api.Removal, error) { return s.discard(req.Task, req.Force) })
	verb(r, api.Restore, func(_ call, req api.Named) error { return s.restore(req.Task) })
}

// discard closes a task and removes its worktree. For a closed task whose worktree was left in place, it tries that again.
func (s *supervisor) discard(name string, force bool) (removal api.Removal, err error) {
	var t *task
	var left bool
	check := func() error {
		if left = t.left && t.Closed(); left {
			return nil
		}
		if m := s.fleet.Move; t.Closing || m != nil && m.Landing.Task == name && !m.Step.Undo {
			return fault.Refuse(`%s is being merged, so it was not discarded. "sluice undo" takes the merge back`, name)
		}
		return t.checkOpen()
	}
	err = s.with(name, func(found *task) error {
		t = found
		err := check()
		if err == nil {
			t.cancelJudgments()
		}
		return err
	})
	if err != nil {
		return removal, err
	}
	release := s.seize(t, "stopped for a discard")
	defer release()
	if err := s.with(name, func(*task) error { return check() }); err != nil {
		return removal, err
	}
	state := s.stored(t)
	var tree *worktree.Tree
	switch {
	case state.Dir == "":
		// A crash may have cut its first start short.
		s.complain(name, "cleaning up", s.repo.Vacate(s.ctx, s.home.Worktree(name)))
		return removal, s.commit(name, &fleet.Dropped{})
	case left:
		if tree, err = s.repo.Repair(s.ctx, specOf(state), state.Snapshot); err != nil {
			return removal, err
		}
		return s.removeTree(t, tree, force)
	}
	if _, err := s.save(t); err != nil {
		return removal, fmt.Errorf("%s was not discarded, because its work could not be snapshotted: %w", name, err)
	}
	if tree, err = s.tree(s.ctx, t); err != nil {
		return removal, err
	}
	// In the same step as the check, or a landing could begin between.
	err = s.with(name, func(*task) error {
		if err := check(); err != nil {
			return err
		}
		return s.commitLocked(name, &fleet.Dropped{})
	})
	if err == nil {
		err = s.journal.Sync()
	}
	if err != nil {
		return removal, err
	}
	return s.removeTree(t, tree, force)
}
