package supervisor

import (
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// cleanUp stops a task whose work is delivered and removes its worktree,
// unless that holds anything newer than the delivered tree.
func (s *supervisor) cleanUp(t *task, delivered worktree.OID) error {
	release := s.seize(t, "its work is delivered")
	defer release()
	if state := s.stored(t); state.Closed() || state.Landed && !state.Closing || !state.Landed && !state.Spec.ReadOnly {
		return nil // discarded or undone meanwhile
	}
	snapshot, err := s.save(t)
	if err != nil || snapshot.Tree != delivered {
		s.record(t.name, &fleet.Finished{Kept: true})
		return err
	}
	tree, err := s.tree(s.ctx, t)
	if err == nil {
		_, err = s.removeTree(t, tree, false)
	}
	s.record(t.name, &fleet.Finished{})
	return err
}

func (s *supervisor) cleanUpLanded(t *task, outcome *api.Outcome) {
	s.complain(t.name, "cleaning up", s.cleanUp(t, outcome.Gate.Work))
	s.locked(func() { outcome.Notices = append(outcome.Notices, t.removalNotes...) })
}
