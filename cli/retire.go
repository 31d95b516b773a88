package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func (a *app) retire() *cobra.Command {
	return &cobra.Command{
		Use:   "retire ID",
		Short: "Remove an active constraint from later briefs",
		Example: `  sluice merge api
  sluice constraints
  sluice retire 1`,
		Args: argRange(1, 1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			id, err := strconv.Atoi(args[0])
			if err != nil {
				return fault.Misuse(`%q is not a constraint's number. "sluice constraints" lists them`, args[0])
			}
			if _, err := api.Retire.Call(ctx, c, id); err != nil {
				return err
			}
			return emit(a, map[string]int{"retired": id}, func() { a.say("Retired constraint %d.", id) })
		}),
	}
}
