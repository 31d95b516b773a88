package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/plan/brief"
)

// Failures returns a verdict's failed steps, but for the review step, which has inbox items of its own.
func Failures(v mergegate.Verdict) []mergegate.Step {
	return slices.DeleteFunc(v.With(mergegate.Fail), func(step mergegate.Step) bool { return step.Name == mergegate.StepReview })
}

// AgentCanFix reports whether the agent can fix any of the failures alone. It
// can't sync, and a check that fails on the base as well is not its doing.
func AgentCanFix(failed []mergegate.Step, staleContract bool) bool {
	fixable := false
	for _, step := range failed {
		if step.Name == mergegate.StepConflicts || step.Name == mergegate.StepContract && staleContract {
			return false
		}
		ran := false
		for _, run := range step.Runs {
			if run.Status == mergegate.Fail {
				ran, fixable = true, fixable || !run.FailsOnBase
			}
		}
		fixable = fixable || !ran
	}
	return fixable
}

// Describe words what steps found, with the end of each failing command's output.
func Describe(steps []mergegate.Step) string {
	const excerptLines, patchExcerpt = 40, 2000
	var text strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&text, "The gate's %s step: %s\n", step.Name, step.Detail)
		for _, finding := range step.Unlisted() {
			fmt.Fprintln(&text, finding)
		}
		for _, run := range step.Runs {
			if run.Status != mergegate.Fail {
				continue
			}
			if run.Patch != "" {
				fmt.Fprintf(&text, "%s (%s) changed tracked files:\n%s\n", run.Name, run.Command, brief.Fence(plain.Clip(run.Patch, patchExcerpt)))
			}
			excerpt := strings.Join(run.Excerpt(excerptLines), "\n")
			fmt.Fprintf(&text, "%s (%s) printed:\n%s\n", run.Name, run.Command, brief.Fence(cmp.Or(excerpt, "(no output)")))
		}
	}
	return strings.TrimSpace(text.String())
}
