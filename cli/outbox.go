package cli

import (
	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func (a *app) outboxOf(cmd *cobra.Command) (string, error) {
	outbox := a.getenv(api.EnvOutbox)
	if outbox == "" {
		return "", fault.Misuse("%q is for agents, and %s is not set here. Run it inside a task's terminal", cmd.CommandPath(), api.EnvOutbox)
	}
	return outbox, nil
}

// sendRequest sends an agent's request and prints the reply.
func (a *app) sendRequest(cmd *cobra.Command, outgoing api.OutboxRequest) error {
	outbox, err := a.outboxOf(cmd)
	if err != nil {
		return err
	}
	reply, err := api.Post(cmd.Context(), outbox, outgoing)
	if err != nil {
		return err
	}
	return emit(a, api.OutboxReply{Text: reply}, func() {
		if reply != "" {
			a.say("%s", reply)
		}
	})
}

func waitFlag(cmd *cobra.Command, wait *bool) {
	cmd.Flags().BoolVar(wait, "wait", false, "wait for the answer and print it, instead of getting it as a message")
}
