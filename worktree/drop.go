package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Drop takes back the task's changes to files or folders, so that none
// of them would land. It keeps a snapshot first. base and since are as for Merge.
func (t *Tree) Drop(ctx context.Context, base, since OID, paths ...string) error {
	asked := map[string]bool{}
	for _, path := range paths {
		asked[filepath.Clean(path)] = true
	}
	s, err := t.Save(ctx)
	if err != nil {
		return err
	}
	// Not today's base: its later edits would then count as the task's own.
	source, err := t.repo.origin(ctx, base, s.Commit, since)
	if err != nil {
		return err
	}
	changes, err := t.repo.rawChanges(ctx, source, s.Tree)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		path := c.Path
		for path != "." && !asked[path] {
			path = filepath.Dir(path)
		}
		return path == "."
	})
	if len(changes) == 0 {
		return fault.Refuse(`The task has not changed %s. "sluice show" lists its paths, from the repository's root.`, plain.Line(strings.Join(paths, ", ")))
	}
	var added, restored []string
	for _, c := range changes {
		if c.OldMode == "" {
			added = append(added, c.Path)
		} else {
			restored = append(restored, c.Path)
		}
	}
	if err := updateIndex(ctx, t.git, added, "--force-remove"); err != nil {
		return err
	}
	if err := removeFiles(t.Dir, added); err != nil || len(restored) == 0 {
		return err
	}
	err = checkoutPaths(ctx, t.git, source, restored)
	if err == nil && slices.ContainsFunc(changes, func(c Change) bool { return c.OldMode == GitlinkMode }) {
		return t.repo.fillSubmodules(ctx, t.Dir, false)
	}
	return err
}

// checkoutPaths makes files and their index entries those of source, even outside a sparse checkout.
func checkoutPaths(ctx context.Context, git runner, source OID, paths []string) error {
	// Newer gits match no path inside a folder that a sparse index has collapsed.
	return git.set("index.sparse=false").paths(literal(paths)).run(ctx, "checkout", "--quiet", "--ignore-skip-worktree-bits",
		"--pathspec-from-file=-", "--pathspec-file-nul", string(source))
}

// removeFiles deletes files under dir, and the folders that this leaves empty.
func removeFiles(dir string, paths []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		if err := root.Remove(path); err != nil && !os.IsNotExist(err) {
			return err
		}
		for parent := filepath.Dir(path); parent != "."; parent = filepath.Dir(parent) {
			if info, err := root.Lstat(parent); err != nil || !info.IsDir() || root.Remove(parent) != nil {
				break
			}
		}
	}
	return nil
}
