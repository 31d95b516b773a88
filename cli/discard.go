package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/plain"
	"sluice/supervisor/api"
)

func (a *app) discard() *cobra.Command {
	return &cobra.Command{
		Use:               "discard NAME",
		Short:             "Stop a task and remove its worktree, after a snapshot",
		Example:           `  sluice discard api`,
		Args:              takes(1, 1),
		ValidArgsFunction: taskNames(1),
		RunE: supervised(func(ctx context.Context, c *api.Client, args []string) error {
			task, err := look(ctx, c, args[0])
			if err != nil {
				return err
			}
			if err := a.confirm("Discard %s, with %s?", task.Name, plain.Count(len(task.Touched), "changed file")); err != nil {
				return err
			}
			return a.discardTask(ctx, c, task.Name)
		}),
	}
}

func (a *app) discardTask(ctx context.Context, c *api.Client, name string) error {
	if _, err := api.Discard.Call(ctx, c, api.Named{Task: name}); err != nil {
		return err
	}
	return a.did(ctx, c, name, `Discarded %s. "sluice restore %[1]s" brings it back.`, name)
}
