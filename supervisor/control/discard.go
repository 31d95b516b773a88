package control

import (
	"fmt"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// Discard closes a task and removes its worktree. For a closed task whose worktree was left in place, it tries that again.
func (ctl *Control) Discard(_ api.Call, req api.DiscardRequest) (removal api.Removal, err error) {
	name, left := req.Task, false
	if use := ctl.SidePanes.InUse(name); use != "" && !req.Force {
		return removal, fault.Refuse(`%s was not discarded: %s. Leave that first, or end it with "sluice discard %[1]s --force"`, name, use)
	}
	check := func(tx *store.Tx, t *fleet.Task) error {
		left = t.Closed() && ctl.Workspaces.Status(tx, name).Left
		if left {
			return nil
		}
		if err := tx.CheckDiscard(t); err != nil {
			return err
		}
		ctl.Checks.Cancel(tx, name)
		return nil
	}
	if err := ctl.Store.UpdateTask(name, check); err != nil {
		return removal, err
	}
	release, err := ctl.Runner.StopAndLock(name, "stopped for a discard")
	if err != nil {
		return removal, err
	}
	defer release()
	if err := ctl.Store.UpdateTask(name, check); err != nil {
		return removal, err
	}
	if !left {
		ctl.SidePanes.End(name)
		if err := ctl.close(name); err != nil {
			return removal, err
		}
	}
	var stopped api.StopReport
	ctl.findSurvivors(&stopped, stopping{tasks: []string{name}}, false)
	if removal, err = ctl.Workspaces.Remove(name, req.Force); stopped.Err() != nil {
		removal.Notes = append(removal.Notes, stopped.Err().Error())
	}
	return removal, err
}

func (ctl *Control) close(name string) error {
	if ctl.Store.Task(name).Dir != "" {
		if _, err := ctl.Workspaces.Save(name); err != nil {
			return fmt.Errorf("%s was not discarded, because its work could not be snapshotted: %w", name, err)
		}
	}
	err := ctl.Store.UpdateTask(name, func(tx *store.Tx, t *fleet.Task) error {
		if err := tx.CheckDiscard(t); err != nil { // a merge may have begun during the snapshot
			return err
		}
		return tx.Commit(name, &fleet.TaskDiscarded{})
	})
	if err != nil {
		return err
	}
	return ctl.Store.Sync()
}

// Restore brings a discarded task back, stopped.
func (ctl *Control) Restore(c api.Call, req api.Named) error {
	check := func(tx *store.Tx, t *fleet.Task) error {
		if t.Phase == fleet.Discarded {
			return nil
		}
		for _, earlier := range tx.Namesakes(req.Task) {
			if tx.Task(earlier).Phase == fleet.Discarded {
				return fault.Refuse(`%s is %s, not discarded. The earlier task of that name comes back with "sluice restore %s"`,
					req.Task, t.State(), earlier)
			}
		}
		return fault.Refuse("%s is %s, not discarded, so there is nothing to restore", req.Task, t.State())
	}
	if err := ctl.Store.UpdateTask(req.Task, check); err != nil {
		return err
	}
	unlock, err := ctl.Workspaces.Lock(c, req.Task)
	if err != nil {
		return err
	}
	defer unlock()
	if err := ctl.Store.UpdateTask(req.Task, check); err != nil {
		return err
	}
	if ctl.Store.Task(req.Task).Dir == "" {
		return ctl.Store.Commit(req.Task, &fleet.Restored{})
	}
	return ctl.Workspaces.Restore(req.Task, &fleet.Restored{})
}
