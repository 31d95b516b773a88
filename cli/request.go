package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func (a *app) request() *cobra.Command {
	var request api.PathRequest
	outgoing := api.OutboxRequest{Request: &request}
	cmd := &cobra.Command{
		Use:     "request PATTERN --reason TEXT",
		Short:   "Ask the user for paths that the task does not own",
		Example: `  sluice request server/routes.go --reason "The new endpoint needs a route."`,
		Args:    argRange(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Pattern = args[0]; strings.TrimSpace(request.Reason) == "" {
				return fault.Misuse("a request needs its reason. Add --reason TEXT")
			}
			return a.sendRequest(cmd, outgoing)
		},
	}
	cmd.Flags().StringVar(&request.Reason, "reason", "", "the `TEXT` that says why they are needed")
	waitFlag(cmd, &outgoing.Wait)
	return cmd
}
