package supervisor

import (
	"path"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/ownership"
	"sluice/supervisor/fleet"
)

// The person's ways to mend a task's work: grant, drop and sync.

func (s *supervisor) grant(name string, patterns []string) error {
	for _, pattern := range patterns {
		if err := ownership.Validate(pattern); err != nil {
			return fault.Misuse("can't grant %q: %w", pattern, err)
		}
	}
	return s.with(name, func(t *task) error {
		if err := t.checkOpen(); err != nil {
			return err
		}
		if err := s.commitLocked(name, &fleet.Granted{Patterns: patterns}); err != nil {
			return err
		}
		if h := t.Handoff; h != nil && !h.Stale && !t.Verified() && h.Stage != fleet.Checking {
			s.startLocked(name, "checking the handoff", func() error { return s.recheck(t, nil) })
		}
		return nil
	})
}

func (s *supervisor) drop(name string, paths []string) error {
	t, err := s.placed(name)
	if err != nil {
		return err
	}
	t.working.Lock()
	defer t.working.Unlock()
	now, err := s.look(s.ctx, t)
	if err != nil {
		return err
	}
	var dropped []string
	for _, given := range paths {
		clean, before := path.Clean(given), len(dropped)
		for _, touched := range now.paths() {
			// JSON turns a name that isn't UTF-8 into one that is.
			if spelled := string([]rune(touched)); spelled == clean || strings.HasPrefix(spelled, clean+"/") {
				dropped = append(dropped, touched)
			}
		}
		if len(dropped) == before {
			return fault.Refuse(`%s has not touched %s, so there is nothing to drop. "sluice show %s" lists its paths, from the repository's root`, name, given, name)
		}
	}
	tree, err := s.tree(s.ctx, t)
	if err != nil {
		return err
	}
	stood := s.handoffStands(t)
	if err := tree.Drop(s.ctx, now.Onto, now.Since, dropped...); err != nil {
		return err
	}
	s.record(name, &fleet.Noticed{Text: "dropped " + strings.Join(paths, ", ")})
	if stood {
		return s.recheck(t, dropped)
	}
	_, err = s.look(s.ctx, t)
	return err
}

func (s *supervisor) sync(c call, name string) ([]string, error) {
	t, err := s.placed(name)
	if err != nil {
		return nil, err
	}
	conflicts, news, err := s.bringIn(t)
	if err != nil {
		return nil, err
	}
	if len(conflicts) > 0 {
		news = append(news, "These files now hold conflict markers. Resolve them, `git add` them, and hand off again:\n- "+strings.Join(conflicts, "\n- "))
	}
	if len(news) == 0 {
		return []string{}, nil
	}
	message := "The base was merged into your worktree.\n\n" + strings.Join(news, "\n\n")
	var resume bool
	s.locked(func() {
		// Running a plain command again is no way to hand it a conflict.
		resume = t.life == nil && t.Hooked && len(conflicts) > 0
		s.tellLocked(t, message)
	})
	if resume {
		s.complain(name, "handing over the conflict", s.resume(c, name, message))
	}
	return list(conflicts), nil
}

// bringIn merges the base into a worktree, or for a chained task the work that
// it is built on. news is what its agent should hear of the contracts.
func (s *supervisor) bringIn(t *task) (conflicts, news []string, err error) {
	t.working.Lock()
	defer t.working.Unlock()
	now, err := s.look(s.ctx, t)
	if err != nil {
		return nil, nil, err
	}
	synced, target := &fleet.Synced{Base: now.Base}, now.Base
	if now.stacked() {
		if target, synced.Base, err = s.stackTop(s.ctx, t); err != nil {
			return nil, nil, err
		} else if target == "" {
			return nil, nil, fault.Refuse("%s is built on a task that was discarded. Restore that one first", t.name)
		}
		synced.Since = target
	}
	_, difference, err := s.contractChanges(s.ctx, s.stored(t).BriefedOn, synced.Base, now.Snapshot.Commit)
	if err != nil {
		return nil, nil, err
	}
	tree, err := s.tree(s.ctx, t)
	if err != nil {
		return nil, nil, err
	}
	stood := s.handoffStands(t)
	if conflicts, err = tree.Sync(s.ctx, target, now.Since); err != nil {
		return nil, nil, err
	}
	s.locked(func() {
		news = slices.DeleteFunc([]string{difference, rewording(s.fleet.Plan, t.Reworded)}, func(text string) bool { return text == "" })
		s.recordLocked(t.name, synced)
	})
	if stood && len(conflicts) == 0 {
		return nil, news, s.recheck(t, nil)
	}
	_, err = s.look(s.ctx, t)
	return conflicts, news, err
}
