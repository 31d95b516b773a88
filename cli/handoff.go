package cli

import (
	"github.com/spf13/cobra"

	"sluice/plan/handoff"
	"sluice/supervisor/api"
)

func (a *app) handoff() *cobra.Command {
	return &cobra.Command{
		Use:   "handoff FILE|-",
		Short: "Hand the work over",
		Long: `Exits 1, with what to fix, if the handoff's form is wrong or a claim is false.
The checks then run in the background.`,
		Example: `  printf 'Status: pass\n## Completed\n- Added the endpoint.\n' | sluice handoff -`,
		Args:    argRange(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			read := handoff.ReadFile
			if args[0] == "-" {
				read = func(string) (string, error) { return handoff.Read(a.Stdin) }
			}
			text, err := read(args[0])
			if err != nil {
				return err
			}
			return a.sendRequest(cmd, api.OutboxRequest{Handoff: &text})
		},
	}
}
