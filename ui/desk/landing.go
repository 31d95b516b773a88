package desk

import (
	"context"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
	"sluice/worktree"
)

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
	message, waiver *field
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
		message: newField(g.theme, g.work.Message, "the commit message"),
		waiver:  newField(g.theme, "", "the reason, which the commit will record"),
	}
	if blocker, blocked := c.blocker(); blocked {
		if blocker.Name != mergegate.StepOwnership || !g.showBadFile() {
			g.showStep(blocker.Name, inDetail)
		}
		return g.warn(g.task.Name + " can't merge: " + blocker.Detail)
	}
	c.drafted = c.message.text()
	c.message.MoveToBegin()
	c.message.CursorEnd()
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

func (c *confirmation) update(msg tea.Msg) tea.Cmd {
	switch {
	case pressed(msg, keys().accept):
		return c.accept()
	case pressed(msg, keys().focus):
		entries := c.entries()
		step := 1
		if msg.(tea.KeyPressMsg).Mod.Contains(tea.ModShift) {
			step = len(entries) - 1
		}
		c.entry = entries[(slices.Index(entries, c.entry)+step)%len(entries)]
	case c.entry == messageEntry:
		c.message.take(msg)
	case c.entry == waiverEntry:
		c.waiver.take(msg)
	case pressed(msg, key.NewBinding(key.WithKeys("space"))):
		c.keep = !c.keep
	}
	return nil
}

func (c *confirmation) accept() tea.Cmd {
	g := c.gate
	switch blocker, blocked := c.blocker(); {
	case blocked:
		g.sheet = nil
		return g.warn(g.task.Name + " can't merge: " + blocker.Detail)
	case c.needsWaiver() && c.waiver.text() == "":
		c.entry = waiverEntry
		return g.warn("The checks failed. Give a reason to land anyway, or press esc.")
	case c.message.text() == "":
		c.entry = messageEntry
		return g.warn("The commit needs a message.")
	}
	approval := api.Approval{Task: g.task.Name, Work: c.work}
	if c.message.text() != c.drafted {
		approval.Message = c.message.text()
	}
	g.sheet, g.landing = nil, true
	if c.push != nil {
		g.say("Pushing " + g.task.Name + " and opening a pull request…")
		return attempt(g.Desk, api.Propose, approval, func(address string, err error) tea.Cmd {
			if err != nil {
				return g.refused(err.Error())
			}
			return g.close(g.task.Name + " has a pull request: " + address)
		})
	}
	merge := api.MergeRequest{Tasks: []api.Approval{approval}, Keep: c.keep}
	if c.needsWaiver() {
		merge.Waiver = c.waiver.text()
	}
	return follow(context.Background(), g.Desk, api.Merge, merge, g.landed, func(err error) tea.Cmd {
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
	return g.ask("Discard "+fewOf(outcome.Rivals)+"?", notice+". Its rivals are still open. A discarded task can be restored.",
		answer{"y", "discard", func() tea.Cmd { return g.discard(outcome.Rivals, notice+"; discarded "+fewOf(outcome.Rivals)) }},
		answer{"n", "keep", func() tea.Cmd { return g.close(notice) }})
}

func (g *gate) discard(tasks []string, notice string) tea.Cmd {
	if len(tasks) == 0 {
		return g.close(notice)
	}
	return request(g.Desk, api.Discard, api.Named{Task: tasks[0]}, func(api.None) tea.Cmd { return g.discard(tasks[1:], notice) })
}

// warnings lists what the person should know before saying yes.
func (c *confirmation) warnings(width int) (lines []string) {
	g, t := c.gate, c.gate.theme
	add := func(status mergegate.Status, text string) {
		wrapped := hang(" "+t.Step(status).Icon()+" ", text, t.Plain, width)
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

func (c *confirmation) draw(width, most int) drawing {
	g, t := c.gate, c.gate.theme
	out := drawing{title: "Land " + plain.Line(g.task.Name) + " on " + plain.Line(g.task.Base) + "?", lines: c.warnings(width)}
	does := "land"
	if c.push != nil {
		out.title, does = "Push "+plain.Line(g.task.Name)+" to "+plain.Line(c.push.Remote)+" and open a pull request?", "push"
	}
	if room := max(most-8, 2); len(out.lines) > room {
		out.lines = append(out.lines[:room-1], t.Warn.Render(" ! and more, in the steps and the files"))
	}
	label := func(e entry, text string) string {
		if e == c.entry {
			return t.Accent.Bold(true).Render(text)
		}
		return t.Dim.Render(text)
	}
	input := func(e entry, title string, f *field, most int) {
		out.lines = append(out.lines, g.rule(width, label(e, title), ""))
		top := len(out.lines)
		if out.lines = append(out.lines, f.draw(width, most)...); e == c.entry {
			out.cursor = f.Cursor()
			out.cursor.Y += top
		}
	}
	input(messageEntry, "commit message", c.message, min(most-len(out.lines)-2*len(c.entries())+1, 14))
	second := theme.Hint{Key: "ctrl+j", Does: "new line"}
	if c.push == nil {
		box := "[ ]"
		if c.keep {
			box = "[x]"
		}
		out.lines = append(out.lines, g.rule(width, "", ""), " "+label(keepEntry, box+" keep the agent going afterwards"))
		if c.entry == keepEntry {
			second = theme.Hint{Key: "space", Does: "tick"}
		}
	}
	if c.needsWaiver() {
		does = "waive and land"
		input(waiverEntry, "waive the failed checks, because", c.waiver, 1)
	}
	out.hints = []theme.Hint{hint(keys().accept, does), second, hint(keys().dismiss, "cancel")}
	if c.push == nil {
		out.hints = slices.Insert(out.hints, 1, hint(keys().focus, "next field"))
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
