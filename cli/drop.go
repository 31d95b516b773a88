package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) drop() *cobra.Command {
	return &cobra.Command{
		Use:               "drop NAME PATH...",
		Short:             "Put a path in a task's worktree back as on the base",
		Long:              `Paths are given from the repository's root. The worktree is snapshotted first.`,
		Example:           `  sluice drop form web/`,
		Args:              argRange(2, many),
		ValidArgsFunction: a.taskThenPaths(),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			request := api.DropRequest{Task: args[0]}
			for _, path := range args[1:] {
				request.Bytes = append(request.Bytes, []byte(path))
			}
			dropped, err := api.Drop.Call(ctx, c, request)
			if err != nil {
				return err
			}
			if dropped.Note != "" {
				defer a.prompter().say("%s.", dropped.Note)
			}
			return a.printResult(ctx, c, args[0], "Dropped the changes of %s to %s.", args[0], commas(args[1:]))
		}),
	}
}
