package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) send() *cobra.Command {
	return &cobra.Command{
		Use:   "send NAME TEXT",
		Short: "Send an agent a message",
		Long: `The text arrives as a message, even if it starts with ! or /. A stopped agent is
resumed for it. Put -- before a text that starts with a dash.`,
		Example:           `  sluice send api "Return 409 for a used invite."`,
		Args:              argRange(2, many),
		ValidArgsFunction: a.taskNames(1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			if _, err := api.Send.Call(ctx, c, api.SendRequest{Task: args[0], Text: strings.Join(args[1:], " ")}); err != nil {
				return err
			}
			return a.printResult(ctx, c, args[0], "Sent to %s.", args[0])
		}),
	}
}
