package ui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/keymap"
	"sluice/ui/widget"
)

// plannerPages are the planner's pages that were last opened.
type plannerPages struct{ waiting, draft *widget.Page }

// openPlanner asks for a goal, or shows the draft that is kept.
func (m *model) openPlanner() tea.Cmd {
	if m.view.Draft != nil {
		return m.reloadDraft()
	}
	const help = "A model reads the repository and drafts tasks. Nothing starts until you approve them."
	id := widget.FormID{Action: keymap.Planner}
	m.openForm(textForm(id, "Goal for the planner", "plan", help, func(f *widget.Form, text string) tea.Cmd {
		return m.askPlanner(f, api.DraftRequest{Goal: text, Detach: true})
	}))
	return nil
}

// draftHint says what the planner's key does now.
func (m *model) draftHint() string {
	switch {
	case m.view.Draft == nil:
		return "have a goal split into tasks"
	case m.view.Draft.Planning:
		return "see the planner at work"
	}
	return "read the draft"
}

func (m *model) askPlanner(f *widget.Form, request api.DraftRequest) tea.Cmd {
	m.awaitPlanner()
	refused := m.reopenOnError(f)
	return widget.Try(m.caller, api.Draft, request, func(drafted api.Drafted, err error) tea.Cmd {
		if err == nil && len(drafted.Needs) == 0 {
			return m.showDraft(drafted)
		}
		waiting := m.showsPage(m.planner.waiting)
		if waiting {
			m.dialog = nil
		}
		if err != nil {
			return refused(err)
		}
		m.drafts[f.ID] = f // so that a no loses nothing
		if !waiting {
			return m.showNotice("The planner needs your approval of a command. Press " + keymap.Planner.Key() + ".")
		}
		text := "To ask the planner, the plan runs what you have not yet approved:\n"
		for _, command := range drafted.Needs {
			text += "\n" + command.For + ": " + command.Run
		}
		m.ask("Run this?", "run it", text, func() tea.Cmd {
			delete(m.drafts, f.ID)
			request.Approved = drafted.Needs
			return m.askPlanner(f, request)
		})
		return nil
	})
}

func (m *model) showsPage(page *widget.Page) bool {
	shown, open := m.dialog.(*widget.Page)
	return open && shown == page
}

// awaitPlanner opens the page that the draft takes the place of.
func (m *model) awaitPlanner() {
	text := "It reads the repository, and a critic then checks its draft. That can take minutes, and goes on if you leave."
	page := widget.Question("The planner is at work", text, widget.Answer{Key: keymap.Discard, Does: "stop and discard", Do: m.discardDraft})
	page.MaxWidth, page.Leaves, m.dialog = questionWidth, "back", page
	m.planner.waiting = page
}

func (m *model) reloadDraft() tea.Cmd {
	asked := m.inputs
	if m.view.Draft != nil && m.view.Draft.Planning {
		m.awaitPlanner()
	}
	return widget.Try(m.caller, api.ShowDraft, api.None{}, func(drafted api.Drafted, err error) tea.Cmd {
		switch {
		case err != nil && m.inputs != asked: // it was discarded meanwhile
			return nil
		case err != nil:
			return m.showError(err)
		case m.inputs == asked && m.dialog == nil:
			m.awaitPlanner()
		}
		return m.showDraft(drafted)
	})
}

// showDraft opens the draft for a user who waits for it, and tells one who has moved on.
func (m *model) showDraft(drafted api.Drafted) tea.Cmd {
	switch {
	case drafted.Notes.Goal == "" || m.showsPage(m.planner.draft):
		return nil
	case !m.showsPage(m.planner.waiting):
		return m.showNotice("The planner has answered. Press " + keymap.Planner.Key() + " to read it.")
	}
	page := &widget.Page{Title: "The planner's draft", MaxWidth: 104, Leaves: "later", AlsoCloses: keymap.Planner}
	m.planner.draft = page
	page.Text = func(width int) []string { return m.draftLines(drafted, width) }
	offer := func(when bool, key *keymap.Action, does string, do func() tea.Cmd) {
		if when {
			page.Answers = append(page.Answers, widget.Answer{Key: key, Does: does, Do: do})
		}
	}
	offer(drafted.CanLaunch(), keymap.Yes, "start "+plain.Count(len(drafted.Summary.Tasks), "task"), func() tea.Cmd {
		return m.launch(api.LaunchPreview{Digest: drafted.Summary.Digest}, api.LaunchRequest{File: drafted.File}, m.showError)
	})
	offer(true, keymap.Send, "answer", func() tea.Cmd { m.openForm(m.replyForm(drafted)); return nil })
	offer(drafted.File != "", keymap.Edit, "edit", func() tea.Cmd { return m.editDraft(drafted.File) })
	offer(true, keymap.Discard, "discard", func() tea.Cmd {
		m.ask("Discard the draft?", "discard", "The planner then starts from a new goal.", m.discardDraft)
		return nil
	})
	m.dialog = page
	return nil
}

func (m *model) draftLines(drafted api.Drafted, width int) (lines []string) {
	for _, problem := range []string{drafted.Problem, drafted.Invalid} {
		if problem == "" {
			continue
		}
		for _, line := range widget.Wrap("! "+problem, width) {
			lines = append(lines, m.theme.Warn.Render(line))
		}
		lines = append(lines, "")
	}
	if drafted.CanLaunch() {
		return append(lines, m.summaryLines(drafted.Summary, width)...)
	}
	return append(lines, m.rowLines(drafted.Notes.Rows(width))...)
}

func (m *model) replyForm(drafted api.Drafted) *widget.Form {
	const help = "Say what should be different, and it drafts again."
	f := textForm(widget.FormID{Action: keymap.Send}, "Answer the planner", "revise", help, func(f *widget.Form, text string) tea.Cmd {
		return m.askPlanner(f, api.DraftRequest{Reply: text, Detach: true})
	})
	f.Intro = plain.Clip(strings.TrimSpace(drafted.Problem+"\n"+strings.Join(drafted.Notes.Assumptions, "\n")), 400)
	return f
}

func (m *model) editDraft(file string) tea.Cmd {
	return func() tea.Msg {
		return widget.EditFile(file, func(err error) tea.Msg {
			return m.caller.Callback(func() tea.Cmd {
				if err != nil {
					return m.showError(fmt.Errorf("the editor failed: %w. Check $VISUAL and $EDITOR", err))
				}
				return m.reloadDraft()
			})
		})
	}
}

func (m *model) discardDraft() tea.Cmd {
	return widget.Call(m.caller, api.DiscardDraft, api.None{}, m.noticeOnSuccess("Discarded the draft."))
}
