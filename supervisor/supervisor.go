// Package supervisor runs one repository's agents. It only wires the packages below
// it together, starts them, and routes requests to them. docs/architecture.md has the map.
package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"sluice/safe"
	"sluice/supervisor/api"
	"sluice/supervisor/control"
	"sluice/supervisor/health"
	"sluice/supervisor/journal"
	"sluice/supervisor/rpc"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// Run supervises the repository around dir until it is told to exit or has
// nothing to do. If another supervisor serves it, Run returns nil at once.
func Run(ctx context.Context, dir string) error {
	// The collector counts this towards the heap, so it leaves a small heap alone for longer. Untouched, it takes no memory.
	defer runtime.KeepAlive(make([]byte, 6<<20))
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
	release, err := acquireInstanceLock(repo, home, lock)
	if release == nil {
		return err
	}
	defer lock.Close()
	defer release()

	records, state, err := journal.Open(string(home))
	if err != nil {
		return err
	}
	defer records.Close()
	childLock, err := waitForOrphans(home.FamilyLock())
	if err != nil {
		return err
	}
	defer childLock.Close()
	debug.SetGCPercent(20) // a large heap is mostly the panes' history, which lasts, so room to double it would be wasted
	repo.InheritLock(childLock)
	repo.UseStorage(string(home))
	if err := linkBinary(home); err != nil {
		return err
	}
	return wire(repo, home, socket, records, store.New(records, state, store.SystemClock()), childLock).run(ctx, lock)
}

// run shuts down in order even when ctx ends: agents are stopped and snapshotted first.
func (s *supervisor) run(ctx context.Context, lock *flock.Flock) error {
	defer s.store.Exit()
	server := &rpc.Server{Socket: s.socket, Routes: s.routes(), Admit: s.admit, Prepare: s.prepare, InUsersShell: s.sides.IsShell}
	monitor := &health.Monitor{
		Store: s.store, Journal: s.journal, Repo: s.repo, Home: s.home, Socket: s.socket, Lock: lock, StateRestored: s.stateRestored,
		Serve: func(listener net.Listener) { server.Serve(s.store.Context(), listener) },
	}
	listener, err := monitor.Open()
	if err != nil {
		return err
	}
	s.store.Hooks.AfterChange = append(s.store.Hooks.AfterChange, monitor.AfterChange)
	openLog(s.home)
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	s.recoverState()
	monitor.Serve(listener)
	s.noteRepository(true)

	serving, gateDue := s.store.Context(), s.tidyGate(time.Now().Round(0), time.Time{})
	for serving.Err() == nil {
		select {
		case <-monitor.Due():
			gateDue = s.tidyGate(time.Now().Round(0), gateDue)
			// A panic here would come again at each tick, so it is only logged.
			_ = safe.Call("checking the spares", func() error { s.workspaces.CheckSpares(time.Now().Round(0)); return nil })
			if !monitor.Check() {
				slog.Error("the repository was deleted, so every agent is stopped", "worktrees", s.home.Worktree(""))
				s.down()
			}
		case <-signalled.Done():
			s.down()
		case <-serving.Done():
		}
	}
	s.store.Exit()
	_ = monitor.Close()
	server.Wait()
	s.store.WaitForJobs()
	s.files.WriteLast()
	s.noteRepository(store.Read(s.store, func(tx *store.Tx) bool { return len(tx.Open()) > 0 }))
	return nil
}

// noteRepository lets --all-repos find the repository. A full disk must not keep the supervisor from serving it.
func (s *supervisor) noteRepository(open bool) {
	if err := s.home.NoteRepository(s.repo.Root, open); err != nil {
		slog.Warn("noting the repository", "error", err)
	}
}

func (s *supervisor) down() {
	_ = s.control.Down(api.Call{}, api.StopRequest{Report: true}, func(report api.StopReport) error {
		s.store.ReportError("", "stopping", control.UnsavedError(report))
		return nil
	})
}

func (s *supervisor) stateRestored() error {
	if _, missing := os.Stat(s.home.Log()); missing != nil {
		redirectLog(s.home)
	}
	var running []string
	s.store.Do(func(tx *store.Tx) {
		for _, t := range tx.Tasks {
			if t.Active() {
				running = append(running, t.Name())
			}
		}
	})
	s.noteRepository(true)
	err := linkBinary(s.home)
	for _, task := range running {
		err = errors.Join(err, s.agents.Open(task))
	}
	return err
}
