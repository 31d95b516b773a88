package upstream

import (
	"context"
	"errors"
	"fmt"

	"sluice/fault"
	"sluice/mergegate/secrets"
	"sluice/supervisor/api"
	"sluice/worktree"
)

// PushTarget says where PushBase would take a base.
func (u *Upstreams) PushTarget(c api.Call, name string) (string, error) {
	to, err := u.pushTarget(c, name)
	return to.Name(), err
}

// pushTarget refuses a push that would put back commits which were taken off the upstream, as a leaked key is.
func (u *Upstreams) pushTarget(c api.Call, name string) (worktree.RemoteBranch, error) {
	repo := u.Repo.WithEnv(c.Env)
	to, err := repo.PushTarget(c, name)
	if err != nil {
		return to, err
	}
	up, err := repo.Upstream(c, name)
	if err != nil || up.Ref != to.Ref {
		return to, err
	}
	if err := repo.CheckNotRewritten(c, up); err != nil {
		return to, fmt.Errorf("%s can't be pushed: %w", name, err)
	}
	return to, nil
}

// PushBase pushes a base up to the commit that the user was shown, and none that came later.
func (u *Upstreams) PushBase(c api.Call, req api.PushBaseRequest) error {
	repo := u.Repo.WithEnv(c.Env)
	to, err := u.pushTarget(c, req.Base)
	if err != nil {
		return err
	}
	tip, err := repo.Tip(c, req.Base)
	if err != nil {
		return err
	}
	commit, err := repo.Resolve(c, string(req.Commit))
	if err != nil {
		return err
	}
	if has, err := repo.Contains(c, tip, commit); err != nil || !has {
		return errors.Join(err, fault.Refuse("%s is no longer on %s, so nothing was pushed", commit.Short(), req.Base))
	}
	if err = repo.PushForward(c, to, commit); err == nil {
		u.Status(c, req.Base)
		return nil
	}
	ctx, cancel := context.WithTimeout(c, api.FetchWait)
	defer cancel()
	if up := u.Fetch(ctx, req.Base, c.Env); up.Behind > 0 && up.Name == to.Name() {
		return fault.Refuse(`nothing was pushed, because %s. Run "sluice pull %s", and then push it`, up.BehindText(), req.Base)
	}
	return fault.Refuse("%s did not take the push, and %s keeps its commits. %s", to.Remote, req.Base, secrets.Redact(err.Error(), nil))
}
