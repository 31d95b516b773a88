package desk

import (
	"slices"
	"sync"

	"charm.land/bubbles/v2/key"

	"sluice/ui/theme"
)

type keyMap struct {
	down, up, pageDown, pageUp, top, bottom, right, left   key.Binding
	nextFile, previousFile, nextHunk, previousHunk         key.Binding
	open, context, split, search, nextMatch, previousMatch key.Binding

	focus, readOn, seen, whole, zoom, handoff, output, nextNote key.Binding
	comment, send, sendBack, allow, drop, edit, shell           key.Binding
	again, cancel, review, stop, merge, propose, compare        key.Binding

	nextRival, previousRival, againstBase, pick, judge key.Binding

	help, back, dismiss, accept key.Binding
}

var keys = sync.OnceValue(func() *keyMap {
	bind := func(label, does string, presses ...string) key.Binding {
		if len(presses) == 0 {
			presses = []string{label}
		}
		return key.NewBinding(key.WithKeys(presses...), key.WithHelp(label, does))
	}
	return &keyMap{
		down:          bind("j ↓", "down a line", "j", "down"),
		up:            bind("k ↑", "up a line", "k", "up"),
		pageDown:      bind("pgdn", "down a page", "pgdown", "ctrl+d", "ctrl+f"),
		pageUp:        bind("b pgup", "up a page", "b", "pgup", "ctrl+u", "ctrl+b"),
		top:           bind("g", "to the top", "g", "home"),
		bottom:        bind("G", "to the end", "G", "end"),
		right:         bind("l →", "along a very long line", "l", "right"),
		left:          bind("h ←", "back along it", "h", "left"),
		nextFile:      bind("]", "next file"),
		previousFile:  bind("[", "previous file"),
		nextHunk:      bind("}", "next hunk"),
		previousHunk:  bind("{", "previous hunk"),
		open:          bind("enter", "fold or unfold; open a gap"),
		context:       bind("+", "more context", "+", "="),
		split:         bind("s", "side by side, or unified"),
		search:        bind("/", "search"),
		nextMatch:     bind("n", "next match"),
		previousMatch: bind("N", "previous match"),

		focus:    bind("tab", "steps, files or diff", "tab", "shift+tab"),
		readOn:   bind("space", "read on to what is unseen"),
		seen:     bind("v", "mark the file seen or unseen"),
		whole:    bind("w", "all, or since the last look"),
		zoom:     bind("z", "use the whole screen"),
		handoff:  bind("H", "the whole handoff"),
		output:   bind("o", "the checks' output"),
		nextNote: bind("f", "next finding or comment"),
		comment:  bind("c", "comment, or take up a finding"),
		send:     bind("S", "send the comments"),
		sendBack: bind("B", "send failing steps back"),
		allow:    bind("a", "allow the path"),
		drop:     bind("d", "drop the path's changes"),
		edit:     bind("e", "open the line in $EDITOR"),
		shell:    bind("!", "shell in the worktree"),
		again:    bind("r", "show new work; judge again"),
		cancel:   bind("ctrl+c", "cancel the running checks"),
		review:   bind("R", "ask the reviewers"),
		stop:     bind("x", "stop the agent"),
		merge:    bind("M", "merge (asks)"),
		propose:  bind("P", "open a pull request (asks)"),
		compare:  bind("C", "compare with its rivals"),

		nextRival:     bind("tab", "next rival"),
		previousRival: bind("shift+tab", "previous rival"),
		againstBase:   bind("w", "diff from the base, or a rival"),
		pick:          bind("m", "review and merge this one"),
		judge:         bind("J", "ask the blind judge"),

		help:    bind("?", "these keys"),
		back:    bind("esc q", "back", "esc", "q", "ctrl+c"),
		dismiss: bind("esc", "cancel", "esc", "ctrl+c"),
		accept:  bind("enter", "accept"),
	}
})

func (k *keyMap) reading() []key.Binding {
	return []key.Binding{
		k.down, k.up, k.pageDown, k.pageUp, k.top, k.bottom, k.right, k.left, k.nextFile, k.previousFile,
		k.nextHunk, k.previousHunk, k.open, k.context, k.split, k.search, k.nextMatch, k.previousMatch,
	}
}

// Keys lists the keys of the gate view.
func Keys() []key.Binding {
	k := keys()
	return slices.Concat([]key.Binding{
		k.merge, k.propose, k.comment, k.send, k.sendBack, k.allow, k.drop, k.edit, k.shell, k.again, k.cancel,
		k.review, k.nextNote, k.compare, k.stop, k.focus, k.readOn, k.seen, k.whole, k.handoff, k.output, k.zoom,
	}, k.reading(), []key.Binding{k.help, k.back})
}

// CompareKeys lists the keys of the compare view.
func CompareKeys() []key.Binding {
	k := keys()
	return slices.Concat([]key.Binding{k.nextRival, k.previousRival, k.againstBase, k.pick, k.judge, k.stop}, k.reading(), []key.Binding{k.help, k.back})
}

// hint names a key in fewer words than the help does.
func hint(b key.Binding, does string) theme.Hint { return theme.Hint{Key: b.Keys()[0], Does: does} }
