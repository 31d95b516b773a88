package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) fork() *cobra.Command {
	return &cobra.Command{
		Use:               "fork NAME NEW",
		Short:             "Start a copy of a task, as its rival",
		Long:              `Copies the work and, where the agent can, the conversation. The two may own the same paths.`,
		Example:           `  sluice fork api api-2`,
		Args:              argRange(2, 2),
		ValidArgsFunction: a.taskNames(1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			task, err := api.Fork.Call(ctx, c, api.ForkRequest{Task: args[0], New: args[1]})
			if err != nil {
				return err
			}
			return emit(a, task, func() { a.launched([]api.Task{task}) })
		}),
	}
}
