package supervisor

import (
	"sluice/fault"
	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/worktree"
)

// routes is the one list of what clients can ask, and who may ask it.
func (s *supervisor) routes() routes {
	r := routes{api.Panes.Name: {audience: person}}

	method(r, api.Look, anyone, s.lookAndView)
	stream(r, api.Watch, anyone, s.watchViews)
	method(r, api.Screen, anyone, s.screen)
	stream(r, api.Log, anyone, s.readLog)
	method(r, api.Hook, anyone, s.hook)
	method(r, api.Diff, anyone, s.diff)
	method(r, api.Patch, anyone, s.patch)
	method(r, api.Blob, anyone, func(c call, blob worktree.OID) ([]byte, error) { return s.repo.Blob(c, blob) })

	method(r, api.Preview, person, func(c call, req api.LaunchRequest) (api.Prospect, error) {
		p, err := s.preview(c, req)
		return p.Prospect, err
	})
	method(r, api.Launch, person, s.launch)
	method(r, api.Fork, person, s.fork)
	s.stopRoutes(r)
	s.grantRoutes(r)
	s.discardRoutes(r)
	verb(r, api.Pause, func(_ call, req api.Named) error { return s.pause(req.Task) })
	verb(r, api.Resume, func(c call, req api.Named) error { return s.resume(c, req.Task, "") })
	verb(r, api.Send, func(c call, req api.SendRequest) error { return s.send(c, req.Task, req.Text) })
	method(r, api.SetBudget, person, func(_ call, req api.BudgetRequest) (plan.Budget, error) { return s.setBudget(req) })
	method(r, api.Answer, person, s.answerItem)
	method(r, api.Sync, person, func(c call, req api.Named) ([]string, error) { return s.sync(c, req.Task) })
	verb(r, api.Retire, func(_ call, id int) error { return s.retire(id) })

	stream(r, api.Gate, person, s.streamGate)
	stream(r, api.Verdict, person, s.streamVerdict)
	method(r, api.Apply, person, s.applyRewrites)
	verb(r, api.CancelGate, s.cancelGate)
	verb(r, api.MarkSeen, s.markSeen)
	verb(r, api.Looked, s.looked)
	verb(r, api.Comment, s.comment)
	verb(r, api.SendBack, s.sendBackStep)
	stream(r, api.Merge, person, func(c call, req api.MergeRequest, yield func(api.Outcome) error) error {
		return s.merge(c, req, func(outcome api.Outcome) error {
			if outcome.Gate != nil {
				s.noteShown(*outcome.Gate)
			}
			return yield(outcome)
		})
	})
	method(r, api.Undo, person, s.undo)
	method(r, api.Destination, person, s.destination)
	method(r, api.Propose, person, s.propose)

	method(r, api.Review, person, s.review)
	method(r, api.Judge, person, s.judgeRivals)
	method(r, api.Draft, person, s.draft)
	return r
}

func (s *supervisor) hook(c call, req api.HookRequest) ([]byte, error) {
	var run agent.Run
	var l *life
	err := s.with(req.Task, func(t *task) error {
		l = t.life
		return nil
	})
	if err == nil {
		// A quick CLI's first hook can beat the record of its start.
		err = s.until(c, func() bool {
			if s.tasks[req.Task].life != l || l == nil {
				return true
			}
			run = l.run
			return run != nil
		})
	}
	if err != nil {
		return nil, err
	}
	if run == nil {
		return nil, fault.Refuse("%s is not running", req.Task)
	}
	return run.Hook(c, req.Event, req.Payload)
}
