package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plain"
	"sluice/safe"
	"sluice/supervisor/api"
)

func (a *app) merge() *cobra.Command {
	var (
		request        api.MergeRequest
		waive, message string
		pull, thenPush bool
	)
	cmd := &cobra.Command{
		Use:   "merge NAME...",
		Short: "Merge tasks into the base, each as one commit of the tree that passed",
		Long: `Shows each task's verdict and asks once. The tasks are then merged in order, each
checked on top of the ones before; one that fails goes back and the rest continue.
Exits 1 unless all of them are merged.

It fetches first, for at most 3 s, and offers to update a base that is behind.
Nothing is pushed without --push, and a push never forces.`,
		Example: `  sluice merge api form --pull --push
  sluice merge docs --waive checks --reason "The link checker is down."`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case waive != "" && waive != string(mergegate.StepChecks):
				return errors.New(`only checks can be waived. Ownership is settled with "sluice grant" or "sluice drop".`)
			case (waive == "") != (strings.TrimSpace(request.Waiver) == ""):
				return errors.New(`a waiver is written as --waive checks --reason TEXT.`)
			case message != "" && len(args) > 1:
				return errors.New("--message is for one task at a time.")
			}
			return argRange(1, many)(cmd, args)
		},
		ValidArgsFunction: a.taskNames(many),
		RunE: a.supervised(func(ctx context.Context, c *api.Client, args []string) error {
			for _, name := range args {
				request.Tasks = append(request.Tasks, api.Approval{Task: name, Message: message})
			}
			pushes, err := a.prepareBases(ctx, c, args, pull, thenPush)
			if err != nil {
				return err
			}
			question := commas(args)
			for _, p := range pushes {
				question += ", and push " + p.String()
			}
			ask := func() error { return a.confirm("Merge %s?", question) }
			if err := a.approveWork(ctx, c, request.Tasks, waive != "", ask); err != nil {
				return err
			}
			var outcomes []api.Outcome
			var refusals []error
			err = api.Merge.Each(ctx, c, request, func(outcome api.Outcome) error {
				outcomes = append(outcomes, outcome)
				if !outcome.Landed {
					refusals = append(refusals, fault.Refuse("%s", outcome.Refusal))
				}
				if !a.json {
					a.outcome(outcome)
				}
				return nil
			})
			if err != nil {
				return err
			}
			refusals = append(refusals, a.pushLanded(ctx, c, pushes, outcomes))
			return errors.Join(emit(a, outcomes, func() { refusals = append(refusals, a.offerToDiscard(ctx, c, outcomes)) }), errors.Join(refusals...))
		}),
	}
	cmd.Flags().BoolVar(&request.Keep, "keep", false, "let the agent continue; its next merge holds only the new work")
	cmd.Flags().StringVarP(&message, "message", "m", "", "the commit message's `TEXT`, in place of the draft")
	cmd.Flags().StringVar(&waive, "waive", "", "merge even if the `STEP` fails; only checks can be waived")
	cmd.Flags().StringVar(&request.Waiver, "reason", "", "the waiver's reason, as `TEXT` for the commit")
	pullFlag(cmd, &pull)
	cmd.Flags().BoolVar(&thenPush, "push", false, "push the base afterwards")
	completeFlag(cmd, "waive", oneOf(mergegate.StepChecks))
	return cmd
}

// prepareBases fetches and updates the tasks' bases, and returns the pushes that are to follow the merge.
func (a *app) prepareBases(ctx context.Context, c *api.Client, tasks []string, pull, thenPush bool) ([]push, error) {
	if err := a.canConfirm(); err != nil {
		return nil, err
	}
	bases, err := a.fetchFirst(ctx, c, tasks...)
	if err != nil {
		return nil, err
	}
	behind, err := a.offerToPull(ctx, c, bases, pull)
	if err != nil || !thenPush {
		return nil, err
	}
	return planPushes(ctx, c, bases, behind)
}

// approveWork shows each task's verdict, asks, and binds the yes to the work
// that was shown. With --yes, the supervisor's own run of the gate is enough.
func (a *app) approveWork(ctx context.Context, c *api.Client, approvals []api.Approval, waived bool, ask func() error) error {
	if err := a.canConfirm(); err != nil || a.yes {
		return err
	}
	verdicts, err := a.runGates(ctx, c, approvals)
	if err != nil {
		return err
	}
	for i, verdict := range verdicts {
		a.prompter().say("%s: %s", verdict.Task, plain.Count(len(verdict.Files), "file"))
		a.prompter().steps(verdict)
		if !verdict.Pass && !waived && len(approvals) == 1 {
			return verdict.Refusal()
		}
		approvals[i].Work = verdict.Work
	}
	return ask()
}

// runGates runs the gate for all the tasks side by side, and shows the progress of the first.
func (a *app) runGates(ctx context.Context, c *api.Client, approvals []api.Approval) ([]mergegate.Verdict, error) {
	verdicts, failures := make([]mergegate.Verdict, len(approvals)), make([]error, len(approvals))
	var others safe.Group
	for i := 1; i < len(approvals); i++ {
		others.Go("running the gate", func() {
			failures[i] = api.Gate.Each(ctx, c, api.Named{Task: approvals[i].Task}, func(v mergegate.Verdict) error {
				verdicts[i] = v
				return nil
			})
		})
	}
	verdicts[0], failures[0] = a.runGate(ctx, c, approvals[0].Task)
	others.Wait()
	return verdicts, cmp.Or(failures...)
}

func (a *app) outcome(outcome api.Outcome) {
	if gate := outcome.Gate; gate != nil && (a.yes || !gate.Pass && !outcome.Landed) {
		noteworthy := *gate
		noteworthy.Steps = slices.DeleteFunc(slices.Clone(gate.Steps), func(step mergegate.Step) bool {
			return step.Status != mergegate.Warn && step.Status != mergegate.Fail
		})
		a.steps(noteworthy)
	}
	switch {
	case outcome.Landed && outcome.Kept:
		a.say("Merged %s as %s. Its worktree stays.", outcome.Task, outcome.Commit.Short())
	case outcome.Landed:
		a.say("Merged %s as %s.", outcome.Task, outcome.Commit.Short())
	}
	for _, notice := range outcome.Notices {
		a.say("%s", notice)
	}
}

// offerToDiscard is a question of its own, which --yes does not answer.
func (a *app) offerToDiscard(ctx context.Context, c *api.Client, outcomes []api.Outcome) error {
	for _, outcome := range outcomes {
		for _, rival := range outcome.Rivals {
			if a.yes || a.confirm("Discard its rival %s?", rival) != nil {
				a.say(`Its rival %s is still open; "sluice discard %[1]s" removes it.`, rival)
			} else if err := a.discardTask(ctx, c, rival); err != nil {
				return err
			}
		}
	}
	return nil
}
