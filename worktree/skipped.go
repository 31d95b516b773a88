package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// SizeLimit bounds one file in a snapshot, unless it is in LFS, and the ignored files that are kept for a task.
const SizeLimit = 100 << 20

// SkipReason is why a snapshot leaves a path out.
type SkipReason string

// The reasons.
const (
	Unreadable SkipReason = "unreadable"
	Special    SkipReason = "special" // a pipe, a socket or a device
	TooLarge   SkipReason = "too_large"
)

// Skipped is a file or directory that a snapshot leaves out.
type Skipped struct {
	Path   string     `json:"path"`
	Reason SkipReason `json:"reason"`
}

func (s Skipped) String() string {
	return s.Path + map[SkipReason]string{
		Unreadable: " can't be read", Special: " is a pipe, a socket or a device", TooLarge: " is past the limit of 100 MB",
	}[s.Reason]
}

func skippedPaths(skipped []Skipped) []string {
	paths := make([]string, len(skipped))
	for i, s := range skipped {
		paths[i] = s.Path
	}
	return paths
}

// skipAwkward takes out of a status what git would fail on or spend long on.
func (t *Tree) skipAwkward(ctx context.Context, state *status) (skipped []Skipped, err error) {
	const heavyFiles, heavyBytes = 2000, 32 << 20
	if len(state.changed) > heavyFiles {
		t.heavy.Store(true)
	}
	for _, dir := range state.closed {
		skipped = append(skipped, Skipped{dir, Unreadable})
	}
	var large []string
	var bytes int64
	for _, path := range state.changed {
		file := filepath.Join(t.Dir, path)
		switch info, err := os.Lstat(file); {
		case os.IsPermission(err):
			skipped = append(skipped, Skipped{filepath.Dir(path), Unreadable})
		case err != nil, info.IsDir(), info.Mode()&fs.ModeSymlink != 0:
		case !info.Mode().IsRegular():
			skipped = append(skipped, Skipped{path, Special})
		case unix.Access(file, unix.R_OK) == unix.EACCES: //nolint:errorlint // a bare errno
			skipped = append(skipped, Skipped{path, Unreadable})
		case info.Size() > SizeLimit:
			large = append(large, path)
		default:
			bytes += info.Size()
		}
	}
	if len(large) > 0 {
		filters, err := attribute(ctx, t.git, "filter", large)
		if err != nil {
			return nil, err
		}
		for i, path := range large {
			if filters[i] == "lfs" {
				bytes += SizeLimit
			} else {
				skipped = append(skipped, Skipped{path, TooLarge})
			}
		}
	}
	t.heavy.Store(len(state.changed) > heavyFiles || bytes > heavyBytes)
	t.scans.written += bytes
	if len(skipped) > 0 {
		state.changed = slices.DeleteFunc(state.changed, pathSet(skippedPaths(skipped)).covers)
	}
	slices.SortFunc(skipped, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(skipped), nil
}

// SpecialFiles lists the pipes, sockets and devices that git doesn't ignore. It passes over them without a word.
func (t *Tree) SpecialFiles(ctx context.Context) ([]string, error) {
	found := t.findSpecial()
	skip, err := ignored(ctx, t.git, found)
	return slices.DeleteFunc(found, pathSet(skip).covers), err
}

func (t *Tree) findSpecial() (found []string) {
	_ = filepath.WalkDir(t.Dir, func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && path != t.Dir && (entry.Name() == ".git" || slices.Contains(toolDirectories, entry.Name())):
			return fs.SkipDir
		case entry.Type()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0:
			found = append(found, strings.TrimPrefix(path, t.Dir+"/"))
		}
		return nil
	})
	return found
}

// unblockPipes runs beside git, which would wait for ever on a named pipe called
// .gitignore or .gitattributes. Opening the other end lets it read an empty file.
func (t *Tree) unblockPipes(ctx context.Context) {
	search := time.After(time.Second)
	for {
		var again <-chan time.Time
		if pipes := t.pipes.Load(); pipes != nil && len(*pipes) > 0 {
			again = time.After(5 * time.Millisecond)
			for _, path := range *pipes {
				unblock(filepath.Join(t.Dir, path))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-search:
			t.pipes.Store(new(slices.DeleteFunc(t.findSpecial(), func(path string) bool { return !strings.HasPrefix(filepath.Base(path), ".git") })))
		}
	}
}

func unblock(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		if fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
			_ = syscall.Close(fd)
		}
	}
}
