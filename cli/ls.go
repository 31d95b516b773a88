package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/plain"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func (a *app) ls() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list", "status"},
		Short:   "List the tasks",
		Long:    `A figure that isn't known is ?, or null in JSON. ~ marks an estimate.`,
		Example: `  sluice ls
  sluice ls --json`,
		Args: argRange(0, 0),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, _ []string) error {
			var view api.View
			var err error
			if a.json {
				view, err = api.Look.Call(ctx, c, api.Named{})
			} else {
				view, err = api.List.Call(ctx, c, api.None{})
			}
			if err != nil {
				return err
			}
			return emit(a, list(view.Tasks), func() { a.tasks(view) })
		}),
	}
}

func (a *app) tasks(view api.View) {
	if len(view.Tasks) == 0 {
		a.say(`No tasks yet. Start one with "sluice new NAME --goal TEXT", or a plan's with "sluice up".`)
		return
	}
	rows := [][]string{{"TASK", "STATE", "AGENT", "TURNS", "COST", "TIME", "CHANGES", "NOTE"}}
	severalBases := slices.ContainsFunc(view.Tasks, func(task api.Task) bool { return task.Base != view.Tasks[0].Base })
	for _, task := range view.Tasks {
		turns, usd, elapsed := formatUsage(task.Usage, task.Budget)
		notes := notes(task)
		if severalBases {
			notes = append([]string{"→ " + task.Base}, notes...)
		}
		rows = append(rows, []string{
			plain.Line(task.Name), a.state(task), plain.Line(task.Agent), turns, usd, elapsed,
			a.changes(task.Changes), plain.Line(strings.Join(notes, "; ")),
		})
	}
	if len(view.Tasks) > 1 || view.Budget != (plan.Budget{}) {
		turns, usd, elapsed := formatUsage(view.Usage, view.Budget)
		rows = append(rows, []string{"", "", "in all", turns, usd, elapsed, ""})
	}
	a.table(rows)
	for _, provider := range view.Providers {
		if provider.Open {
			a.say("The breaker for %s is open; the next probe is at %s.", provider.Name, provider.ProbeAt.Local().Format(time.TimeOnly))
		}
		if window := provider.Window; window != nil {
			a.say("%.0f%% of the %s usage window is left; it resets %s.", max(0, 100-window.UsedPercent), provider.Name, window.ResetsAt.Local().Format("Mon 15:04"))
		}
	}
	if len(view.Inbox) > 0 {
		a.say(`%s for you in "sluice inbox".`, plain.Count(len(view.Inbox), "item"))
	}
}

func (a *app) changes(totals api.Totals) string {
	if totals.Files == 0 {
		return ""
	}
	return plain.Count(totals.Files, "file") + " " + a.theme.Lines(totals.Added, totals.Deleted)
}

// notes lists what the user should know of a task beside its state.
func notes(task api.Task) (notes []string) {
	if progress := task.Progress(time.Now()); progress != "" {
		notes = append(notes, progress)
	}
	if task.Reason != "" {
		notes = append(notes, task.Reason)
	} else if len(task.WaitsFor) > 0 {
		notes = append(notes, "waits for "+commas(task.WaitsFor))
	}
	if status := task.PullRequestStatus; status != nil {
		if notes = append(notes, "pull request: "+status.Summary()); status.Problem != "" {
			notes = append(notes, status.Problem)
		}
	}
	if task.Changes.Bad > 0 {
		notes = append(notes, plain.Count(task.Changes.Bad, "file")+" outside its owned paths")
	}
	for _, conflict := range task.Conflicts {
		notes = append(notes, fmt.Sprintf("conflicts with %s in %s", conflict.With, commas(conflict.Paths)))
	}
	if len(task.Near) > 0 && task.State != fleet.Held {
		notes = append(notes, "near its limit of "+commas(toStrings(task.Near)))
	}
	return append(notes, task.Flags...)
}
