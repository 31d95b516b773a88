package plain

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// WrapWords breaks lines only at spaces. The library alone would split paths and flags at hyphens.
func WrapWords(text string, width int) string {
	const standIn = "\ue000"
	return strings.ReplaceAll(ansi.Wordwrap(strings.ReplaceAll(text, "-", standIn), width, ""), standIn, "-")
}
