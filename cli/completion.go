package cli

import (
	"os"

	"github.com/spf13/cobra"

	"sluice/fault"
)

func (a *app) completion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Long: `It completes commands, flags, task names, touched paths and inbox answers.
Load it from your shell's start-up file; the .deb installs all three.`,
		Example:           `  sluice completion bash > ~/.sluice-completion.bash`,
		Args:              takes(1, 1),
		ValidArgsFunction: oneOf("bash", "zsh", "fish"),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(os.Stdout, true)
			}
			return fault.Misuse("there is no completion for %q. Choose bash, zsh or fish", args[0])
		},
	}
}
