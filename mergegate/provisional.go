package mergegate

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/fault"
	"sluice/plain"
	"sluice/session/holder"
)

// A speculative run may make files whose names look made up, and add lines to files that look like logs. Either guess can be
// wrong. So that data is provisional until the task's turn has come with the same tree. The result of any other run that uses
// it meanwhile doesn't count: the data is taken back, along with the passes that left it, and its command takes turns from then on.

// provisionalData is that of all the speculative runs. It is safe for concurrent use.
type provisionalData struct {
	gate *Gate

	mu       sync.Mutex
	entries  []*provisionalEntry
	running  int             // watched or not
	unwanted map[string]bool // the logs whose provisional lines are to be taken back
}

// provisionalEntry is that of one execution.
type provisionalEntry struct {
	leftovers // with no names or lines while it runs

	names, logs map[string]bool
	isReal      func() bool // its task's turn has come
	end         func()      // its judgment
	running     bool
	unwanted    bool            // its names are to be taken back
	removed     map[string]bool // the names that have been, for the executions that began before
	removedAt   time.Time
}

func never() bool { return false }

func newEntry(left leftovers) *provisionalEntry {
	entry := &provisionalEntry{isReal: never, end: func() {}}
	entry.hold(left)
	return entry
}

func (p *provisionalEntry) hold(left leftovers) {
	p.leftovers, p.names, p.logs = left, map[string]bool{}, map[string]bool{}
	for _, made := range left.Made {
		p.names[made.Path] = true
	}
	for _, lines := range left.Logs {
		p.logs[lines.Path] = true
	}
}

// begin comes before any execution, and finish after it.
func (d *provisionalData) begin(b *checkWorktree, e *execution) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.running++; b.speculating() && e.site.record != "" {
		priority, lent, end := b.priority, b.lent, b.endSpeculation
		entry := newEntry(leftovers{file: e.site.record})
		entry.isReal = func() bool { return min(priority.Rank(), lent.Rank()) == Awaited }
		entry.running, entry.end = true, func() { end(ErrWaitsForTurn) }
		d.entries, e.effects.provisional = append(d.entries, entry), entry
	}
}

func (d *provisionalData) finish() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.running--
}

func (d *provisionalData) exists() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.entries) > 0
}

// add comes before the change, so that no run can find data that isn't listed.
func (d *provisionalData) add(e *execution, path string, isLog bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if entry := e.effects.provisional; isLog {
		entry.logs[path] = true
	} else {
		entry.names[path] = true
	}
}

func (d *provisionalData) ended(e *execution, left leftovers) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if entry := e.effects.provisional; entry != nil {
		entry.running = false
		entry.hold(left)
	}
}

// adopt takes in what an earlier process left. No queue waits for it any more.
func (d *provisionalData) adopt(left leftovers) {
	d.mu.Lock()
	defer d.mu.Unlock()
	entry := newEntry(left)
	d.entries = append(d.entries, entry)
	d.removeNames(entry)
	entry.forgetLines(isPast)
}

func isPast(lines holder.Lines) bool { return lines.Gone() || time.Since(lines.Opened) > historyKept }

// abandon takes back the names of an attempt that will not be used. Its lines are a true log of what ran, so they stay until one is read.
func (d *provisionalData) abandon(attemptID string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, entry := range d.entries {
		if entry.attemptID() == attemptID {
			entry.isReal = never
			d.removeNames(entry)
		}
	}
}

// accept makes real the data of an attempt whose pass stands in for a run.
func (d *provisionalData) accept(attemptID string) {
	d.mu.Lock()
	for _, entry := range d.entries {
		if entry.attemptID() == attemptID && !entry.unwanted {
			entry.isReal = func() bool { return true }
		}
	}
	d.mu.Unlock()
	d.sweep()
}

// sweep forgets the entries that no longer matter.
func (d *provisionalData) sweep() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = slices.DeleteFunc(d.entries, func(entry *provisionalEntry) bool {
		if len(entry.Logs) > 0 {
			entry.forgetLines(isPast)
		}
		over := !entry.running && (entry.isReal() || entry.Empty()) && (len(entry.removed) == 0 || d.running == 0)
		if over && !entry.Empty() {
			_ = os.Remove(entry.file)
		}
		return over
	})
}

// usedBy returns a provisional name or log that an execution has used in these ways, and has all such data taken back.
func (d *provisionalData) usedBy(e *execution, uses fileUses, unseen bool) (used string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.entries) == 0 {
		return ""
	}
	named, lists := map[string]bool{}, false // with the directories above
	for path, use := range uses {
		for lists = lists || use&holder.Lists != 0; len(path) > 1 && !named[path]; path = filepath.Dir(path) {
			named[path] = true
		}
	}
	attemptID := leftovers{file: e.site.record}.attemptID()
	// found goes through all of an entry's names only if it has to, since every change asks.
	found := func(names map[string]bool) (paths []string) {
		among := named
		if lists || unseen {
			among = names
		}
		for path := range among {
			if names[path] && (named[path] || unseen || uses[filepath.Dir(path)]&holder.Lists != 0) {
				paths = append(paths, path)
			}
		}
		return paths
	}
	for _, entry := range d.entries {
		own := entry.attemptID() == attemptID
		if paths := found(entry.removed); len(paths) > 0 && entry.removedAt.After(e.began) {
			used = slices.Min(paths)
		}
		if entry.isReal() {
			continue
		}
		if paths := found(entry.names); len(paths) > 0 && !own {
			entry.unwanted, used = true, slices.Min(paths)
			d.reject(entry, used, named[used])
		}
		for path := range entry.logs {
			read := uses[path]&holder.Reads != 0 || uses[path]&holder.Probes != 0 && !own
			if (read || unseen && !own) && !isEmptyLock(path) {
				d.unwanted[path], used = true, path
				d.reject(entry, path, read)
			}
		}
	}
	return used
}

// reject ends the judgment that an entry belongs to. If another run asked for the path by name, that is neither made up nor a log.
func (d *provisionalData) reject(entry *provisionalEntry, path string, named bool) {
	d.gate.voidPasses(entry.attemptID())
	entry.isReal = never
	if entry.end(); named && !slices.Contains(d.gate.history.of(entry.historyKey()).Sought, path) {
		d.gate.history.edit(entry.historyKey(), func(r *commandRecord) {
			r.SideEffect, r.Sought = sharedState{File: path}, withPaths(r.Sought, path)
		})
	}
}

// rejectOwn is for an execution that has itself shown a file to be no log.
func (d *provisionalData) rejectOwn(e *execution, path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reject(e.effects.provisional, path, true)
}

// obstructs reports whether a change would mix an execution's data with provisional data, which could then not be taken back.
func (d *provisionalData) obstructs(e *execution, change holder.Change) bool {
	if !d.exists() {
		return false
	}
	use := change.Use &^ (holder.Makes | holder.Probes)
	if use != holder.Appends {
		use |= e.tree.UseOf(change.File) & holder.Reads
	}
	if use == holder.Updates && change.Opens { // it may write over the lines, which then can't be found
		use |= holder.Reads
	}
	if used := d.usedBy(e, fileUses{change.File: use | change.Use&holder.Makes}, false); used != "" {
		e.effects.obstacle = used
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	emptied := use&(holder.Replaces|holder.Removes) != 0 && e.effects.provisional == nil
	for _, entry := range d.entries {
		if !entry.running && entry.logs[change.File] { // the same bytes may come again, from another run
			entry.forgetLines(func(lines holder.Lines) bool { return lines.Path == change.File && (emptied || lines.Gone()) })
		}
	}
	return false
}

func (p *provisionalEntry) forgetLines(which func(holder.Lines) bool) {
	left := p.leftovers
	if left.Logs = slices.DeleteFunc(slices.Clone(left.Logs), which); len(left.Logs) < len(p.Logs) || left.Empty() {
		p.hold(left)
		left.Write(left.file)
	}
}

func (d *provisionalData) removeNames(entry *provisionalEntry) {
	left := entry.leftovers
	if entry.unwanted = false; len(left.Made) == 0 {
		return
	}
	d.gate.voidPasses(entry.attemptID())
	var unchanged []string
	for _, made := range left.Made {
		// A directory stays only if something in it does.
		if info, err := os.Lstat(made.Path); made.Unchanged() || err == nil && info.IsDir() {
			unchanged = append(unchanged, made.Path)
		}
	}
	holder.RemoveNames(unchanged)
	entry.removed, entry.removedAt, left.Made = entry.names, time.Now(), nil
	entry.hold(left)
	left.Write(left.file)
}

func (d *provisionalData) anyUnwanted() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.unwanted) > 0 || slices.ContainsFunc(d.entries, func(entry *provisionalEntry) bool { return entry.unwanted })
}

// takeBack is for a caller with sole access. It returns why it had to leave the lines of a log, by path.
func (d *provisionalData) takeBack() map[string]error {
	d.mu.Lock()
	defer d.mu.Unlock()
	failures := map[string]error{}
	for _, entry := range d.entries {
		if entry.unwanted {
			d.removeNames(entry)
		}
	}
	for path := range d.unwanted {
		inLog := func(lines holder.Lines) bool { return lines.Path == path }
		entries := slices.DeleteFunc(slices.Clone(d.entries), func(entry *provisionalEntry) bool { return entry.isReal() || !entry.logs[path] })
		var all []holder.Lines
		for _, entry := range entries {
			d.reject(entry, path, false)
			all = append(all, slices.DeleteFunc(slices.Clone(entry.Logs), func(lines holder.Lines) bool { return !inLog(lines) })...)
		}
		if failures[path] = holder.TakeBack(path, all); failures[path] == nil {
			for _, entry := range entries {
				entry.forgetLines(inLog)
			}
		}
	}
	clear(d.unwanted)
	return failures
}

// provisionalUsedBy is for an execution that has ended. A speculative one that used such data waits for its turn.
func (b *checkWorktree) provisionalUsedBy(ctx context.Context, e *execution) string {
	if ctx.Err() != nil {
		return ""
	}
	b.metProvisional = cmp.Or(e.effects.obstacle, b.gate.provisional.usedBy(e, e.files(), e.missed()))
	if b.mixedProvisional = e.effects.passedObstacle; b.metProvisional != "" && b.speculating() {
		b.endSpeculation(ErrWaitsForTurn)
	}
	return b.metProvisional
}

// takeBackUnwanted spares an attempt from meeting the data that a speculative run has found.
func (b *checkWorktree) takeBackUnwanted(ctx context.Context, waiting func(obstacle string)) (failures map[string]error, err error) {
	if b.speculating() || !b.gate.provisional.anyUnwanted() {
		return nil, nil
	}
	if err := b.gate.pool.take(ctx, b.lease, soleAccess, waiting); err != nil {
		return nil, err
	}
	return b.gate.provisional.takeBack(), nil
}

// takeBackUsed comes before a command runs again. There is no verdict if it would meet the same data.
func (b *checkWorktree) takeBackUsed(ctx context.Context) error {
	met, mixed := b.metProvisional, b.mixedProvisional
	if b.metProvisional, b.mixedProvisional = "", false; met == "" {
		return nil
	} else if mixed {
		return noVerdictOn(met, "the check has changed it since")
	}
	failures, err := b.takeBackUnwanted(ctx, nil)
	if failures[met] != nil {
		return noVerdictOn(met, failures[met].Error())
	}
	return err
}

func noVerdictOn(path, reason string) error {
	return fault.Refuse("a check used %s, which has data from a run for another task in the merge queue. That can't be taken back, because %s. "+
		"Rename the file, and try again", plain.Line(path), plain.Line(reason))
}
