package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/plain"
	"sluice/supervisor/api"
)

func (a *app) ask() *cobra.Command {
	var question api.Question
	outgoing := api.OutboxRequest{Ask: &question}
	cmd := &cobra.Command{
		Use:     "ask TEXT",
		Short:   "Ask the user a question",
		Example: `  sluice ask "Do invites expire?" --option "After a week" --option Never --recommend 1`,
		Args:    argRange(1, many),
		RunE: func(cmd *cobra.Command, args []string) error {
			if question.Text = strings.Join(args, " "); question.Recommend < 0 || question.Recommend > len(question.Options) {
				return fault.Misuse("--recommend counts the options from 1, and the question has %s", plain.Count(len(question.Options), "option"))
			}
			return a.sendRequest(cmd, outgoing)
		},
	}
	cmd.Flags().StringVar(&question.Context, "context", "", "the `TEXT` that the user needs in order to decide")
	cmd.Flags().StringArrayVar(&question.Options, "option", nil, "the `TEXT` of a possible answer; repeatable")
	cmd.Flags().IntVar(&question.Recommend, "recommend", 0, "recommend option `N`, counted from 1")
	waitFlag(cmd, &outgoing.Wait)
	return cmd
}
