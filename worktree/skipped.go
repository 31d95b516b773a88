package worktree

import (
	"cmp"
	"context"
	"errors"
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
	Rejected   SkipReason = "rejected" // git refuses its name, or its filter or encoding fails
)

// Skipped is a file or directory that a snapshot leaves out.
type Skipped struct {
	Path   string     `json:"path"`
	Reason SkipReason `json:"reason"`
}

func (s Skipped) String() string {
	return s.Path + map[SkipReason]string{
		Unreadable: " can't be read", Special: " is a pipe, a socket or a device", TooLarge: " is past the limit of 100 MB",
		Rejected: " is refused by git add",
	}[s.Reason]
}

func skippedPaths(skipped []Skipped) []string {
	paths := make([]string, len(skipped))
	for i, s := range skipped {
		paths[i] = s.Path
	}
	return paths
}

// skipProblemFiles takes out of a status what git would fail on or spend long on.
func (t *Tree) skipProblemFiles(ctx context.Context, state *status) (skipped []Skipped, err error) {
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
		case errors.Is(unix.Access(file, unix.R_OK), unix.EACCES):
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
	if t.scans.testFilters {
		rejected, err := t.failingFilters(ctx, state.changed)
		if err != nil {
			return nil, err
		}
		t.scans.testFilters = len(rejected) > 0
		state.changed = slices.DeleteFunc(state.changed, pathSet(rejected).covers)
		return withRejected(skipped, rejected), nil
	}
	return withRejected(skipped, nil), nil
}

// withRejected adds paths to a list, and sorts it.
func withRejected(skipped []Skipped, paths []string) []Skipped {
	for _, path := range paths {
		skipped = append(skipped, Skipped{path, Rejected})
	}
	slices.SortFunc(skipped, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(skipped)
}

// failingFilters picks the paths whose clean filter or encoding fails, any one of which is fatal to git.
func (t *Tree) failingFilters(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	filters, filterErr := attribute(ctx, t.git, "filter", paths)
	encodings, err := attribute(ctx, t.git, "working-tree-encoding", paths)
	if err := cmp.Or(filterErr, err); err != nil {
		return nil, err
	}
	var converted []string
	for i, path := range paths {
		if filters[i] != "unspecified" || encodings[i] != "unspecified" {
			converted = append(converted, path)
		}
	}
	dir, err := t.repo.tempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return bisectFailures(ctx, t.scanning().index(filepath.Join(dir, "index")), converted)
}

func bisectFailures(ctx context.Context, git runner, paths []string) ([]string, error) {
	switch err := updateIndex(ctx, git, paths, "--add", "--remove", "--replace"); {
	case err == nil || wasKilled(err) || ctx.Err() != nil:
		return nil, err
	case len(paths) == 1:
		return paths, nil
	}
	first, err := bisectFailures(ctx, git, paths[:len(paths)/2])
	if err != nil {
		return nil, err
	}
	second, err := bisectFailures(ctx, git, paths[len(paths)/2:])
	return slices.Concat(first, second), err
}

// rejectedNames picks the paths that update-index says it has passed over, such as git~1 or .GIT/config.
func rejectedNames(warnings string, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !strings.Contains(warnings,
			"Ignoring path "+path+"\n")
	})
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
			gitSkips := func(path string) bool { return !strings.HasPrefix(filepath.Base(path), ".git") }
			t.pipes.Store(new(slices.DeleteFunc(t.findSpecial(), gitSkips)))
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
