package mergegate

import (
	"context"
	"fmt"

	"sluice/plain"
	"sluice/worktree"
)

func (t *evaluation) judgeConflicts(ctx context.Context, step *Step) error {
	v, base := t.verdict, plain.Line(t.Base)
	needsSync := func(detail string) {
		step.note(Fail, "conflicts with "+base+detail+": sync it", t.merged.Conflicts...)
		step.NeedsSync = true
	}
	switch {
	case t.Snapshot.Unfinished != "":
		step.note(Fail, fmt.Sprintf("a %s is in progress in its worktree: finish or abort it", t.Snapshot.Unfinished))
	case t.Snapshot.NeedsFetch:
		step.note(Fail, "its agent has pulled commits that may be a teammate's, and the upstream of "+base+` can't be fetched to tell: run "git fetch"`)
		step.NeedsFetch = true
	case t.Scan != nil && len(t.Scan.Entangled) > 0:
		step.note(Fail, worktree.EntangledText(t.Scan.Entangled)+`: run "sluice pull", or have the agent drop that change`, t.Scan.Entangled...)
		step.NeedsPull = true
	case t.unsettled != "":
		needsSync(", and " + t.unsettled)
	case len(t.merged.Conflicts) > 0:
		needsSync(" in " + some(t.merged.Conflicts))
	case !t.merged.Clean:
		needsSync("")
	case len(t.Snapshot.Unmerged) > 0:
		step.note(Fail, "a conflict is unsettled in "+some(t.Snapshot.Unmerged), t.Snapshot.Unmerged...)
	default:
		marked, err := t.repo.Markers(ctx, v.Base, v.Tree)
		if err != nil {
			return err
		}
		if len(marked) > 0 {
			step.note(Fail, "conflict markers are left in "+some(marked), marked...)
		} else if resolved := t.merged.Resolved; len(resolved) > 0 {
			step.note(Pass, "clean on "+base+", with "+some(resolved)+" written again by the package manager", resolved...)
		} else {
			step.note(Pass, "clean on "+base)
		}
	}
	if err := t.judgeReverts(ctx, step); err != nil {
		return err
	}
	for _, sibling := range t.Siblings {
		step.note(Warn, fmt.Sprintf("would clash with %s in %s", plain.Line(sibling.Task), some(sibling.Conflicts)), sibling.Conflicts...)
	}
	return t.warnIfBehind(ctx, step)
}
