package review

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/mergegate"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/ui/widget"
)

func (g *gateView) press(msg tea.KeyPressMsg) tea.Cmd {
	g.userMoved, g.userEditing = true, false
	switch k := keys(); {
	case key.Matches(msg, k.stop):
		return g.stop(g.task.Name)
	case key.Matches(msg, k.cancel) && g.gateRunning:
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
	case g.merging:
		return g.navigate(msg)
	case key.Matches(msg, k.again):
		return g.rerun()
	case key.Matches(msg, k.shell):
		return g.openInWorktree(widget.Shell(g.task.Worktree))
	case key.Matches(msg, k.review):
		return g.askReviewers()
	case key.Matches(msg, k.compare):
		return g.compare()
	case key.Matches(msg, k.merge) && g.view.Deliver != plan.DeliverPR:
		return g.offerToPull()
	case key.Matches(msg, k.merge, k.pullRequest):
		return widget.Call(g.caller, api.Destination, g.named(), func(push api.Push) tea.Cmd { return g.confirm(&push) })
	case key.Matches(msg, k.pull):
		return g.askToPull()
	case key.Matches(msg, k.send):
		return g.sendComments()
	case key.Matches(msg, k.sendBack):
		return g.sendBack("")
	case key.Matches(msg, k.comment) && g.onSteps():
		return g.sendBack(g.step)
	case key.Matches(msg, k.comment):
		return g.comment()
	case key.Matches(msg, k.grant):
		return g.grant()
	case key.Matches(msg, k.apply):
		return g.apply()
	case key.Matches(msg, k.drop):
		return g.drop()
	case key.Matches(msg, k.edit):
		return g.openInWorktree(widget.Editor(g.task.Worktree, g.diffPane().Spot().Path, g.diffPane().NearestLine()))
	default:
		return g.navigate(msg)
	}
	return nil
}

func (g *gateView) openInWorktree(open tea.Cmd) tea.Cmd {
	if g.task.Worktree == "" {
		return g.showNotice(g.task.Name + " has no worktree now.")
	}
	g.userEditing = true
	return open
}

func (g *gateView) cycle(backward bool) {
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
func (g *gateView) navigate(msg tea.KeyPressMsg) tea.Cmd {
	k, direction := keys(), 0
	if key.Matches(msg, widget.LineDown) {
		direction = 1
	} else if key.Matches(msg, widget.LineUp) {
		direction = -1
	}
	switch {
	case g.focus == inSteps && direction != 0:
		steps := g.steps()
		at := slices.IndexFunc(steps, func(s mergegate.Step) bool { return s.Name == g.step })
		g.showStep(steps[max(min(at+direction, len(steps)-1), 0)].Name, inSteps)
	case g.focus == inSteps && key.Matches(msg, k.open):
		g.focus = inDetail
	case g.onSteps() && g.detail.Update(msg):
	case g.focus == inFiles && direction != 0:
		g.moveInFiles(direction)
	case g.focus != inDiff && key.Matches(msg, k.open):
		g.focus = inDiff
	case key.Matches(msg, k.seen):
		return g.toggleSeen()
	case key.Matches(msg, k.whole):
		return g.toggleWhole()
	default:
		g.focus = inDiff
		switch {
		case key.Matches(msg, k.nextUnseen):
			return g.nextUnseen()
		case key.Matches(msg, k.nextNote) && !g.diffPane().NextNote():
			return g.showNotice("There are no findings or comments in this diff.")
		}
		return g.diffPane().press(msg)
	}
	return nil
}

func (g *gateView) handleMouse(mouse tea.Mouse) {
	g.userMoved = true
	click := mouse.Button == tea.MouseLeft
	at := g.clickAreas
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
		g.diffPane().handleMouse(mouse, mouse.Y-at.diffTop)
	}
}

func (g *gateView) goBack() tea.Cmd {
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
