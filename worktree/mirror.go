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
	"sync"
)

// mirror is our copy of a worktree's index. Git may refresh and lock it freely,
// so files are hashed once and not at every look, and the agent's index is only
// ever read.
type mirror struct {
	sync.Mutex
	file   string
	source fs.FileInfo // the agent's index when it was copied
	stages []string    // its conflicted entries, as update-index reads them
	flat   bool        // it is known to have no submodule
}

// private opens the names of our files in a worktree's git folder.
const private = "sluice-"

func (t *Tree) mirror() *mirror {
	m, _ := t.repo.mirrors.LoadOrStore(t.GitDir, &mirror{})
	return m.(*mirror)
}

// update copies the index again if the agent has changed it.
func (m *mirror) update(ctx context.Context, t *Tree) error {
	index := filepath.Join(t.GitDir, "index")
	now, err := os.Stat(index)
	if err == nil && m.source != nil && exists(m.file) && os.SameFile(now, m.source) &&
		now.ModTime().Equal(m.source.ModTime()) && now.Size() == m.source.Size() {
		return nil
	}
	m.source, m.stages, m.flat = nil, nil, false
	entries, _ := os.ReadDir(t.GitDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), private+"index") {
			_ = os.Remove(filepath.Join(t.GitDir, entry.Name()))
		}
	}
	// A new name each time: a git that outlived its supervisor may still write the old one.
	m.file = filepath.Join(t.GitDir, private+"index-"+rand.Text())
	git := t.git.index(m.file)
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
	m.source = now
	m.flat = !slices.ContainsFunc(records, func(record string) bool { return strings.HasPrefix(record[2:], GitlinkMode) })
	return nil
}

// status reads the worktree against the mirror, and refreshes the mirror.
func (m *mirror) status(ctx context.Context, t *Tree) (status, error) {
	git := t.git.index(m.file)
	// Status hands its leave to lock on to submodules, whose indexes are the agent's.
	if m.flat {
		git = git.with("GIT_OPTIONAL_LOCKS=1")
	} else if err := git.run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return status{}, err
	}
	return readStatus(ctx, git, "--branch", "--no-ahead-behind", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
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
