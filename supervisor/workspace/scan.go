package workspace

import (
	"context"
	"errors"
	"slices"
	"time"

	"sluice/plan"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Scan is a task's worktree at one moment, merged with the base of that moment.
type Scan struct {
	worktree.Scan
	Base  worktree.OID // the base's tip
	Lower string       // the unmerged task that it is chained to, whose work is then Onto
	Tree  *worktree.Tree
	began time.Time
}

// Work is the tree of the worktree's files, which approvals and verdicts belong to.
func (s Scan) Work() worktree.OID { return s.Snapshot.Tree }

// Same reports whether two scans are of one piece of work on one base.
func (s Scan) Same(other Scan) bool {
	return s.Base == other.Base && s.Lower == other.Lower && s.Scan.Same(other.Scan)
}

// fetchWait is how long a scan waits to hear whether the commits that an agent has just pulled are the upstream's.
const fetchWait = 5 * time.Second

// Scan reads a task's worktree now, and acts on what has changed. A failure also shows in its Status.
func (w *Workspaces) Scan(ctx context.Context, task string) (Scan, error) {
	var state *watched
	var finishing bool
	w.store.Do(func(tx *store.Tx) {
		state, finishing = w.watched.Peek(tx, task), w.finishing[task]
		state.scanning++
	})
	defer w.store.Do(func(*store.Tx) { state.scanning-- })
	if finishing { // the lock is held until its teardown has ended
		return Scan{}, worktree.ErrRemoved(task)
	}
	scanning := &w.locksOf(task).scan
	scanning.Lock()
	defer scanning.Unlock()

	var before watched
	err := w.store.UpdateTask(task, func(tx *store.Tx, t *fleet.Task) error {
		before = *w.watched.Peek(tx, task)
		if err := t.CheckWorktree(); err != nil || before.stop != nil {
			return err
		}
		return worktree.ErrRemoved(task)
	})
	if err != nil {
		return Scan{}, err
	}
	scan, err := w.read(ctx, task)
	if err == nil && w.Fetch != nil && scan.Snapshot.NeedsFetch && !slices.Equal(scan.Snapshot.Pulls, before.scan.Snapshot.Pulls) {
		w.awaitFetch(ctx, task)
		scan, err = w.read(ctx, task)
	}
	changed := err == nil && !scan.Same(before.scan)
	if changed {
		err = w.Scanned(ctx, task, scan)
	}
	if err != nil {
		w.recordFailure(ctx, task, err)
		return scan, err
	}
	paths := before.paths
	if changed {
		paths = classified{}
	}
	for recorded := false; !recorded; {
		paths = w.classify(task, scan, paths)
		recorded = store.Read(w.store, func(tx *store.Tx) bool { return w.recordScan(tx, task, scan, paths) })
	}
	return scan, nil
}

func (w *Workspaces) awaitFetch(ctx context.Context, task string) {
	ctx, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	fetching := &w.locksOf(task).fetching
	fetching.Store(true)
	defer fetching.Store(false)
	w.Fetch(ctx, w.store.Task(task).Base, nil)
}

func (w *Workspaces) read(ctx context.Context, task string) (scan Scan, err error) {
	scan.began = time.Now()
	var base string
	var since worktree.OID
	w.store.Do(func(tx *store.Tx) {
		t := tx.Task(task)
		base, since = t.Base, t.Since
		if stack := tx.Stack(t); since != "" && len(stack) > 0 {
			scan.Lower = stack[0].Name()
		}
	})
	for range 2 { // the worktree may go missing between being opened and being read
		if scan.Tree, err = w.Tree(ctx, task); err != nil {
			return scan, err
		}
		if scan.Base, err = w.repo.KnownTip(ctx, base); err != nil {
			return scan, err
		}
		onto := scan.Base
		if scan.Lower != "" {
			onto = since
		}
		scan.Scan, err = scan.Tree.Scan(ctx, onto, since)
		if !errors.Is(err, worktree.ErrMissing) {
			break
		}
	}
	return scan, err
}

func (w *Workspaces) recordFailure(ctx context.Context, task string, err error) {
	w.store.Do(func(tx *store.Tx) {
		if state := w.watched.Peek(tx, task); ctx.Err() == nil {
			state.scanErr = err
			tx.Notify()
		}
	})
}

// recordScan reports false if the rules have changed since the paths were classified.
func (w *Workspaces) recordScan(tx *store.Tx, task string, scan Scan, paths classified) bool {
	state := w.watched.Peek(tx, task)
	switch {
	case state.stop == nil:
		return true
	case paths.rules != w.rulesVersion:
		return false
	}
	before := *state
	state.scan, state.paths, state.scanErr = scan, paths, nil
	if scan.Work() != before.scan.Work() {
		state.edited = time.Now()
	}
	changed := !scan.Same(before.scan)
	if changed {
		w.findConflictsSoon(tx, task)
	}
	if changed || before.scanErr != nil || before.paths.rules != paths.rules || (before.scan.Unpublished == nil) != (scan.Unpublished == nil) {
		tx.Reconcile()
	}
	if scan.Base != before.scan.Base {
		w.BaseMoved(tx, task)
	}
	return true
}

// Inspect is Scan for a task that the user named, whose result they will read. It also
// waits for a worktree that is coming or going: an undone task shows as ready before its own is back.
func (w *Workspaces) Inspect(ctx context.Context, task string) (Scan, error) {
	if err := w.Check(task); err != nil {
		return Scan{}, err
	}
	if !w.Watched(task) {
		unlock, err := w.Lock(ctx, task)
		if err != nil {
			return Scan{}, err
		}
		defer unlock()
	}
	scan, err := w.Scan(ctx, task)
	if err == nil {
		scan.Tree.Retain(scan.Scan)
	}
	return scan, err
}

// ScanIfQuick waits for a fresh scan, unless the worktree turns out to be heavy or the scan waits for a remote. Its watcher catches up then.
func (w *Workspaces) ScanIfQuick(ctx context.Context, task string) {
	t := w.store.Task(task)
	slow := func() bool {
		tree, err := w.repo.Tree(t.Dir, t.Branch)
		return err == nil && tree.Heavy() || w.locksOf(task).fetching.Load()
	}
	done := make(chan struct{})
	scan := func() {
		defer close(done)
		_, _ = w.Scan(w.store.Context(), task)
	}
	if slow() || w.store.Update(func(tx *store.Tx) error { return tx.Background(task, "reading its worktree", scan) }) != nil {
		return
	}
	for !slow() {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Observe returns the events that bring the state in line with the last scans.
func (w *Workspaces) Observe(tx *store.Tx, now time.Time) (due []fleet.Record) {
	for task, state := range w.watched.All(tx) {
		t, work := tx.Task(task), state.scan.Work()
		if work == "" {
			continue
		}
		if h := t.Handoff; h != nil && h.Work != "" && h.Stale != (h.Work != work) {
			due = append(due, fleet.Record{At: now, Task: task, Event: &fleet.Outdated{Stale: !h.Stale}})
		}
		var strays []string
		if tx.PlanOf(t).OnStray == plan.StrayHold {
			strays = state.paths.bad
		}
		if !slices.Equal(strays, t.Strays) {
			due = append(due, fleet.Record{At: now, Task: task, Event: &fleet.Strayed{Paths: strays}})
		}
	}
	return due
}
