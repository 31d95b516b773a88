package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"sluice/fault"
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
	Since    worktree.OID // the merge base, where git's own would be wrong
	Merged   worktree.Merged
	Changes  []worktree.Change

	scan worktree.Scan
	tree *worktree.Tree
}

func (v sight) stacked() bool { return v.Onto != v.Base }

// same reports whether two sights are of one piece of work on one base.
func (v sight) same(other sight) bool {
	return v.Base == other.Base && v.scan.Same(other.scan)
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
	if !s.bases[""] {
		s.bases[""] = true
		s.jobs.Go(func() { s.repo.WatchRefs(s.ctx, s.refsChanged) })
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

// refsChanged shows every task the user's refs as they are now, and looks again at those whose base has moved.
func (s *supervisor) refsChanged() {
	open := map[*task]fleet.Task{}
	s.locked(func() {
		for _, t := range s.tasks {
			if t.unwatch != nil {
				open[t] = *t.Task
			}
		}
	})
	for t, state := range open {
		if tree, err := s.repo.Tree(state.Dir, state.Branch); err == nil {
			_ = tree.Follow(s.ctx) // the next scan tries again
		}
		tip, _ := s.repo.KnownTip(s.ctx, state.Base)
		s.locked(func() {
			if tip != "" && tip != t.sight.Base && t.scans < 2 && s.ctx.Err() == nil {
				s.jobs.Go(func() { _, _ = s.look(s.ctx, t) })
			}
		})
	}
}

// look reads a task's worktree now, and acts on what has changed.
func (s *supervisor) look(ctx context.Context, t *task) (sight, error) {
	s.locked(func() { t.scans++ })
	defer s.locked(func() { t.scans-- })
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
		return sight{}, fault.Refuse("%s has just been merged or discarded", t.name)
	}
	now, err := s.see(ctx, t)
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

// ruleLocked gives each touched path its verdict.
func (s *supervisor) ruleLocked(t *task) {
	judge := s.fleet.Rules(t.Task).Compile()
	t.touched, t.bad, t.totals = make([]api.Touch, len(t.sight.Changes)), nil, api.Totals{Files: len(t.sight.Changes)}
	for i, c := range t.sight.Changes {
		t.touched[i] = api.Touch{Path: c.Path, Ruling: judge.Judge(c.Path), Added: c.Added, Deleted: c.Deleted}
		t.totals.Added, t.totals.Deleted = t.totals.Added+c.Added, t.totals.Deleted+c.Deleted
		if t.touched[i].Bad {
			t.totals.Bad++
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

func (s *supervisor) see(ctx context.Context, t *task) (now sight, err error) {
	var base string
	var since worktree.OID
	var stacked bool
	s.locked(func() { base, since, stacked = t.Base, t.Since, t.Since != "" && len(s.fleet.Stack(t.Task)) > 0 })
	if now.tree, err = s.tree(ctx, t); err != nil {
		return now, err
	}
	if now.Base, err = s.repo.KnownTip(ctx, base); err != nil {
		return now, err
	}
	if now.Onto = now.Base; stacked {
		now.Onto = since
	}
	if now.scan, err = now.tree.Scan(ctx, now.Onto, since); errors.Is(err, worktree.ErrMissing) {
		if now.tree, err = s.repair(ctx, t); err == nil {
			now.scan, err = now.tree.Scan(ctx, now.Onto, since)
		}
	}
	now.Snapshot, now.Since, now.Merged, now.Changes = now.scan.Snapshot, now.scan.Start, now.scan.Merged, now.scan.Changes
	return now, err
}
