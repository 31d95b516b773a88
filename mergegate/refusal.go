package mergegate

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sluice/fault"
	"sluice/ownership"
)

// Refusal words a failed verdict with its next step.
func (v Verdict) Refusal() error {
	failed := v.With(Fail)
	if len(failed) == 0 {
		return fault.Refuse(`%s can't merge: the gate did not pass. See why with "sluice gate %[1]s"`, v.Task)
	}
	step, next := failed[0], fmt.Sprintf(`Tell its agent with "sluice gate %s --send-back"`, v.Task)
	open := slices.IndexFunc(step.Findings, func(f Finding) bool { return !f.Accepted })
	switch {
	case step.Name == StepOwnership && slices.ContainsFunc(v.Files, func(f File) bool { return f.Bad }):
		next = fmt.Sprintf(`Allow it with "sluice grant %s %s", or drop it with "sluice drop %[1]s %[3]s"`,
			v.Task, argument(ownership.Literal(step.Paths[0])), argument(step.Paths[0]))
	case open >= 0:
		next += fmt.Sprintf(`, or accept it with "sluice grant %s %s"`, v.Task, argument(ownership.Literal(step.Findings[open].Path)))
	case slices.ContainsFunc(step.Runs, func(run Run) bool { return run.Patch != "" }):
		next = fmt.Sprintf(`Apply its changes to the task with "sluice gate %s --apply"`, v.Task)
	case step.Name == StepConflicts && strings.Contains(step.Detail, needsSync):
		next = fmt.Sprintf(`Hand the conflict to its agent with "sluice sync %s"`, v.Task)
	case step.Name == StepHandoff:
		next = fmt.Sprintf(`See what its agent did with "sluice screen %s"`, v.Task)
	}
	return fault.Refuse("%s can't merge: %s. %s.", v.Task, strings.TrimSuffix(step.Detail, "."), next)
}

// argument quotes a path that an agent chose, in a command that the person may paste.
func argument(path string) string {
	quoted, _ := syntax.Quote(path, syntax.LangBash) // fails only for NUL, which no path holds
	if strings.HasPrefix(path, "-") {
		return "-- " + quoted
	}
	return quoted
}
