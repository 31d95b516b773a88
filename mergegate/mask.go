package mergegate

import "slices"

// mask hides the secrets of the task's environment, and those found in its work, in text that is to be shown or stored.
func (t *evaluation) mask(text string) string {
	if t.Mask != nil {
		text = t.Mask(text)
	}
	return t.found.Mask(text)
}

// masked returns a copy of the verdict so far that holds no secret. It shares
// nothing that the evaluation goes on writing to.
func (t *evaluation) masked() Verdict {
	v := t.verdict
	v.Steps = slices.Clone(v.Steps)
	for i := range v.Steps {
		step := &v.Steps[i]
		step.Detail, step.Runs, step.Findings = t.mask(step.Detail), slices.Clone(step.Runs), slices.Clone(step.Findings)
		for k := range step.Findings {
			step.Findings[k].Text = t.mask(step.Findings[k].Text)
		}
		for k := range step.Runs {
			run := &step.Runs[k]
			run.unmaskedPatch = run.Patch
			run.Detail, run.Output, run.Patch = t.mask(run.Detail), t.mask(run.Output), t.mask(run.Patch)
		}
	}
	return v
}

// UnmaskedPatch is the Patch that applies. It is empty once the run has been through JSON.
func (r Run) UnmaskedPatch() string { return r.unmaskedPatch }
