package desk

import (
	"context"
	"image"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
	"sluice/ui/widget"
	"sluice/worktree"
)

var tickKey = widget.Bind("space", "tick")

// An entry is a part of the confirmation that can have the keys.
type entry int

const (
	messageEntry entry = iota
	keepEntry
	waiverEntry
)

// confirmation is the sheet that asks before a landing or a pull request. The
// verdict in it is live; the work that it approves is fixed when it opens.
type confirmation struct {
	gate            *gate
	work            worktree.OID
	push            *api.Push // set for a pull request
	keep            bool
	message, waiver *widget.Field
	drafted         string
	entry           entry
}

func (g *gate) confirm(push *api.Push) tea.Cmd {
	if g.newer != nil {
		news := g.whatIsNew()
		g.warn("Nothing has landed: the agent has changed " + news + " since you looked. Here is what is new.")
		g.focus = inDiff
		return g.reload()
	}
	if g.work == nil {
		return g.say("The work is not on screen yet.")
	}
	c := &confirmation{
		gate: g, work: g.work.Work, push: push,
		message: widget.NewTextArea("the commit message", g.work.Message),
		waiver:  widget.NewField("the reason, which the commit will record"),
	}
	if blocker, blocked := c.blocker(); blocked {
		if blocker.Name != mergegate.StepOwnership || !g.showBadFile() {
			g.showStep(blocker.Name, inDetail)
		}
		return g.warn(g.task.Name + " can't merge: " + blocker.Detail)
	}
	c.drafted = c.message.Text()
	c.message.MoveToFirstLine()
	if c.needsWaiver() {
		c.entry = waiverEntry
	}
	g.sheet = c
	return nil
}

// blocker returns a failed step that no reason can waive.
func (c *confirmation) blocker() (mergegate.Step, bool) {
	for _, step := range c.gate.failed() {
		if step.Name != mergegate.StepChecks || c.push != nil {
			return step, true
		}
	}
	return mergegate.Step{}, false
}

func (c *confirmation) needsWaiver() bool {
	_, blocked := c.blocker()
	return !blocked && len(c.gate.failed()) > 0
}

func (c *confirmation) entries() []entry {
	switch {
	case c.push != nil:
		return []entry{messageEntry}
	case c.needsWaiver():
		return []entry{messageEntry, keepEntry, waiverEntry}
	}
	return []entry{messageEntry, keepEntry}
}

func (c *confirmation) Update(msg tea.Msg) widget.Action {
	switch {
	case widget.Pressed(msg, widget.Cancel):
		return widget.Action{Close: true}
	case widget.Pressed(msg, widget.Submit):
		return c.submit()
	case widget.Pressed(msg, keys().focus):
		entries := c.entries()
		step := 1
		if msg.(tea.KeyPressMsg).Mod.Contains(tea.ModShift) {
			step = len(entries) - 1
		}
		c.entry = entries[(slices.Index(entries, c.entry)+step)%len(entries)]
	case c.entry == messageEntry:
		c.message.Update(msg)
	case c.entry == waiverEntry:
		c.waiver.Update(msg)
	case widget.Pressed(msg, tickKey):
		c.keep = !c.keep
	}
	return widget.Action{}
}

func (c *confirmation) submit() widget.Action {
	g := c.gate
	refuse := func(why string) func() tea.Cmd { return func() tea.Cmd { return g.warn(why) } }
	switch blocker, blocked := c.blocker(); {
	case blocked:
		return widget.Action{Close: true, Do: refuse(g.task.Name + " can't merge: " + blocker.Detail)}
	case c.needsWaiver() && c.waiver.Text() == "":
		c.entry = waiverEntry
		return widget.Action{Do: refuse("The checks failed. Give a reason to land anyway, or press esc.")}
	case c.message.Text() == "":
		c.entry = messageEntry
		return widget.Action{Do: refuse("The commit needs a message.")}
	}
	approval := api.Approval{Task: g.task.Name, Work: c.work}
	if c.message.Text() != c.drafted {
		approval.Message = c.message.Text()
	}
	if c.push != nil {
		return widget.Action{Close: true, Do: func() tea.Cmd { return g.openPullRequest(approval) }}
	}
	merge := api.MergeRequest{Tasks: []api.Approval{approval}, Keep: c.keep}
	if c.needsWaiver() {
		merge.Waiver = c.waiver.Text()
	}
	return widget.Action{Close: true, Do: func() tea.Cmd { return g.merge(merge) }}
}

func (g *gate) openPullRequest(approval api.Approval) tea.Cmd {
	g.landing = true
	g.say("Pushing " + g.task.Name + " and opening a pull request…")
	return widget.Try(g.caller, api.Propose, approval, func(address string, err error) tea.Cmd {
		if err != nil {
			return g.refused(err.Error())
		}
		return g.close(g.task.Name + " has a pull request: " + address)
	})
}

func (g *gate) merge(request api.MergeRequest) tea.Cmd {
	g.landing = true
	return widget.Follow(context.Background(), g.caller, api.Merge, request, g.landed, func(err error) tea.Cmd {
		if err != nil {
			return g.refused(err.Error())
		}
		return nil
	})
}

func (g *gate) refused(why string) tea.Cmd {
	g.landing, g.touched, g.focus = false, false, inDiff
	g.warn(why)
	return g.reload()
}

func (g *gate) landed(outcome api.Outcome) tea.Cmd {
	if !outcome.Landed {
		return g.refused(outcome.Refusal)
	}
	notice := g.task.Name + " landed on " + g.task.Base + " as " + outcome.Commit.Short()
	if outcome.Kept {
		notice += "; its worktree stays"
	}
	if len(outcome.Rivals) == 0 {
		return g.close(notice)
	}
	g.merged, g.comments = true, nil
	discard := func() tea.Cmd { return g.discard(outcome.Rivals, notice+"; discarded "+fewOf(outcome.Rivals)) }
	return g.ask("Discard "+fewOf(outcome.Rivals)+"?", notice+". Its rivals are still open. A discarded task can be restored.",
		widget.Answer{Key: widget.Yes, Does: "discard", Do: discard},
		widget.Answer{Key: widget.No, Does: "keep", Do: func() tea.Cmd { return g.close(notice) }})
}

func (g *gate) discard(tasks []string, notice string) tea.Cmd {
	if len(tasks) == 0 {
		return g.close(notice)
	}
	return widget.Call(g.caller, api.Discard, api.Named{Task: tasks[0]}, func(api.None) tea.Cmd { return g.discard(tasks[1:], notice) })
}

// warnings lists what the person should know before saying yes.
func (c *confirmation) warnings(width int) (lines []string) {
	g, t := c.gate, c.gate.theme
	add := func(status mergegate.Status, text string) {
		wrapped := hang(t.Step(status).Icon()+" ", text, t.Plain, width)
		lines = append(lines, wrapped[:min(len(wrapped), 2)]...)
	}
	if g.newer != nil {
		add(mergegate.Fail, "the agent has just changed "+g.whatIsNew()+", so this will be refused")
	}
	for _, status := range []mergegate.Status{mergegate.Fail, mergegate.Warn} {
		for _, step := range g.steps() {
			if step.Status == status {
				add(status, string(step.Name)+": "+step.Detail)
			}
		}
	}
	if g.judging {
		add(mergegate.Running, "the gate is still running; the work goes ahead only if it passes")
	}
	if c.push != nil && c.push.Warning() != "" {
		add(mergegate.Warn, c.push.Warning())
	}
	if len(g.comments) > 0 {
		add(mergegate.Warn, g.commentCount()+" will not be sent")
	}
	for _, f := range g.verdict.Files {
		if f.Note != "" {
			add(mergegate.Warn, f.Path+": "+f.Note)
		}
	}
	if len(lines) == 0 {
		add(mergegate.Pass, "the gate passed with no warnings")
	}
	return lines
}

func (c *confirmation) View(t *theme.Theme, room image.Point) widget.Content {
	g, width, most := c.gate, room.X, room.Y
	out := widget.Content{Title: "Land " + g.task.Name + " on " + g.task.Base + "?", Width: width, Lines: c.warnings(width)}
	does := "land"
	if c.push != nil {
		out.Title, does = "Push "+g.task.Name+" to "+c.push.Remote+" and open a pull request?", "push"
	}
	if fit := max(most-8, 2); len(out.Lines) > fit {
		out.Lines = append(out.Lines[:fit-1], t.Warn.Render("! and more, in the steps and the files"))
	}
	label := func(e entry, text string) string {
		if e == c.entry {
			return t.Accent.Bold(true).Render(text)
		}
		return t.Dim.Render(text)
	}
	input := func(e entry, title string, f *widget.Field, most int) {
		out.Lines = append(out.Lines, g.rule(width, label(e, title), ""))
		top := len(out.Lines)
		out.Lines = append(out.Lines, f.View(t, width, 1, most)...)
		if e == c.entry {
			out.Cursor = widget.MoveCursor(f.Cursor(), 0, top)
		}
	}
	input(messageEntry, "commit message", c.message, min(most-len(out.Lines)-2*len(c.entries())+1, 14))
	second := widget.Hint(widget.Newline, "new line")
	if c.push == nil {
		box := "[ ]"
		if c.keep {
			box = "[x]"
		}
		out.Lines = append(out.Lines, g.rule(width, "", ""), label(keepEntry, box+" keep the agent going afterwards"))
		if c.entry == keepEntry {
			second = widget.Hint(tickKey, "tick")
		}
	}
	if c.needsWaiver() {
		does = "waive and land"
		input(waiverEntry, "waive the failed checks, because", c.waiver, 1)
	}
	out.Hints = []theme.Hint{widget.Hint(widget.Submit, does), second, widget.Hint(widget.Cancel, "cancel")}
	if c.push == nil {
		out.Hints = slices.Insert(out.Hints, 1, widget.Hint(keys().focus, "next field"))
	}
	return out
}

// queuePlace says where an approved task stands.
func (g *gate) queuePlace() string {
	if at := slices.Index(g.view.Queue, g.task.Name); at > 0 {
		return "in the merge queue, after " + plain.Line(strings.Join(g.view.Queue[:at], ", "))
	}
	return "landing"
}
