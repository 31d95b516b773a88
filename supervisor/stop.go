package supervisor

import (
	"fmt"

	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

const stoppedByPerson = "stopped by you"

// stop signals every tree before it waits for any.
func (s *supervisor) stop(req api.StopRequest) (err error) {
	var lives []*life
	var errands []*errand
	var landings []*approval
	s.locked(func() {
		var named []*task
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
				lives = append(lives, l)
			}
		}
	})
	s.awaitCancelled(landings)
	for _, l := range lives {
		<-l.done
	}
	for _, e := range errands {
		<-e.done
	}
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
		_, err := s.save(t)
		s.complain(t.name, "the snapshot", err)
		_, _ = s.look(s.ctx, t) // whatever fails here has just been reported
	}
	s.complain(t.name, "saving the screen", s.saveScreen(t, l))
	s.locked(func() {
		t.life = nil
		s.recordLocked(t.name, ended)
		s.rebuffLocked(t)
	})
}

func (s *supervisor) stopRoutes(r routes) {
	verb(r, api.Stop, func(_ call, req api.StopRequest) error { return s.stop(req) })
	verb(r, api.Down, func(call, api.None) error { s.down(); return nil })
}
