package cli

import (
	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) resume() *cobra.Command {
	return &cobra.Command{
		Use:   "resume NAME",
		Short: "End a pause, or start a stopped task again in the same conversation",
		Example: `  sluice stop api
  sluice resume api`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE:              a.onTask(api.Resume, "Resumed %s."),
	}
}
