package desk

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/role"
	"sluice/ui/diffview"
	"sluice/ui/widget"
)

// opinions returns what roles say of the work on screen, and never of other work.
func (g *gate) opinions() api.Opinions {
	if g.work == nil || g.task.Work != g.work.Work {
		return api.Opinions{}
	}
	return g.task.Opinions
}

func (g *gate) askReviewers() tea.Cmd {
	if g.reviewing {
		return nil
	}
	g.reviewing = true
	return widget.Try(g.caller, api.Review, g.named(), func(note role.Note, err error) tea.Cmd {
		if g.reviewing = false; err != nil {
			return g.warn(err.Error())
		}
		if slices.ContainsFunc(note.Findings(), func(f role.Finding) bool { return !f.Outside }) {
			return g.say("The findings are at their lines: f goes to the next, c makes it a comment.")
		}
		if g.sheet == nil {
			g.showStep(mergegate.StepReview, inDetail)
		}
		return nil
	})
}

// reviewStep words the step afresh, because files are seen and reviews come in
// long after the verdict. Only the gate can fail it.
func (g *gate) reviewStep(step mergegate.Step) mergegate.Step {
	if len(g.files()) == 0 || step.Status == mergegate.Fail {
		return step
	}
	opinions, status := g.opinions(), mergegate.Pass
	var parts []string
	add := func(text string, fine bool) {
		if parts = append(parts, text); !fine {
			status = mergegate.Warn
		}
	}
	add(fmt.Sprintf("%d of %s seen", len(g.files())-g.unseen(), plain.Count(len(g.files()), "file")), g.unseen() == 0)
	if note := opinions.Review; note != nil {
		add(note.Summary(), note.Passed() && len(note.Findings()) == 0)
	}
	if evaluation := opinions.Evaluation; evaluation != nil {
		add(evaluation.Summary(), evaluation.Status == role.Pass)
	}
	if len(opinions.Asking) > 0 {
		parts, status = append(parts, "asking "+strings.Join(opinions.Asking, ", ")), mergegate.Running
	} else if g.reviewing {
		parts, status = append(parts, "asking the reviewers"), mergegate.Running
	}
	return mergegate.Step{Name: step.Name, Status: status, Detail: strings.Join(parts, " · ")}
}

func (g *gate) findings() (notes []diffview.Note) {
	add := func(findings []role.Finding, author string) {
		for _, f := range findings {
			note := diffview.Note{Place: diffview.Place{Path: f.Path, Line: f.Line}, Tone: diffview.Finding, Author: author, Text: f.Reason}
			if len(f.Reviewers) > 0 {
				note.Author = strings.Join(f.Reviewers, ", ")
			}
			notes = append(notes, note)
		}
	}
	opinions := g.opinions()
	if opinions.Review != nil {
		add(opinions.Review.Findings(), "reviewer")
	}
	if opinions.Evaluation != nil {
		add(opinions.Evaluation.Findings, "evaluator")
	}
	return notes
}

func (g *gate) reviewText(width int) []string {
	t, opinions, lines := g.theme, g.opinions(), []string{""}
	if evaluation := opinions.Evaluation; evaluation != nil {
		lines = append(lines, paragraph("The evaluator", t.Strong, width)...)
		for _, grade := range evaluation.Criteria {
			lines = append(lines, hang("   "+t.Step(mergegate.Status(grade.Status)).Icon()+" ", strings.TrimSpace(grade.Criterion+" "+grade.Reason), t.Plain, width)...)
		}
		lines = slices.Concat(lines, hang("   ", evaluation.Recommendation+evaluation.Error, t.Dim, width), []string{""})
	}
	if opinions.Review == nil {
		return append(lines, paragraph("No reviewer has read this work. R asks them.", t.Dim, width)...)
	}
	return append(lines, paragraph(opinions.Review.Text(), t.Plain, width)...)
}
