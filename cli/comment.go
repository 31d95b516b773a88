package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) comment() *cobra.Command {
	var remark api.Remark
	cmd := &cobra.Command{
		Use:               "comment NAME PATH TEXT",
		Short:             "Send an agent a comment on a file or a line",
		Example:           `  sluice comment api server/invites.go --line 1 "Return 409 here."`,
		Args:              takes(3, many),
		ValidArgsFunction: taskThenPaths(),
		RunE: supervised(func(ctx context.Context, c *api.Client, args []string) error {
			remark.Path, remark.Text = args[1], strings.Join(args[2:], " ")
			if _, err := api.Comment.Call(ctx, c, api.CommentRequest{Task: args[0], Comments: []api.Remark{remark}}); err != nil {
				return err
			}
			return a.did(ctx, c, args[0], "Sent the comment to %s.", args[0])
		}),
	}
	cmd.Flags().IntVar(&remark.Line, "line", 0, "the line's number `N` in the task's version")
	return cmd
}
