package desk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/role"
	"sluice/ui/theme"
	"sluice/ui/widget"
	"sluice/worktree"
)

// rivals is the page that sets attempts at one goal side by side.
type rivals struct {
	*Desk
	tasks    []api.Task
	verdicts map[string]mergegate.Verdict
	judging  map[string]bool
	chosen   int
	fromBase bool // the diff's old side is the base, not the neighbouring rival

	reader  *reader
	shown   api.DiffRequest
	empty   bool
	fetches int
	diffTop int

	asking   bool
	judgment *role.Judgment
}

func newRivals(d *Desk, tasks []api.Task) *rivals {
	return &rivals{Desk: d, tasks: tasks, reader: newReader(d), verdicts: map[string]mergegate.Verdict{}, judging: map[string]bool{}}
}

func (r *rivals) names() (names []string) {
	for _, task := range r.tasks {
		names = append(names, task.Name)
	}
	return names
}

func (r *rivals) start() tea.Cmd {
	cmds := []tea.Cmd{r.fetch()}
	for _, name := range r.names() {
		r.judging[name] = true
		cmds = append(cmds, widget.Follow(r.ctx, r.caller, api.Verdict, api.Named{Task: name}, func(verdict mergegate.Verdict) tea.Cmd {
			r.verdicts[name] = verdict
			return nil
		}, func(err error) tea.Cmd {
			if r.judging[name] = false; err != nil {
				delete(r.verdicts, name)
				return r.warn(err.Error())
			}
			return nil
		}))
	}
	return tea.Batch(cmds...)
}

func (r *rivals) fetch() tea.Cmd {
	diff := api.DiffRequest{Task: r.tasks[r.chosen].Name}
	if !r.fromBase {
		diff.From = r.tasks[(r.chosen+len(r.tasks)-1)%len(r.tasks)].Name
	}
	r.fetches++
	fetch := r.fetches
	return widget.Call(r.caller, api.Diff, diff, func(changes api.Changes) tea.Cmd {
		if fetch == r.fetches {
			r.shown, r.empty = diff, len(changes.Files) == 0
			r.reader.SetFiles(changes.Files, func(worktree.FileDiff) bool { return false })
		}
		return nil
	})
}

func (r *rivals) drawn(bool) tea.Cmd { return nil }

func (r *rivals) observe(view api.View) tea.Cmd {
	changed := false
	for i, was := range r.tasks {
		task, known := view.Task(was.Name)
		if !known {
			continue
		}
		r.tasks[i], changed = task, changed || task.Work != was.Work && task.Worktree != ""
		if task.Gate != nil && !r.judging[task.Name] {
			r.verdicts[task.Name] = *task.Gate
		}
	}
	if !changed {
		return nil
	}
	return r.fetch()
}

func (r *rivals) choose(i int) tea.Cmd {
	r.chosen = (i + len(r.tasks)) % len(r.tasks)
	return r.fetch()
}

func (r *rivals) press(msg tea.KeyPressMsg) tea.Cmd {
	switch k := keys(); {
	case key.Matches(msg, widget.Back):
		return r.back()
	case key.Matches(msg, k.help):
		r.showHelp(CompareKeys())
	case key.Matches(msg, k.stop):
		return r.stop(r.tasks[r.chosen].Name)
	case key.Matches(msg, k.nextRival):
		return r.choose(r.chosen + 1)
	case key.Matches(msg, k.previousRival):
		return r.choose(r.chosen - 1)
	case key.Matches(msg, k.againstBase):
		r.fromBase = !r.fromBase
		return r.fetch()
	case key.Matches(msg, k.pick):
		if below, ok := r.pages[0].(*gate); ok && below.task.Name == r.tasks[r.chosen].Name {
			return r.back()
		}
		r.pages = append(r.pages, newGate(r.Desk, r.tasks[r.chosen]))
		return r.page().start()
	case key.Matches(msg, k.judge) && !r.asking:
		r.asking, r.judgment = true, nil
		return widget.Try(r.caller, api.Judge, r.names(), func(judgment role.Judgment, err error) tea.Cmd {
			if r.asking = false; err != nil {
				return r.warn(err.Error())
			}
			r.judgment = &judgment
			return nil
		})
	default:
		return r.reader.press(msg)
	}
	return nil
}

func (r *rivals) point(mouse tea.Mouse) { r.reader.point(mouse, mouse.Y-r.diffTop) }

func (r *rivals) frame(width int) theme.Box {
	k, t := keys(), r.theme
	against := "diff from the base"
	if r.fromBase {
		against = "diff from a rival"
	}
	return theme.Box{
		Title: t.Join(t.Strong.Render(plain.Count(len(r.tasks), "rival")), firstLine(r.tasks[0].Goal)),
		Foot: t.Hints(width, widget.Hint(k.nextRival, "next rival"), widget.Hint(k.pick, "review and merge"), widget.Hint(k.judge, "judge"), widget.Hint(k.help, "keys"),
			widget.Hint(k.againstBase, against), widget.Hint(k.split, "layout"), widget.Hint(k.search, "search"), widget.Hint(k.stop, "stop"), widget.Hint(widget.Back, "back")),
	}
}

func (r *rivals) body(width, height int) []string {
	const labelWidth, leastColumn, mostColumn = 9, 22, 48
	t := r.theme
	lines := []string{"", " agent", " verdict", " size", " cost", " time"}
	for y, label := range lines {
		lines[y] = theme.Fit(t.Dim.Render(label), labelWidth)
	}
	fit := min(max((width-labelWidth)/leastColumn, 1), len(r.tasks))
	for first, i := max(r.chosen-fit+1, 0), 0; i < fit; i++ {
		for y, cell := range r.column(first + i) {
			lines[y] += theme.Fit(cell, min((width-labelWidth)/fit, mostColumn))
		}
	}
	judgment := r.judgmentRows(width)
	lines = append(lines, judgment[:min(len(judgment), max(height/3, 1))]...)
	if r.shown.Task == "" {
		return lines
	}
	from := r.shown.From
	if from == "" {
		from = r.tasks[0].Base
	}
	lines = append(lines, r.rule(width, t.Bad.Render("− "+plain.Line(from))+"  "+t.Good.Render("+ "+plain.Line(r.shown.Task)), ""))
	if r.diffTop = len(lines); r.empty {
		return append(lines, t.Dim.Render(" They are the same."))
	}
	return append(lines, r.reader.draw(width, height-len(lines))...)
}

func (r *rivals) column(i int) []string {
	t, task := r.theme, r.tasks[i]
	edge, name := " ", t.Strong.Render(plain.Line(task.Name))
	if i == r.chosen {
		edge, name = t.Accent.Render("▌"), t.Accent.Bold(true).Render(plain.Line(task.Name))
	}
	added, deleted := 0, 0
	for _, touch := range task.Touched {
		added, deleted = added+touch.Added, deleted+touch.Deleted
	}
	cost := t.Dim.Render("unknown")
	if task.Usage.USD != nil {
		cost = task.Usage.Spend().String()
	}
	if tokens := task.Usage.Tokens; tokens != nil {
		cost = t.Join(cost, theme.Tokens(*tokens)+" tokens")
	}
	took := theme.Duration(time.Duration(task.Usage.Seconds) * time.Second)
	if turns := task.Usage.Turns; turns != nil {
		took = t.Join(took, plain.Count(int(*turns), "turn"))
	}
	cells := []string{
		name + " " + t.State(string(task.State)).String(), t.Join(plain.Line(task.Agent), plain.Line(task.Model)), r.verdict(task),
		plain.Count(len(task.Touched), "file") + " " + t.Lines(added, deleted), cost, took,
	}
	for y := range cells {
		cells[y] = edge + cells[y]
	}
	return cells
}

func (r *rivals) verdict(task api.Task) string {
	verdict, known := r.verdicts[task.Name]
	var failed []string
	for _, step := range verdict.Steps {
		if step.Status == mergegate.Fail {
			failed = append(failed, string(step.Name))
		}
	}
	status, word := mergegate.Pass, "passes"
	switch {
	case r.judging[task.Name]:
		status, word = mergegate.Running, "judging"
	case !known || verdict.Work != task.Work:
		status, word = mergegate.Skipped, "not judged"
	case !verdict.Pass:
		status, word = mergegate.Fail, "fails "+strings.Join(failed, ", ")
	}
	mark := r.theme.Step(status)
	mark.Word = word
	return mark.String()
}

func (r *rivals) judgmentRows(width int) []string {
	t, j := r.theme, r.judgment
	label := theme.Fit(t.Dim.Render(" judge"), 10)
	switch {
	case r.asking:
		return hang(label, "◐ reading them under neutral labels", t.Accent, width)
	case j == nil:
		return nil
	case j.Status == role.Failed:
		return hang(label, "✗ failed: "+j.Error, t.Bad, width)
	}
	advice := "would land none"
	if j.Winner != "" {
		advice = "prefers " + j.Winner
	}
	lines, indent := hang(label, fmt.Sprintf("%s: %s", advice, j.Recommendation), t.Strong, width), strings.Repeat(" ", 10)
	for _, finding := range j.Findings {
		lines = append(lines, hang(indent, finding.String(), t.Plain, width)...)
	}
	if j.Open != "" {
		lines = slices.Concat(lines, hang(indent, j.Open, t.Dim, width))
	}
	return lines
}
