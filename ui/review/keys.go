package review

import (
	"slices"
	"sync"

	"charm.land/bubbles/v2/key"

	"sluice/ui/widget"
)

type keyMap struct {
	right, left                                            key.Binding
	nextFile, previousFile, nextHunk, previousHunk         key.Binding
	open, context, split, search, nextMatch, previousMatch key.Binding

	focus, nextUnseen, seen, whole, zoom, handoff, output, nextNote key.Binding
	comment, send, sendBack, grant, apply, drop, edit, shell        key.Binding
	again, cancel, review, stop, merge, pullRequest, compare        key.Binding

	nextRival, previousRival, againstBase, pick, judge key.Binding

	pull, help key.Binding
}

var keys = sync.OnceValue(func() *keyMap {
	return &keyMap{
		right:         widget.Bind("l →", "along a very long line", "l", "right"),
		left:          widget.Bind("h ←", "back along it", "h", "left"),
		nextFile:      widget.Bind("]", "next file"),
		previousFile:  widget.Bind("[", "previous file"),
		nextHunk:      widget.Bind("}", "next hunk"),
		previousHunk:  widget.Bind("{", "previous hunk"),
		open:          widget.Bind("enter", "fold or unfold; open a gap"),
		context:       widget.Bind("+", "more context", "+", "="),
		split:         widget.Bind("s", "side by side, or unified"),
		search:        widget.Bind("/", "search"),
		nextMatch:     widget.Bind("n", "next match"),
		previousMatch: widget.Bind("N", "previous match"),

		focus:       widget.Bind("tab", "steps, files or diff", "tab", "shift+tab"),
		nextUnseen:  widget.Bind("space", "read on to what is unseen"),
		seen:        widget.Bind("v", "mark the file seen or unseen"),
		whole:       widget.Bind("w", "all, or since the last look"),
		zoom:        widget.Bind("z", "use the whole screen"),
		handoff:     widget.Bind("H", "the whole handoff"),
		output:      widget.Bind("o", "the checks' output"),
		nextNote:    widget.Bind("f", "next finding or comment"),
		comment:     widget.Bind("c", "comment, or take up a finding"),
		send:        widget.Bind("S", "send the comments"),
		sendBack:    widget.Bind("B", "send failing steps back"),
		grant:       widget.Bind("a", "grant a path; accept a finding"),
		apply:       widget.Bind("A", "apply the diff a check made"),
		drop:        widget.Bind("d", "drop the path's changes"),
		edit:        widget.Bind("e", "open the line in your editor"),
		shell:       widget.Bind("!", "shell in the worktree"),
		again:       widget.Bind("r", "show new work; run again"),
		cancel:      widget.Bind("ctrl+c", "cancel the running checks"),
		review:      widget.Bind("R", "ask the reviewers"),
		stop:        widget.Bind("x", "stop the agent"),
		merge:       widget.Bind("M", "merge (asks)"),
		pullRequest: widget.Bind("P", "push to a pull request (asks)"),
		compare:     widget.Bind("C", "compare with its rivals"),

		nextRival:     widget.Bind("tab", "next rival"),
		previousRival: widget.Bind("shift+tab", "previous rival"),
		againstBase:   widget.Bind("w", "diff from the base, or a rival"),
		pick:          widget.Bind("m", "gate view of this one"),
		judge:         widget.Bind("J", "ask the blind judge"),

		pull: widget.Bind("U", "update the base: pull"),
		help: widget.Bind("?", "these keys"),
	}
})

// reading lists the keys that move about in a diff.
func (k *keyMap) reading() []key.Binding {
	return []key.Binding{
		widget.LineDown, widget.LineUp, k.right, k.left, k.nextFile, k.previousFile,
		k.nextHunk, k.previousHunk, k.open, k.context, k.split, k.search, k.nextMatch, k.previousMatch,
	}
}

// Keys lists the keys of the gate view.
func Keys() []key.Binding {
	k := keys()
	return slices.Concat([]key.Binding{
		k.merge, k.pullRequest, k.comment, k.send, k.sendBack, k.grant, k.apply, k.drop, k.edit, k.shell, k.again, k.cancel,
		k.pull, k.review, k.nextNote, k.compare, k.stop, k.focus, k.nextUnseen, k.seen, k.whole, k.handoff, k.output, k.zoom,
	}, k.reading(), []key.Binding{k.help, widget.Back})
}

// CompareKeys lists the keys of the compare view.
func CompareKeys() []key.Binding {
	k := keys()
	own := []key.Binding{k.nextRival, k.previousRival, k.againstBase, k.pick, k.judge, k.stop}
	return slices.Concat(own, k.reading(), []key.Binding{k.help, widget.Back})
}
