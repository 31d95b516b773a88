package supervisor

import (
	"slices"

	"sluice/fault"
)

// cancelLandingsLocked cancels every landing in the merge queue, and returns them.
func (s *supervisor) cancelLandingsLocked() []*approval {
	if len(s.queue) > 0 {
		s.cancelled = map[*approval]bool{}
	}
	for _, a := range s.queue {
		s.cancelled[a] = false
	}
	return slices.Clone(s.queue)
}

// checkCancelled refuses a landing that was in the queue when everything was stopped.
func (s *supervisor) checkCancelled(a *approval) (err error) {
	s.locked(func() {
		if _, cancelled := s.cancelled[a]; cancelled {
			s.cancelled[a] = true
			err = fault.Refuse(`the landing of %s was cancelled when you stopped everything. Run "sluice merge %[1]s" to land it`, a.Task)
		}
	})
	return err
}

// awaitCancelled ends the checks of cancelled landings, and waits until they have
// left the queue. One whose base had begun to move gets to finish.
func (s *supervisor) awaitCancelled(landings []*approval) {
	_ = s.until(s.ctx, func() bool {
		if len(s.queue) == 0 || !slices.Contains(landings, s.queue[0]) {
			return true
		}
		s.tasks[s.queue[0].Task].cancelJudgments()
		return false
	})
}
