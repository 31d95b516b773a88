package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) screen() *cobra.Command {
	var request api.ScreenRequest
	cmd := &cobra.Command{
		Use:   "screen NAME",
		Short: "Print an agent's screen, or its last one",
		Example: `  sluice screen api
  sluice screen api --history`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			request.Task = args[0]
			lines, err := api.Screen.Call(ctx, c, request)
			if err != nil {
				return err
			}
			for len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) == "" {
				lines = lines[:len(lines)-1]
			}
			return emit(a, list(lines), func() {
				for _, line := range lines {
					a.say("%s", line)
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&request.History, "history", false, "begin with the lines that scrolled off")
	return cmd
}
