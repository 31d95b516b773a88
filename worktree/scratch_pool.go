package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/plain"
)

// RemoveScratch deletes a scratch worktree in any state, with its git directory and the other paths. It must not be open.
func (r *Repo) RemoveScratch(ctx context.Context, dir string, with ...string) error {
	gitDir := r.gitDirFor(dir)
	if info, err := os.Lstat(gitDir); err == nil && info.IsDir() {
		makeWritable(gitDir)
		lock, err := lockDir(ctx, gitDir)
		if err != nil {
			return err
		}
		defer unlockDir(lock)
	}
	// Without its git directory, what a crash leaves of the worktree is never taken for whole.
	err := errors.Join(removeAll(gitDir), r.unregister(dir))
	for _, path := range append(slices.Clip(with), dir) {
		// The trash needs a new directory, for which a full disk has no room.
		if removeAll(path) != nil {
			_, failure := r.trash(path)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Intact reports whether the worktree and its git directory are still there.
func (s *Scratch) Intact() bool { return s.tree.linked() }

// Grep returns the matches of an extended regular expression in the tracked text files, one to a line, and
// after them the whole of the .env files, which git usually ignores.
func (s *Scratch) Grep(ctx context.Context, pattern string) (string, error) {
	search := []string{"grep", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "-hoIE", "-e", pattern}
	tracked, err := s.git.optional(ctx, search...)
	if err != nil {
		return "", err
	}
	for _, pattern := range []string{".env*", "*/.env*"} {
		files, _ := fs.Glob(os.DirFS(s.Dir), pattern)
		for _, file := range files {
			if text, err := plain.ReadFile(filepath.Join(s.Dir, file), 1<<20, 0); err == nil {
				tracked += "\n" + string(text)
			}
		}
	}
	return tracked, nil
}

// ForgetHiddenEntries deletes an index in which a command has marked a file skip-worktree or assume-unchanged, since
// Checkout would leave that file as it is. Call Checkout and Clean next.
func (s *Scratch) ForgetHiddenEntries(ctx context.Context) {
	entries, _ := s.git.records(ctx, "ls-files", "-z", "-v") // Checkout deals with an index that can't be read
	if slices.ContainsFunc(entries, func(entry string) bool { return !strings.HasPrefix(entry, "H ") }) {
		_ = os.Remove(s.tree.file("index"))
	}
}
