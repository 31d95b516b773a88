package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/fault"
)

// Scratch is a worktree that holds nobody's work, so anything in it may be
// overwritten. It is never sparse: checks must see the whole tree.
type Scratch struct {
	Dir   string
	Fresh bool // it was just made, so nothing is left from earlier use

	repo *Repo
	git  runner
}

// Scratch opens the scratch worktree at dir, making it at commit if need be.
// It is the caller's alone until Close.
func (r *Repo) Scratch(ctx context.Context, dir string, commit OID) (*Scratch, error) {
	whole := r.git.set("core.sparseCheckout=false")
	s := &Scratch{Dir: dir, repo: r}
	t, err := r.Tree(dir, "")
	if err != nil {
		if err := r.unregister(ctx, dir); err != nil {
			return nil, err
		}
		if err := os.RemoveAll(dir); err != nil { // git has forgotten it, and it is only a cache
			return nil, err
		}
		r.layout.Lock()
		err = r.enter(ctx, whole, dir, "--detach", "--", dir, string(commit))
		r.layout.Unlock()
		if err == nil {
			err = os.Remove(filepath.Join(linkedGitDir(dir), "locked"))
		}
		if err != nil {
			return nil, err
		}
		if t, err = r.Tree(dir, ""); err != nil {
			return nil, err
		}
		s.Fresh = true
	}
	s.git = t.git.set("core.sparseCheckout=false")
	if s.git.hold, err = hold(ctx, t.GitDir); err != nil {
		return nil, err
	}
	// No git of ours is alive here now, so any lock was left by one that was killed.
	for _, lock := range []string{"index.lock", "HEAD.lock", "reftable/tables.list.lock"} {
		_ = os.Remove(filepath.Join(t.GitDir, lock))
	}
	return s, nil
}

// hold locks a folder. A git that inherits the lock keeps it after Sluice has
// died, so the next Sluice waits for that git instead of racing it.
func hold(ctx context.Context, dir string) (*os.File, error) {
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

// release unlocks outright, since a daemon that git started may have the file too.
func release(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}

// Close lets the next user in.
func (s *Scratch) Close() { release(s.git.hold) }

// Checkout makes the index and the tracked files those of commit, and points
// HEAD at head. With commit's parent as head, a hook sees the change as staged.
func (s *Scratch) Checkout(ctx context.Context, commit, head OID) error {
	if err := s.git.run(ctx, "read-tree", "-u", "--reset", string(commit)); err != nil {
		return err
	}
	if err := s.git.run(ctx, "update-ref", "--no-deref", "HEAD", string(head)); err != nil {
		return err
	}
	return s.repo.fillSubmodules(ctx, s.Dir, true)
}

// Untracked lists the files and whole folders that git doesn't track, ignored or not.
func (s *Scratch) Untracked(ctx context.Context) ([]string, error) {
	return s.git.records(ctx, "ls-files", "-z", "--others", "--directory")
}

// Clean deletes everything untracked but keep, a list as Untracked gives, and
// copies in what .worktreeinclude names.
func (s *Scratch) Clean(ctx context.Context, keep []string) error {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	args := []string{"clean", "-ffdxq"}
	for _, path := range keep {
		args = append(args, "--exclude=/"+escape.Replace(path))
	}
	if err := s.git.run(ctx, args...); err != nil {
		return err
	}
	return s.repo.include(ctx, s.Dir)
}

// Altered lists the tracked paths that differ from commit, staged or not.
func (s *Scratch) Altered(ctx context.Context, commit OID) ([]string, error) {
	staged, err := s.git.records(ctx, "diff-index", "--cached", "-z", "--name-only", string(commit), "--")
	if err != nil {
		return nil, err
	}
	state, err := readStatus(ctx, s.git, "--untracked-files=no", "--ignore-submodules=dirty")
	paths := slices.Concat(staged, state.changed, state.deleted)
	slices.Sort(paths)
	return slices.Compact(paths), err
}
