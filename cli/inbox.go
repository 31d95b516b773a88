package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
)

func (a *app) inbox() *cobra.Command {
	return &cobra.Command{
		Use:     "inbox",
		Short:   "List what needs you, most pressing first",
		Example: `  sluice inbox`,
		Args:    argRange(0, 0),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, _ []string) error {
			view, err := cachedView(ctx, c)
			if err != nil {
				return err
			}
			return emit(a, list(view.Inbox), func() {
				for _, item := range view.Inbox {
					a.item(item)
				}
				if len(view.Inbox) == 0 {
					a.say("Nothing needs you.")
				} else {
					a.say(`Answer with "sluice answer ID CHOICE".`)
				}
				if view.Actions.Total > 0 {
					share := float64(view.Actions.Asked) / float64(view.Actions.Total)
					a.say("%.0f%% of the agents' %s needed you.", 100*share, plain.Count(view.Actions.Total, "action"))
					if share > 0.3 {
						a.say(`That is more than 30%%. Answer "always" where you can, or add rules under allow in the plan.`)
					}
				}
			})
		}),
	}
}

func (a *app) item(item fleet.Item) {
	rows := [][]string{
		{a.theme.Strong.Render(strconv.Itoa(item.ID)), a.theme.Strong.Render(plain.Line(cmp.Or(item.Task, "all tasks"))) + " · " + string(item.Kind)},
		{"", plain.Text(item.Text)},
	}
	if item.Context != "" {
		rows = append(rows, []string{"", plain.Text(strings.TrimSpace(item.Context))})
	}
	for _, choice := range item.Choices {
		word, label := answerWord(choice), plain.Line(choice.Label)
		if choice.Recommended {
			label += " (recommended)"
		}
		if label == word {
			label = ""
		}
		rows = append(rows, []string{"", "  " + theme.Fit(a.theme.Key.Render(word), 9) + label})
	}
	a.table(append(rows, []string{""}))
}

// answerWord is what picks a choice on the command line.
func answerWord(choice fleet.Choice) string {
	if choice.Verb == fleet.Pick {
		return choice.Key
	}
	return string(choice.Verb)
}
