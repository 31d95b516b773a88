package supervisor

import (
	"errors"
	"os"
	"syscall"
	"time"

	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// outlastOrphans waits until the last supervisor's agents and gits are gone, or
// they would write in worktrees that this one snapshots, repairs or resumes. It
// returns the lock that they shared, for this one's children to share.
func outlastOrphans(path string) (*os.File, error) {
	const patience = 15 * time.Second // longer than a holder tries
	lock, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < patience; time.Sleep(10 * time.Millisecond) {
		if !errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return lock, nil
		}
	}
	// Whatever has it is stuck, or a daemon, and must not delay every start.
	if err := errors.Join(lock.Close(), os.Remove(path)); err != nil {
		return nil, err
	}
	return outlastOrphans(path)
}

// recover takes up the state that the last supervisor left. The holders have
// ended its agents, so no process id in the journal is ever signalled.
func (s *supervisor) recover() {
	s.branch, _ = s.repo.CurrentBranch(s.ctx) // only shown, and only until there is a task
	_ = os.RemoveAll(s.home.Path("roles"))    // copies that roles were reading; what stays only takes room
	s.jobs.Go(s.repo.TakeLeftovers())
	if s.journal.Upgraded {
		s.complain("", "moving snapshots", s.migrateSnapshots())
	}
	var cutOff []*task
	s.locked(func() {
		// Nothing starts by itself until the base and the worktrees are put right.
		s.leaving = true
		for _, stored := range s.fleet.Tasks {
			s.adoptLocked(stored)
		}
		cutOff = s.endRunsLocked()
	})
	s.complain("", "recovery", s.finishMove())
	for _, t := range cutOff {
		_, err := s.save(t)
		s.complain(t.name, "the snapshot", err)
	}
	var closing []*task
	s.locked(func() {
		for _, t := range s.tasks {
			if t.checkPlaced() == nil {
				s.watchLocked(t)
			}
			if t.left = t.Closed() && t.Dir != "" && exists(t.Dir); t.Closing {
				closing = append(closing, t)
			}
		}
	})
	for _, t := range cutOff {
		s.complain(t.name, "reading the outbox", s.post.open(t))
		s.post.collect(t)
	}
	for _, t := range closing {
		delivered, err := s.repo.TreeOf(s.ctx, s.stored(t).Since)
		if err == nil {
			err = s.cleanUp(t, delivered)
		}
		s.complain(t.name, "cleaning up", err)
	}
	s.locked(func() {
		s.leaving = false
		for _, t := range s.tasks {
			s.rebuffLocked(t)
			s.advanceHandoffLocked(t)
		}
		s.settleLocked()
		s.startLocked("", "pruning old snapshots", s.prune)
	})
}

// endRunsLocked records the end of each run that the journal left open, and
// returns those of the tasks that have a worktree.
func (s *supervisor) endRunsLocked() (placed []*task) {
	for _, stored := range s.fleet.Tasks {
		if !stored.Active() {
			continue
		}
		// Its clock stopped when it was last heard of, not now.
		at := stored.Ticking
		if at.IsZero() {
			at = s.nowLocked()
		}
		ended := &fleet.Ended{Crashed: true, Reason: "stopped when the supervisor died"}
		s.applyLocked([]fleet.Record{{At: at, Task: stored.Spec.Name, Event: ended}})
		if stored.Dir != "" {
			placed = append(placed, s.tasks[stored.Spec.Name])
		}
	}
	return placed
}

// migrateSnapshots runs before anything else reads the state.
func (s *supervisor) migrateSnapshots() (err error) {
	var names []string
	for _, t := range s.fleet.Tasks {
		names = append(names, t.Spec.Name)
	}
	for _, t := range s.fleet.Tasks {
		commits := []worktree.OID{t.Snapshot.Commit, t.Since}
		if t.Handoff != nil {
			commits = append(commits, t.Handoff.Snapshot)
		}
		err = errors.Join(err, s.repo.MigrateSnapshots(s.ctx, t.Spec.Name, names, commits))
	}
	return err
}

// prune drops old snapshots of tasks whose work is on the base.
func (s *supervisor) prune() error {
	var spare []string
	var base string
	var landings []worktree.OID
	s.moving.Lock()
	s.locked(func() {
		const undoable = 20 // older landings can still be undone while the base has their commits
		for _, l := range s.fleet.Landings[max(0, len(s.fleet.Landings)-undoable):] {
			landings = append(landings, l.To)
		}
		for _, t := range s.fleet.Tasks {
			if t.Phase == fleet.Merged {
				base = t.Base
			} else {
				spare = append(spare, t.Spec.Name)
			}
		}
		if n := len(s.fleet.Landings); n > 0 {
			spare = append(spare, s.fleet.Landings[n-1].Task) // undo needs it
		}
	})
	var err error
	if len(landings) > 0 {
		err = s.repo.ForgetLandings(s.ctx, landings)
	}
	s.moving.Unlock()
	if base == "" || err != nil {
		return err
	}
	tip, gone := s.repo.Tip(s.ctx, base)
	if gone == nil {
		_, err := s.repo.Prune(s.ctx, tip, time.Now(), spare)
		return err
	}
	return nil
}
