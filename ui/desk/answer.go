package desk

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/ownership"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/diffview"
	"sluice/ui/widget"
	"sluice/worktree"
)

// rulings returns each path's verdict: the gate's, or until then the watcher's.
func (g *gate) rulings() map[string]ownership.Ruling {
	rulings := map[string]ownership.Ruling{}
	for _, touch := range g.task.Touched {
		rulings[touch.Path] = touch.Ruling
	}
	for _, f := range g.verdict.Files {
		rulings[f.Path] = f.Ruling
	}
	return rulings
}

// pathsOf lists a file's paths. A rename has two, and each has its own verdict.
func pathsOf(f worktree.FileDiff) []string {
	if f.RenamedFrom != "" {
		return []string{f.Path, f.RenamedFrom}
	}
	return []string{f.Path}
}

func badPaths(f worktree.FileDiff, rulings map[string]ownership.Ruling) []string {
	return slices.DeleteFunc(pathsOf(f), func(path string) bool { return !rulings[path].Bad })
}

func (g *gate) showBadFile() bool {
	rulings := g.rulings()
	at := slices.IndexFunc(g.files(), func(f worktree.FileDiff) bool { return len(badPaths(f, rulings)) > 0 })
	if at >= 0 {
		g.focus = inDiff
		g.showFile(g.files()[at].Path)
	}
	return at >= 0
}

// annotate sets every note at its place in the diff.
func (g *gate) annotate() {
	var notes []diffview.Note
	rulings, remarks := g.rulings(), g.remarks()
	for _, f := range g.files() {
		place := diffview.Place{Path: f.Path}
		for _, path := range pathsOf(f) {
			if rulings[path].Bad {
				notes = append(notes, diffview.Note{Place: place, Tone: diffview.Problem, Text: path + " " + rulings[path].Reason()})
			}
			if remarks[path] != "" {
				notes = append(notes, diffview.Note{Place: place, Tone: diffview.Finding, Text: remarks[path]})
			}
		}
	}
	notes = append(notes, g.findings()...)
	for _, c := range g.comments {
		notes = append(notes, diffview.Note{Place: placeOf(c), Author: "you", Text: c.Text})
	}
	g.whole.SetNotes(notes)
	g.since.SetNotes(notes)
}

// remarks returns why the gate thinks that a path deserves a close look.
func (g *gate) remarks() map[string]string {
	remarks := map[string]string{}
	for _, f := range g.verdict.Files {
		remarks[f.Path] = f.Note
	}
	return remarks
}

func placeOf(c api.Remark) diffview.Place {
	return diffview.Place{Path: c.Path, Line: c.Line, Old: c.Removed}
}

func (g *gate) commentCount() string { return plain.Count(len(g.comments), "comment") }

// comment writes or edits the comment at the cursor. On a finding, it takes the
// finding's words as they are.
func (g *gate) comment() tea.Cmd {
	spot := g.reader().Spot()
	if spot.Path == "" {
		return nil
	}
	if g.focus == inFiles {
		spot = diffview.Spot{Place: diffview.Place{Path: spot.Path}}
	}
	remark := api.Remark{Path: spot.Path, Line: spot.Line, Removed: spot.Old, Quote: spot.Code}
	here := func(c api.Remark) bool { return placeOf(c) == spot.Place }
	if at := slices.IndexFunc(g.comments, here); at >= 0 {
		remark = g.comments[at]
	}
	save := func(text string) tea.Cmd {
		g.comments, remark.Text = slices.DeleteFunc(g.comments, here), text
		if text != "" {
			g.comments = append(g.comments, remark)
		}
		g.annotate()
		return nil
	}
	if note := spot.Note; note != nil && note.Tone != diffview.Comment {
		return save(strings.TrimSpace(strings.ReplaceAll(remark.Text, note.Text, "") + "\n" + note.Text))
	}
	title := "Comment on " + spot.Path
	if spot.Line > 0 {
		title += fmt.Sprintf(":%d", spot.Line)
	}
	g.prompt(title, "keep", widget.NewTextArea("an empty comment is removed", remark.Text), save)
	return nil
}

func (g *gate) sendComments() tea.Cmd {
	if len(g.comments) == 0 {
		return g.say("There are no comments to send. Press c on a line to write one.")
	}
	return g.deliver(func() tea.Cmd { return nil })
}

// deliver sends the comments, if there are any, and closes the desk unless more
// has something else to send. Comments that don't get through are kept.
func (g *gate) deliver(more func() tea.Cmd) tea.Cmd {
	if len(g.comments) == 0 {
		return tea.Batch(g.look(), more())
	}
	if g.sending {
		return nil
	}
	comments, count := api.CommentRequest{Task: g.task.Name, Comments: slices.Clone(g.comments)}, g.commentCount()
	g.sending = true
	g.say("Sending " + count + " to " + g.task.Name + "…")
	return tea.Batch(g.look(), widget.Try(g.caller, api.Comment, comments, func(_ api.None, err error) tea.Cmd {
		if g.sending = false; err != nil {
			return g.warn(err.Error())
		}
		g.comments = nil
		g.annotate()
		if cmd := more(); cmd != nil {
			return cmd
		}
		return g.close("sent " + count + " to " + g.task.Name)
	}))
}

// sendBack tells the agent what one step found, or with no name every failing one.
func (g *gate) sendBack(name mergegate.StepName) tea.Cmd {
	var names []string
	for _, step := range g.steps() {
		failed := step.Status == mergegate.Fail
		if failed && name == "" || step.Name == name && (failed || step.Status == mergegate.Warn) {
			names = append(names, string(step.Name))
		}
	}
	if len(names) == 0 {
		return g.say("Nothing has failed here, so there is nothing to send back.")
	}
	return g.deliver(func() tea.Cmd {
		return widget.Call(g.caller, api.SendBack, api.SendBackRequest{Task: g.task.Name, Step: name}, func(api.None) tea.Cmd {
			return g.close("sent " + strings.Join(names, " and ") + " back to " + g.task.Name)
		})
	})
}

// current returns the file that a, d and v act on. They never act on one out of sight.
func (g *gate) current() (worktree.FileDiff, bool) {
	if g.work == nil || g.onSteps() {
		return worktree.FileDiff{}, false
	}
	return g.work.file(g.reader().Spot().Path)
}

// pointAtBadFile answers an a or a d that was pressed away from any path that it could settle.
func (g *gate) pointAtBadFile() tea.Cmd {
	if !g.showBadFile() {
		return g.say("No path blocks the task.")
	}
	return g.say("This is the path that blocks the task. Press a to allow it, or d to drop it.")
}

func (g *gate) allow() tea.Cmd {
	f, _ := g.current()
	paths := badPaths(f, g.rulings())
	if len(paths) == 0 {
		return g.pointAtBadFile()
	}
	grant := api.GrantRequest{Task: g.task.Name}
	for _, path := range paths {
		grant.Patterns = append(grant.Patterns, ownership.Literal(path))
	}
	return widget.Call(g.caller, api.Grant, grant, func(api.None) tea.Cmd {
		g.touched = false
		g.say("Allowed " + fewOf(paths) + ".")
		return g.judge(api.Verdict)
	})
}

func (g *gate) drop() tea.Cmd {
	f, ok := g.current()
	if !ok {
		return g.pointAtBadFile()
	}
	paths := pathsOf(f)
	drop := func() tea.Cmd {
		return widget.Call(g.caller, api.Drop, api.DropRequest{Task: g.task.Name, Paths: paths}, func(api.None) tea.Cmd {
			g.touched = false
			g.say("Dropped " + fewOf(paths) + ". A snapshot keeps what it held.")
			return g.reload()
		})
	}
	if len(badPaths(f, g.rulings())) > 0 {
		return drop()
	}
	text := "The task may change this path. Dropping puts it back as it is on " + g.task.Base + ", after a snapshot."
	return g.ask("Drop "+fewOf(paths)+"?", text, widget.Answer{Key: widget.Yes, Does: "drop", Do: drop})
}
