package widget

import (
	"cmp"
	"image"
	"slices"

	tea "charm.land/bubbletea/v2"

	"sluice/ui/keymap"
	"sluice/ui/theme"
)

// Form is a dialog of fields. It closes when submitted, so that no slow request
// holds the keys. Opened again, it still has all that was typed.
type Form struct {
	ID       FormID
	Title    string
	Does     string // what enter does, in a word
	Intro    string
	Status   func() string // for the frame's top right, safe to print; may be nil
	MaxWidth int           // 0 for all the room
	Rows     []Row
	Focus    int
	// Missing returns a field that must be filled in before the form is submitted, if any.
	Missing func() *Field
	Submit  func() tea.Cmd
	// Problem is shown in place of the help, until the form is submitted again.
	Problem string
	// Folded is how many of the last rows are out of sight until the focus reaches one. More stands in for them.
	Folded int
	More   string
	// Cancelled, if set, is called when the form is left without being submitted.
	Cancelled func() tea.Cmd
}

// FormID tells a form from all others: by the action that opens it, and the task or inbox item that it is for.
type FormID struct {
	Action *keymap.Action
	Task   string
	Item   int
}

// Row is a field of a form.
type Row struct {
	*Field
	Label, Help string
	// It has Lines lines, by default one, and grows with its text up to MaxLines.
	Lines, MaxLines int
	// Choice, if set, takes the keys and the room of the field, which stays empty.
	Choice *Choice
	// The rest may be nil.
	Entered  func() tea.Cmd // called when it gets the focus
	Complete func() bool    // adds to the text, in place of a move to the next row, and reports whether it did
	// Remark says something of the text in place of the help. A warning also shows while another row has the focus.
	Remark func(focused bool) (text string, warning bool)
}

// Update implements Dialog.
func (f *Form) Update(msg tea.Msg) Action {
	current := f.Rows[f.Focus]
	press, _ := msg.(tea.KeyPressMsg)
	// Up and down stay within a field of several lines.
	within := len(f.Rows) == 1 || current.area.LineCount() > 1
	switch {
	case keymap.Cancels(msg):
		return Action{Close: true, Do: f.Cancelled}
	case keymap.Open.Is(msg):
		return f.submit()
	case keymap.Next.Is(msg) && current.Complete != nil && current.Complete():
	case keymap.Next.Is(msg), press.Code == tea.KeyDown && !within:
		return f.focus((f.Focus + 1) % len(f.Rows))
	case keymap.Previous.Is(msg), press.Code == tea.KeyUp && !within:
		return f.focus((f.Focus + len(f.Rows) - 1) % len(f.Rows))
	case current.Choice != nil:
		current.Choice.update(press)
	default:
		current.Update(msg)
	}
	return Action{}
}

func (f *Form) focus(row int) Action {
	if f.Focus = row; row >= len(f.Rows)-f.Folded {
		f.Folded = 0
	}
	return Action{Do: f.Rows[row].Entered}
}

// Blank reports whether nothing is typed in any field.
func (f *Form) Blank() bool {
	return !slices.ContainsFunc(f.Rows, func(row Row) bool { return row.Text() != "" })
}

func (f *Form) submit() Action {
	f.Problem = ""
	if f.Missing != nil {
		if missing := f.Missing(); missing != nil {
			return f.focus(slices.IndexFunc(f.Rows, func(row Row) bool { return row.Field == missing }))
		}
	}
	return Action{Close: true, Do: f.Submit}
}

// View implements Dialog.
func (f *Form) View(t *theme.Theme, room image.Point) Content {
	content := Content{Title: f.Title, Width: limitWidth(room.X, f.MaxWidth), Hints: f.hints()}
	if f.Status != nil {
		content.Status = f.Status()
	}
	labelWidth := 2
	if len(f.Rows) > 1 {
		labelWidth = 14
	}
	if f.Intro != "" {
		content.Lines = append(Wrap(f.Intro, content.Width), "")
	}
	focusEnd := 0
	for i, row := range f.Rows[:len(f.Rows)-f.Folded] {
		lines := row.View(t, content.Width-labelWidth, cmp.Or(row.Lines, 1), min(row.MaxLines, room.Y))
		if row.Choice != nil {
			lines = row.Choice.view(t, content.Width-labelWidth, i == f.Focus)
		}
		label := "  " + t.Dim.Render(row.Label)
		if i == f.Focus {
			label, focusEnd = t.Key.Render("› "+row.Label), len(content.Lines)+len(lines)
		}
		if i == f.Focus && row.Choice == nil {
			content.Cursor = MoveCursor(row.Cursor(), labelWidth, len(content.Lines))
		}
		for _, line := range lines {
			content.Lines, label = append(content.Lines, theme.Fit(label, labelWidth)+line), ""
		}
	}
	if f.Folded > 0 {
		content.Lines = append(content.Lines, t.Dim.Render(theme.Fit("  More ▸", labelWidth)+theme.Cut(f.More, content.Width-labelWidth)))
	}
	// On a low screen the rows scroll, so that the note and the focus stay in sight.
	note := f.note(t, content.Width)
	if fit := max(room.Y-len(note), min(room.Y, 4), 1); len(content.Lines) > fit && len(f.Rows) > 1 {
		top := max(focusEnd-fit, 0)
		content.Lines, content.Cursor = content.Lines[top:top+fit], MoveCursor(content.Cursor, 0, -top)
	}
	content.Lines = append(content.Lines, note...)
	return content
}

func (f *Form) note(t *theme.Theme, width int) (lines []string) {
	note, style := f.Rows[f.Focus].Help, t.Dim
	for i, row := range f.Rows {
		if row.Remark == nil {
			continue
		}
		if text, warning := row.Remark(i == f.Focus); warning {
			note, style = "! "+text, t.Warn
		} else if text != "" && i == f.Focus {
			note = text
		}
	}
	if f.Problem != "" {
		note, style = "✗ "+f.Problem, t.Bad
	}
	if note == "" {
		return nil
	}
	for _, line := range Wrap(note, width) {
		lines = append(lines, style.Render(line))
	}
	return append([]string{""}, lines...)
}

func (f *Form) hints() []theme.Hint {
	hints := []theme.Hint{keymap.Open.Hint(f.Does)}
	if len(f.Rows) > 1 {
		hints = append(hints, keymap.Next.Hint("next field"))
	}
	if f.Rows[f.Focus].multiline {
		hints = append(hints, keymap.Newline.Hint("new line"))
	}
	if f.Cancelled != nil {
		return append(hints, keymap.Back.Hint("later"))
	}
	return append(hints, keymap.Back.Hint("cancel"))
}
