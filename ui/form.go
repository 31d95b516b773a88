package ui

import (
	"image"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
)

// form is a dialog of fields. It closes when submitted, so that no slow request
// holds the keys, and comes back with all that was typed if it is refused.
type form struct {
	title, does string
	intro       string
	fields      []*field
	focus       int
	// submit may move the focus instead, and leave the form open, by returning nil.
	submit  func(*form) tea.Cmd
	problem string
	sentAt  int // the model's count of inputs when it was submitted
}

type field struct {
	label, help string
	lines       int
	area        textarea.Model
}

func newField(label, placeholder, help string, lines int) *field {
	area := textarea.New()
	area.Prompt, area.Placeholder, area.ShowLineNumbers = "", plain.Line(placeholder), false
	area.CharLimit, area.MaxHeight = 0, 0
	area.KeyMap.InsertNewline = formKeys.newline
	area.KeyMap.InsertNewline.SetEnabled(lines > 1)
	area.KeyMap.Paste.SetEnabled(false) // it would start a program; the terminal's own paste works
	area.SetVirtualCursor(false)
	area.Focus()
	return &field{label: label, help: help, lines: lines, area: area}
}

func (f *field) text() string { return strings.TrimSpace(f.area.Value()) }

// words splits a field at spaces.
func (f *field) words() []string {
	words := strings.Fields(f.text())
	for i := range words {
		words[i] = strings.TrimSuffix(words[i], ",")
	}
	return words
}

func (m *model) open(f *form) {
	if draft := m.drafts[f.title]; draft != nil {
		delete(m.drafts, f.title)
		f = draft
	}
	m.dialog = f
}

// send makes a form's request.
func send[Params, Result any](m *model, f *form, method api.Method[Params, Result], params Params, done func(Result) tea.Cmd) tea.Cmd {
	return try(m, method, params, done, func(err error) tea.Cmd { return m.refuse(f, err) })
}

// refuse reopens a form with its error, unless the person has moved on: their
// next key is then meant for something else.
func (m *model) refuse(f *form, err error) tea.Cmd {
	f.problem = err.Error()
	if m.inputs == f.sentAt {
		m.dialog, m.notice = f, notice{}
		return nil
	}
	m.drafts[f.title] = f
	return m.complain(err)
}

func (f *form) update(m *model, msg tea.Msg) tea.Cmd {
	current := f.fields[f.focus]
	press, _ := msg.(tea.KeyPressMsg)
	within := current.area.LineCount() > 1 && (press.Code == tea.KeyUp || press.Code == tea.KeyDown)
	switch {
	case key.Matches(press, formKeys.cancel):
		m.dialog = nil
	case key.Matches(press, formKeys.submit):
		f.sentAt, f.problem = m.inputs, ""
		cmd := f.submit(f)
		if cmd != nil && m.dialog == dialog(f) {
			m.dialog = nil
		}
		return cmd
	case key.Matches(press, formKeys.next) && !within:
		f.focus = (f.focus + 1) % len(f.fields)
	case key.Matches(press, formKeys.previous) && !within:
		f.focus = (f.focus + len(f.fields) - 1) % len(f.fields)
	default:
		if paste, ok := msg.(tea.PasteMsg); ok {
			msg = tea.PasteMsg{Content: strings.ReplaceAll(paste.Content, "\r\n", "\n")}
		}
		current.area, _ = current.area.Update(msg) // its commands only blink a cursor of its own
	}
	return nil
}

func (f *form) view(m *model, room image.Point) (string, *tea.Cursor) {
	look := m.look
	box := theme.Box{Width: min(room.X, 74), Title: f.title}
	width, labels := box.Width-2*margin, 2
	if len(f.fields) > 1 {
		labels = 14
	}
	var lines []string
	if f.intro != "" {
		lines = append(wrap(f.intro, width), "")
	}
	var cursor *tea.Cursor
	ink := textarea.StyleState{Placeholder: look.Border}
	for i, field := range f.fields {
		field.area.SetStyles(textarea.Styles{Focused: ink})
		field.area.SetWidth(max(width-labels, 4))
		field.area.SetHeight(field.lines)
		label := "  " + look.Dim.Render(field.label)
		if i == f.focus {
			label, cursor = look.Key.Render("› "+field.label), field.area.Cursor()
			cursor.X, cursor.Y = cursor.X+margin+labels, cursor.Y+len(lines)+1
		}
		for line := range strings.SplitSeq(field.area.View(), "\n") {
			lines, label = append(lines, theme.Fit(label, labels)+line), ""
		}
	}
	note, style := f.fields[f.focus].help, look.Dim
	if f.problem != "" {
		note, style = "✗ "+f.problem, look.Bad
	}
	if note != "" {
		lines = append(lines, "")
		for _, line := range wrap(note, width) {
			lines = append(lines, style.Render(line))
		}
	}
	if len(lines)+4 <= room.Y {
		cursor.Y++
	}
	hints := []theme.Hint{hint(formKeys.submit, f.does)}
	if len(f.fields) > 1 {
		hints = append(hints, hint(formKeys.next, "next field"))
	}
	if f.fields[f.focus].lines > 1 {
		hints = append(hints, hint(formKeys.newline, "new line"))
	}
	return m.frame(box, lines, room, append(hints, hint(formKeys.cancel, "cancel"))...), cursor
}

// question is a form with one field, which may not be left empty.
func question(title, does string, only *field, submit func(f *form, text string) tea.Cmd) *form {
	return &form{title: title, does: does, fields: []*field{only}, submit: func(f *form) tea.Cmd {
		if only.text() == "" {
			return nil
		}
		return submit(f, only.text())
	}}
}
