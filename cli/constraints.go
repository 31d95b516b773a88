package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/plain"
	"sluice/supervisor/api"
)

func (a *app) constraints() *cobra.Command {
	return &cobra.Command{
		Use:     "constraints",
		Short:   "List the constraints of merged tasks, which go into every later brief",
		Example: `  sluice constraints`,
		Args:    argRange(0, 0),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, _ []string) error {
			view, err := cachedView(ctx, c)
			if err != nil {
				return err
			}
			return emit(a, list(view.Constraints), func() {
				if len(view.Constraints) == 0 {
					a.say("No constraints are active.")
				}
				for _, constraint := range view.Constraints {
					a.say("%d  %s (from %s)", constraint.ID, plain.Line(constraint.Text), constraint.Task)
				}
			})
		}),
	}
}
