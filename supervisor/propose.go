package supervisor

import (
	"sluice/mergegate"
	"sluice/mergegate/secrets"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func (s *supervisor) destination(c call, req api.Named) (push api.Push, err error) {
	t, err := s.placed(req.Task)
	if err != nil {
		return push, err
	}
	state := s.stored(t)
	push.Base, push.Branch = state.Base, state.Branch
	if push.Remote, push.Unpushed, err = s.repo.Remote(c, push.Base); state.Proposal != nil {
		push.Remote, push.Branch = state.Proposal.Remote, state.Proposal.Branch
	}
	return push, err
}

func (s *supervisor) propose(c call, req api.Approval) (string, error) {
	t, err := s.placed(req.Task)
	if err != nil {
		return "", err
	}
	push, err := s.destination(c, api.Named{Task: req.Task})
	if err != nil {
		return "", err
	}
	asked := terms{message: req.Message, env: c.Env}
	proposal := mergegate.Proposal{Remote: push.Remote, Branch: push.Branch}
	var text string
	s.locked(func() {
		if t.Proposal != nil {
			proposal = t.Proposal.Proposal
		}
		if text = t.Spec.Goal; t.current() != nil {
			text += "\n\n" + t.current().Markdown()
		}
	})
	verdict, now, err := s.pass(t, req.Work, asked)
	if err != nil {
		// The refusal is all that the user gets of the verdict, and it quotes the first failed step.
		if failed := verdict.With(mergegate.Fail); len(failed) > 0 {
			verdict.Steps, failed[0].Findings = failed[:1], failed[0].Listed()
			s.noteShown(verdict)
		}
		return "", err
	}
	text = secrets.Redact(text, s.gate.Secrets.Of(t.name))
	step, err := s.gate.Commit(s.ctx, verdict, s.message(t, asked), c.Env)
	if err != nil {
		return "", err
	}
	proposal, err = s.gate.Propose(s.ctx, step, verdict, proposal, text, c.Env)
	if proposal.Commit == step.To {
		s.record(t.name, &fleet.Proposed{Proposal: proposal, Snapshot: now.Snapshot.Commit, Work: verdict.Work})
	}
	return proposal.URL, err
}

// followProposal closes a task whose pull request has reached the base.
func (s *supervisor) followProposal(t *task) error {
	state := s.stored(t)
	proposal := state.Proposal
	if proposal == nil {
		return nil
	}
	tip, err := s.repo.Tip(s.ctx, state.Base)
	if err != nil {
		return err
	}
	reached, err := s.repo.Reached(s.ctx, tip, proposal.Commit, "")
	if !reached || err != nil {
		return err
	}
	s.locked(func() {
		if reached = t.Proposal == proposal && !t.Closed(); reached {
			s.recordLocked(t.name, &fleet.Landed{Landing: fleet.Landing{
				Task: t.name, Base: t.Base, To: tip, Snapshot: proposal.Snapshot, Work: proposal.Work,
			}})
		}
	})
	if !reached {
		return nil
	}
	return s.cleanUp(t, proposal.Work)
}
