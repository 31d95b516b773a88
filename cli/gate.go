package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/api"
)

func (a *app) gate() *cobra.Command {
	var sendBack, cancel, apply, pull bool
	cmd := &cobra.Command{
		Use:   "gate NAME",
		Short: "Check a task, merged with the current base",
		Long: `Runs the gate's steps and prints the verdict. Exits 1 if a step fails. Nothing is merged.
It fetches first, for at most 3 s, and offers to update a base that is behind.
A check that changes tracked files fails, and its diff is printed. --apply makes
that change in the task's worktree, after a snapshot, and checks the result.`,
		Example: `  sluice gate api
  sluice gate api --json`,
		Args:              argRange(1, 1),
		ValidArgsFunction: a.taskNames(1),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			if cancel {
				if _, err := api.CancelGate.Call(ctx, c, api.Named{Task: args[0]}); err != nil {
					return err
				}
				return a.printResult(ctx, c, args[0], "Cancelled the gate of %s.", args[0])
			}
			bases, err := a.fetchFirst(ctx, c, args[0])
			if err != nil {
				return err
			}
			if apply {
				if err := a.applyRewrites(ctx, c, args[0]); err != nil {
					return err
				}
			}
			if _, err := a.offerToPull(ctx, c, bases, pull); err != nil {
				return err
			}
			verdict, err := a.runGate(ctx, c, args[0])
			if err != nil {
				return err
			}
			if err := emit(a, verdict, func() { a.steps(verdict) }); err != nil {
				return err
			}
			switch {
			case verdict.Pass && !a.json && verdict.Provisional:
				task, err := freshTask(ctx, c, verdict.Task)
				if err != nil || task.Stack == nil {
					return err
				}
				a.say("%s passes the gate on top of %s. %s", task.Name, task.BuiltOn(), task.StackText())
			case verdict.Pass && !a.json:
				a.say(`%s passes the gate. Merge it with "sluice merge %[1]s".`, verdict.Task)
			case verdict.Pass:
			case sendBack && !verdict.Cancelled():
				_, err := api.SendBack.Call(ctx, c, api.SendBackRequest{Task: args[0]})
				return cmp.Or(err, fault.Refuse("%s fails the gate, and its agent has been told why", verdict.Task))
			default:
				return verdict.Refusal()
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&sendBack, "send-back", false, "tell the agent what failed")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "cancel the run that is in progress")
	cmd.Flags().BoolVar(&apply, "apply", false, "apply to the task the diff that a check made")
	pullFlag(cmd, &pull)
	cmd.MarkFlagsMutuallyExclusive("apply", "cancel")
	return cmd
}

// applyRewrites uses the failure that was last shown, if the work is still the same.
func (a *app) applyRewrites(ctx context.Context, c *api.Client, name string) error {
	verdict, err := a.lastVerdict(ctx, c, api.Verdict, name)
	if err != nil {
		return err
	}
	var applied []string
	if len(verdict.Rewrites()) > 0 {
		applied, err = api.Apply.Call(ctx, c, api.ApplyRequest{Task: name, Work: verdict.Work})
	}
	if err != nil || a.json {
		return err
	}
	for _, run := range verdict.Rewrites() {
		if slices.Contains(applied, run.Name) {
			a.table([][]string{{quotePatch(run.Patch)}})
			a.say("Applied the changes that %s made.", run.Name)
		}
	}
	if len(applied) == 0 {
		a.say("No check has changed a file, so there is nothing to apply.")
	}
	return nil
}

func (a *app) runGate(ctx context.Context, c *api.Client, name string) (mergegate.Verdict, error) {
	return a.lastVerdict(ctx, c, api.Gate, name)
}

// lastVerdict returns the last of a stream's verdicts, and names each command as that starts.
func (a *app) lastVerdict(
	ctx context.Context, c *api.Client, verdicts api.Stream[api.Named, mergegate.Verdict], name string,
) (verdict mergegate.Verdict, err error) {
	named := map[string]bool{}
	err = verdicts.Each(ctx, c, api.Named{Task: name}, func(v mergegate.Verdict) error {
		verdict = v
		for _, step := range v.Steps {
			for _, run := range step.Runs {
				if run.Status == mergegate.Running && !named[run.Name] {
					named[run.Name] = true
					a.progress("Running " + run.Name)
				}
			}
		}
		return nil
	})
	return verdict, err
}

// outputLines is how much of a failed command's output is printed. The JSON has more.
const outputLines = 30

func quotePatch(patch string) string {
	const most = 200
	lines := strings.Split(strings.TrimSuffix(patch, "\n"), "\n")
	if rest := len(lines) - most; rest > 0 {
		lines = append(lines[:most], "and "+plain.Count(rest, "more line")+", which --json has")
	}
	return plain.Text("│ " + strings.Join(lines, "\n│ "))
}

func (a *app) steps(verdict mergegate.Verdict) {
	var rows [][]string
	for _, step := range verdict.Steps {
		mark := a.theme.Step(step.Status)
		rows = append(rows, []string{mark.Icon() + " " + string(step.Name), mark.Style.Render(string(step.Status)), plain.Text(step.Detail)})
		for _, finding := range step.Unlisted() {
			rows = append(rows, []string{"", "", finding.String()})
		}
		for _, run := range step.Runs {
			if run.Status == mergegate.Fail && run.Output != "" {
				lines := append([]string{"$ " + run.Command}, run.Excerpt(outputLines)...)
				rows = append(rows, []string{"", "", plain.Text("│ " + strings.Join(lines, "\n│ "))})
			}
			if run.Patch != "" {
				rows = append(rows, []string{"", "", quotePatch(run.Patch)})
			}
		}
	}
	a.table(rows)
}
