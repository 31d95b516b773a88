package cli

import (
	"os"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func outboxOf(cmd *cobra.Command) (string, error) {
	outbox := os.Getenv(api.EnvOutbox)
	if outbox == "" {
		return "", fault.Misuse("%q is for agents, and %s is not set here. Run it inside a task's terminal", cmd.CommandPath(), api.EnvOutbox)
	}
	return outbox, nil
}

// post sends an agent's letter and prints the receipt.
func (a *app) post(cmd *cobra.Command, letter api.OutboxRequest) error {
	outbox, err := outboxOf(cmd)
	if err != nil {
		return err
	}
	receipt, err := api.Post(cmd.Context(), outbox, letter)
	if err != nil {
		return err
	}
	return emit(a, api.OutboxReply{Text: receipt}, func() {
		if receipt != "" {
			a.say("%s", receipt)
		}
	})
}

func waitFlag(cmd *cobra.Command, wait *bool) {
	cmd.Flags().BoolVar(wait, "wait", false, "wait for the answer and print it, instead of getting it as a message")
}
