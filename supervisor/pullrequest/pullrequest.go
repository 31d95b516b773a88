// Package pullrequest pushes a task that has passed the gate, opens its pull request, and closes the task when that is merged.
package pullrequest

import (
	"cmp"
	"strings"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/checks"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/runner"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// PullRequests is a repository's pull requests. It keeps nothing outside the store.
type PullRequests struct {
	Store        *store.Store
	Repo         *worktree.Repo
	Gate         *mergegate.Gate
	Checks       *checks.Checks
	Workspaces   *workspace.Workspaces
	Environments *environment.Environments
	Runner       *runner.Runner
}

// Destination says where Propose would push.
func (p *PullRequests) Destination(c api.Call, req api.Named) (push api.Push, err error) {
	if err := p.Workspaces.Check(req.Task); err != nil {
		return push, err
	}
	t := p.Store.Task(req.Task)
	push.Base, push.Branch = t.Base, t.Branch
	push.Remote, push.Unpushed, err = p.Repo.Remote(c, push.Base)
	if t.Proposal != nil {
		push.Remote, push.Branch = t.Proposal.Remote, t.Proposal.Branch
	}
	return push, err
}

// Propose opens or updates a task's pull request, and returns its address.
func (p *PullRequests) Propose(c api.Call, req api.Approval) (string, error) {
	push, err := p.Destination(c, api.Named{Task: req.Task})
	if err != nil {
		return "", err
	}
	ctx, before := p.Store.Context(), p.Store.Task(req.Task)
	verdict, scan, err := p.Checks.Verify(ctx, req.Task, req.Work, checks.Options{Message: req.Message, Env: c.Env})
	if err != nil {
		// The refusal is all that the user gets of the verdict, and it quotes the first failed step.
		if failed := verdict.With(mergegate.Fail); len(failed) > 0 {
			verdict.Steps, failed[0].Findings = failed[:1], failed[0].Listed()
			p.Checks.NoteShown(verdict)
		}
		return "", err
	}
	t := p.Store.Task(req.Task)
	proposal, body := mergegate.Proposal{Remote: push.Remote, Branch: push.Branch}, t.Spec.Goal
	if t.Proposal != nil {
		proposal = t.Proposal.Proposal
	}
	if report := t.CurrentReport(); report != nil {
		body += "\n\n" + report.Markdown()
	}
	step, err := p.Gate.Commit(ctx, verdict, cmp.Or(strings.TrimSpace(req.Message), t.CommitMessage()), c.Env)
	if err == nil {
		err = p.Store.Update(func(tx *store.Tx) error { return checkUnmerged(tx, before) })
	}
	if err != nil {
		return "", err
	}
	proposal, err = p.Gate.Propose(ctx, step, verdict, proposal, p.Environments.Mask(req.Task, body), c.Env)
	if proposal.Commit == step.To {
		p.Store.Record(req.Task, &fleet.Proposed{Proposal: proposal, Snapshot: scan.Snapshot.Commit, Work: verdict.Work})
	}
	return proposal.URL, err
}

// checkUnmerged comes last before a push, which can't be taken back. The task may have been merged or discarded since the gate began.
func checkUnmerged(tx *store.Tx, before fleet.Task) error {
	t := tx.Task(before.Name())
	if t.Closing || moving(tx, t.Name()) || t.Landed && t.Since != before.Since {
		return fault.Refuse("%s has just been merged, so nothing was pushed", t.Name())
	}
	return t.CheckOpen()
}

func moving(tx *store.Tx, task string) bool { return tx.Move != nil && tx.Move.Landing.Task == task }

// BaseMoved closes a task whose pull request has reached the base.
func (p *PullRequests) BaseMoved(tx *store.Tx, task string) {
	if t := tx.Task(task).Copy(); t.Proposal != nil {
		_ = tx.Go(task, "following its pull request", func() error { return p.follow(t) })
	}
}

func (p *PullRequests) follow(t fleet.Task) error {
	ctx, proposal := p.Store.Context(), t.Proposal
	tip, err := p.Repo.Tip(ctx, t.Base)
	if err != nil {
		return err
	}
	if reached, err := p.Repo.Reached(ctx, tip, proposal.Commit, ""); !reached || err != nil {
		return err
	}
	var recorded bool
	err = p.Store.Wait(ctx, func(tx *store.Tx) bool {
		if moving(tx, t.Name()) {
			return false // the work may have reached the base through the merge queue, which has yet to record that
		}
		if now := tx.Task(t.Name()); now.Proposal == proposal && !now.Closed() {
			recorded = true
			tx.Record(t.Name(), &fleet.Landed{Landing: fleet.Landing{
				Task: t.Name(), Base: t.Base, To: tip, Snapshot: proposal.Snapshot, Work: proposal.Work,
			}})
		}
		return true
	})
	if recorded {
		_, err = p.Runner.Finish(t.Name(), proposal.Work)
	}
	return err
}
