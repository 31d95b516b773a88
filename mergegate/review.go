package mergegate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// Review is what the user and the reviewers have made of the work.
type Review struct {
	Seen       map[string]worktree.Version // by path
	Findings   int
	Rejected   string   // if an evaluator said fail, why
	Unanswered []string // roles that gave no usable answer
	Doubts     []string // what roles hold against the work without failing it
}

func (t *evaluation) judgeReview(_ context.Context, step *Step) error {
	*step = t.Review.step(t.verdict.Files)
	return nil
}

func (r Review) step(files []File) Step {
	step := Step{Name: StepReview, Paths: []string{}}
	var unseen []string
	for _, file := range files {
		if version, ok := r.Seen[file.Path]; !ok || version != file.Is() {
			unseen = append(unseen, file.Path)
		}
	}
	status := Pass
	if len(unseen) > 0 {
		status = Warn
	}
	step.note(status, fmt.Sprintf("%d of %s seen", len(files)-len(unseen), plain.Count(len(files), "file")), unseen...)
	warnOfNotes(&step, files)
	if r.Findings > 0 {
		step.note(Warn, plain.Count(r.Findings, "finding")+" from reviewers")
	}
	if len(r.Unanswered) > 0 {
		step.note(Warn, "no answer from "+some(r.Unanswered))
	}
	for _, doubt := range r.Doubts {
		step.note(Warn, plain.Line(doubt))
	}
	if r.Rejected != "" {
		step.note(Fail, "the evaluator said fail: "+plain.Line(r.Rejected))
	}
	return step
}

// warnOfNotes puts the files' notes in the step's own words, so that every reader of the verdict has them.
func warnOfNotes(step *Step, files []File) {
	var notes []string
	paths := map[string][]string{}
	for _, file := range files {
		if paths[file.Note] = append(paths[file.Note], file.Path); file.Note != "" && len(paths[file.Note]) == 1 {
			notes = append(notes, file.Note)
		}
	}
	for _, note := range notes {
		step.note(Warn, plain.Line(strings.Join(paths[note], ", "))+": "+note)
	}
}

// Reviewed returns the verdict with its review step brought up to date. It is
// pure and quick, for when a file is marked seen or a reviewer answers.
func (v Verdict) Reviewed(r Review) Verdict {
	at := slices.IndexFunc(v.Steps, func(s Step) bool { return s.Name == StepReview })
	if at < 0 || v.Steps[at].Status == Skipped || v.Steps[at].Status == Waiting {
		return v
	}
	v.Steps = slices.Clone(v.Steps)
	v.Steps[at] = r.step(v.Files)
	v.Pass = v.passes()
	return v
}
