package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/gofrs/flock"

	"sluice/fault"
	"sluice/supervisor/board"
	"sluice/supervisor/fleet"
)

// surroundingsPace bounds how long a supervisor can't be reached after its socket is deleted.
const surroundingsPace = 500 * time.Millisecond

// surroundings watches what a supervisor stands on and others can take away: the
// repository and its config, the state directory, the socket, room on the disk.
// Only the goroutine of run uses it.
type surroundings struct {
	s      *supervisor
	serve  func(net.Listener)
	gitDir *os.Root // follows a repository that is moved

	lock     *flock.Flock
	backup   *board.Backup
	listener *net.UnixListener
	config   string            // its files' sizes and times when it was last checked
	problems map[string]string // by subject, as the inbox was last told
}

func (w *surroundings) open() (err error) {
	if w.gitDir, err = os.OpenRoot(w.s.repo.CommonDir); err != nil {
		return err
	}
	if w.backup, err = w.s.journal.Backup(); err != nil {
		return err
	}
	w.problems = map[string]string{}
	_ = os.Remove(w.s.socket) // stale, since the lock is ours
	return w.listen()
}

func (w *surroundings) listen() error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.s.socket})
	if err != nil {
		return err
	}
	if w.listener != nil {
		w.listener.SetUnlinkOnClose(false) // the name is the new one's
		_ = w.listener.Close()
	}
	w.listener = listener
	return nil
}

// check puts right what it can, and reports whether the repository still exists.
func (w *surroundings) check() bool {
	if w.repositoryGone() || w.stateGone() {
		// Whoever is deleting gets to finish, or "rm -r" would fail on what is made again.
		time.Sleep(100 * time.Millisecond)
		if w.repositoryGone() {
			return false
		}
		if err := w.restoreState(); err != nil {
			w.s.log.Error("restoring the state directory", "error", err)
		}
	}
	w.checkConfig()
	w.s.locked(func() {
		w.s.forgetMissingTempLocked()
		var full string
		if w.s.journal.Behind() {
			full = fmt.Sprintf("Nothing can be written in %s; the disk may be full. Budgets still hold, but spend is counted only in memory, "+
				"and nothing can start or land. Free some space.", w.s.home)
		}
		w.mirrorLocked("disk", full)
	})
	return true
}

func (w *surroundings) repositoryGone() bool {
	_, err := w.gitDir.Lstat("objects")
	return errors.Is(err, fs.ErrNotExist)
}

func (w *surroundings) stateGone() bool {
	return missing(w.s.socket) || missing(w.s.home.Lock()) || w.backup.Needed()
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// restoreState listens last, so that no client sees the rest half made, and even if the rest fails.
func (w *surroundings) restoreState() error {
	s := w.s
	err := os.MkdirAll(string(s.home), 0o700)
	if missing(s.home.Lock()) {
		_ = w.lock.Close()
		_, failure := w.lock.TryLock()
		err = errors.Join(err, failure)
	}
	if w.backup.Needed() {
		err = errors.Join(err, w.restoreJournal())
	}
	if !missing(s.socket) {
		return err
	}
	if _, failure := s.home.Socket(); failure != nil { // which makes its directory
		return errors.Join(err, failure)
	}
	if failure := w.listen(); failure != nil {
		return errors.Join(err, failure)
	}
	w.serve(w.listener)
	return err
}

func (w *surroundings) restoreJournal() (err error) {
	s := w.s
	var running []*task
	s.locked(func() {
		if err = w.backup.Restore(); err != nil {
			return
		}
		for _, t := range s.tasks {
			if t.life != nil {
				running = append(running, t)
			}
		}
		s.recordLocked("", &fleet.ItemOpened{Item: machineItem("state", fmt.Sprintf("The state in %s was deleted, and has been written again. "+
			"A worktree that went with it comes back as Sluice last saw it: stop and resume an agent that was running there.", s.home))})
	})
	if missing(s.home.Log()) {
		s.redirectLog()
	}
	for _, t := range running {
		err = errors.Join(err, s.post.open(t))
	}
	return errors.Join(err, s.linkBinary())
}

func (w *surroundings) checkConfig() {
	var now string
	for _, file := range w.s.repo.ConfigFiles() {
		if info, err := os.Stat(file); err == nil {
			now += fmt.Sprintln(info.Size(), info.ModTime())
		}
	}
	if now == w.config {
		return
	}
	var problem string
	if err := w.s.repo.CheckConfig(w.s.ctx); err != nil {
		if fault.KindOf(err) != fault.Refused {
			return
		}
		problem = err.Error()
	}
	w.config = now
	w.s.locked(func() { w.mirrorLocked("config", problem) })
}

func machineItem(subject, text string) fleet.Item {
	return fleet.Item{Kind: fleet.Machine, Subject: subject, Text: text, Choices: fleet.Choices(fleet.Dismiss)}
}

// mirrorLocked keeps an item in the inbox while a problem lasts, unless the user dismisses it.
func (w *surroundings) mirrorLocked(subject, problem string) {
	if last, known := w.problems[subject]; known && last == problem {
		return
	}
	w.problems[subject] = problem
	var events []fleet.Event
	for _, item := range w.s.fleet.Inbox {
		if item.Kind == fleet.Machine && item.Subject == subject {
			events = append(events, &fleet.ItemClosed{ID: item.ID})
		}
	}
	if problem != "" {
		events = append(events, &fleet.ItemOpened{Item: machineItem(subject, problem)})
	}
	if len(events) > 0 {
		w.s.recordLocked("", events...)
	}
}
