package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/fault"
	"sluice/plain"
	"sluice/supervisor/api"
)

// push is what merge --push will do for one base.
type push struct {
	api.Upstream
	to string
}

func (p push) String() string {
	text := p.Base + " to " + p.to
	if p.Ahead > 0 && p.Name == p.to {
		text += ", with " + plain.Count(p.Ahead, "earlier unpushed commit")
	}
	return text
}

// planPushes refuses, before anything is merged, a push that is known to fail.
func planPushes(ctx context.Context, c *api.Client, bases, behind []api.Upstream) (pushes []push, err error) {
	for _, up := range bases {
		to, err := api.PushTarget.Call(ctx, c, up.Base)
		if err != nil {
			return nil, err
		}
		if to == up.Name && slices.Contains(behind, up) {
			return nil, fault.Refuse("nothing was merged, because %s can't be pushed while it is behind %s", up.Base, to)
		}
		pushes = append(pushes, push{up, to})
	}
	return pushes, nil
}

// pushLanded pushes each base up to the last commit that these merges put on it, and marks their outcomes.
func (a *app) pushLanded(ctx context.Context, c *api.Client, pushes []push, outcomes []api.Outcome) (failures error) {
	for _, p := range pushes {
		var landed []*api.Outcome
		for i, outcome := range outcomes {
			if outcome.Landed && outcome.Gate.Branch == p.Base {
				landed = append(landed, &outcomes[i])
			}
		}
		if len(landed) == 0 {
			continue
		}
		a.progress("Pushing " + p.Base + " to " + p.to)
		if _, err := api.PushBase.Call(ctx, c, api.PushBaseRequest{Base: p.Base, Commit: landed[len(landed)-1].Commit}); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the merge stands, but %w", err))
			continue
		}
		for _, outcome := range landed {
			outcome.Pushed = p.to
		}
		if !a.json {
			a.say("Pushed %s.", p)
		}
	}
	return failures
}
