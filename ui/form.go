package ui

import (
	tea "charm.land/bubbletea/v2"

	"sluice/supervisor/api"
	"sluice/ui/keymap"
	"sluice/ui/widget"
)

const (
	formWidth     = 68
	questionWidth = 58
	// messageLines is the height of a field for a few sentences.
	messageLines = 4
)

// ask opens a question that only y accepts.
func (m *model) ask(title, does, text string, yes func() tea.Cmd) {
	question := widget.Question(title, text, widget.Answer{Key: keymap.Yes, Does: does, Do: yes})
	question.MaxWidth = questionWidth
	m.dialog = question
}

// openForm opens a form, or in its place an earlier one with the same ID that was refused.
func (m *model) openForm(f *widget.Form) {
	if draft := m.drafts[f.ID]; draft != nil {
		delete(m.drafts, f.ID)
		f = draft
	}
	f.MaxWidth = formWidth
	m.dialog = f
}

// keepDraftUntil keeps a submitted form as a draft, so that esc at the question after it loses nothing.
// It returns answer, made to drop the draft.
func (m *model) keepDraftUntil(f *widget.Form, answer func() tea.Cmd) func() tea.Cmd {
	m.drafts[f.ID] = f
	return func() tea.Cmd {
		delete(m.drafts, f.ID)
		return answer()
	}
}

// submit makes a form's request.
func submit[P, R any](m *model, f *widget.Form, method api.Method[P, R], params P, done func(R) tea.Cmd) tea.Cmd {
	refused := m.reopenOnError(f)
	return widget.Try(m.caller, method, params, func(result R, err error) tea.Cmd {
		if err != nil {
			return refused(err)
		}
		return done(result)
	})
}

// reopenOnError returns a function that reopens a form, just submitted, with an
// error. If the user has moved on by then, their next key is meant for something
// else, and the form is kept as a draft.
func (m *model) reopenOnError(f *widget.Form) func(error) tea.Cmd {
	submittedAt := m.inputs
	return func(err error) tea.Cmd {
		f.Problem = err.Error()
		if m.inputs == submittedAt {
			m.dialog, m.notice = f, notice{}
			return nil
		}
		m.drafts[f.ID] = f
		return m.showError(err)
	}
}

// textForm is a form with one field, which may not be left empty.
func textForm(id widget.FormID, title, does, help string, send func(f *widget.Form, text string) tea.Cmd) *widget.Form {
	field := widget.NewTextArea("", "")
	f := &widget.Form{ID: id, Title: title, Does: does, Rows: []widget.Row{{Field: field, Help: help, Lines: messageLines}}}
	f.Missing = func() *widget.Field {
		if field.Text() == "" {
			return field
		}
		return nil
	}
	f.Submit = func() tea.Cmd { return send(f, field.Text()) }
	return f
}
