package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) stop() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "stop NAME... | --all",
		Short: "End an agent's whole process tree, and keep its work",
		Example: `  sluice stop api form
  sluice stop --all`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return takes(0, 0)(cmd, args)
			}
			return takes(1, many)(cmd, args)
		},
		ValidArgsFunction: taskNames(many),
		RunE: supervised(func(ctx context.Context, c *api.Client, args []string) error {
			if _, err := api.Stop.Call(ctx, c, api.StopRequest{Tasks: args, All: all}); err != nil {
				return err
			}
			if !a.json {
				a.say(`Stopped %s. The work is kept; "sluice resume NAME" goes on with it.`, cmp.Or(commas(args), "every agent"))
				return nil
			}
			view, err := glance(ctx, c)
			if err != nil {
				return err
			}
			return printJSON(slices.DeleteFunc(list(view.Tasks), func(task api.Task) bool { return !all && !slices.Contains(args, task.Name) }), "  ")
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "stop every agent")
	return cmd
}
