package ui

import (
	"charm.land/bubbles/v2/key"

	"sluice/ui/review"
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
	b, h, i := &dashboardKeys, &historyKeys, &inboxKeys
	return []Screen{
		{"Dashboard", []key.Binding{
			b.move, b.number, b.next, b.typeIn, b.zoom, b.history, b.details,
			b.stop, b.stopAll, b.pause, b.resume, b.budget, b.total, b.send,
			b.create, b.launch, b.fork, b.inbox, b.gate, b.compare, b.undo, b.sync, b.pull, b.push,
			b.edit, b.shell, b.discard, b.help, b.suspend, b.quit,
		}},
		{"Typing in a pane", []key.Binding{leave}},
		{"Inbox", []key.Binding{i.move, i.answer, i.write, i.pane, i.gate, widget.Back}},
		{"History", []key.Binding{h.move, h.edge, h.search, h.again, h.mark, h.markLines, h.copy, b.zoom, b.stop, widget.Back}},
		{"Forms and questions", []key.Binding{
			widget.Submit, widget.NextField, widget.PreviousField, widget.Newline, widget.Yes, widget.Cancel,
		}},
		{"Scrolling, on every screen", widget.PagingKeys()},
		{"Gate view", review.Keys()},
		{"Compare view", review.CompareKeys()},
	}
}

var dashboardKeys = struct {
	move, number, next, typeIn, zoom, history, details     key.Binding
	stop, stopAll, pause, resume, budget, total, send      key.Binding
	create, launch, fork, inbox, gate, compare, undo, sync key.Binding
	pull, push                                             key.Binding
	edit, shell, discard, help, suspend, quit              key.Binding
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
	pause:   widget.Bind("space", "pause or resume"),
	resume:  widget.Bind("r", "resume or restart"),
	budget:  widget.Bind("b", "change its budget"),
	total:   widget.Bind("B", "budget of all tasks"),
	send:    widget.Bind("s", "send it a message"),
	create:  widget.Bind("n", "new task"),
	launch:  widget.Bind("p", "launch the plan (asks)"),
	fork:    widget.Bind("f", "fork a rival attempt"),
	inbox:   widget.Bind("i", "inbox"),
	gate:    widget.Bind("m", "gate view, to merge it"),
	compare: widget.Bind("c", "compare with its rivals"),
	undo:    widget.Bind("u", "undo a merge (asks)"),
	sync:    widget.Bind("S", "sync it with the base"),
	pull:    widget.Bind("U", "update the base: pull"),
	push:    widget.Bind("O", "push the base (asks)"),
	edit:    widget.Bind("e", "open it in your editor"),
	shell:   widget.Bind("!", "shell in its worktree"),
	discard: widget.Bind("D", "discard it (asks)"),
	help:    widget.Bind("?", "help"),
	suspend: widget.Bind("ctrl+z", "suspend the dashboard"),
	quit:    widget.Bind("q", "quit; agents keep running", "q", "ctrl+c"),
}

var typingKeys = struct{ leave key.Binding }{
	leave: widget.Bind(`ctrl+\ or ctrl+q`, "come back to the dashboard", `ctrl+\`, "ctrl+q"),
}

var historyKeys = struct{ move, edge, search, again, mark, markLines, copy key.Binding }{
	move:      widget.Bind("←↓↑→ hjkl", "move; the wheel scrolls", dashboardKeys.move.Keys()...),
	edge:      widget.Bind("0 $", "start or end of the line", "0", "$"),
	search:    widget.Bind("/", "search upwards"),
	again:     widget.Bind("n N", "next match up or down", "n", "N"),
	mark:      widget.Bind("v", "select text, as dragging does", "v", "space"),
	markLines: widget.Bind("V", "select lines"),
	copy:      widget.Bind("y", "copy the selection, or the line", "y", "enter"),
}

var inboxKeys = struct{ move, answer, write, pane, gate key.Binding }{
	move:   widget.Bind("↓↑ jk", "select an item", "down", "up", "j", "k", "tab", "shift+tab"),
	answer: widget.Bind("y n 1-9 …", "answer with the key shown"),
	write:  widget.Bind("w", "answer in your own words"),
	pane:   widget.Bind("enter", "type in its pane"),
	gate:   widget.Bind("m", "gate view of its task"),
}
