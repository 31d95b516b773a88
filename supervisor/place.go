package supervisor

import (
	"context"
	"fmt"
	"strings"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// place returns a task's worktree, and makes it at the first start.
func (s *supervisor) place(ctx context.Context, t *task) (tree *worktree.Tree, err error) {
	t.working.Lock()
	defer t.working.Unlock()
	fingerprinted := make(chan struct{})
	go func() {
		defer close(fingerprinted)
		// Without it the gate only lacks one warning.
		checkout, _ := s.repo.Fingerprint(ctx)
		s.locked(func() {
			if t.checkout == nil {
				t.checkout = checkout
			}
		})
	}()
	defer func() { <-fingerprinted }()

	state := s.stored(t)
	if state.Dir != "" {
		if tree, err = s.repair(ctx, t); err == nil {
			_ = tree.Follow(ctx) // the next scan tries again
		}
		return tree, err
	}
	placed := &fleet.Placed{Since: state.Since}
	briefed := &fleet.Briefed{On: state.BriefedOn}
	spec := worktree.Spec{Dir: s.home.Worktree(t.name), Base: state.Base, Briefed: state.BriefedOn}
	if state.Origin.Commit != "" {
		placed.Head = state.Origin.Head
		tree, err = s.repo.Fork(ctx, spec, state.Origin, state.ForkOf)
	} else if placed.Head, placed.Since, briefed.On, err = s.startingPoint(ctx, t); err == nil {
		spec.Briefed = briefed.On
		tree, err = s.repo.Add(ctx, spec, placed.Head)
	}
	if err != nil {
		return nil, err
	}
	placed.Dir, placed.Branch = tree.Dir, tree.Branch
	s.locked(func() {
		s.recordLocked(t.name, placed, briefed)
		s.watchLocked(t)
	})
	return tree, nil
}

// startingPoint returns the commit that a task's branch starts at, where its
// own work begins if that is not on the base, and the base that it holds.
func (s *supervisor) startingPoint(ctx context.Context, t *task) (head, since, base worktree.OID, err error) {
	state := s.stored(t)
	if head, base, err = s.stackTop(ctx, t); head != "" || err != nil {
		return head, head, base, err
	}
	if base, err = s.repo.Tip(ctx, state.Base); err != nil || state.Spec.From == "" {
		return base, "", base, err
	}
	head, err = s.repo.Resolve(ctx, state.Spec.From)
	return head, "", base, err
}

// stackTop returns the handed-off work that a chained task builds on, as one
// commit, with the base that this work holds. It is empty if there is none.
func (s *supervisor) stackTop(ctx context.Context, t *task) (top, base worktree.OID, err error) {
	var lower []worktree.OID
	var names []string
	s.locked(func() {
		for _, up := range s.fleet.Stack(t.Task) {
			if up.Handoff != nil && up.Handoff.Snapshot != "" && !up.Closed() {
				lower, names, base = append(lower, up.Handoff.Snapshot), append(names, up.Spec.Name), up.BriefedOn
			}
		}
	})
	if len(lower) == 0 {
		return "", "", nil
	}
	if len(s.stored(t).Spec.After) > len(lower) {
		// The rest of what it comes after is on the base by now.
		if base, err = s.repo.Tip(ctx, s.stored(t).Base); err != nil {
			return "", "", err
		}
		lower = append(lower, base)
	}
	top = lower[0]
	for _, next := range lower[1:] {
		merged, err := s.repo.Merge(ctx, top, next, "")
		if err == nil && !merged.Clean {
			err = fault.Refuse("can't build on %s, because of a conflict in %s. Land what it comes after first", strings.Join(names, " and "), strings.Join(merged.Conflicts, ", "))
		}
		if err == nil {
			top, err = s.repo.Join(ctx, merged.Tree, top, next)
		}
		if err != nil {
			return "", "", err
		}
	}
	return top, base, nil
}

// removeTree takes away a stopped task's worktree. The caller holds t.working.
func (s *supervisor) removeTree(t *task, tree *worktree.Tree, force bool) (api.Removal, error) {
	s.locked(func() { s.unwatchLocked(t) })
	t.looking.Lock()
	defer t.looking.Unlock()
	t.mending.Lock()
	defer t.mending.Unlock()
	removal, err := tree.Remove(s.ctx, force)
	s.noteSnapshot(t, removal.Snapshot)
	if removal.Excess {
		removal.Notes[0] += fmt.Sprintf(`. Move them away, or delete them with "sluice discard %s --force"`, t.name)
	}
	s.locked(func() {
		t.left, t.removalNotes = removal.Left || err != nil, removal.Notes
		for _, note := range removal.Notes {
			s.recordLocked(t.name, &fleet.Noticed{Text: note})
		}
	})
	return api.Removal{Notes: list(removal.Notes), Left: removal.Left, Excess: removal.Excess}, err
}

// restoreTree makes a closed task's worktree again. The caller holds t.working.
func (s *supervisor) restoreTree(t *task) (*fleet.Placed, error) {
	t.mending.Lock()
	defer t.mending.Unlock()
	state := s.stored(t)
	tree, note, err := s.repo.Restore(s.ctx, specOf(state), state.Snapshot)
	s.locked(func() {
		if t.left = false; note != "" {
			s.recordLocked(t.name, &fleet.Noticed{Text: note})
		}
	})
	if err != nil {
		return nil, err
	}
	return &fleet.Placed{Dir: tree.Dir, Branch: tree.Branch, Since: state.Since}, nil
}
