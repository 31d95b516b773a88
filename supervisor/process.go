package supervisor

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"sluice/safe"
	"sluice/supervisor/api"
	"sluice/worktree"
)

// acquireInstanceLock claims the repository and locks the state directory. release is nil
// if another supervisor serves the repository. One that is exiting holds its
// locks a little longer than it answers.
func acquireInstanceLock(repo *worktree.Repo, home api.Home, lock *flock.Flock) (release func(), err error) {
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

// waitForOrphans waits until the last supervisor's agents and gits are gone, or
// they would write in worktrees that this one snapshots, repairs or resumes. It
// returns the lock that they shared, for this one's children to share.
func waitForOrphans(path string) (*os.File, error) {
	const patience = 15 * time.Second // longer than a holder tries
	lock, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < patience; time.Sleep(10 * time.Millisecond) {
		if !errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return lock, nil
		}
	}
	// Whatever has it is stuck, or a daemon, and must not delay every start.
	if err := errors.Join(lock.Close(), os.Remove(path)); err != nil {
		return nil, err
	}
	return waitForOrphans(path)
}

// linkBinary puts this binary where agents find it on PATH.
func linkBinary(home api.Home) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if now, _ := os.Readlink(home.Binary()); now == self || self == home.Binary() {
		return nil
	}
	return errors.Join(os.MkdirAll(home.Path("bin"), 0o700), renameio.Symlink(self, home.Binary()))
}

// openLog moves standard error, which leads to the client that started us, to
// the log. A full disk must not keep the supervisor from starting.
func openLog(home api.Home) {
	const logLimit = 1 << 20
	if info, err := os.Stat(home.Log()); err == nil && info.Size() > logLimit {
		_ = os.Rename(home.Log(), home.Log()+".old")
	}
	redirectLog(home)
	safe.SetLogFile(home.Log())
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
}

func redirectLog(home api.Home) {
	file, err := os.OpenFile(home.Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		file, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	_ = unix.Dup2(int(file.Fd()), 2)
	_ = file.Close()
}
