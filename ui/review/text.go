package review

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// rule is a line across the screen, with a label at each end.
func (s *Screen) rule(width int, left, right string) string {
	bar := s.theme.Border.Render
	if left != "" {
		left = bar("─ ") + theme.Cut(left, width-4) + " "
	}
	right = theme.Cut(right, width-ansi.StringWidth(left)-4)
	if right != "" {
		right = " " + right + bar(" ─")
	}
	return left + bar(strings.Repeat("─", max(width-ansi.StringWidth(left+right), 0))) + right
}

// joinColumns sets two columns next to each other. The left one is width cells wide.
func (s *Screen) joinColumns(left, right []string, width int) []string {
	height := max(len(left), len(right))
	left, right = padLines(left, height), padLines(right, height)
	for y := range left {
		left[y] = theme.Fit(left[y], width) + s.theme.Border.Render("│") + right[y]
	}
	return left
}

func padLines(lines []string, height int) []string {
	out := make([]string, max(height, 0))
	copy(out, lines)
	return out
}

// paragraph makes anyone's text safe and wraps it, one cell in from each side.
func paragraph(text string, style lipgloss.Style, width int) []string {
	return labelledParagraph(" ", text, style, width)
}

// labelledParagraph is a paragraph whose first line follows a styled label.
func labelledParagraph(label, text string, style lipgloss.Style, width int) []string {
	indent := ansi.StringWidth(label)
	lines := widget.Wrap(text, max(width-indent-1, 8))
	for y, line := range lines {
		lines[y], label = label+style.Render(line), strings.Repeat(" ", indent)
	}
	return lines
}

// firstLine is the start of anyone's text, safe to print.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.ReplaceAll(plain.Text(line[:min(len(line), 1024)]), "\t", " ")
}

func listFew(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", plain.Line(strings.Join(names[:most], ", ")), len(names)-most)
	}
	return plain.Line(strings.Join(names, ", "))
}
