package mergegate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
)

func (t *evaluation) judgeChecks(ctx context.Context, step *Step) error {
	switch {
	case t.Waiver != "":
		step.Status, step.Detail = Skipped, "waived: "+plain.Line(t.Waiver)
		return nil
	case !t.merged.Clean:
		step.Status, step.Detail = Skipped, "not run, because of the conflict"
		return nil
	}
	jobs := append(t.checkJobs(), t.definitions.preCommit...)
	if err := t.runAll(ctx, step, jobs); err != nil {
		return err
	}
	passed := !slices.ContainsFunc(step.Runs, failed)
	if err := t.tryMessage(ctx, step, t.definitions.hooks); err != nil {
		return err
	}
	own := len(step.Runs)
	if !slices.ContainsFunc(t.verdict.Step(StepContract).Runs, failed) {
		jobs = append(jobs, t.contractJobs()...)
	}
	if passed && len(jobs) > 0 {
		if err := t.judgeDefinitions(ctx, step, jobs); err != nil {
			return err
		}
	}
	if len(t.Checks) == 0 {
		step.note(Warn, "none declared")
	}
	t.summarise(step, step.Runs[:own])
	return nil
}

func (t *evaluation) checkJobs() (jobs []job) {
	for _, check := range t.Checks {
		jobs = append(jobs, job{name: check.Name, command: check.Run, timeout: check.Timeout.Std(), unsandboxed: check.Unsandboxed()})
	}
	return jobs
}

// summarise words a step's runs.
func (t *evaluation) summarise(step *Step, runs []Run) {
	var passed []string
	for _, run := range runs {
		switch name := plain.Line(run.Name); {
		case run.Status == Pass:
			passed = append(passed, fmt.Sprintf("%s %.1fs", name, run.Seconds))
		case run.FailsOnBase:
			step.note(Fail, fmt.Sprintf("%s is already failing on %s (%s)", name, plain.Line(t.Base), run.Detail))
		default:
			step.note(run.Status, name+": "+run.Detail)
		}
	}
	if len(passed) > 0 && step.Status != Fail {
		step.note(Pass, strings.Join(passed, " · ")+", on the merged result")
	}
}
