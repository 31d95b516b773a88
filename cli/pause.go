package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) pause() *cobra.Command {
	return &cobra.Command{
		Use:               "pause NAME",
		Short:             "Hold an agent until it is resumed",
		Example:           `  sluice pause api`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE:              a.onTask(api.Pause, `Paused %s. "sluice resume %[1]s" lets it continue.`),
	}
}

// onTask runs a method that takes a task and gives nothing back.
func (a *app) onTask(method api.Method[api.Named, api.None], done string) func(*cobra.Command, []string) error {
	return a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
		if _, err := method.Call(ctx, c, api.Named{Task: args[0]}); err != nil {
			return err
		}
		return a.printResult(ctx, c, args[0], done, args[0])
	})
}
