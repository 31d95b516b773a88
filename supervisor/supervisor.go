// Package supervisor runs one repository's agents. It owns their ptys and the
// state, and is the only writer of the journal.
//
// Every change takes one way, in loop.go: a request or an observation becomes
// events; they are journalled and applied; package fleet adds what follows from
// them; effects start in goroutines of their own; and clients are woken. One
// mutex guards that way and is never held during slow work, so nothing delays a
// stop. Methods that expect it held say so by ending in Locked.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"sluice/mergegate"
	"sluice/plan/brief"
	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/board"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// idleLimit is how long a supervisor stays with no client and nothing running.
const idleLimit = 30 * time.Second

type supervisor struct {
	ctx    context.Context // ends when the supervisor leaves
	leave  context.CancelFunc
	repo   *worktree.Repo
	home   api.Home
	socket string
	branch string // checked out when the supervisor started
	log    *slog.Logger
	gate   *mergegate.Gate
	post   *post
	family *os.File // locked for as long as this supervisor, an agent or a git of its lives
	jobs   sync.WaitGroup
	page   []byte // the status page as last written

	creating  sync.Mutex // one launch is checked and created at a time
	moving    sync.Mutex // the base moves for one landing or undo at a time
	scanning  sync.Mutex // the radar runs once at a time
	answering sync.Mutex // an item is answered once

	mu        sync.Mutex
	fleet     *fleet.Fleet
	journal   *board.Journal
	tasks     map[string]*task
	bases     map[string]bool  // the branches being watched
	unsaved   map[string]error // by task: why the snapshot after its last run failed
	errands   []*errand
	queue     []*approval
	cancelled map[*approval]bool // those that a stop found in the queue; true once one has given up
	context   []brief.File       // nil until read for the plan in force
	colors    *terminal.Colors
	changed   chan struct{} // closed and replaced at each change
	alarm     *time.Timer
	wall      time.Time // the last reading of each clock
	monotonic time.Time
	busy      int // clients and jobs that keep the supervisor here
	idle      *time.Timer
	leaving   bool
	milestone bool // a checkpoint is worth writing
}

// Run supervises the repository around dir until it is told to leave or has
// nothing to do. If another supervisor serves it, Run returns nil at once.
func Run(ctx context.Context, dir string) error {
	repo, err := worktree.Open(ctx, dir)
	if err != nil {
		return err
	}
	home, err := api.Locate(repo)
	if err != nil {
		return err
	}
	socket, err := home.Socket()
	if err != nil {
		return err
	}
	lock := flock.New(home.Lock())
	release, err := becomeOnly(repo, home, lock)
	if release == nil {
		return err
	}
	defer lock.Close()
	defer release()

	s := &supervisor{
		repo: repo, home: home, socket: socket, gate: mergegate.New(repo, home.Path("gate")),
		tasks: map[string]*task{}, bases: map[string]bool{}, unsaved: map[string]error{}, changed: make(chan struct{}),
		wall: time.Now().Round(0), monotonic: time.Now(),
	}
	// Leaving is orderly even when ctx ends: agents are stopped and snapshotted first.
	s.ctx, s.leave = context.WithCancel(context.WithoutCancel(ctx))
	defer s.leave()
	if s.journal, s.fleet, err = board.Open(string(home)); err != nil {
		return err
	}
	defer s.journal.Close()
	if s.family, err = outlastOrphans(home.Path("family.lock")); err != nil {
		return err
	}
	defer s.family.Close()
	repo.Lend(s.family)
	repo.UseStorage(string(home))
	return s.run(ctx, lock)
}

// becomeOnly claims the repository and locks the state directory. release is nil
// if another supervisor serves the repository. One that is leaving holds its
// locks a little longer than it answers.
func becomeOnly(repo *worktree.Repo, home api.Home, lock *flock.Flock) (release func(), err error) {
	for range 3000 {
		if _, found := api.FindSupervisor(repo); found {
			return nil, nil
		}
		if release, claimed := api.Claim(repo, home); claimed {
			locked, err := lock.TryLock()
			if locked {
				return release, nil
			}
			if release(); err != nil {
				return nil, err
			}
		}
		if home.Answers() {
			return nil, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, fmt.Errorf("another supervisor holds %s and does not answer. End that process and try again", lock.Path())
}

func (s *supervisor) run(ctx context.Context, lock *flock.Flock) error {
	if err := s.linkBinary(); err != nil {
		return err
	}
	var calls sync.WaitGroup
	around := &surroundings{s: s, lock: lock, serve: func(listener net.Listener) { calls.Go(func() { s.serve(listener, &calls) }) }}
	if err := around.open(); err != nil {
		return err
	}
	defer around.gitDir.Close()
	defer around.backup.Close()
	s.openLog()

	signalled, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	s.alarm = time.AfterFunc(time.Hour, func() { s.locked(s.settleLocked) })
	s.idle = time.AfterFunc(idleLimit, s.leaveIfIdle)
	s.post = newPost(s)
	s.recover()
	s.jobs.Go(s.keepBoard)
	around.serve(around.listener)

	for tick := time.Tick(surroundingsPace); s.ctx.Err() == nil; {
		select {
		case <-tick:
			if !around.check() {
				s.log.Error("the repository was deleted, so every agent is stopped", "worktrees", s.home.Worktree(""))
				s.down()
			}
		case <-signalled.Done():
			s.down()
		case <-s.ctx.Done():
		}
	}
	_ = around.listener.Close()
	calls.Wait()
	s.jobs.Wait()
	s.writeBoard(true)
	return nil
}

// linkBinary puts this binary where agents find it on PATH.
func (s *supervisor) linkBinary() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if now, _ := os.Readlink(s.binary()); now == self || self == s.binary() {
		return nil
	}
	return errors.Join(os.MkdirAll(s.home.Path("bin"), 0o700), renameio.Symlink(self, s.binary()))
}

func (s *supervisor) binary() string { return s.home.Path("bin", "sluice") }

// openLog moves standard error, which leads to the client that started us, to
// the log. A full disk must not keep the supervisor from starting.
func (s *supervisor) openLog() {
	const logLimit = 1 << 20
	if info, err := os.Stat(s.home.Log()); err == nil && info.Size() > logLimit {
		_ = os.Rename(s.home.Log(), s.home.Log()+".old")
	}
	s.redirectLog()
	s.log = slog.New(slog.NewTextHandler(os.Stderr, nil))
}

func (s *supervisor) redirectLog() {
	file, err := os.OpenFile(s.home.Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		file, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	_ = unix.Dup2(int(file.Fd()), 2)
	_ = file.Close()
}

func (s *supervisor) leaveIfIdle() {
	s.locked(func() {
		if s.busy == 0 {
			s.leaving = true
			s.leave()
		}
	})
}

// enterLocked keeps the supervisor from leaving until the result is called.
func (s *supervisor) enterLocked() (done func()) {
	s.busy++
	return func() {
		s.locked(func() {
			if s.busy--; s.busy == 0 {
				s.idle.Reset(idleLimit)
			}
		})
	}
}

// startLocked runs an effect off the loop. Its error is shown as a notice.
func (s *supervisor) startLocked(task, doing string, effect func() error) {
	if s.ctx.Err() != nil {
		return
	}
	done := s.enterLocked()
	s.jobs.Go(func() {
		defer done()
		s.complain(task, doing, s.survive(effect))
	})
}

// survive turns a panic into an error, because the supervisor's death would end every agent.
func (s *supervisor) survive(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v. The details are in %s", cause, s.home.Log())
		}
	}()
	return work()
}

// complain tells the person of an error that no caller is waiting for.
func (s *supervisor) complain(task, doing string, err error) {
	if err != nil && s.ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		s.log.Error(doing, "task", task, "error", err)
		s.record(task, &fleet.Noticed{Text: doing + " failed: " + err.Error()})
	}
}
