package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func (a *app) answer() *cobra.Command {
	return &cobra.Command{
		Use:   "answer ID CHOICE",
		Short: "Answer an item of the inbox",
		Long:  `CHOICE is a choice's name, key or number. A question also takes your own words.`,
		Example: `  sluice inbox
  sluice answer 1 grant`,
		Args: argRange(2, many),
		ValidArgsFunction: a.fromView(func(view api.View, args []string) (words []string) {
			for _, item := range view.Inbox {
				id := strconv.Itoa(item.ID)
				if len(args) == 0 {
					words = append(words, withDescription(id, item.Task+": "+item.Text))
				}
				for _, choice := range item.Choices {
					if slices.Equal(args, []string{id}) {
						words = append(words, withDescription(answerWord(choice), choice.Label))
					}
				}
			}
			return words
		}),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			id, err := strconv.Atoi(args[0])
			if err != nil {
				return fault.Misuse(`%q is not an item's number. "sluice inbox" lists them`, args[0])
			}
			choice, err := api.Answer.Call(ctx, c, api.AnswerRequest{ID: id, Choice: strings.Join(args[1:], " ")})
			if err != nil {
				return err
			}
			return emit(a, choice, func() { a.say("Answered %d: %s.", id, choice.Label) })
		}),
	}
}
