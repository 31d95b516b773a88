package control

import (
	"errors"
	"os"
	"time"

	"sluice/safe"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/rolejob"
	"sluice/supervisor/store"
)

const stoppedByUser = "stopped by you"

// sayAfter is how long a stop may take before it says what it is saving.
const sayAfter = time.Second

// Stop stops tasks, and yields what could not be saved.
func (ctl *Control) Stop(_ api.Call, req api.StopRequest, yield func(api.StopReport) error) error {
	if !req.Report {
		yield = UnsavedError // a client that asks for no report would take one for success
	}
	report, err := ctl.stop(req, yield)
	if err != nil {
		return err
	}
	return yield(report)
}

// Down stops everything, and ends the supervisor.
func (ctl *Control) Down(_ api.Call, req api.StopRequest, yield func(api.StopReport) error) error {
	if !req.Report {
		yield = UnsavedError
	}
	ctl.Store.Do((*store.Tx).Drain)
	report, err := ctl.stop(api.StopRequest{All: true}, yield)
	ctl.Queue.BetweenMoves(func() { // a base that has begun to move gets to finish
		defer ctl.Store.Exit()
		err = errors.Join(err, yield(report))
	})
	return err
}

// UnsavedError turns what a stop could not save or end into an error.
func UnsavedError(report api.StopReport) error {
	err := report.Err()
	for _, files := range report.Unsaved {
		err = errors.Join(err, errors.New(files.Problem()))
	}
	return err
}

// stopping is what a stop waits for.
type stopping struct {
	tasks  []string
	ran    []string // those that had processes
	saved  map[string]<-chan struct{}
	roles  []*rolejob.Job
	merges func() (cancelled []string)
}

// stop signals every process tree before it waits for any.
func (ctl *Control) stop(req api.StopRequest, progress func(api.StopReport) error) (report api.StopReport, err error) {
	s := stopping{saved: map[string]<-chan struct{}{}, merges: func() []string { return nil }}
	if err := ctl.Store.Update(func(tx *store.Tx) error { return ctl.signal(tx, req, &s) }); err != nil {
		return report, err
	}
	done := make(chan struct{})
	safe.Go("waiting for a stop", func() {
		defer close(done)
		switch {
		case store.Read(ctl.Store, (*store.Tx).Phase) == store.Draining:
			ctl.SidePanes.CloseAll(api.SideKinds()...)
		case req.All: // it runs the agents' code, while a shell is the user's own
			ctl.SidePanes.CloseAll(api.SideRun)
		}
		report.Cancelled = s.merges()
		for _, saved := range s.saved {
			<-saved
		}
		for _, job := range s.roles {
			<-job.Done()
		}
	})
	select {
	case <-done:
	case <-time.After(sayAfter):
		_ = progress(api.StopReport{Saving: ctl.stillSaving(s)}) // the stop continues without its client
		<-done
	}
	ctl.findSurvivors(&report, s, req.All)
	report.Unsaved = ctl.unsaved(s.tasks)
	report.Saved = len(report.Unsaved) == 0
	return report, nil
}

// findSurvivors also reports those of earlier runs, and for a stop of all those of checks and other commands.
func (ctl *Control) findSurvivors(report *api.StopReport, s stopping, all bool) {
	names := map[string]string{}
	for _, name := range s.tasks {
		names[ctl.Store.Task(name).Dir] = name
	}
	report.Survivors = map[string]int{}
	for _, left := range holder.Survivors(ctl.Home.Survivors()) {
		if name, stopped := names[left.Dir]; stopped || all {
			report.AddSurvivor(name, left)
		}
	}
	for _, name := range s.ran { // a full disk may have kept them from being noted
		if count := ctl.Store.Task(name).Survivors; count > report.Survivors[name] {
			report.Survivors[name] = count
		}
	}
}

func (ctl *Control) signal(tx *store.Tx, req api.StopRequest, s *stopping) error {
	for _, name := range req.Tasks {
		if _, err := tx.Find(name); err != nil {
			return err
		}
		s.tasks = append(s.tasks, name)
	}
	if req.All {
		for _, t := range tx.Tasks {
			// One that waits for another task can't start automatically, and keeps its place.
			if t.Phase != fleet.Queued || len(tx.Waiting(t).For) == 0 {
				s.tasks = append(s.tasks, t.Name())
			}
		}
		s.roles, s.merges = ctl.Roles.Cancel(tx, "", stoppedByUser), ctl.Queue.CancelAll(tx)
	}
	for _, name := range s.tasks {
		t := tx.Task(name)
		s.roles = append(s.roles, ctl.Roles.Cancel(tx, name, stoppedByUser)...)
		tx.RecordIntervention(name, fleet.ByStop)
		if done := ctl.Runner.Stop(tx, name, fleet.Ended{Reason: stoppedByUser, ByUser: true}); done != nil {
			s.saved[name], s.ran = done, append(s.ran, name)
		} else if ctl.Workspaces.Status(tx, name).SaveErr != nil || !req.All || t.Crashed {
			s.saved[name] = ctl.saveAgain(tx, t)
		}
	}
	return nil
}

// saveAgain snapshots a task that isn't running, since its last snapshot may have failed.
func (ctl *Control) saveAgain(tx *store.Tx, t *fleet.Task) <-chan struct{} {
	name, done := t.Name(), make(chan struct{})
	save := func() error {
		defer close(done)
		unlock, err := ctl.Workspaces.Lock(ctl.Store.Context(), name)
		if err != nil {
			return err
		}
		defer unlock()
		if ctl.Workspaces.Check(name) == nil {
			_, _ = ctl.Workspaces.Save(name) // the stop reports a failure
		}
		return nil
	}
	if !t.HasWorktree() || ctl.Runner.Locked(tx, name) || t.Closing || tx.Go(name, "the snapshot", save) != nil {
		close(done)
	}
	return done
}

func (ctl *Control) stillSaving(s stopping) (files []api.Files) {
	for _, name := range s.tasks {
		select {
		case <-s.saved[name]:
		default:
			if dir := ctl.Store.Task(name).Dir; s.saved[name] != nil && dir != "" {
				files = append(files, api.Files{Task: name, Dir: dir})
			}
		}
	}
	return files
}

func (ctl *Control) unsaved(tasks []string) (files []api.Files) {
	for _, name := range tasks {
		t := ctl.Store.Task(name)
		switch err := store.Read(ctl.Store, func(tx *store.Tx) error { return ctl.Workspaces.Status(tx, name).SaveErr }); {
		case !t.HasWorktree():
		case err != nil:
			_, gone := os.Stat(t.Dir)
			files = append(files, api.Files{Task: name, Dir: t.Dir, Failure: err.Error(), Gone: gone != nil})
		case len(t.Snapshot.Skipped) > 0:
			files = append(files, api.Files{Task: name, Dir: t.Dir, Skipped: t.Snapshot.Skipped})
		}
	}
	return files
}
