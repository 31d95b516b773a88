package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/ui"
)

func (a *app) dashboard() *cobra.Command {
	return &cobra.Command{
		Use:   "sluice",
		Short: "Supervise coding agents that work side by side on one repository",
		Long: `Sluice supervises coding agents that work side by side on one repository.

With no command, it opens the dashboard for the repository around the current
directory. Agents keep running when you quit it.

Exit status: 0 done; 1 a refusal or a "no"; 2 bad usage or a bad plan;
3 something broke.`,
		Example: `  sluice demo
  sluice`,
		RunE: a.supervised(func(ctx context.Context, c *api.Client, _ []string) error {
			if !a.interactive() {
				return fault.Refuse(`the dashboard needs a terminal. "sluice ls" lists the tasks, and "sluice --help" the commands`)
			}
			return a.Dashboard(ctx, c, ui.Options{})
		}),
	}
}
