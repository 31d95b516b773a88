package worktree

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// RecoverMove finishes or rolls back a Move that was interrupted, and reports whether the
// branch has moved. It does nothing to a Move that never began or that ended.
func (r *Repo) RecoverMove(ctx context.Context, move Move) (moved bool, err error) {
	m, err := r.mover(ctx, move)
	if err != nil {
		return false, err
	}
	defer unlockDir(m.git.dirLock)
	tip, err := r.Tip(ctx, move.Branch)
	if err != nil {
		return false, err
	}
	if moved, err = r.Contains(ctx, tip, move.To); err != nil {
		return false, err
	}
	if rewind, err := r.Contains(ctx, move.From, move.To); err != nil {
		return false, err
	} else if rewind {
		undone, err := r.Contains(ctx, tip, move.From)
		if err != nil {
			return false, err
		}
		moved = !undone
	}
	if m.dir == "" {
		m.removeRefLocks()
		return moved, nil
	}
	if readLine(m.lockFile()) != m.lockText() {
		// If the user removed our lock and did no more, we can still take it back.
		if !m.untouched() || m.lock() != nil {
			return moved, nil
		}
	}
	m.removeRefLocks()
	return moved, m.conclude(context.WithoutCancel(ctx), moved)
}

// untouched reports whether a move was interrupted and the index has not changed since.
func (m *mover) untouched() bool {
	next, errNext := os.Stat(m.nextIndex())
	index, errIndex := os.Stat(filepath.Join(m.gitDir, "index"))
	return errNext == nil && errIndex == nil && !index.ModTime().After(next.ModTime())
}

// removeRefLocks removes what our killed update-ref left. The branch's lock
// names the commit that was being written. An empty one is stale if it lasts,
// since git holds those for a moment only.
func (m *mover) removeRefLocks() {
	locks := []string{filepath.Join(m.repo.CommonDir, heads, m.Branch+".lock")}
	if m.gitDir != "" {
		locks = append(locks, filepath.Join(m.gitDir, "HEAD.lock"))
	}
	for _, lock := range locks {
		switch OID(readLine(lock)) {
		case m.To:
			_ = os.Remove(lock)
		case "":
			removeIfStale(lock)
		}
	}
}

// removeIfStale removes a lock that a killed git of ours may have left, unless
// it is let go within the time for which git itself waits.
func removeIfStale(lock string) {
	before, err := os.Stat(lock)
	if err != nil {
		return
	}
	time.Sleep(min(time.Second, time.Until(before.ModTime().Add(time.Second))))
	if after, err := os.Stat(lock); err == nil && os.SameFile(before, after) && after.ModTime().Equal(before.ModTime()) {
		_ = os.Remove(lock)
	}
}

// conclude makes the checkout agree with the ref, and unlocks it. If it can't,
// the lock stays, so that nothing is built on half a checkout.
func (m *mover) conclude(ctx context.Context, moved bool) (err error) {
	m.removeTrialIndex()
	switch {
	case !exists(m.nextIndex()):
	case moved:
		err = os.Rename(m.nextIndex(), filepath.Join(m.gitDir, "index"))
	default:
		if err = m.rollBack(ctx); err == nil {
			_ = os.Remove(m.nextIndex() + ".lock")
			err = os.Remove(m.nextIndex())
			m.refreshIndex(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("your checkout is part way through a merge and stays locked until Sluice can put it right: %w", err)
	}
	return os.Remove(m.lockFile())
}

// refreshIndex gives the index the times of the files that were written again, or "git reset --keep" would take them for edited.
// If it fails, the user's next "git status" does the same.
func (m *mover) refreshIndex(ctx context.Context) {
	index, trial := filepath.Join(m.gitDir, "index"), m.trialIndex()
	if copyFile(index, trial) == nil && m.git.index(trial).run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") == nil {
		_ = os.Rename(trial, index)
	}
	m.removeTrialIndex()
}

func (m *mover) removeTrialIndex() {
	_ = os.Remove(m.trialIndex())
	_ = os.Remove(m.trialIndex() + ".lock")
}

// rollBack returns the files to what the real index still says. A file that is
// neither the new version nor the start of it was edited since, and stays.
func (m *mover) rollBack(ctx context.Context) error {
	state, err := readStatus(ctx, m.git, "--untracked-files=no", "--ignore-submodules=all")
	if err != nil {
		return err
	}
	differs := map[string]bool{}
	for _, path := range slices.Concat(state.changed, state.deleted) {
		differs[path] = true
	}
	var written, restore []string
	for _, c := range m.changes {
		if c.OldMode != "" && !differs[c.Path] {
			continue
		}
		if halfWritten(ctx, m.git, c) {
			written = append(written, c.Path)
		}
		if c.OldMode != "" {
			restore = append(restore, c.Path)
		}
	}
	if err := removeFiles(m.dir, written); err != nil {
		return err
	}
	restore = slices.DeleteFunc(restore, func(path string) bool { return exists(filepath.Join(m.dir, path)) })
	if len(restore) == 0 {
		return nil
	}
	return m.git.paths(restore).run(ctx, "checkout-index", "-z", "--stdin")
}

// halfWritten reports whether what is at c.Path is the new version or the start of
// it, or the start of the old one from a rollback that was itself interrupted.
func halfWritten(ctx context.Context, git runner, c Change) bool {
	file := filepath.Join(git.dir, c.Path)
	var have []byte
	if target, err := os.Readlink(file); err == nil {
		have = []byte(target)
	} else if have, err = os.ReadFile(file); err != nil {
		return false
	}
	for _, blob := range []OID{c.NewBlob, c.OldBlob} {
		if blob == "" {
			continue
		}
		if stored, err := git.output(ctx, "cat-file", "blob", string(blob)); err == nil && strings.HasPrefix(stored, string(have)) {
			return true
		}
		filtered, err := git.output(ctx, "cat-file", "--filters", "--path="+c.Path, string(blob))
		if err == nil && bytes.HasPrefix([]byte(filtered), have) {
			return true
		}
	}
	return false
}
