package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/key"

	"sluice/fault"
	"sluice/plan"
	"sluice/ui/widget"
)

// leaveBinding makes the leave keys from the personal config. A name that no
// key press can match would shut the user inside a pane.
func leaveBinding(names []string) (key.Binding, error) {
	if len(names) == 0 {
		return typingKeys.leave, nil
	}
	var keys []string
	for _, name := range names {
		stroke := keystroke(name)
		if stroke == "" {
			return key.Binding{}, fault.Misuse(`%q under [keys] in %s can't be a leave key. `+
				`Name a chord or a function key, such as "ctrl+g", "alt+q" or "f12"`, name, plan.ConfigPath())
		}
		keys = append(keys, stroke)
	}
	return widget.Bind(strings.Join(keys, " or "), typingKeys.leave.Help().Desc, keys...), nil
}

// keystroke spells a key's name as Bubble Tea does, or returns "".
func keystroke(name string) string {
	parts := strings.Split(strings.ToLower(strings.ReplaceAll(name, " ", "")), "+")
	given, base := parts[:len(parts)-1], parts[len(parts)-1]
	modifiers := slices.DeleteFunc([]string{"ctrl", "alt", "shift"}, func(m string) bool { return !slices.Contains(given, m) })
	alone := slices.Contains(strings.Fields("esc f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 insert home end pgup pgdown"), base)
	chord := slices.Contains(given, "ctrl") || slices.Contains(given, "alt")
	named := utf8.RuneCountInString(base) == 1 || slices.Contains(strings.Fields("space enter tab up down left right"), base)
	if len(modifiers) != len(given) || !alone && (!chord || !named) {
		return ""
	}
	return strings.Join(append(modifiers, base), "+")
}
