package cli

import (
	"github.com/spf13/cobra"

	"sluice/supervisor"
	"sluice/supervisor/api"
)

// supervise is what a client starts when no supervisor answers.
func (a *app) supervise() *cobra.Command {
	return &cobra.Command{
		Use:    api.SuperviseCommand,
		Hidden: true,
		Args:   argRange(0, 0),
		RunE:   func(cmd *cobra.Command, _ []string) error { return supervisor.Run(cmd.Context(), ".") },
	}
}
