package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice/plain"
	"sluice/supervisor/api"
)

func (a *app) pr() *cobra.Command {
	return &cobra.Command{
		Use:   "pr NAME",
		Short: "Push a task that passes the gate, and open a pull request with gh",
		Long: `The pull request's text is the handoff and the verdict. The task becomes merged
when its work reaches the base, squashed or not.`,
		Example:           `  sluice pr api`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			push, err := api.Destination.Call(ctx, c, api.Named{Task: args[0]})
			if err != nil {
				return err
			}
			if warning := push.Warning(); warning != "" {
				fmt.Fprintln(a.Stderr, plain.Line(warning)+".")
			}
			approvals := []api.Approval{{Task: args[0]}}
			ask := func() error { return a.confirm("Push %s to %s and open a pull request?", args[0], push.Remote) }
			if err := a.approveWork(ctx, c, approvals, false, ask); err != nil {
				return err
			}
			address, err := api.Propose.Call(ctx, c, approvals[0])
			if err != nil {
				return err
			}
			return a.printResult(ctx, c, args[0], "%s", address)
		}),
	}
}
