package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/plain"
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
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			read := handoff.ReadFile
			if args[0] == "-" {
				read = func(string) (string, error) {
					text, err := io.ReadAll(io.LimitReader(os.Stdin, handoff.MaxSize+1))
					if len(text) > handoff.MaxSize {
						err = fault.Refuse("the handoff is past the limit of %s. Shorten it", plain.Size(handoff.MaxSize))
					}
					return string(text), err
				}
			}
			text, err := read(args[0])
			if err != nil {
				return err
			}
			return a.post(cmd, api.Letter{Handoff: &text})
		},
	}
}
