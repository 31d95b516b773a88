package desk

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/widget"
	"sluice/worktree"
)

// work is one state of a task's work, for reading.
type work struct {
	api.Changes
	since  []worktree.FileDiff // what changed since the last look
	looked bool                // the supervisor knows that this has been looked at
}

func (w *work) file(path string) (worktree.FileDiff, bool) {
	at := slices.IndexFunc(w.Files, func(f worktree.FileDiff) bool { return f.Path == path })
	if at < 0 {
		return worktree.FileDiff{}, false
	}
	return w.Files[at], true
}

// fetch reads the work. Unless show is set, work that differs from what is on
// screen waits: nothing changes under a reader's eyes, or just before their yes.
func (g *gate) fetch(show bool) tea.Cmd {
	g.fetches++
	fetch := g.fetches
	arrive := func(w *work) {
		switch {
		case fetch != g.fetches && !show:
		case show || g.work == nil || w.Work == g.work.Work:
			g.show(w)
		default:
			g.newer = w
		}
	}
	return widget.Call(g.caller, api.Diff, api.DiffRequest{Task: g.task.Name}, func(all api.Changes) tea.Cmd {
		w := &work{Changes: all}
		if !all.Newer {
			arrive(w)
			return nil
		}
		return widget.Call(g.caller, api.Diff, api.DiffRequest{Task: g.task.Name, SinceLook: true}, func(since api.Changes) tea.Cmd {
			if since.Work == all.Work {
				w.since = since.Files
			}
			arrive(w)
			return nil
		})
	})
}

func (g *gate) show(w *work) {
	same := g.work != nil && g.work.Work == w.Work
	if same {
		w.since, w.looked = g.work.since, g.work.looked
	} else {
		// A file that has only left the diff, by a drop for instance, needs no reading.
		g.narrowed = slices.ContainsFunc(w.since, func(f worktree.FileDiff) bool { _, lands := w.file(f.Path); return lands })
		clear(g.seen)
		for _, path := range w.Seen {
			g.seen[path] = true
		}
	}
	g.work, g.newer = w, nil
	unread, rulings := g.unseen() > 0, g.rulings()
	g.whole.SetFiles(w.Files, func(f worktree.FileDiff) bool { return unread && g.seen[f.Path] && len(badPaths(f, rulings)) == 0 })
	g.since.SetFiles(w.since, func(worktree.FileDiff) bool { return false })
	g.annotate()
	if !same && !g.narrowed && !g.touched {
		g.showUnseen()
	}
	g.pointOut()
}

// whatIsNew names the files in which the newer work differs from that on screen.
func (g *gate) whatIsNew() string {
	var paths []string
	was, is := worktree.Versions(g.work.Files...), worktree.Versions(g.newer.Files...)
	for _, f := range slices.Concat(g.work.Files, g.newer.Files) {
		before, had := was[f.Path]
		if after, has := is[f.Path]; had != has || before != after {
			paths = append(paths, f.Path)
		}
	}
	slices.Sort(paths)
	return fewOf(slices.Compact(paths))
}

func fewOf(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", plain.Line(strings.Join(names[:most], ", ")), len(names)-most)
	}
	return plain.Line(strings.Join(names, ", "))
}

// unseen counts the files left to read.
func (g *gate) unseen() (n int) {
	for _, f := range g.files() {
		if !g.seen[f.Path] {
			n++
		}
	}
	return n
}

func (g *gate) files() []worktree.FileDiff {
	if g.work == nil {
		return nil
	}
	return g.work.Files
}

// drawn marks the files whose every change has been on screen. A frame doesn't
// count while the verdict may yet move the view on, unless the person acts on it.
func (g *gate) drawn(acted bool) tea.Cmd {
	if g.work == nil || g.onSteps() || g.judging && !g.touched && !acted {
		return nil
	}
	var files []worktree.FileDiff
	read := g.reader().Read()
	for _, change := range read {
		if g.seen[change.Path] || g.unmarked[change.Path] {
			continue
		}
		// What is new in a file counts for all of it only if the rest had been seen.
		if f, lands := g.work.file(change.Path); lands && (f.Was() == change.Was() || g.work.Marks[f.Path] == change.Was()) {
			files = append(files, f)
		}
	}
	cmd := g.mark(true, files...)
	if g.narrowed && len(read) == len(g.work.since) || len(read) > 0 && len(g.work.since) == 0 || len(g.files()) > 0 && g.unseen() == 0 {
		return tea.Batch(cmd, g.look())
	}
	return cmd
}

// look makes the work on screen the start of the next "since the last look".
func (g *gate) look() tea.Cmd {
	if g.work == nil || g.work.looked {
		return nil
	}
	g.work.looked = true
	return widget.Call(g.caller, api.Looked, api.LookedRequest{Task: g.task.Name, Snapshot: g.work.Snapshot}, nil)
}

func (g *gate) mark(seen bool, files ...worktree.FileDiff) tea.Cmd {
	if len(files) == 0 {
		return nil
	}
	for _, f := range files {
		g.seen[f.Path], g.unmarked[f.Path] = seen, !seen
	}
	return widget.Call(g.caller, api.MarkSeen, api.SeenRequest{Task: g.task.Name, Paths: worktree.Versions(files...), Seen: seen}, nil)
}

func (g *gate) toggleSeen() tea.Cmd {
	f, ok := g.current()
	if !ok {
		return nil
	}
	cmd := g.mark(!g.seen[f.Path], f)
	if g.seen[f.Path] {
		g.reader().NextFile(1)
	}
	return cmd
}

// readOn pages down, and from the end goes to whatever is still unseen.
func (g *gate) readOn() tea.Cmd {
	switch {
	case !g.reader().AtEnd():
		g.reader().Page(1)
	case !g.showUnseen() && g.work != nil:
		return g.say("That is the end, and every file has been seen.")
	}
	return nil
}

func (g *gate) showUnseen() bool {
	at := slices.IndexFunc(g.files(), func(f worktree.FileDiff) bool { return !g.seen[f.Path] })
	if at >= 0 {
		path := g.files()[at].Path
		g.narrowed, g.unmarked[path] = false, false
		g.whole.Show(path)
	}
	return at >= 0
}

func (g *gate) toggleWhole() tea.Cmd {
	if g.work == nil || len(g.work.since) == 0 {
		return g.say("This is the whole change. Nothing is new since an earlier look.")
	}
	g.narrowed, g.focus = !g.narrowed, inDiff
	return nil
}

// showFile goes to a file, in the whole diff if nothing in it is new.
func (g *gate) showFile(path string) {
	if !slices.ContainsFunc(g.work.since, func(f worktree.FileDiff) bool { return f.Path == path }) {
		g.narrowed = false
	}
	g.reader().Show(path)
}

func (g *gate) moveInFiles(way int) {
	files, path := g.files(), g.reader().Spot().Path
	if at := slices.IndexFunc(files, func(f worktree.FileDiff) bool { return f.Path == path }) + way; at >= 0 && at < len(files) {
		g.showFile(files[at].Path)
	}
}
