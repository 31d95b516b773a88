package supervisor

import (
	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// applyRewrites makes the changes in a task's worktree that its checks made at the gate.
func (s *supervisor) applyRewrites(c call, req api.ApplyRequest) (applied []string, err error) {
	t, now, err := s.inspect(c, req.Task)
	if err != nil {
		return nil, err
	}
	changed := fault.Refuse(`%s has changed since that diff was made, so nothing was applied. Run "sluice gate %[1]s" again`, t.name)
	var verdict mergegate.Verdict
	s.locked(func() {
		if t.judged != nil {
			verdict = t.judged.verdict
		}
	})
	if verdict.Work != req.Work || now.Snapshot.Tree != req.Work {
		return nil, changed
	}
	rewrites := verdict.Rewrites()
	if len(rewrites) == 0 {
		return nil, fault.Refuse(`no check has changed a file of %s, so there is nothing to apply. Run "sluice gate %[1]s" first`, t.name)
	}
	stood := s.handoffStands(t)
	for _, run := range rewrites {
		err := s.whileHeld(t, func(tree *worktree.Tree) error { return tree.Apply(s.ctx, run.UnmaskedPatch()) })
		if err == nil {
			applied = append(applied, run.Name)
			s.record(t.name, &fleet.Noticed{Text: "applied the changes that " + run.Name + " made"})
		} else if len(applied) == 0 {
			return nil, err
		}
		// Otherwise two checks changed the same lines. The next run shows what this one still wants.
	}
	if stood {
		return applied, s.recheck(t, nil)
	}
	_, err = s.look(s.ctx, t)
	return applied, err
}
