// Package theme is how Sluice looks: its colours for light, dark and
// colourless terminals, its symbols, its boxes and its figures. Nothing here is
// told by colour alone.
package theme

import (
	"image/color"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"sluice/mergegate"
)

// Theme is the set of styles for one kind of terminal. Ordinary text keeps the
// terminal's own colours. Share it by pointer: the styles are large.
type Theme struct {
	Dark  bool // the background is dark
	Color bool // false under NO_COLOR
	// Profile is how many colours the terminal has.
	Profile colorprofile.Profile

	Plain    lipgloss.Style
	Strong   lipgloss.Style // names and headings
	Dim      lipgloss.Style // secondary text
	Border   lipgloss.Style // rules and boxes that have no focus
	Accent   lipgloss.Style // focus, and work in progress
	Key      lipgloss.Style // a key's name in a hint
	Good     lipgloss.Style
	Warn     lipgloss.Style
	Bad      lipgloss.Style
	Typing   lipgloss.Style // whatever says that keys go to an agent
	Selected lipgloss.Style // the current row of a list; give it unstyled text
	Strip    lipgloss.Style // a faint background that sets our words apart from an agent's
	Match    lipgloss.Style // a search hit
}

// New returns the theme for a dark or light terminal, with or without colour.
func New(dark, colored bool) *Theme {
	t := &Theme{Dark: dark, Color: colored, Profile: colorprofile.TrueColor}
	plain := lipgloss.NewStyle()
	fg := func(light, dark string) lipgloss.Style { return plain.Foreground(t.Pick(light, dark)) }
	t.Plain, t.Strong = plain, plain.Bold(true)
	t.Dim, t.Border = fg("242", "246"), fg("248", "240")
	t.Accent, t.Key = fg("25", "75"), fg("25", "75").Bold(true)
	t.Good, t.Warn, t.Bad = fg("28", "114"), fg("130", "215"), fg("160", "203")
	t.Typing = fg("91", "177")
	// These bring their own foreground, in case the terminal never said which background it has.
	t.Selected = fg("235", "253").Background(t.Pick("254", "237")).Bold(true)
	t.Strip = fg("235", "253").Background(t.Pick("255", "235"))
	t.Match = fg("16", "16").Background(t.Pick("222", "222"))
	if !colored {
		t.Dim, t.Border = plain.Faint(true), plain.Faint(true)
		t.Warn, t.Bad = t.Strong, t.Strong
		t.Profile = colorprofile.ASCII
		t.Selected, t.Match = plain.Reverse(true), plain.Reverse(true).Underline(true)
	}
	return t
}

// Pick chooses between two colours, each a palette index or "#rrggbb". Under
// NO_COLOR it gives no colour.
func (t *Theme) Pick(light, dark string) color.Color {
	switch {
	case !t.Color:
		return lipgloss.NoColor{}
	case t.Dark:
		return lipgloss.Color(dark)
	}
	return lipgloss.Color(light)
}

// Badge renders text as a solid label in a style's colour.
func Badge(style lipgloss.Style, text string) string {
	return style.Reverse(true).Bold(true).Render(" " + text + " ")
}

// Mark is a symbol, the word that goes with it, and their style.
type Mark struct {
	Symbol, Word string
	Style        lipgloss.Style
}

// Icon renders the symbol alone.
func (m Mark) Icon() string { return m.Style.Render(m.Symbol) }

// String renders the symbol and the word.
func (m Mark) String() string { return m.Style.Render(m.Symbol + " " + m.Word) }

// State returns the mark of a task's state, named as in the JSON.
func (t *Theme) State(state string) Mark {
	switch state {
	case "queued":
		return Mark{"◌", state, t.Dim}
	case "starting":
		return Mark{"◐", state, t.Accent}
	case "working":
		return Mark{"●", state, t.Accent}
	case "idle":
		return Mark{"○", state, t.Plain}
	case "blocked":
		return Mark{"?", "needs you", t.Warn.Bold(true)}
	case "held":
		return Mark{"‖", state, t.Warn}
	case "ready":
		return Mark{"✓", state, t.Good.Bold(true)}
	case "merged":
		return Mark{"◆", state, t.Good}
	case "done":
		return Mark{"✓", state, t.Good}
	case "stopped":
		return Mark{"■", state, t.Dim}
	case "failed":
		return Mark{"✗", state, t.Bad}
	case "discarded":
		return Mark{"−", state, t.Dim}
	}
	return Mark{"~", "unknown", t.Dim}
}

// Step returns the mark of a step or a check of the gate.
func (t *Theme) Step(status mergegate.Status) Mark {
	word := string(status)
	switch status {
	case mergegate.Pass:
		return Mark{"✓", word, t.Good}
	case mergegate.Warn:
		return Mark{"!", word, t.Warn}
	case mergegate.Fail:
		return Mark{"✗", word, t.Bad}
	case mergegate.Running:
		return Mark{"◐", word, t.Accent}
	case mergegate.Waiting:
		return Mark{"◌", word, t.Dim}
	}
	return Mark{"·", word, t.Dim}
}
