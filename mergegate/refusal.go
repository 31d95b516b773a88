package mergegate

import (
	"slices"
	"strings"

	"sluice/fault"
	"sluice/ownership"
	"sluice/plain"
)

// Refusal words a failed verdict with its next step.
func (v Verdict) Refusal() error {
	return v.refusal(plain.Sprintf(`Tell its agent with "sluice gate %s --send-back"`, v.Task))
}

// RefusalOnceSentBack is Refusal for work that has already gone back to its agent.
func (v Verdict) RefusalOnceSentBack() error {
	return v.refusal("Wait for its agent, which has been told")
}

// cancelled is the detail of a step or a run that was cut off.
const cancelled = "cancelled"

// Cancelled reports that the gate was cut off, so that the verdict says nothing about the work.
func (v Verdict) Cancelled() bool {
	return slices.ContainsFunc(v.Steps, func(step Step) bool { return step.Cancelled })
}

func (v Verdict) refusal(next string) error {
	failed := v.With(Fail)
	if v.Cancelled() {
		return fault.Refuse("the gate of %s was cancelled", v.Task)
	} else if len(failed) == 0 {
		return fault.Refuse(`%s can't merge: the gate did not pass. See why with "sluice gate %[1]s"`, v.Task)
	}
	// Until a fetch, the other steps may be blaming the task for a teammate's files.
	step := failed[max(0, slices.IndexFunc(failed, func(step Step) bool { return step.NeedsFetch }))]
	open := slices.IndexFunc(step.Findings, func(f Finding) bool { return !f.Accepted })
	switch {
	case step.Name == StepOwnership && slices.ContainsFunc(v.Files, func(f File) bool { return f.Bad }):
		path := v.widestBad(step.Paths[0])
		next = plain.Sprintf(`Grant it with "sluice grant %s %s", or drop it with "sluice drop %[1]s %[3]s"`,
			v.Task, argument(ownership.Literal(path)), argument(path))
	case len(v.Skipped) > 0 && (step.Name == StepOwnership || step.Name == StepHandoff):
		next = plain.Sprintf(`Drop it with "sluice drop %s %s"`, v.Task, argument(v.Skipped[0].Path))
	case len(v.Mixed) > 0 && step.Name == StepOwnership:
		next = plain.Sprintf(`Drop the agent's changes with "sluice drop %s %s"`, v.Task, argument(v.Mixed[0]))
	case open >= 0:
		next += plain.Sprintf(`, or accept it with "sluice grant %s %s"`, v.Task, argument(ownership.Literal(step.Findings[open].Path)))
	case slices.ContainsFunc(step.Runs, func(run Run) bool { return run.Patch != "" }):
		next = plain.Sprintf(`Apply its changes to the task with "sluice gate %s --apply"`, v.Task)
	case step.NeedsFetch:
		next = "Then try again"
	case step.NeedsPull:
		next = plain.Sprintf(`Update the base with "sluice pull %s"`, v.Branch)
	case step.NeedsSync:
		next = plain.Sprintf(`Hand the conflict to its agent with "sluice sync %s"`, v.Task)
	case step.Name == StepHandoff:
		next = plain.Sprintf(`See what its agent did with "sluice screen %s"`, v.Task)
	}
	return fault.Refuse("%s can't merge: %s. %s.", v.Task, strings.TrimSuffix(step.Detail, "."), next)
}

// widestBad returns the topmost directory above a bad path that holds many of
// them, or else the path. It holds no allowed change, which a drop would lose.
func (v Verdict) widestBad(path string) string {
	const many = 4
	for end := range len(path) {
		if path[end] != '/' {
			continue
		}
		under := slices.DeleteFunc(slices.Clone(v.Files), func(f File) bool { return !strings.HasPrefix(f.Path, path[:end+1]) })
		if len(under) >= many && !slices.ContainsFunc(under, func(f File) bool { return !f.Bad }) {
			return path[:end+1]
		}
	}
	return path
}

// argument quotes a path that an agent chose, in a command that the user may paste.
func argument(path string) plain.Words {
	quoted := plain.Word(path)
	if strings.HasPrefix(path, "-") {
		return "-- " + quoted
	}
	return quoted
}
