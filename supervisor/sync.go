package supervisor

import (
	"slices"
	"strings"

	"sluice/fault"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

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
	_, difference, err := s.contractChanges(s.ctx, s.stored(t).BriefedOn, synced.Base, now)
	if err != nil {
		return nil, nil, err
	}
	stood := s.handoffStands(t)
	err = s.retryHeld(t, func(tree *worktree.Tree) (err error) {
		conflicts, err = tree.Sync(s.ctx, target, now.scan.Since)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	s.locked(func() {
		news = slices.DeleteFunc([]string{difference, rewording(s.fleet.Plan, t.Reworded)}, func(text string) bool { return text == "" })
		if !now.stacked() {
			synced.Since = t.Since // a landing may have changed it meanwhile
		}
		s.recordLocked(t.name, synced)
	})
	if stood && len(conflicts) == 0 {
		return nil, news, s.recheck(t, nil)
	}
	_, err = s.look(s.ctx, t)
	return conflicts, news, err
}
