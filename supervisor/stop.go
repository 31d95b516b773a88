package supervisor

import (
	"errors"
	"fmt"
	"time"

	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

const stoppedByPerson = "stopped by you"

// sayAfter is how long a stop may take before it says what it is saving.
const sayAfter = time.Second

// stop is stopAndReport for a caller that takes a failed snapshot as an error.
func (s *supervisor) stop(req api.StopRequest) error {
	report, err := s.stopAndReport(req, func(api.StopReport) error { return nil })
	return errors.Join(err, unsavedError(report))
}

func unsavedError(report api.StopReport) (err error) {
	for _, files := range report.Unsaved {
		err = errors.Join(err, errors.New(files.Problem()))
	}
	return err
}

// stopAndReport signals every tree before it waits for any.
func (s *supervisor) stopAndReport(req api.StopRequest, progress func(api.StopReport) error) (report api.StopReport, err error) {
	var named []*task
	var errands []*errand
	var landings []*approval
	saving := map[*task]<-chan struct{}{}
	s.locked(func() {
		for _, name := range req.Tasks {
			if _, err = s.fleet.Find(name); err != nil {
				return
			}
			named = append(named, s.tasks[name])
		}
		for _, stored := range s.fleet.Tasks {
			// One that waits for another task can't start by itself, and keeps its place.
			if req.All && (stored.Phase != fleet.Queued || len(s.fleet.Waiting(stored).For) == 0) {
				named = append(named, s.tasks[stored.Spec.Name])
			}
		}
		if req.All {
			errands, landings = s.recallLocked(nil, stoppedByPerson), s.cancelLandingsLocked()
		}
		for _, t := range named {
			errands = append(errands, s.recallLocked(t, stoppedByPerson)...)
			if s.fleet.Unattended(t.Task) {
				s.recordLocked(t.name, &fleet.Halted{Work: t.Handoff.Work, Reason: stoppedByPerson + ", before it went on by itself"})
			}
			if l := s.haltLocked(t, stoppedByPerson); l != nil {
				saving[t] = l.done
			} else if s.unsaved[t.name] != nil || !req.All || t.Crashed {
				saving[t] = s.saveAgainLocked(t)
			}
		}
	})
	if err != nil {
		return report, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.awaitCancelled(landings)
		for _, saved := range saving {
			<-saved
		}
		for _, e := range errands {
			<-e.done
		}
	}()
	select {
	case <-done:
	case <-time.After(sayAfter):
		_ = progress(api.StopReport{Saving: s.stillSaving(named, saving)}) // the stop goes on without its client
		<-done
	}
	return s.reportStop(named, landings), nil
}

func (s *supervisor) stillSaving(named []*task, saving map[*task]<-chan struct{}) (files []api.Files) {
	for _, t := range named {
		select {
		case <-saving[t]:
		default:
			if dir := s.stored(t).Dir; saving[t] != nil && dir != "" {
				files = append(files, api.Files{Task: t.name, Dir: dir})
			}
		}
	}
	return files
}

func (s *supervisor) reportStop(named []*task, landings []*approval) (report api.StopReport) {
	s.locked(func() {
		for _, t := range named {
			if err := s.unsaved[t.name]; err != nil && t.checkPlaced() == nil {
				report.Unsaved = append(report.Unsaved, api.Files{Task: t.name, Dir: t.Dir, Failure: err.Error(), Gone: !exists(t.Dir)})
			} else if len(t.Snapshot.Skipped) > 0 && t.checkPlaced() == nil {
				report.Unsaved = append(report.Unsaved, api.Files{Task: t.name, Dir: t.Dir, Skipped: t.Snapshot.Skipped})
			}
		}
		for _, a := range landings {
			if s.cancelled[a] {
				report.Cancelled = append(report.Cancelled, a.Task)
			}
		}
	})
	report.Saved = len(report.Unsaved) == 0
	return report
}

// saveAgainLocked snapshots a task that isn't running, since its last snapshot may have failed.
func (s *supervisor) saveAgainLocked(t *task) <-chan struct{} {
	done := make(chan struct{})
	if t.checkPlaced() != nil || t.seized || t.Closing || s.ctx.Err() != nil {
		close(done)
		return done
	}
	s.startLocked(t.name, "the snapshot", func() error {
		defer close(done)
		t.working.Lock()
		defer t.working.Unlock()
		if state := s.stored(t); !state.Closed() {
			_ = s.saveStopped(t) // the stop reports it
		}
		return nil
	})
	return done
}

func (s *supervisor) saveStopped(t *task) error {
	_, err := s.save(t)
	s.locked(func() { s.unsaved[t.name] = err })
	return err
}

// haltLocked tells a task to stop, and returns its run if it has one.
func (s *supervisor) haltLocked(t *task, reason string) *life {
	s.recallLocked(t, reason)
	l := t.life
	switch {
	case t.Phase == fleet.Queued:
		s.recordLocked(t.name, &fleet.Ended{Reason: reason})
	case l != nil:
		l.stopped = reason
		if l.process != nil {
			l.process.Stop()
		}
		l.cancel()
	}
	return l
}

// endLife keeps what the run left, and only then says that it has ended.
func (s *supervisor) endLife(t *task, l *life, exit holder.Exit, failure error) {
	var stopped string
	s.locked(func() { stopped = l.stopped })
	ended := &fleet.Ended{Reason: stopped}
	switch {
	case stopped != "":
	case failure != nil:
		ended = &fleet.Ended{Failed: true, Crashed: true, Reason: l.mask(failure.Error())}
		l.pane.Print(ended.Reason)
	default:
		ended = &fleet.Ended{Failed: !exit.Success(), Crashed: !exit.Success(), Reason: exit.String()}
	}
	if exit.Survivors > 0 && stopped != "" { // otherwise exit.String has said so
		ended.Reason += fmt.Sprintf("; %d of its processes could not be ended", exit.Survivors)
	}
	if s.stored(t).Dir != "" {
		s.post.collect(t)
		s.readHandoffFile(t)
		s.complain(t.name, "the snapshot", s.saveStopped(t))
		_, _ = s.look(s.ctx, t) // whatever fails here has just been reported
	}
	s.complain(t.name, "saving the screen", s.saveScreen(t, l))
	s.locked(func() {
		t.life = nil
		s.recordLocked(t.name, ended)
		s.rebuffLocked(t)
	})
}

// down stops everything and leaves.
func (s *supervisor) down() {
	_ = s.downAndReport(func(report api.StopReport) error {
		s.complain("", "stopping", unsavedError(report))
		return nil
	})
}

func (s *supervisor) downAndReport(yield func(api.StopReport) error) error {
	s.locked(func() { s.leaving = true })
	report, err := s.stopAndReport(api.StopRequest{All: true}, yield)
	// A base that has begun to move gets to finish.
	s.moving.Lock()
	defer s.moving.Unlock()
	defer s.leave()
	return errors.Join(err, yield(report))
}

func (s *supervisor) stopRoutes(r routes) {
	// A client that asks for no report would take it for success.
	reporting := func(req api.StopRequest, yield func(api.StopReport) error) func(api.StopReport) error {
		if req.Report {
			return yield
		}
		return unsavedError
	}
	stream(r, api.StopReporting, person, func(_ call, req api.StopRequest, yield func(api.StopReport) error) error {
		yield = reporting(req, yield)
		report, err := s.stopAndReport(req, yield)
		if err != nil {
			return err
		}
		return yield(report)
	})
	stream(r, api.Down, person, func(_ call, req api.StopRequest, yield func(api.StopReport) error) error {
		return s.downAndReport(reporting(req, yield))
	})
}
