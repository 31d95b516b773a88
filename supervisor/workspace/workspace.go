// Package workspace makes, repairs, watches, scans and removes the tasks' worktrees.
package workspace

import (
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Workspaces is the worktrees of one repository's tasks. Set the callbacks before it is shared.
type Workspaces struct {
	// Scanned is called with each scan that differs from the last, before anyone else sees it.
	Scanned func(ctx context.Context, task string, scan Scan) error
	// BaseMoved is called when a task has first been scanned on a new commit of its base.
	BaseMoved func(tx *store.Tx, task string)
	// Fetch, if set, fetches a base's upstream. It is called when an agent has pulled commits that may be the upstream's.
	Fetch func(ctx context.Context, base string, env []string) api.Upstream
	// RefsChanged, if set, is called when the user's refs have changed while a task is open.
	RefsChanged func(tx *store.Tx)
	// PrepareBase, if set, is called before a task's worktree is first made.
	PrepareBase func(ctx context.Context, task string) error
	// TearDown, if set, is called just before a worktree is removed, once all its work is kept. Its note is for the user.
	TearDown func(task string, tree *worktree.Tree) (note string, err error)

	store *store.Store
	repo  *worktree.Repo
	home  api.Home
	locks sync.Map // by task: its *locks

	spares spares

	// The rest is guarded by the store's lock.
	watched      store.PerTask[watched]
	left         map[string]bool  // closed tasks whose worktrees were left in place
	finishing    map[string]bool  // tasks whose worktrees are removed, and whose closing has yet to be recorded
	saveErrors   map[string]error // why a task's last snapshot failed
	rulesVersion int              // changes with what tasks may touch
	restacking   int              // syncs of several tasks that are under way
	stopRefs     context.CancelFunc
	conflicts    conflictQueue
}

// watched is what is known of an open task's worktree.
type watched struct {
	stop      context.CancelFunc
	scan      Scan
	paths     classified
	edited    time.Time // when a scan last found other work than the one before
	scanErr   error
	scanning  int                 // scans that run or wait
	following worktree.OID        // the base's tip that a scan has been started for
	conflicts map[string][]string // by task: the paths that conflict with it
}

// locks are taken in the order in which they stand here, and never inside a transaction.
type locks struct {
	change chan struct{} // full while the worktree is made, changed or removed, or a process is started in it
	scan   sync.Mutex
	repair sync.Mutex

	checkout atomic.Pointer[baseline] // of the user's checkout when the task first started
	fetching atomic.Bool              // the scan that holds its lock waits for a fetch
}

// New returns the workspaces under a state directory.
func New(st *store.Store, repo *worktree.Repo, home api.Home) *Workspaces {
	return &Workspaces{
		store: st, repo: repo, home: home, left: map[string]bool{}, finishing: map[string]bool{}, saveErrors: map[string]error{},
	}
}

func (w *Workspaces) locksOf(task string) *locks {
	found, _ := w.locks.LoadOrStore(task, &locks{change: make(chan struct{}, 1)})
	return found.(*locks)
}

// Lock keeps others from making, changing or removing a task's worktree, and from starting a process in it.
func (w *Workspaces) Lock(ctx context.Context, task string) (unlock func(), err error) {
	change := w.locksOf(task).change
	select {
	case change <- struct{}{}:
		return func() { <-change }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Status is what is known of a task's worktree. Its slices must be left alone.
type Status struct {
	Watched   bool
	Left      bool // the task is closed, and its worktree was left in place
	Scan      Scan
	Edited    time.Time
	Touched   []api.Touch
	Totals    api.Totals
	BadDigest [sha256.Size]byte // of the paths that it may not touch
	Conflicts map[string][]string
	ScanErr   error
	SaveErr   error
	Reading   bool // a slow scan is running
}

// Status returns what is known of a task's worktree.
func (w *Workspaces) Status(tx *store.Tx, task string) Status {
	state := w.watched.Peek(tx, task)
	return Status{
		Watched: state.stop != nil, Left: w.left[task], Scan: state.scan, Touched: state.paths.touched, Totals: state.paths.totals,
		BadDigest: state.paths.badDigest, Conflicts: state.conflicts, ScanErr: state.scanErr, SaveErr: w.saveErrors[task],
		Edited: state.edited, Reading: state.scanning > 0 && state.scan.Tree != nil && state.scan.Tree.Heavy(),
	}
}

// Watched reports whether a task has a worktree that is not being removed.
func (w *Workspaces) Watched(task string) bool {
	return store.Read(w.store, func(tx *store.Tx) bool { return w.watched.Peek(tx, task).stop != nil })
}

// Check refuses a name that is no task's, and a task that has no worktree.
func (w *Workspaces) Check(task string) error {
	return w.store.UpdateTask(task, func(_ *store.Tx, t *fleet.Task) error { return t.CheckWorktree() })
}
