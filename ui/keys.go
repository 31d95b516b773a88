package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/key"

	"sluice/fault"
	"sluice/plan"
	"sluice/ui/desk"
	"sluice/ui/widget"
)

// Screen is the keys that work in one place.
type Screen struct {
	Name string
	Keys []key.Binding
}

// Keys lists every binding, by screen. The help and the manual are made from it.
func Keys() []Screen { return screens(typingKeys.leave) }

func screens(leave key.Binding) []Screen {
	b, h, i := &boardKeys, &historyKeys, &inboxKeys
	return []Screen{
		{"Dashboard", []key.Binding{
			b.move, b.number, b.next, b.typeIn, b.zoom, b.history, b.details,
			b.stop, b.stopAll, b.pause, b.resume, b.budget, b.total, b.send,
			b.create, b.launch, b.fork, b.inbox, b.review, b.compare, b.undo, b.sync,
			b.edit, b.shell, b.discard, b.help, b.suspend, b.quit,
		}},
		{"Typing in a pane", []key.Binding{leave}},
		{"Inbox", []key.Binding{i.move, i.answer, i.write, i.pane, i.review, widget.Back}},
		{"History", []key.Binding{h.move, h.edge, h.search, h.again, h.mark, h.markLines, h.copy, b.zoom, b.stop, widget.Back}},
		{"Forms and questions", []key.Binding{
			widget.Submit, widget.NextField, widget.PreviousField, widget.Newline, widget.Yes, widget.Cancel,
		}},
		{"Scrolling, on every screen", widget.PagingKeys()},
		{"Gate view", desk.Keys()},
		{"Compare view", desk.CompareKeys()},
	}
}

var boardKeys = struct {
	move, number, next, typeIn, zoom, history, details       key.Binding
	stop, stopAll, pause, resume, budget, total, send        key.Binding
	create, launch, fork, inbox, review, compare, undo, sync key.Binding
	edit, shell, discard, help, suspend, quit                key.Binding
}{
	move:    widget.Bind("←↓↑→ hjkl", "select; or click", "left", "down", "up", "right", "h", "j", "k", "l"),
	number:  widget.Bind("1-9", "select by number", "1", "2", "3", "4", "5", "6", "7", "8", "9"),
	next:    widget.Bind("tab", "next that needs you"),
	typeIn:  widget.Bind("enter", "type in the pane"),
	zoom:    widget.Bind("z", "zoom the pane in or out"),
	history: widget.Bind("[", "history and search", "[", "pgup"),
	details: widget.Bind("v", "details of the task"),
	stop:    widget.Bind("x", "stop now; keep the work"),
	stopAll: widget.Bind("X", "stop all (asks)"),
	pause:   widget.Bind("space", "pause, or go on"),
	resume:  widget.Bind("r", "resume or restart"),
	budget:  widget.Bind("b", "change its budget"),
	total:   widget.Bind("B", "budget of all tasks"),
	send:    widget.Bind("s", "send it a message"),
	create:  widget.Bind("n", "new task"),
	launch:  widget.Bind("p", "launch the plan (asks)"),
	fork:    widget.Bind("f", "fork a rival attempt"),
	inbox:   widget.Bind("i", "inbox"),
	review:  widget.Bind("m", "review and merge"),
	compare: widget.Bind("c", "compare with its rivals"),
	undo:    widget.Bind("u", "undo a landing (asks)"),
	sync:    widget.Bind("S", "sync it with the base"),
	edit:    widget.Bind("e", "open it in your editor"),
	shell:   widget.Bind("!", "shell in its worktree"),
	discard: widget.Bind("D", "discard it (asks)"),
	help:    widget.Bind("?", "help"),
	suspend: widget.Bind("ctrl+z", "suspend the dashboard"),
	quit:    widget.Bind("q", "leave; agents run on", "q", "ctrl+c"),
}

var typingKeys = struct{ leave key.Binding }{
	leave: widget.Bind(`ctrl+\ or ctrl+q`, "come back to the dashboard", `ctrl+\`, "ctrl+q"),
}

var historyKeys = struct{ move, edge, search, again, mark, markLines, copy key.Binding }{
	move:      widget.Bind("←↓↑→ hjkl", "move; the wheel scrolls", boardKeys.move.Keys()...),
	edge:      widget.Bind("0 $", "start or end of the line", "0", "$"),
	search:    widget.Bind("/", "search upwards"),
	again:     widget.Bind("n N", "next match up or down", "n", "N"),
	mark:      widget.Bind("v", "select text, as dragging does", "v", "space"),
	markLines: widget.Bind("V", "select lines"),
	copy:      widget.Bind("y", "copy the selection, or the line", "y", "enter"),
}

var inboxKeys = struct{ move, answer, write, pane, review key.Binding }{
	move:   widget.Bind("↓↑ jk", "select an item", "down", "up", "j", "k", "tab", "shift+tab"),
	answer: widget.Bind("y n 1-9 …", "answer with the key shown"),
	write:  widget.Bind("w", "answer in your own words"),
	pane:   widget.Bind("enter", "type in its pane"),
	review: widget.Bind("m", "review its task"),
}

// leaveBinding makes the leave keys from the personal config. A name that no
// key press can match would shut the person inside a pane.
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
