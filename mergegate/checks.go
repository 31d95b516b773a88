package mergegate

import (
	"context"
	"fmt"
	"strings"

	"sluice/plain"
)

func (t *trial) judgeChecks(ctx context.Context, step *Step) error {
	switch {
	case t.Waiver != "":
		step.Status, step.Detail = Skipped, "waived: "+plain.Line(t.Waiver)
		return nil
	case !t.merged.Clean:
		step.Status, step.Detail = Skipped, "not run, because of the conflict"
		return nil
	}
	var jobs []job
	for _, check := range t.Checks {
		jobs = append(jobs, job{name: check.Name, command: check.Run, timeout: check.Timeout.Std()})
	}
	hooks, err := t.repo.Hooks(ctx)
	if err != nil {
		return err
	}
	preCommit, err := hookJobs(ctx, hooks, "pre-commit")
	if err != nil {
		return err
	}
	jobs = append(jobs, preCommit...)
	if err := t.runAll(ctx, step, jobs); err != nil {
		return err
	}
	if err := t.tryMessage(ctx, step, hooks); err != nil {
		return err
	}
	if len(t.Checks) == 0 {
		step.note(Warn, "none declared")
	}
	t.summarise(step)
	return nil
}

// summarise words a step's runs.
func (t *trial) summarise(step *Step) {
	var passed []string
	for _, run := range step.Runs {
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
