package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func (a *app) undo() *cobra.Command {
	return &cobra.Command{
		Use:   "undo",
		Short: "Undo the last merge",
		Long: `The base goes back if the commit is still its unpushed tip, and gets a revert
otherwise. The task returns with its work, and can be merged again.`,
		Example: `  sluice merge api
  sluice undo`,
		Args: argRange(0, 0),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, _ []string) error {
			view, err := cachedView(ctx, c)
			if err != nil {
				return err
			}
			last := view.LastLanding
			if last == nil {
				return fault.Refuse(`there is no merge to undo. "sluice log" shows what has happened`)
			}
			if err := a.confirm("Undo the merge of %s into %s (%s)?", last.Task, last.Base, last.Commit.Short()); err != nil {
				return err
			}
			undone, err := api.Undo.Call(ctx, c, last.Commit)
			if err != nil {
				return err
			}
			return emit(a, undone, func() {
				if undone.Revert == "" {
					a.say("Took %s off %s. %s is back, with its work.", undone.Commit.Short(), undone.Base, undone.Task)
				} else {
					a.say("Reverted %s on %s with %s. %s is back, with its work.", undone.Commit.Short(), undone.Base, undone.Revert.Short(), undone.Task)
				}
			})
		}),
	}
}
