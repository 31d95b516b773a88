package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) sync() *cobra.Command {
	return &cobra.Command{
		Use:               "sync NAME",
		Short:             "Merge the base into a task's worktree",
		Long:              `The worktree is snapshotted first. A conflict is handed to the agent; Sluice never picks a side.`,
		Example:           `  sluice sync form`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			conflicts, err := api.Sync.Call(ctx, c, api.Named{Task: args[0]})
			if err != nil {
				return err
			}
			synced := struct {
				Task      string   `json:"task"`
				Conflicts []string `json:"conflicts"`
			}{args[0], list(conflicts)}
			return emit(a, synced, func() {
				a.say("Brought the base into %s.", args[0])
				if len(conflicts) > 0 {
					a.say("Its agent is asked to resolve the conflicts in %s.", commas(conflicts))
				}
			})
		}),
	}
}
