package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// within reports whether path is dir or lies below it. Both are clean.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, dir) })
}

// allExcept returns the fewest paths that cover what is now under top, without the exceptions.
// Links are left out: a rule on one would go to its target.
func allExcept(top string, exceptions []string) []string {
	if slices.Contains(exceptions, top) {
		return nil
	}
	if !holdsAny(top, exceptions) {
		return []string{top}
	}
	entries, err := os.ReadDir(top)
	var names, paths []string
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			names = append(names, entry.Name())
		}
	}
	for _, exception := range exceptions {
		// A directory such as /home may let a user pass, but not list it.
		if err != nil && within(exception, top) {
			if name, _, _ := strings.Cut(strings.TrimPrefix(exception[len(top):], "/"), "/"); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		paths = append(paths, allExcept(filepath.Join(top, name), exceptions)...)
	}
	return paths
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// exists does without os.Stat, which allocates, since a command's start looks for some 150 files.
func exists(path string) bool {
	var stat syscall.Stat_t
	for path != "" {
		if err := syscall.Stat(path, &stat); !errors.Is(err, syscall.EINTR) {
			return err == nil
		}
	}
	return false
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
