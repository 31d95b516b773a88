package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) plan() *cobra.Command {
	var request api.DraftRequest
	cmd := &cobra.Command{
		Use:   "plan GOAL",
		Short: "Have a strong model draft a plan",
		Long: `A planner reads the repository and drafts contracts, owned paths, criteria and the
order of the tasks. Its errors are sent back to it, and a critic reviews the draft.
The result is a new file and its launch summary: nothing starts until "sluice up"
is approved.`,
		Example:           `  sluice plan "Let people sign up with an invite code." --out invites.toml`,
		Args:              argRange(1, many),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) (err error) {
			if request.Goal = strings.Join(args, " "); request.File != "" {
				if request.File, err = filepath.Abs(request.File); err != nil {
					return err
				}
			}
			a.progress("The planner is reading the repository")
			drafted, err := api.Draft.Call(ctx, c, request)
			for err == nil && len(drafted.Needs) > 0 {
				a.prompter().say("To ask the planner, the plan runs what you have not yet approved:")
				for _, command := range drafted.Needs {
					a.prompter().say("  %s: %s", command.For, command.Run)
				}
				if err = a.confirm("Continue?"); err == nil {
					request.Approved = drafted.Needs
					drafted, err = api.Draft.Call(ctx, c, request)
				}
			}
			if err != nil {
				return err
			}
			return emit(a, drafted, func() {
				a.sheet(drafted.Summary)
				a.say("\nWrote %s. Nothing has started: read it, then run \"sluice up %[1]s\".", drafted.File)
			})
		}),
	}
	cmd.Flags().StringVarP(&request.File, "out", "o", "", "the new `FILE`; by default, a free name at the root")
	return cmd
}
