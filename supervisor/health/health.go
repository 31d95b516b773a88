// Package health watches what a supervisor depends on and others can take away: the
// repository and its config, the state directory, the socket, and room on the disk.
package health

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"sluice/fault"
	"sluice/safe"
	"sluice/supervisor/api"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/journal"
	"sluice/supervisor/store"
	"sluice/worktree"
)

// pace is the least time between two checks.
const pace = 200 * time.Millisecond

// Monitor is used by one goroutine. Set its exported fields, then call Open.
type Monitor struct {
	Store   *store.Store
	Journal *journal.Journal
	Repo    *worktree.Repo
	Home    api.Home
	Socket  string
	Lock    *flock.Flock
	// Serve starts answering on a new listener.
	Serve func(net.Listener)
	// StateRestored makes again whatever else was in a deleted state directory.
	StateRestored func() error

	due      *time.Timer
	soon     atomic.Bool // due has been brought forward
	interval time.Duration
	watcher  *watcher

	gitDir   *os.Root // follows a repository that is moved
	backup   *journal.Backup
	listener *net.UnixListener
	config   string          // its files' sizes and times when it was last checked
	troubled map[string]bool // by subject, as the inbox was last told
}

// Open makes the socket, on which clients wait until it is served.
func (m *Monitor) Open() (listener net.Listener, err error) {
	if m.gitDir, err = os.OpenRoot(m.Repo.CommonDir); err != nil {
		return nil, err
	}
	if m.backup, err = m.Journal.Backup(); err != nil {
		return nil, err
	}
	m.troubled = map[string]bool{}
	_ = os.Remove(m.Socket) // stale, since the lock is ours
	if err = m.listen(); err != nil {
		return nil, err
	}
	m.due = time.NewTimer(pace)
	m.watcher, m.interval = newWatcher(m.checkSoon)
	return m.listener, nil
}

// Due says when to call Check.
func (m *Monitor) Due() <-chan time.Time { return m.due.C }

func (m *Monitor) checkSoon() {
	if !m.soon.Swap(true) {
		m.due.Reset(pace)
	}
}

// AfterChange has the disk looked at while there is work, which may fill it.
func (m *Monitor) AfterChange(*store.Tx) { m.checkSoon() }

// watch comes before each look, so that no change falls between the two.
func (m *Monitor) watch() {
	m.due.Reset(m.interval)
	m.soon.Store(false)
	paths := []string{m.Socket, m.Home.Lock(), string(m.Home), m.backup.Path(), filepath.Join(m.Repo.CommonDir, "objects"), os.TempDir()}
	for _, path := range append(paths, m.Repo.ConfigFiles()...) {
		m.watcher.add(path)
	}
}

// Close closes the socket and the rest.
func (m *Monitor) Close() error {
	m.watcher.close()
	return errors.Join(m.listener.Close(), m.backup.Close(), m.gitDir.Close())
}

func (m *Monitor) listen() error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: m.Socket})
	if err != nil {
		return err
	}
	if m.listener != nil {
		m.listener.SetUnlinkOnClose(false) // the name is the new one's
		_ = m.listener.Close()
	}
	m.listener = listener
	return nil
}

// Check repairs what it can, and reports whether the repository still exists. A panic is only logged, since it may come at each tick.
func (m *Monitor) Check() (exists bool) {
	return safe.Call("checking the state directory", func() error { exists = m.check(); return nil }) != nil || exists
}

func (m *Monitor) check() bool {
	if m.watch(); m.repositoryGone() || m.stateGone() {
		defer m.checkSoon() // to watch what is made again, or to try once more
		// Whoever is deleting gets to finish, or "rm -r" would fail on what is made again.
		time.Sleep(100 * time.Millisecond)
		if m.repositoryGone() {
			return false
		}
		if err := m.restoreState(); err != nil {
			slog.Error("restoring the state directory", "error", err)
		}
	}
	m.checkConfig()
	environment.ForgetMissingTemp()
	m.Store.Do(func(tx *store.Tx) {
		var full string
		if m.Journal.Behind() {
			full = fmt.Sprintf("Nothing can be written in %s; the disk may be full. Budgets still hold, but spend is counted only in memory, "+
				"and nothing can start or merge. Free some space.", m.Home)
		}
		m.mirror(tx, "disk", full)
	})
	return true
}

func (m *Monitor) repositoryGone() bool {
	_, err := m.gitDir.Lstat("objects")
	return errors.Is(err, fs.ErrNotExist)
}

func (m *Monitor) stateGone() bool {
	return missing(m.Socket) || missing(m.Home.Lock()) || m.backup.Needed()
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// restoreState listens last, so that no client sees the rest half made, and even if the rest fails.
func (m *Monitor) restoreState() error {
	err := os.MkdirAll(string(m.Home), 0o700)
	if missing(m.Home.Lock()) {
		_ = m.Lock.Close()
		_, failure := m.Lock.TryLock()
		err = errors.Join(err, failure)
	}
	if m.backup.Needed() {
		err = errors.Join(err, m.restoreJournal())
	}
	if !missing(m.Socket) {
		return err
	}
	if _, failure := m.Home.Socket(); failure != nil { // which makes its directory
		return errors.Join(err, failure)
	}
	if failure := m.listen(); failure != nil {
		return errors.Join(err, failure)
	}
	m.Serve(m.listener)
	return err
}

func (m *Monitor) restoreJournal() error {
	err := m.backup.Restore(func(step func() error) error { return m.Store.Update(func(*store.Tx) error { return step() }) })
	if err == nil {
		text := fmt.Sprintf("The state in %s was deleted, and has been written again. "+
			"A worktree that went with it comes back as Sluice last saw it: stop and resume an agent that was running there.", m.Home)
		m.Store.Record("", &fleet.ItemOpened{Item: machineItem("state", text)})
	}
	return errors.Join(err, m.StateRestored())
}

func (m *Monitor) checkConfig() {
	var now string
	for _, file := range m.Repo.ConfigFiles() {
		if info, err := os.Stat(file); err == nil {
			now += fmt.Sprintln(info.Size(), info.ModTime())
		}
	}
	if now == m.config {
		return
	}
	var problem string
	if err := m.Repo.CheckConfig(m.Store.Context()); err != nil {
		if fault.KindOf(err) != fault.Refused {
			return
		}
		problem = err.Error()
	}
	m.config = now
	m.Store.Do(func(tx *store.Tx) { m.mirror(tx, "config", problem) })
}

func machineItem(subject, text string) fleet.Item {
	return fleet.Item{Kind: fleet.Machine, Subject: subject, Text: text, Choices: fleet.Choices(fleet.Dismiss)}
}

// mirror keeps an item in the inbox while a problem lasts, unless the user dismisses it.
func (m *Monitor) mirror(tx *store.Tx, subject, problem string) {
	was, known := m.troubled[subject]
	m.troubled[subject] = problem != ""
	lasts := known && was && problem != ""
	var events []fleet.Event
	for _, item := range tx.Inbox {
		if item.Kind != fleet.Machine || item.Subject != subject {
			continue
		}
		if !lasts {
			events = append(events, &fleet.ItemClosed{ID: item.ID})
		} else if reworded := item.Reword(machineItem(subject, problem)); reworded != nil {
			events = append(events, reworded)
		}
	}
	if problem != "" && !lasts {
		events = append(events, &fleet.ItemOpened{Item: machineItem(subject, problem)})
	}
	if len(events) > 0 {
		tx.Record("", events...)
	}
}
