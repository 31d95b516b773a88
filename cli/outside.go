package cli

import (
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"sluice/supervisor/api"
)

func (a *app) outside() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outside -- COMMAND [ARG...]",
		Short: "Ask the user to run one command outside the sandbox",
		Long: `Puts the command in the inbox and waits. On a yes it runs outside the sandbox, in
this directory, with the task's environment and no input. Its output and exit
status become this command's. It ends when this command or the task does.

The variables that you have set or unset are shown to the user as part of the
command, and apply to it.`,
		Example: `  sluice outside -- go install ./cmd/generate
  DRY_RUN=1 sluice outside -- ./migrate.sh`,
		Args: argRange(1, many),
		RunE: func(cmd *cobra.Command, args []string) error {
			outbox, err := a.outboxOf(cmd)
			if err != nil {
				return err
			}
			dir, err := syscall.Getwd()
			if err != nil {
				return err
			}
			result, err := api.Run(cmd.Context(), outbox, api.RunRequest{Argv: args, Env: a.Env, Dir: dir}, a.Stdout, a.Stderr)
			if err == nil && result.Status != 0 {
				return exitStatus(result.Status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// exitStatus is the status of another program, which has said what went wrong itself.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }
