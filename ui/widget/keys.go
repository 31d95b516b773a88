package widget

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/ui/theme"
)

// The keys that mean the same in every dialog.
var (
	Submit        = Bind("enter", "submit a form")
	NextField     = Bind("tab", "next field", "tab", "down")
	PreviousField = Bind("shift+tab", "previous field", "shift+tab", "up")
	Newline       = Bind("ctrl+j", "new line; also shift+enter", "ctrl+j", "shift+enter", "alt+enter")
	Yes           = Bind("y", "say yes to a question")
	No            = Bind("n", "say no")
	// Cancel is for where text is typed, and Back for everywhere else.
	Cancel = Bind("esc", "cancel", "esc", "ctrl+c")
	Back   = Bind("esc", "go back; also q", "esc", "q", "ctrl+c")
)

// Bind makes a key binding. With no keys, the label is the key.
func Bind(label, does string, keys ...string) key.Binding {
	if len(keys) == 0 {
		keys = []string{label}
	}
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, does))
}

// Hint describes a binding in fewer words than the help does.
func Hint(b key.Binding, does string) theme.Hint { return theme.Hint{Key: b.Help().Key, Does: does} }

// Pressed reports whether msg is a key of one of the bindings.
func Pressed(msg tea.Msg, bindings ...key.Binding) bool {
	press, ok := msg.(tea.KeyPressMsg)
	return ok && key.Matches(press, bindings...)
}
