package ui

import (
	"sluice/ui/widget"
)

func (m *model) help() *widget.Page {
	return &widget.Page{Title: "Keys", MaxWidth: 154, AlsoCloses: dashboardKeys.help, Text: func(width int) []string {
		var lines []string
		for _, screen := range screens(m.leave) {
			lines = append(lines, "", m.theme.Strong.Render(screen.Name))
			lines = append(lines, widget.HelpTable(m.theme, screen.Keys, width)...)
		}
		return lines[1:]
	}}
}
