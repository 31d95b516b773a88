package supervisor

import (
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func (s *supervisor) propose(c call, req api.Approval) (string, error) {
	t, err := s.placed(req.Task)
	if err != nil {
		return "", err
	}
	asked := terms{message: req.Message, env: c.Env}
	var proposal mergegate.Proposal
	var base, text string
	s.locked(func() {
		if base, proposal.Branch = t.Base, t.Branch; t.Proposal != nil {
			proposal = t.Proposal.Proposal
		}
		if text = t.Spec.Goal; t.current() != nil {
			text += "\n\n" + t.current().Markdown()
		}
	})
	if proposal.Remote == "" {
		if proposal.Remote, _, err = s.repo.Remote(c, base); err != nil {
			return "", err
		}
	}
	verdict, now, err := s.pass(t, req.Work, asked)
	if err != nil {
		return "", err
	}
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
