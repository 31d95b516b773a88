package cli

import (
	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) restore() *cobra.Command {
	return &cobra.Command{
		Use:   "restore NAME",
		Short: "Bring a discarded task back, with all of its work",
		Example: `  sluice discard api
  sluice restore api`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE:              a.onTask(api.Restore, `Restored %s. "sluice resume %[1]s" starts its agent.`),
	}
}
