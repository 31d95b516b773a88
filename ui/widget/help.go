package widget

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/help"
	"charm.land/bubbles/v2/key"
	"charm.land/lipgloss/v2"

	"sluice/ui/theme"
)

// HelpTable sets bindings in as many columns as fit. None is left out for lack of width.
func HelpTable(t *theme.Theme, bindings []key.Binding, width int) []string {
	const mostColumns = 5
	table, text := help.Model{FullSeparator: "  ", Styles: help.Styles{FullKey: t.Key}}, ""
	for columns := min(len(bindings), mostColumns); columns > 0; columns-- {
		text = table.FullHelpView(slices.Collect(slices.Chunk(bindings, (len(bindings)+columns-1)/columns)))
		if lipgloss.Width(text) <= width {
			break
		}
	}
	return strings.Split(text, "\n")
}
