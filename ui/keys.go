package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/key"

	"sluice/fault"
	"sluice/plan"
	"sluice/ui/desk"
	"sluice/ui/theme"
)

// Screen is the keys that work in one place.
type Screen struct {
	Name string
	Keys []key.Binding
}

// Keys lists every binding, by screen. The help and the manual are made from it.
func Keys() []Screen { return screens(typingKeys.leave) }

func screens(leave key.Binding) []Screen {
	b, h, i, f := &boardKeys, &historyKeys, &inboxKeys, &formKeys
	return []Screen{
		{"Dashboard", []key.Binding{
			b.move, b.number, b.next, b.typeIn, b.zoom, b.history, b.details,
			b.stop, b.stopAll, b.pause, b.resume, b.budget, b.total, b.send,
			b.create, b.launch, b.fork, b.inbox, b.review, b.compare, b.undo, b.sync,
			b.edit, b.shell, b.discard, b.help, b.suspend, b.quit,
		}},
		{"Typing in a pane", []key.Binding{leave}},
		{"Inbox", []key.Binding{i.move, i.answer, i.write, i.pane, i.review, scrollKeys.page, closeKey}},
		{"History", []key.Binding{h.move, scrollKeys.page, scrollKeys.ends, h.edge, h.search, h.again, h.mark, h.markLines, h.copy, b.zoom, b.stop, closeKey}},
		{"Forms and questions", []key.Binding{f.submit, f.next, f.previous, f.newline, yesKey, f.cancel}},
		{"Gate view", desk.Keys()},
		{"Compare view", desk.CompareKeys()},
	}
}

func bind(label, does string, keys ...string) key.Binding {
	if keys == nil {
		keys = []string{label}
	}
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, does))
}

// hint is a binding in the footer's shorter words.
func hint(b key.Binding, does string) theme.Hint { return theme.Hint{Key: b.Help().Key, Does: does} }

var boardKeys = struct {
	move, number, next, typeIn, zoom, history, details       key.Binding
	stop, stopAll, pause, resume, budget, total, send        key.Binding
	create, launch, fork, inbox, review, compare, undo, sync key.Binding
	edit, shell, discard, help, suspend, quit                key.Binding
}{
	move:    bind("←↓↑→ hjkl", "select; or click", "left", "down", "up", "right", "h", "j", "k", "l"),
	number:  bind("1-9", "select by number", "1", "2", "3", "4", "5", "6", "7", "8", "9"),
	next:    bind("tab", "next that needs you"),
	typeIn:  bind("enter", "type in the pane"),
	zoom:    bind("z", "zoom the pane in or out"),
	history: bind("[", "history and search", "[", "pgup"),
	details: bind("v", "details of the task"),
	stop:    bind("x", "stop now; keep the work"),
	stopAll: bind("X", "stop all (asks)"),
	pause:   bind("space", "pause, or go on"),
	resume:  bind("r", "resume or restart"),
	budget:  bind("b", "change its budget"),
	total:   bind("B", "budget of all tasks"),
	send:    bind("s", "send it a message"),
	create:  bind("n", "new task"),
	launch:  bind("p", "launch the plan (asks)"),
	fork:    bind("f", "fork a rival attempt"),
	inbox:   bind("i", "inbox"),
	review:  bind("m", "review and merge"),
	compare: bind("c", "compare with its rivals"),
	undo:    bind("u", "undo a landing (asks)"),
	sync:    bind("S", "sync it with the base"),
	edit:    bind("e", "open it in $EDITOR"),
	shell:   bind("!", "shell in its worktree"),
	discard: bind("D", "discard it (asks)"),
	help:    bind("?", "help"),
	suspend: bind("ctrl+z", "suspend the dashboard"),
	quit:    bind("q", "leave; agents run on", "q", "ctrl+c"),
}

var typingKeys = struct{ leave key.Binding }{
	leave: bind(`ctrl+\ or ctrl+q`, "come back to the dashboard", `ctrl+\`, "ctrl+q"),
}

var scrollKeys = struct{ page, ends key.Binding }{
	page: bind("pgup pgdown", "scroll a page; also ctrl+u, ctrl+d", "pgup", "pgdown", "ctrl+u", "ctrl+d"),
	ends: bind("g G", "go to the top or the end", "g", "G", "home", "end"),
}

var historyKeys = struct{ move, edge, search, again, mark, markLines, copy key.Binding }{
	move:      bind("←↓↑→ hjkl", "move; the wheel scrolls", boardKeys.move.Keys()...),
	edge:      bind("0 $", "start or end of the line", "0", "$"),
	search:    bind("/", "search upwards"),
	again:     bind("n N", "next match up or down", "n", "N"),
	mark:      bind("v", "select text, as dragging does", "v", "space"),
	markLines: bind("V", "select lines"),
	copy:      bind("y", "copy the selection, or the line", "y", "enter"),
}

var inboxKeys = struct{ move, answer, write, pane, review key.Binding }{
	move:   bind("↓↑ jk", "select an item", "down", "up", "j", "k", "tab", "shift+tab"),
	answer: bind("y n 1-9 …", "answer with the key shown"),
	write:  bind("w", "answer in your own words"),
	pane:   bind("enter", "type in its pane"),
	review: bind("m", "review its task"),
}

var formKeys = struct{ submit, next, previous, newline, cancel key.Binding }{
	submit:   bind("enter", "submit a form"),
	next:     bind("tab", "next field", "tab", "down"),
	previous: bind("shift+tab", "previous field", "shift+tab", "up"),
	newline:  bind("ctrl+j", "new line; also shift+enter", "ctrl+j", "shift+enter", "alt+enter"),
	cancel:   bind("esc", "cancel", "esc", "ctrl+c"),
}

var (
	yesKey   = bind("y", "say yes to a question")
	noKey    = bind("n", "say no")
	closeKey = bind("esc", "go back", "esc", "q", "ctrl+c")
)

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
			return key.Binding{}, fault.Misuse(`%q under [keys] in %s can't be a leave key. Name a chord or a function key, such as "ctrl+g", "alt+q" or "f12"`, name, plan.ConfigPath())
		}
		keys = append(keys, stroke)
	}
	return bind(strings.Join(keys, " or "), typingKeys.leave.Help().Desc, keys...), nil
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
