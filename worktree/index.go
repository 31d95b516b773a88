package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// indexCopy is our copy of a worktree's index. Git may refresh and lock it freely,
// so files are hashed once and not at every scan, and the agent's index is only
// ever read.
type indexCopy struct {
	file   string
	source fs.FileInfo // the agent's index when it was copied
	stages []string    // its conflicted entries, as update-index reads them
	flat   bool        // it is known to have no submodule
	size   int         // how many entries it has

	incremental    *lastTree
	head, headTree OID // a commit whose tree is known to be just what it has
}

// lastTree is the index from which the last tree of a heavy worktree was written.
type lastTree struct {
	file       string
	paths      map[string]bool // those that differed from the agent's index: true if untracked
	attributes uint64          // a stamp of the attribute files among them
}

// update copies the index again if the agent has changed it.
func (m *indexCopy) update(ctx context.Context, t *Tree) error {
	index := t.file("index")
	now, err := os.Stat(index)
	if err == nil && m.source != nil && exists(m.file) && os.SameFile(now, m.source) &&
		now.ModTime().Equal(m.source.ModTime()) && now.Size() == m.source.Size() {
		return nil
	}
	if err := errors.Join(os.RemoveAll(t.store("index")), os.MkdirAll(t.store("index"), 0o700)); err != nil {
		return err
	}
	*m = indexCopy{file: t.store("index/" + rand.Text())}
	git := t.scanning().index(m.file)
	if err := copyFile(index, m.file); errors.Is(err, fs.ErrNotExist) {
		return git.run(ctx, "read-tree", "HEAD")
	} else if err != nil {
		return err
	}
	records, err := git.records(ctx, "ls-files", "-z", "--stage", "-v")
	if err != nil {
		return err
	}
	// Both of these bits hide edits. A sparse checkout's absent files keep theirs.
	var assumed, skipped []string
	for _, record := range records {
		entry, path, _ := strings.Cut(record, "\t")
		if !strings.HasSuffix(entry, " 0") {
			m.stages = append(m.stages, record[2:])
			continue
		}
		if entry[0] >= 'a' {
			assumed = append(assumed, path)
		}
		if (entry[0] == 'S' || entry[0] == 's') && exists(filepath.Join(t.Dir, path)) {
			skipped = append(skipped, path)
		}
	}
	if err := updateIndex(ctx, git, assumed, "--no-assume-unchanged"); err != nil {
		return err
	}
	if err := updateIndex(ctx, git, skipped, "--no-skip-worktree"); err != nil {
		return err
	}
	m.source, m.size = now, len(records)
	m.flat = !slices.ContainsFunc(records, func(record string) bool { return strings.HasPrefix(record[2:], GitlinkMode) })
	return nil
}

// status reads the worktree against the copy, and refreshes the copy.
func (m *indexCopy) status(ctx context.Context, t *Tree) (status, error) {
	git := t.scanning().index(m.file)
	// Status hands its leave to lock on to submodules, whose indexes are the agent's.
	if m.flat {
		git = git.with("GIT_OPTIONAL_LOCKS=1")
	} else if err := git.run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return status{}, err
	}
	return readStatus(ctx, git, "--branch", "--no-ahead-behind", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
}

// writtenTrees is a worktree's index and its files, as trees.
type writtenTrees struct {
	staged, files OID
	rejected      []string // the paths whose names git won't have in a tree
}

// writeTrees returns the index and the files as trees. In a heavy worktree it
// goes on from the last time, so that only what has changed since is read.
func (m *indexCopy) writeTrees(ctx context.Context, t *Tree, state status) (w writtenTrees, err error) {
	last := m.incremental
	m.incremental = nil
	if len(state.unmerged) == 0 {
		w.staged, err = m.writeStaged(ctx, t, state)
		if err != nil || len(state.changed)+len(state.deleted) == 0 {
			return writtenTrees{staged: w.staged, files: w.staged}, err
		}
	} else if w.staged, err = m.writeConflicted(ctx, t, state.unmerged); err != nil {
		return w, err
	}
	next := &lastTree{file: m.file + "-files", paths: map[string]bool{}}
	for _, path := range slices.Concat(state.changed, state.deleted, state.unmerged) {
		next.paths[path] = state.untracked[path]
		if filepath.Base(path) == ".gitattributes" {
			next.attributes += stamp(t.Dir, path)
		}
	}
	gone, reusable := last.leftOut(next)
	if !reusable {
		if err := copyFile(m.file, next.file); err != nil {
			return w, err
		}
	}
	git := t.scanning().index(next.file)
	if err := updateIndex(ctx, git, append(gone, state.deleted...), "--force-remove"); err != nil {
		return w, err
	}
	var warnings string
	adding := git
	adding.warnings = &warnings
	if err := updateIndex(ctx, adding, slices.Concat(state.changed, state.unmerged), "--add", "--remove", "--replace"); err != nil {
		return w, err
	}
	w.rejected = rejectedNames(warnings, state.changed)
	w.files, err = git.oid(ctx, "write-tree")
	if err == nil && t.Heavy() {
		m.incremental = next
	}
	return w, err
}

// writeConflicted returns as a tree an index that has conflicts, with the files in their place. Were
// the other files taken as staged too, "git merge --abort" would delete them after a restore.
func (m *indexCopy) writeConflicted(ctx context.Context, t *Tree, unmerged []string) (OID, error) {
	file := m.file + "-staged"
	git := t.scanning().index(file)
	if err := copyFile(m.file, file); err != nil {
		return "", err
	}
	if err := updateIndex(ctx, git, stagePaths(m.stages), "--force-remove"); err != nil {
		return "", err
	}
	files := slices.DeleteFunc(slices.Clone(unmerged), func(path string) bool {
		info, err := os.Lstat(filepath.Join(t.Dir, path))
		return err != nil || info.IsDir() && !exists(filepath.Join(t.Dir, path, ".git"))
	})
	if err := updateIndex(ctx, git, files, "--add", "--remove", "--replace"); err != nil {
		return "", err
	}
	return git.oid(ctx, "write-tree")
}

// leftOut lists the untracked files that next no longer has, and reports whether removing them is all that it takes.
func (last *lastTree) leftOut(next *lastTree) (gone []string, reusable bool) {
	if last == nil || last.attributes != next.attributes {
		return nil, false
	}
	for path, untracked := range last.paths {
		if _, still := next.paths[path]; !still && !untracked {
			return nil, false
		} else if !still {
			gone = append(gone, path)
		}
	}
	slices.Sort(gone)
	slices.Reverse(gone)
	return gone, true
}

func updateIndex(ctx context.Context, git runner, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	args := append(append([]string{"update-index"}, flags...), "-z", "--stdin")
	return git.paths(paths).run(ctx, args...)
}

// copyFile keeps the file's time, by which git knows the entries of an index that
// it can't trust. Without it an edit made in the same second is missed.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// writeStaged starts no git while nothing is staged, since HEAD then holds the tree.
func (m *indexCopy) writeStaged(ctx context.Context, t *Tree, state status) (OID, error) {
	unstaged := len(state.staged) == 0 && state.head != ""
	if unstaged && m.head == state.head {
		return m.headTree, nil
	}
	tree, err := t.scanning().index(m.file).oid(ctx, "write-tree")
	if err == nil && unstaged {
		m.head, m.headTree = state.head, tree
	}
	return tree, err
}
