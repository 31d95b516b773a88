package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Git doesn't write an object that it can already read, even one that no ref keeps, and the user's gc knows
// nothing of a task's refs. So a task doesn't borrow from the user's object directory, but from its mirror.

// mirror is a directory of hard links to the object files of one of the user's git directories. It lies
// beside the objects, since that is where Git LFS looks for the large files, and no sandbox may write it.
type mirror string

const (
	mirrorName     = private + "objects"
	alternatesFile = "info/alternates"
)

// mirrorDir is what a task borrows the repository's objects from.
func (r *Repo) mirrorDir() string { return filepath.Join(r.CommonDir, mirrorName) }

func (m mirror) path(name string) string { return filepath.Join(string(m), name) }

func (m mirror) source(name string) string { return filepath.Join(string(m), "..", "objects", name) }

// mirrorSet is the mirrors of a repository and of its submodules.
type mirrorSet struct {
	trimming sync.Mutex // taken first
	mu       sync.Mutex // held while files are added or removed
	used     sync.Map   // each mirror that this process has updated
}

// borrower is a git directory of a task, or of a submodule in one.
type borrower struct {
	objects string
	from    mirror
}

// borrowersUnder lists the git directories at or under dir that read a mirror.
func borrowersUnder(dir string) (found []borrower) {
	objects := filepath.Join(dir, "objects")
	first, _, _ := strings.Cut(readLine(filepath.Join(objects, alternatesFile)), "\n")
	if filepath.Base(first) == mirrorName {
		found = append(found, borrower{objects, mirror(first)})
	}
	if first != "" || readLine(filepath.Join(dir, "HEAD")) != "" {
		dir = filepath.Join(dir, "modules")
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, borrowersUnder(filepath.Join(dir, entry.Name()))...)
		}
	}
	return found
}

// updateMirrors lets the task and its submodules read all the objects that the user has now.
func (t *Tree) updateMirrors() error { return t.repo.updateMirrorsFor(t.GitDir) }

func (r *Repo) updateMirrorsFor(gitDir string) (err error) {
	for _, b := range borrowersUnder(gitDir) {
		_, failed := r.mirrors.update(b.from)
		err = errors.Join(err, failed)
	}
	return err
}

// update adds what a mirror lacks. It removes nothing, and returns the files that the user no longer has.
func (set *mirrorSet) update(m mirror) (stale []string, err error) {
	set.mu.Lock()
	defer set.mu.Unlock()
	dirs, err := listNames(m.source(""))
	if len(dirs) == 0 { // such as a submodule that the user has deleted
		return nil, err
	}
	set.used.Store(m, true)
	if err := m.copyAlternates(); err != nil {
		return nil, err
	}
	own, _ := listNames(string(m))
	dirs = slices.DeleteFunc(append(dirs, own...), func(name string) bool { return len(name) != 2 })
	slices.Sort(dirs)
	// Git packs an object before it deletes the loose file, so the packs come last.
	for _, dir := range append(slices.Compact(dirs), "pack") {
		gone, err := m.updateDir(dir)
		if err != nil {
			return nil, err
		}
		stale = append(stale, gone...)
	}
	return stale, nil
}

// copyAlternates has the mirror borrow whatever the user's repository does.
func (m mirror) copyAlternates() error {
	var lines []string
	for line := range strings.SplitSeq(readLine(m.source(alternatesFile)), "\n") {
		if line != "" && !strings.ContainsAny(line[:1], `#"/`) {
			line = filepath.Join(realPath(m.source("")), line)
		}
		lines = append(lines, line)
	}
	if want := strings.Join(lines, "\n"); want != readLine(m.path(alternatesFile)) {
		return writeFile(m.path(alternatesFile), []byte(want+"\n"), 0o644)
	}
	return nil
}

// updateDir is update for one directory. One that matches the user's is given the time of theirs,
// less a day so that no write gives it that time by chance. It is not read again until either changes.
func (m mirror) updateDir(dir string) (stale []string, err error) {
	var mark time.Time
	if users, err := os.Stat(m.source(dir)); err == nil && !isTooRecent(users.ModTime()) {
		mark = users.ModTime().Add(-24 * time.Hour)
	}
	if own, err := os.Stat(m.path(dir)); err == nil && own.ModTime().Equal(mark) {
		return nil, nil
	}
	if err := makeDirs(m.path(dir)); err != nil {
		return nil, err
	}
	wanted, err := m.linkAll(dir)
	if err != nil {
		return nil, err
	}
	have, err := listNames(m.path(dir))
	for _, name := range have {
		if _, found := slices.BinarySearch(wanted, name); !found {
			stale = append(stale, dir+"/"+name)
		}
	}
	if err == nil && len(stale) == 0 {
		_ = os.Chtimes(m.path(dir), time.Time{}, mark) // it only spares the next reading
	}
	return stale, err
}

// linkAll returns the object files in one of the user's directories, once the mirror has them. It starts over if a gc deletes one first.
func (m mirror) linkAll(dir string) ([]string, error) {
	for {
		names, err := listNames(m.source(dir))
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !isObjectFile(dir, name) })
		whole := true
		for _, name := range indexesLast(names) {
			err := linkFile(m.source(dir), m.path(dir), name)
			if err != nil && exists(m.source(dir+"/"+name)) {
				return nil, err
			}
			whole = whole && err == nil
		}
		if whole {
			return names, nil
		}
	}
}

// isObjectFile leaves out what git is still writing, and what only speeds up or steers the user's own git.
func isObjectFile(dir, name string) bool {
	if dir != "pack" {
		return isHash(dir + name)
	}
	return name[0] != '.' && slices.Contains([]string{".pack", ".idx", ".rev", ".promisor"}, filepath.Ext(name))
}

// indexesLast orders files so that each pack is whole when git finds its index.
func indexesLast(names []string) []string {
	var indexes, others []string
	for _, name := range names {
		if filepath.Ext(name) == ".idx" {
			indexes = append(indexes, name)
		} else {
			others = append(others, name)
		}
	}
	return append(others, indexes...)
}

// linkFile gives an existing directory a file of another, as a copy where there can be no hard link.
// It replaces an older file of that name, which may be damaged, and would take room of its own.
func linkFile(from, to, name string) error {
	source, target := filepath.Join(from, name), filepath.Join(to, name)
	have, missing := os.Lstat(target)
	if missing != nil {
		if err := os.Link(source, target); err == nil || errors.Is(err, fs.ErrNotExist) {
			return err
		}
	} else {
		want, err := os.Lstat(source)
		if err != nil || os.SameFile(have, want) {
			return err
		}
		draft := filepath.Join(to, "."+name)
		_ = os.Remove(draft)
		if os.Link(source, draft) == nil {
			return os.Rename(draft, target)
		} else if have.Size() == want.Size() {
			return nil
		}
	}
	if errors.Is(unix.Access(source, unix.R_OK), fs.ErrPermission) { // nor can the user's git read it
		return nil
	}
	return copyEntry(from, to, name)
}

// listNames returns a directory's entries in order, or none if it is missing or closed to the user.
func listNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return names, err
}
