package supervisor

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"sluice/fault"
	"sluice/session"
	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/board"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// task is a task's stored state together with what lives only as long as the
// supervisor. But for name and the mutexes, it is guarded by the supervisor's lock.
type task struct {
	*fleet.Task
	name string

	working sync.Mutex // held while git changes or removes the worktree
	looking sync.Mutex // held while the worktree is read
	mending sync.Mutex // held while the worktree is repaired or removed; taken last
	handing sync.Mutex // held while a handoff is taken in

	env          []string          // of the client that launched it last; nil after a restart
	secrets      map[string]string // by value: the name of each credential that its agents were given; nil after a restart
	pane         *session.Pane
	life         *life  // its present run, from setup to exit
	opening      string // the message to start its next run with
	askers       map[int]chan<- fleet.Choice
	seized       bool // its worktree is being removed
	left         bool // it is closed, and its worktree was left in place
	removalNotes []string
	scans        int // how many are running or waiting

	piloted *fleet.Handoff // the one that roles and auto_merge are acting on

	unwatch  context.CancelFunc
	sight    sight
	touched  []api.Touch
	totals   api.Totals
	bad      []string
	told     string              // the change of contracts that its agent was last told of
	blind    string              // why the last look failed
	clashes  map[string][]string // by task: the paths that conflict with it
	checkout worktree.Fingerprint
	judging  []*judgment // those under way
	judged   *judgment   // the latest, while it still holds
}

func (s *supervisor) adoptLocked(stored *fleet.Task) {
	t := &task{Task: stored, name: stored.Spec.Name, askers: map[int]chan<- fleet.Choice{}, clashes: map[string][]string{}}
	s.tasks[t.name] = t
}

// stored returns a copy of a task's state, to read off the lock. Its maps and
// its handoff are shared, and must be left alone.
func (s *supervisor) stored(t *task) (state fleet.Task) {
	s.locked(func() { state = *t.Task })
	return state
}

// placed finds a task that has a worktree.
func (s *supervisor) placed(name string) (found *task, err error) {
	err = s.with(name, func(t *task) error {
		found = t
		return t.checkPlaced()
	})
	return found, err
}

func (t *task) checkOpen() error {
	switch t.Phase {
	case fleet.Discarded:
		return fault.Refuse(`%s was discarded. Bring it back with "sluice restore %s"`, t.name, t.name)
	case fleet.Merged, fleet.Done:
		return fault.Refuse(`%s is %s, and its worktree is gone. Start a new task with "sluice new"`, t.name, t.Phase)
	}
	return nil
}

func (t *task) checkPlaced() error {
	if err := t.checkOpen(); err != nil || t.Dir != "" {
		return err
	}
	return fault.Refuse(`%s has not started, so it has no work yet. See why with "sluice show %s"`, t.name, t.name)
}

// tree opens a task's worktree, and mends it if it was tampered with.
func (s *supervisor) tree(ctx context.Context, t *task) (*worktree.Tree, error) {
	state := s.stored(t)
	tree, err := s.repo.Tree(state.Dir, state.Branch)
	if errors.Is(err, worktree.ErrMissing) {
		return s.repair(ctx, t)
	}
	return tree, err
}

func (s *supervisor) repair(ctx context.Context, t *task) (*worktree.Tree, error) {
	// A second repair would take the first one's work for the wreck of a crash.
	t.mending.Lock()
	defer t.mending.Unlock()
	var state fleet.Task
	var err error
	s.locked(func() { state, err = *t.Task, t.checkPlaced() })
	if err != nil {
		return nil, err
	}
	_, gone := os.Stat(state.Dir)
	tree, err := s.repo.Repair(ctx, specOf(state), state.Snapshot)
	if err == nil && (gone != nil || tree.Branch != state.Branch) {
		s.placeAgain(t, tree)
		s.record(t.name, &fleet.Noticed{Text: "its worktree was missing, and was made again from the last snapshot"})
	}
	return tree, err
}

func specOf(t fleet.Task) worktree.Spec {
	return worktree.Spec{Dir: t.Dir, Branch: t.Branch, Base: t.Base, Briefed: t.BriefedOn}
}

// placeAgain notes a worktree that was made anew for a task that had one.
func (s *supervisor) placeAgain(t *task, tree *worktree.Tree) {
	s.locked(func() {
		s.unwatchLocked(t)
		s.recordLocked(t.name, &fleet.Placed{Dir: tree.Dir, Branch: tree.Branch, Since: t.Since})
		s.watchLocked(t)
	})
}

// save keeps a snapshot of a task's worktree.
func (s *supervisor) save(t *task) (worktree.Snapshot, error) {
	tree, err := s.tree(s.ctx, t)
	if err != nil {
		return worktree.Snapshot{}, err
	}
	snapshot, err := tree.Save(s.ctx)
	s.noteSnapshot(t, snapshot)
	return snapshot, err
}

func (s *supervisor) noteSnapshot(t *task, snapshot worktree.Snapshot) {
	s.locked(func() {
		if snapshot.Commit != "" && !reflect.DeepEqual(snapshot, t.Snapshot) {
			s.recordLocked(t.name, &fleet.Snapshotted{Snapshot: snapshot})
		}
	})
}

// envLocked is the environment that the task's commands inherit.
func (t *task) envLocked() []string {
	if t.env == nil {
		return worktree.Scrub(os.Environ())
	}
	return worktree.Scrub(t.env)
}

// paneLocked returns a task's pane, with the last screen that it had.
func (s *supervisor) paneLocked(t *task) *session.Pane {
	if t.pane == nil {
		t.pane = session.NewPane()
		if s.colors != nil {
			t.pane.SetColors(*s.colors)
		}
		if saved, err := os.Open(s.screenFile(t)); err == nil {
			_ = t.pane.Load(saved) // a screen that can't be read is only a blank one
			_ = saved.Close()
		}
	}
	return t.pane
}

func (s *supervisor) screenFile(t *task) string {
	return filepath.Join(s.home.Scratch(t.name), "screen")
}

func (s *supervisor) saveScreen(t *task, l *life) error {
	var screen bytes.Buffer
	if err := l.pane.Save(&screen); err != nil {
		return err
	}
	return board.WriteFile(s.screenFile(t), []byte(l.mask(screen.String())))
}

// Pane, Typed and SetColors make the supervisor a link.Panes.

func (s *supervisor) Pane(name string) (pane *session.Pane) {
	_ = s.with(name, func(t *task) error {
		pane = s.paneLocked(t)
		return nil
	})
	return pane
}

func (s *supervisor) Typed(name string) {
	_ = s.with(name, func(t *task) error {
		if t.life != nil {
			t.life.typed = true
		}
		return nil
	})
}

func (s *supervisor) SetColors(colors terminal.Colors) {
	s.locked(func() {
		s.colors = &colors
		for _, t := range s.tasks {
			if t.pane != nil {
				t.pane.SetColors(colors)
			}
		}
	})
}

// keep makes the snapshot of a scan last.
func (s *supervisor) keep(_ *task, now sight) error { return now.tree.Keep(s.ctx, now.scan) }

// publish makes what a scan found readable in the user's repository, for the gate.
func (*supervisor) publish(ctx context.Context, _ *task, now sight) error {
	return now.tree.PublishCandidate(ctx, now.scan)
}
