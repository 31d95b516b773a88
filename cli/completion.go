package cli

import (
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
		Args:              argRange(1, 1),
		ValidArgsFunction: oneOf("bash", "zsh", "fish"),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.Stdout, true)
			}
			return fault.Misuse("there is no completion for %q. Choose bash, zsh or fish", args[0])
		},
	}
}
