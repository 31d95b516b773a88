package fixup

import (
	"slices"
	"strings"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/pipeline"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Sync merges the base into a task's worktree, tells its agent, and returns the paths left in conflict.
func (f *Fixups) Sync(c api.Call, req api.Named) ([]string, error) {
	conflicts, news, err := f.mergeBase(req.Task)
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
	stopped := store.Read(f.Store, func(tx *store.Tx) bool {
		f.Runner.Tell(tx, req.Task, message)
		return f.Runner.Current(tx, req.Task) == nil
	})
	// Running a plain command again is no way to hand it a conflict.
	if stopped && len(conflicts) > 0 && f.Store.Task(req.Task).Hooked {
		f.Store.ReportError(req.Task, "handing over the conflict", f.Runner.Resume(c, req.Task, message))
	}
	return append([]string{}, conflicts...), nil
}

// mergeBase merges the base into a worktree, or for a chained task the work that
// it is built on. news is what its agent should hear of the contracts.
func (f *Fixups) mergeBase(task string) (conflicts, news []string, err error) {
	scan, unlock, err := f.lockAndScan(task)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	ctx, synced, target := f.Store.Context(), &fleet.Synced{Base: scan.Base}, scan.Base
	if scan.Lower != "" {
		if target, synced.Base, err = f.Workspaces.StackTop(ctx, task); err != nil {
			return nil, nil, err
		} else if target == "" {
			return nil, nil, fault.Refuse("%s is built on a task that was discarded. Restore that one first", task)
		}
		synced.Since = target
	}
	_, difference, err := f.Pipeline.ContractChanges(ctx, f.Store.Task(task).BriefedOn, synced.Base, scan)
	if err != nil {
		return nil, nil, err
	}
	wasCurrent := f.Pipeline.HandoffIsCurrent(task)
	err = f.Runner.WhileSuspended(task, func(tree *worktree.Tree) (err error) {
		conflicts, err = tree.Sync(ctx, target, scan.Since)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	f.Store.Do(func(tx *store.Tx) {
		t := tx.Task(task)
		news = slices.DeleteFunc([]string{difference, pipeline.Rewording(tx.Plan, t.Reworded)}, func(text string) bool { return text == "" })
		if scan.Lower == "" {
			synced.Since = t.Since // a merge may have changed it meanwhile
		}
		tx.Record(task, synced)
	})
	return conflicts, news, f.afterChange(task, wasCurrent && len(conflicts) == 0, nil)
}
