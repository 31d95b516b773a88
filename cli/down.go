package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) down() *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Stop every agent and the supervisor; all work stays",
		Example: `  sluice down`,
		Args:    argRange(0, 0),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, _ []string) error {
			saving, finish := a.stopProgress()
			report, ran, err := c.Shutdown(ctx, saving)
			finish(report)
			if err != nil {
				return err
			}
			return emit(a, map[string]bool{"was_running": ran}, func() {
				switch {
				case !ran:
					a.say("Nothing was running.")
				case report.Saved:
					a.say("Stopped every agent and the supervisor. All work stays.")
				case len(report.Unsaved) == 0:
					a.say("Stopped every agent and the supervisor. %s", unconfirmed(c))
				default:
					a.say("Stopped every agent and the supervisor.")
				}
			})
		}),
	}
}
