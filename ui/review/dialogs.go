package review

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/ui/widget"
)

func (s *Screen) ask(title, text string, answers ...widget.Answer) tea.Cmd {
	s.dialog = widget.Question(title, text, answers...)
	return nil
}

// prompt asks for some text, which may be empty.
func (s *Screen) prompt(title, does string, field *widget.Field, accept func(text string) tea.Cmd) {
	s.dialog = &widget.Form{
		Title: title, Does: does, Rows: []widget.Row{{Field: field, MaxLines: 6}},
		Submit: func() tea.Cmd { return accept(field.Text()) },
	}
}

func (s *Screen) showHelp(bindings []key.Binding) {
	s.dialog = &widget.Page{Title: "Keys", AlsoCloses: keys().help, Text: func(width int) []string {
		return widget.HelpTable(s.theme, slices.Concat(bindings, widget.PagingKeys()), width)
	}}
}
