package desk

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/ui/widget"
)

// An area is a part of the gate view that can have the keys.
type area int

const (
	inDiff area = iota
	inSteps
	inFiles
	inDetail // a step's own text; reached from the steps
)

// gate is the page for one task.
type gate struct {
	*Desk
	task api.Task
	view api.View

	work    *work // what is on screen, and so what an approval is for
	newer   *work // what the agent has done since, held back until asked for
	fetches int
	// expecting is set while the person changes the work themselves, in an editor or a shell.
	expecting bool

	verdict  mergegate.Verdict
	judging  bool
	outdated bool // the supervisor has withdrawn the verdict
	runs     int

	whole, since *reader
	narrowed     bool // since is shown
	seen         map[string]bool
	unmarked     map[string]bool // marked unseen on purpose, which drawing must not undo
	comments     []api.Remark
	reviewing    bool
	sending      bool
	landing      bool // approved, and in the supervisor's hands
	merged       bool

	focus   area
	step    mergegate.StepName
	detail  detail
	zoomed  bool
	touched bool // the person is reading, so the view no longer moves by itself
	places  places
}

func newGate(d *Desk, task api.Task) *gate {
	return &gate{
		Desk: d, task: task, whole: newReader(d), since: newReader(d), step: mergegate.StepHandoff,
		seen: map[string]bool{}, unmarked: map[string]bool{},
	}
}

func (g *gate) named() api.Named { return api.Named{Task: g.task.Name} }

func (g *gate) start() tea.Cmd { return g.reload() }

func (g *gate) reload() tea.Cmd { return tea.Batch(g.fetch(true), g.judge(api.Verdict)) }

// judge follows a run of the gate to its verdict.
func (g *gate) judge(how api.Stream[api.Named, mergegate.Verdict]) tea.Cmd {
	g.runs++
	g.judging, g.outdated, g.verdict, g.detail.lines = true, false, mergegate.Verdict{}, nil
	run := g.runs
	return widget.Follow(g.ctx, g.caller, how, g.named(), func(verdict mergegate.Verdict) tea.Cmd {
		if run == g.runs {
			g.verdict, g.detail.lines = verdict, nil
			g.annotate()
			g.pointOut()
		}
		return nil
	}, func(err error) tea.Cmd {
		if run != g.runs {
			return nil
		}
		if g.judging = false; err != nil {
			g.verdict, g.detail.lines = mergegate.Verdict{}, nil
			return g.warn(err.Error())
		}
		if g.work != nil && g.work.Work != g.verdict.Work {
			return g.fetch(false)
		}
		return g.keepUp()
	})
}

// pointOut opens what blocks the task, unless the person is already busy reading.
func (g *gate) pointOut() {
	if g.touched || g.work == nil || g.showBadFile() {
		return
	}
	if failed := g.failed(); len(failed) > 0 && g.focus == inDiff {
		g.showStep(failed[0].Name, inDetail)
	}
}

func (g *gate) observe(view api.View) tea.Cmd {
	task, _ := view.Task(g.task.Name)
	was := g.task
	g.view, g.task, g.detail.lines = view, task, nil
	switch {
	case task.Name == "":
		return g.close(was.Name + " is gone")
	case g.landing:
		return nil
	case task.Worktree == "" && was.Worktree != "" && g.sheet == nil && g.page() == page(g):
		return g.close(task.Name + " is " + string(task.State))
	}
	g.annotate()
	g.outdated = task.Gate == nil && (g.outdated || was.Gate != nil)
	switch {
	case g.work == nil || task.Work == was.Work || task.Work == g.work.Work && g.newer == nil:
		return g.keepUp()
	case g.expecting:
		return g.reload()
	}
	return g.fetch(false)
}

// keepUp judges the same work again after the base or the rules have changed.
func (g *gate) keepUp() tea.Cmd {
	if !g.outdated || g.judging || g.landing || g.work == nil || g.task.Work != g.work.Work {
		return nil
	}
	return tea.Batch(g.fetch(false), g.judge(api.Verdict))
}

func (g *gate) reader() *reader {
	if g.narrowed {
		return g.since
	}
	return g.whole
}

func (g *gate) press(msg tea.KeyPressMsg) tea.Cmd {
	g.touched, g.expecting = true, false
	switch k := keys(); {
	case key.Matches(msg, k.stop):
		return g.stop(g.task.Name)
	case key.Matches(msg, k.cancel) && g.judging:
		return widget.Call(g.caller, api.CancelGate, g.named(), nil)
	case key.Matches(msg, widget.Back):
		return g.goBack()
	case key.Matches(msg, k.help):
		g.showHelp(Keys())
	case key.Matches(msg, k.focus):
		g.cycle(msg.Mod.Contains(tea.ModShift))
	case key.Matches(msg, k.zoom):
		g.zoomed = !g.zoomed
	case key.Matches(msg, k.handoff):
		g.toggleStep(mergegate.StepHandoff)
	case key.Matches(msg, k.output):
		g.toggleStep(g.stepWithOutput())
	case g.landing:
		return g.navigate(msg)
	case key.Matches(msg, k.again):
		return g.again()
	case key.Matches(msg, k.shell):
		return g.openInWorktree(widget.Shell(g.task.Worktree))
	case key.Matches(msg, k.review):
		return g.askReviewers()
	case key.Matches(msg, k.compare):
		return g.compare()
	case key.Matches(msg, k.merge):
		return g.confirm(nil)
	case key.Matches(msg, k.propose):
		return widget.Call(g.caller, api.Destination, g.named(), func(push api.Push) tea.Cmd { return g.confirm(&push) })
	case key.Matches(msg, k.send):
		return g.sendComments()
	case key.Matches(msg, k.sendBack):
		return g.sendBack("")
	case key.Matches(msg, k.comment) && g.onSteps():
		return g.sendBack(g.step)
	case key.Matches(msg, k.comment):
		return g.comment()
	case key.Matches(msg, k.allow):
		return g.allow()
	case key.Matches(msg, k.drop):
		return g.drop()
	case key.Matches(msg, k.edit):
		return g.openInWorktree(widget.Editor(g.task.Worktree, g.reader().Spot().Path, g.reader().NearestLine()))
	default:
		return g.navigate(msg)
	}
	return nil
}

func (g *gate) openInWorktree(open tea.Cmd) tea.Cmd {
	if g.task.Worktree == "" {
		return g.say(g.task.Name + " has no worktree now.")
	}
	g.expecting = true
	return open
}

// again shows the newest work and judges it, running anew what has failed.
func (g *gate) again() tea.Cmd {
	g.touched, g.detail = false, detail{}
	if g.newer != nil {
		g.focus = inDiff
	}
	return tea.Batch(g.fetch(true), g.judge(api.Gate))
}

func (g *gate) onSteps() bool { return g.focus == inSteps || g.focus == inDetail }

func (g *gate) cycle(backward bool) {
	switch {
	case g.focus == inDetail:
		g.focus = inDiff
	case backward:
		g.focus = [...]area{inDiff: inFiles, inSteps: inDiff, inFiles: inSteps}[g.focus]
	default:
		g.focus = [...]area{inDiff: inSteps, inSteps: inFiles, inFiles: inDiff}[g.focus]
	}
	if failed := g.failed(); g.focus == inSteps && len(failed) > 0 {
		g.showStep(failed[0].Name, inSteps)
	}
}

// navigate takes the keys that only move about.
func (g *gate) navigate(msg tea.KeyPressMsg) tea.Cmd {
	k, way := keys(), 0
	if key.Matches(msg, widget.LineDown) {
		way = 1
	} else if key.Matches(msg, widget.LineUp) {
		way = -1
	}
	switch {
	case g.focus == inSteps && way != 0:
		steps := g.steps()
		at := slices.IndexFunc(steps, func(s mergegate.Step) bool { return s.Name == g.step })
		g.showStep(steps[max(min(at+way, len(steps)-1), 0)].Name, inSteps)
	case g.focus == inSteps && key.Matches(msg, k.open):
		g.focus = inDetail
	case g.onSteps() && g.detail.Update(msg):
	case g.focus == inFiles && way != 0:
		g.moveInFiles(way)
	case g.focus != inDiff && key.Matches(msg, k.open):
		g.focus = inDiff
	case key.Matches(msg, k.seen):
		return g.toggleSeen()
	case key.Matches(msg, k.whole):
		return g.toggleWhole()
	default:
		g.focus = inDiff
		switch {
		case key.Matches(msg, k.readOn):
			return g.readOn()
		case key.Matches(msg, k.nextNote) && !g.reader().NextNote():
			return g.say("There are no findings or comments in this diff.")
		}
		return g.reader().press(msg)
	}
	return nil
}

func (g *gate) point(mouse tea.Mouse) {
	g.touched = true
	click := mouse.Button == tea.MouseLeft
	at := g.places
	switch row := mouse.Y - at.filesTop; {
	case click && mouse.Y < len(at.steps) && mouse.Y >= 0 && mouse.X < at.stepsWidth:
		g.showStep(at.steps[mouse.Y], inSteps)
	case click && row >= 0 && row < len(at.files) && mouse.X < at.filesWidth:
		g.focus = inFiles
		g.showFile(at.files[row])
	case g.onSteps():
		g.detail.Scroll(widget.WheelLines(mouse))
	default:
		g.focus = inDiff
		g.reader().point(mouse, mouse.Y-at.diffTop)
	}
}

func (g *gate) goBack() tea.Cmd {
	switch {
	case g.zoomed:
		g.zoomed = false
		return nil
	case len(g.comments) > 0:
		return g.ask("Comments not sent", g.task.Name+" has not been sent your "+g.commentCount()+".",
			widget.Answer{Key: keys().send, Does: "send", Do: g.sendComments},
			widget.Answer{Key: widget.Bind("D", ""), Does: "throw away", Do: g.back})
	}
	return g.back()
}

func (g *gate) compare() tea.Cmd {
	if len(g.task.Rivals) == 0 {
		return g.say(g.task.Name + " has no rivals. Fork it to start one.")
	}
	if len(g.pages) > 1 {
		return g.goBack()
	}
	return widget.Call(g.caller, api.Look, g.named(), func(view api.View) tea.Cmd {
		unrelated := func(t api.Task) bool { return t.Name != g.task.Name && !slices.Contains(g.task.Rivals, t.Name) }
		tasks := slices.DeleteFunc(view.Tasks, unrelated)
		g.pages = append(g.pages, newRivals(g.Desk, tasks))
		return g.page().start()
	})
}

func (d *Desk) stop(task string) tea.Cmd {
	return widget.Call(d.caller, api.Stop, api.StopRequest{Tasks: []string{task}}, func(api.None) tea.Cmd {
		return d.say(task + " is stopped. Its work is kept.")
	})
}
