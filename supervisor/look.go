package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// sight is a task's worktree as last seen, merged with the base of that moment.
type sight struct {
	Snapshot worktree.Snapshot
	Base     worktree.OID // the base's tip
	Onto     worktree.OID // what its changes are measured from: Base, or the unlanded work that it is chained to
	Since    worktree.OID
	Merged   worktree.Merged
	Changes  []worktree.Change
}

func (v sight) stacked() bool { return v.Onto != v.Base }

// same reports whether two sights are of one piece of work on one base.
func (v sight) same(other sight) bool {
	return v.Snapshot.Commit == other.Snapshot.Commit && v.Base == other.Base && v.Onto == other.Onto && v.Since == other.Since
}

func (v sight) paths() []string {
	paths := make([]string, len(v.Changes))
	for i, c := range v.Changes {
		paths[i] = c.Path
	}
	return paths
}

// watchLocked follows a task's worktree and its base until unwatchLocked.
func (s *supervisor) watchLocked(t *task) {
	if t.unwatch != nil || s.ctx.Err() != nil {
		return
	}
	var ctx context.Context
	ctx, t.unwatch = context.WithCancel(s.ctx)
	s.jobs.Go(func() {
		changed := func() { _, _ = s.look(ctx, t) } // a failure becomes a flag on the task
		if tree, err := s.tree(ctx, t); err == nil {
			tree.Watch(ctx, changed)
		} else {
			changed()
		}
	})
	if base := t.Base; !s.bases[base] {
		s.bases[base] = true
		s.jobs.Go(func() { s.repo.WatchBranch(s.ctx, base, func(worktree.OID) { s.baseMoved(base) }) })
	}
}

func (s *supervisor) unwatchLocked(t *task) {
	if t.unwatch != nil {
		t.unwatch()
	}
	t.unwatch, t.sight, t.touched, t.bad, t.judged, t.blind = nil, sight{}, nil, nil, nil, ""
	for name := range t.clashes {
		delete(s.tasks[name].clashes, t.name)
	}
	clear(t.clashes)
}

// baseMoved looks again at every task on a branch.
func (s *supervisor) baseMoved(branch string) {
	var looks sync.WaitGroup
	s.locked(func() {
		for _, t := range s.tasks {
			if t.Base == branch && t.unwatch != nil {
				looks.Go(func() { _, _ = s.look(s.ctx, t) })
			}
		}
	})
	looks.Wait()
}

// look reads a task's worktree now, and acts on what has changed.
func (s *supervisor) look(ctx context.Context, t *task) (sight, error) {
	t.looking.Lock()
	defer t.looking.Unlock()
	var before sight
	var watched bool
	var err error
	s.locked(func() { before, watched, err = t.sight, t.unwatch != nil, t.checkPlaced() })
	if err != nil {
		return sight{}, err
	}
	if !watched {
		return sight{}, errors.New("its worktree is being removed")
	}
	now, err := s.see(ctx, t, before)
	if err == nil && !now.same(before) {
		err = s.checkContracts(ctx, t, now)
	}
	fresh := err == nil && !now.same(before)
	s.locked(func() {
		switch {
		case ctx.Err() != nil || t.unwatch == nil:
		case err != nil:
			t.blind = err.Error()
			s.publishLocked()
		case fresh || t.blind != "":
			t.sight, t.blind = now, ""
			s.ruleLocked(t)
			s.settleLocked()
			if t.Proposal != nil && now.Base != before.Base {
				s.startLocked(t.name, "following its pull request", func() error { return s.followProposal(t) })
			}
		default:
			t.sight = now
		}
	})
	if fresh {
		s.scan(t)
	}
	return now, err
}

func (s *supervisor) see(ctx context.Context, t *task, before sight) (now sight, err error) {
	var base string
	var stacked bool
	s.locked(func() { base, now.Since, stacked = t.Base, t.Since, t.Since != "" && len(s.fleet.Stack(t.Task)) > 0 })
	tree, err := s.tree(ctx, t)
	if err != nil {
		return now, err
	}
	if now.Snapshot, err = tree.Snapshot(ctx); errors.Is(err, worktree.ErrMissing) {
		if tree, err = s.repair(ctx, t); err == nil {
			now.Snapshot, err = tree.Snapshot(ctx)
		}
	}
	if err != nil {
		return now, err
	}
	if now.Base, err = s.repo.Tip(ctx, base); err != nil {
		return now, err
	}
	if now.Onto = now.Base; stacked {
		now.Onto = now.Since
	}
	if now.same(before) {
		now.Merged, now.Changes = before.Merged, before.Changes
		return now, nil
	}
	if now.Merged, err = s.repo.Merge(ctx, now.Onto, now.Snapshot.Commit, now.Since); err != nil {
		return now, err
	}
	now.Changes, err = s.repo.Changes(ctx, now.Onto, now.Merged.Tree)
	return now, err
}

// ruleLocked gives each touched path its verdict.
func (s *supervisor) ruleLocked(t *task) {
	judge := s.fleet.Rules(t.Task).Compile()
	t.touched, t.bad = make([]api.Touch, len(t.sight.Changes)), nil
	for i, c := range t.sight.Changes {
		t.touched[i] = api.Touch{Path: c.Path, Ruling: judge.Judge(c.Path), Added: c.Added, Deleted: c.Deleted}
		if t.touched[i].Bad {
			t.bad = append(t.bad, c.Path)
		}
	}
}

// rejudgeLocked follows a change of the rules.
func (s *supervisor) rejudgeLocked() {
	for _, t := range s.tasks {
		if len(t.sight.Changes) > 0 {
			s.ruleLocked(t)
		}
	}
}

// sightingsLocked returns the events that bring the state in line with what was seen.
func (s *supervisor) sightingsLocked(now time.Time) []fleet.Record {
	var due []fleet.Record
	for _, t := range s.tasks {
		work := t.sight.Snapshot.Tree
		if work == "" {
			continue
		}
		if h := t.Handoff; h != nil && h.Work != "" && h.Stale != (h.Work != work) {
			due = append(due, fleet.Record{At: now, Task: t.name, Event: &fleet.Outdated{Stale: !h.Stale}})
		}
		var strays []string
		if s.fleet.Plan.OnStray == plan.StrayHold {
			strays = t.bad
		}
		if !slices.Equal(strays, t.Strays) {
			due = append(due, fleet.Record{At: now, Task: t.name, Event: &fleet.Strayed{Paths: strays}})
		}
	}
	return due
}
