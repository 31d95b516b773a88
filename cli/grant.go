package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) grant() *cobra.Command {
	return &cobra.Command{
		Use:               "grant NAME PATTERN...",
		Short:             "Widen a task's map",
		Long:              `Patterns are anchored at the repository's root. A grant also opens protected paths.`,
		Example:           `  sluice grant form server/routes.go`,
		Args:              takes(2, many),
		ValidArgsFunction: taskThenPaths(),
		RunE: supervised(func(ctx context.Context, c *api.Client, args []string) error {
			if _, err := api.Grant.Call(ctx, c, api.GrantRequest{Task: args[0], Patterns: args[1:]}); err != nil {
				return err
			}
			return a.did(ctx, c, args[0], "%s may now change %s.", args[0], commas(args[1:]))
		}),
	}
}
