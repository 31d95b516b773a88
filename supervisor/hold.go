package supervisor

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"sluice/fault"
	"sluice/worktree"
)

// holdLimit is how long Sluice tries to catch an agent between two writes.
const holdLimit = 10 * time.Second

// whileHeld changes a worktree while none of the task's processes runs. If change
// finds one in the middle of a write, they get a moment to finish it.
func (s *supervisor) whileHeld(t *task, change func(tree *worktree.Tree) error) error {
	t.working.Lock()
	defer t.working.Unlock()
	return s.retryHeld(t, change)
}

// retryHeld is whileHeld for a caller that holds t.working, which keeps new processes from starting.
func (s *supervisor) retryHeld(t *task, change func(tree *worktree.Tree) error) error {
	for began := time.Now(); ; time.Sleep(rand.N(20 * time.Millisecond)) {
		tree, err := s.tree(s.ctx, t)
		if err == nil {
			err = s.suspended(t, func() error { return change(tree) })
		}
		if !errors.Is(err, worktree.ErrBusy) {
			return err
		}
		if time.Since(began) > holdLimit || s.ctx.Err() != nil {
			return fault.Refuse(`%s can't be held, so nothing was changed (%w). Try again, or first run "sluice stop %[1]s"`, t.name, err)
		}
	}
}

func (s *supervisor) suspended(t *task, do func() error) error {
	var l *life
	s.locked(func() {
		if t.life != nil && t.life.process != nil {
			l = t.life
			l.suspended, l.frozen = true, true
		}
	})
	if l == nil {
		return do()
	}
	defer s.locked(func() {
		l.suspended = false
		t.enforceHold()
	})
	if !l.process.Suspend() {
		return fmt.Errorf("%w: one of its processes does not stop", worktree.ErrBusy)
	}
	return do()
}
