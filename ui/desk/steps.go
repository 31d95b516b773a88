package desk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// steps returns the verdict's steps. Until there is one they all wait.
func (g *gate) steps() []mergegate.Step {
	steps := slices.Clone(g.verdict.Steps)
	if len(steps) == 0 {
		status := mergegate.Skipped
		if g.judging {
			status = mergegate.Waiting
		}
		for _, name := range []mergegate.StepName{
			mergegate.StepHandoff, mergegate.StepOwnership, mergegate.StepContract,
			mergegate.StepConflicts, mergegate.StepChecks, mergegate.StepReview,
		} {
			steps = append(steps, mergegate.Step{Name: name, Status: status})
		}
	}
	for i, step := range steps {
		if step.Name == mergegate.StepReview {
			steps[i] = g.reviewStep(step)
		}
	}
	return steps
}

func (g *gate) failed() []mergegate.Step {
	return slices.DeleteFunc(g.steps(), func(s mergegate.Step) bool { return s.Status != mergegate.Fail })
}

// stepWithOutput is the step whose commands matter most: failing, running, or the checks.
func (g *gate) stepWithOutput() mergegate.StepName {
	for _, status := range []mergegate.Status{mergegate.Fail, mergegate.Running} {
		for _, step := range g.verdict.Steps {
			if slices.ContainsFunc(step.Runs, func(r mergegate.Run) bool { return r.Status == status }) {
				return step.Name
			}
		}
	}
	return mergegate.StepChecks
}

func (g *gate) showStep(name mergegate.StepName, focus area) {
	if g.focus = focus; name != g.step {
		g.step, g.detail = name, detail{}
	}
}

func (g *gate) toggleStep(name mergegate.StepName) {
	if g.onSteps() && g.step == name {
		g.focus = inDiff
		return
	}
	g.showStep(name, inDetail)
}

// stepRows draws a row for each step, and says which step each row is for. When
// brief, those that passed with nothing to add share a row.
func (g *gate) stepRows(width int, brief bool) (rows []string, names []mergegate.StepName) {
	t, passed := g.theme, ""
	for _, step := range g.steps() {
		chosen := g.onSteps() && step.Name == g.step
		quiet := (step.Status == mergegate.Pass || step.Status == mergegate.Skipped) && step.Name != mergegate.StepChecks && step.Name != mergegate.StepReview
		if brief && quiet && !chosen {
			passed += " " + t.Step(step.Status).Icon() + " " + theme.Fit(string(step.Name), 10)
			continue
		}
		edge, name := " ", theme.Fit(string(step.Name), 10)
		if chosen {
			edge, name = t.Accent.Render("▌"), t.Accent.Bold(true).Render(name)
		}
		row := edge + t.Step(step.Status).Icon() + " " + name + " " + g.stepSummary(step)
		if hints := t.Hints(width, g.stepHints(step)...); hints != "" && ansi.StringWidth(row+hints)+3 <= width {
			row = theme.Spread(row, hints+" ", width)
		}
		rows, names = append(rows, row), append(names, step.Name)
	}
	if passed != "" {
		rows, names = slices.Insert(rows, 0, passed), slices.Insert(names, 0, mergegate.StepHandoff)
	}
	return rows, names
}

func (g *gate) stepSummary(step mergegate.Step) string {
	for _, run := range step.Runs {
		if run.Status == mergegate.Running {
			output := strings.TrimSpace(run.Output)
			return g.theme.Join(plain.Line(run.Name)+" is running", g.theme.Dim.Render(firstLine(output[strings.LastIndexByte(output, '\n')+1:])))
		}
	}
	if step.Status == mergegate.Fail || step.Status == mergegate.Warn {
		return firstLine(step.Detail)
	}
	return g.theme.Dim.Render(firstLine(step.Detail))
}

func (g *gate) stepHints(step mergegate.Step) []theme.Hint {
	switch k := keys(); {
	case step.Status == mergegate.Running && len(step.Runs) > 0:
		return []theme.Hint{widget.Hint(k.output, "output"), widget.Hint(k.cancel, "cancel")}
	case step.Status != mergegate.Fail:
		return nil
	case step.Name == mergegate.StepOwnership:
		return []theme.Hint{widget.Hint(k.allow, "allow"), widget.Hint(k.drop, "drop"), widget.Hint(k.sendBack, "send back")}
	case len(step.Runs) > 0:
		return []theme.Hint{widget.Hint(k.output, "output"), widget.Hint(k.again, "run again"), widget.Hint(k.sendBack, "send back")}
	default:
		return []theme.Hint{widget.Hint(k.sendBack, "send back")}
	}
}

// detail is the text of the chosen step, wrapped once for each verdict and size.
type detail struct {
	widget.Pager
	lines []string
	size  [2]int
	dark  bool
}

func (g *gate) detailRows(width, height int) []string {
	d := &g.detail
	if d.lines == nil || d.size != [2]int{width, height} || d.dark != g.theme.Dark || g.step == mergegate.StepReview {
		d.size, d.dark = [2]int{width, height}, g.theme.Dark
		d.lines, d.Start = g.describeStep(width, height)
	}
	return d.Window(d.lines, height)
}

func (g *gate) describeStep(width, height int) (lines []string, anchor int) {
	t, steps := g.theme, g.steps()
	step := steps[max(slices.IndexFunc(steps, func(s mergegate.Step) bool { return s.Name == g.step }), 0)]
	lines = paragraph(step.Detail, t.Plain, width)
	for _, path := range step.Paths {
		lines = append(lines, hang("   ", plain.Line(path), t.Strong, width)...)
	}
	switch step.Name {
	case mergegate.StepHandoff:
		lines = append(lines, g.handoffText(width)...)
	case mergegate.StepReview:
		lines = append(lines, g.reviewText(width)...)
	}
	found := false
	for _, run := range step.Runs {
		lines = append(lines, "", " "+t.Join(t.Step(run.Status).Icon()+" "+t.Strong.Render(plain.Line(run.Name)), t.Dim.Render(runFacts(run))))
		start, failure := len(lines)-1, -1
		lines = append(lines, hang(t.Dim.Render("   $ "), run.Command, t.Dim, width)...)
		for text := range strings.Lines(plain.Text(run.Output)) {
			text = strings.ReplaceAll(strings.TrimRight(text, "\n"), "\t", "    ")
			alarming := run.Status == mergegate.Fail && mergegate.Alarming(text)
			if alarming && failure < 0 {
				failure = len(lines)
			}
			for part := range strings.SplitSeq(ansi.Hardwrap(text, max(width-4, 8), true), "\n") {
				if alarming {
					part = t.Bad.Render(part)
				}
				lines = append(lines, "   "+part)
			}
		}
		switch {
		case found:
		case run.Status == mergegate.Fail && failure >= 0:
			anchor, found = max(failure-height/3, start), true
		case run.Status == mergegate.Fail, run.Status == mergegate.Running:
			anchor, found = len(lines)-height, true
		}
	}
	return lines, anchor
}

func runFacts(run mergegate.Run) string {
	var facts []string
	switch {
	case run.Cached:
		facts = append(facts, "passed on this tree before")
	case run.Status == mergegate.Running, run.Status == mergegate.Waiting, run.Status == mergegate.Skipped:
		facts = append(facts, string(run.Status))
	default:
		facts = append(facts, fmt.Sprintf("%.1fs", run.Seconds))
	}
	if run.Detail != "" {
		facts = append(facts, firstLine(run.Detail))
	}
	if run.FailsOnBase {
		facts = append(facts, "it fails on the base too")
	}
	return strings.Join(facts, " · ")
}
