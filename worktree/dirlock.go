package worktree

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"sluice/fault"
)

// lockDir locks a directory. A git that inherits the lock keeps it after Sluice has
// died, so the next Sluice waits for that git instead of racing it.
func lockDir(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	deadline := time.After(time.Minute)
	// Some network drives can't lock at all, which costs only this precaution.
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			file.Close()
			return nil, fault.Refuse("A git process that Sluice started earlier is still at work in %s. Try again when it has ended.", dir)
		case <-ctx.Done():
			file.Close()
			return nil, ctx.Err()
		}
	}
	return file, nil
}

// unlockDir unlocks outright, since a daemon that git started may have the file too.
func unlockDir(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}
