package supervisor

import (
	"time"

	"sluice/session"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
)

const (
	// hooksLimit is how long a CLI may take to bring its hooks up.
	hooksLimit = 45 * time.Second
	// tickEvery bounds how much of a task's time a crash can forget.
	tickEvery = 15 * time.Second
)

// watchOver notices what an agent fails to do, until its process ends.
func (s *supervisor) watchOver(t *task, l *life, process *session.Process, prompted bool) {
	cli, hooked := cliOf(s.stored(t).Spec)
	var patience time.Duration
	s.locked(func() { patience = min(hooksLimit, s.fleet.Plan.Watchdog.Silence.Std()) })
	hooksDue := time.NewTimer(patience)
	defer hooksDue.Stop()
	if !hooked {
		hooksDue.Stop()
	}
	for {
		var silent bool
		var every time.Duration
		s.locked(func() {
			silent = s.checkSilenceLocked(t, l)
			every = min(tickEvery, max(s.fleet.Plan.Watchdog.Silence.Std()/4, 10*time.Millisecond))
		})
		var output <-chan struct{}
		if silent {
			output = process.Output()
		}
		select {
		case <-process.Done():
			return
		case <-output:
		case <-time.After(every):
		case <-hooksDue.C:
			s.locked(func() {
				if cli.LateHooks && !prompted {
					// Its hooks come with its first prompt, and are due a whole wait after that.
					prompted = l.worked
					hooksDue.Reset(patience)
					return
				}
				if l.late = true; t.Activity == "" {
					s.recordLocked(t.name, &fleet.Acting{Activity: agent.Unknown, Detail: "its hooks have not come up"})
				}
				s.publishLocked()
			})
		}
	}
}

func (s *supervisor) checkSilenceLocked(t *task, l *life) bool {
	if now := s.nowLocked(); !t.Ticking.IsZero() && now.Sub(t.Ticking) >= tickEvery {
		// Nothing that a client shows has changed, so none is woken.
		s.applyLocked(s.stampLocked(t.name, []fleet.Event{&fleet.Ticked{}}))
	}
	if last := l.pane.LastOutput(); last.After(l.heard) {
		l.heard = last
	}
	deadline := s.fleet.SilentAt(t.Task, l.heard)
	if deadline.IsZero() {
		l.heard = time.Now()
	}
	silent := !deadline.IsZero() && time.Now().After(deadline)
	if silent != t.Silent {
		s.recordLocked(t.name, &fleet.Stalled{Silent: silent})
	}
	return silent
}
