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

	"sluice/fault"
	"sluice/plain"
)

// Git doesn't write an object that it can already read, even one that no ref keeps, and the user's gc knows
// nothing of a task's refs. So a task doesn't borrow from the user's object directory, but from its mirror.

// mirror is a directory of hard links to the files of an object directory. No sandbox may write it.
type mirror struct{ dir, objects string }

const (
	alternatesFile = "info/alternates"
	commitGraph    = "info/commit-graph"
	commitGraphs   = "info/commit-graphs"
	graphChain     = "commit-graph-chain"
)

func (m mirror) path(name string) string { return filepath.Join(m.dir, name) }

func (m mirror) source(name string) string { return filepath.Join(m.objects, name) }

// mirrorLocks guard the mirrors of a repository and of its submodules.
type mirrorLocks struct {
	trimming sync.Mutex // taken first
	mu       sync.Mutex // held while files are added or removed
}

// updateMirror adds what a mirror lacks. It removes nothing, and returns the files that the user no longer has.
func (r *Repo) updateMirror(m mirror) (stale []string, err error) {
	r.mirrors.mu.Lock()
	defer r.mirrors.mu.Unlock()
	if isEmpty(m.objects) { // such as a submodule that the user has deleted
		return nil, nil
	}
	if err := m.copyAlternates(); err != nil {
		return nil, err
	}
	for _, dir := range m.dirs() {
		gone, err := m.updateDir(dir)
		if err != nil {
			return nil, err
		}
		stale = append(stale, gone...)
	}
	return stale, nil
}

// dirs lists the directories that are mirrored. Git packs an object before it deletes the
// loose file, so the packs come after those. The commit graph may name only commits that are there.
func (m mirror) dirs() []string {
	users, _ := listNames(m.objects)
	own, _ := listNames(m.dir)
	loose := slices.DeleteFunc(append(users, own...), func(name string) bool { return len(name) != 2 })
	slices.Sort(loose)
	return append(slices.Compact(loose), "pack", commitGraphs, "info")
}

// copyAlternates has the mirror borrow whatever the user's repository does.
func (m mirror) copyAlternates() error {
	var lines []string
	for line := range strings.SplitSeq(readLine(m.source(alternatesFile)), "\n") {
		if line != "" && !strings.ContainsAny(line[:1], `#"/`) {
			line = filepath.Join(realPath(m.objects), line)
		}
		lines = append(lines, line)
	}
	if want := strings.Join(lines, "\n"); want != readLine(m.path(alternatesFile)) {
		return writeFile(m.path(alternatesFile), []byte(want+"\n"), 0o644)
	}
	return nil
}

// updateDir is updateMirror for one directory. One that matches the user's is given the time of theirs,
// less a day so that no write gives it that time by chance. It is not read again until either changes.
func (m mirror) updateDir(dir string) (stale []string, err error) {
	var mark time.Time
	if users, err := os.Stat(m.source(dir)); err != nil && isEmpty(m.path(dir)) {
		_ = os.Remove(m.path(dir)) // a gc has removed the user's
		return nil, nil
	} else if err == nil && !isTooRecent(users.ModTime()) {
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
		path := dir + "/" + name
		if _, found := slices.BinarySearch(wanted, name); !found && path != alternatesFile && path != commitGraphs {
			stale = append(stale, path)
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

// isObjectFile leaves out what git is still writing, and what serves only a repack or a push from the user's repository.
func isObjectFile(dir, name string) bool {
	switch dir {
	case "pack":
		return name[0] != '.' && slices.Contains([]string{".pack", ".idx", ".rev", ".promisor"}, filepath.Ext(name))
	case commitGraphs:
		return name == graphChain || filepath.Ext(name) == ".graph"
	case "info":
		return dir+"/"+name == commitGraph
	}
	return isHash(dir + name)
}

// indexesLast orders files so that each pack or commit graph is whole when git finds it.
func indexesLast(names []string) []string {
	var indexes, others []string
	for _, name := range names {
		if filepath.Ext(name) == ".idx" || name == graphChain {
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
		}
		// Only the commit graph changes under its name. Git gives the other files new times whenever it has a use for them.
		if have.Size() == want.Size() && (!strings.HasPrefix(name, "commit-graph") || have.ModTime().Equal(want.ModTime())) {
			return nil
		}
	}
	if errors.Is(unix.Access(source, unix.R_OK), fs.ErrPermission) { // nor can the user's git read it
		return nil
	}
	if info, err := os.Lstat(source); err == nil && !hasRoom(to, 2*uint64(info.Size())) {
		return fault.Refuse("%s can't be hard-linked into %s, and that disk has too little room for a copy. Tasks read your objects "+
			"from there. Free some space, or put both on one disk.", plain.Line(source), plain.Line(to))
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
