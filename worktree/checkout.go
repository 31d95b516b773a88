package worktree

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// writeSkipped writes the uncommitted files that a sparse checkout has left out.
func (r *Repo) writeSkipped(ctx context.Context, git runner, s Snapshot) error {
	changes, err := r.rawChanges(ctx, s.Head, s.Tree)
	skipped := slices.DeleteFunc(changes, func(c Change) bool { return c.NewMode == "" || exists(filepath.Join(git.dir, c.Path)) })
	if len(skipped) == 0 {
		return err
	}
	return checkoutPaths(ctx, git, s.Tree, pathsOf(skipped))
}

// restoreIndex puts back what was staged, and a merge that was in progress.
func restoreIndex(ctx context.Context, git runner, s Snapshot) error {
	if s.Staged != s.Tree {
		if err := git.run(ctx, "reset", "--quiet", string(s.Staged), "--", ":/"); err != nil {
			return err
		}
	}
	if err := setStages(ctx, git, s.Stages); err != nil || s.Merging == "" {
		return err
	}
	return writeFiles(linkedGitDir(git.dir), map[string]string{
		"MERGE_HEAD": string(s.Merging) + "\n", "MERGE_MSG": "Merge commit '" + s.Merging.Short() + "'\n",
	})
}

// setStages marks paths as conflicted in git's index.
func setStages(ctx context.Context, git runner, stages []string) error {
	if len(stages) == 0 {
		return nil
	}
	if err := updateIndex(ctx, git, stagePaths(stages), "--force-remove"); err != nil {
		return err
	}
	return git.paths(stages).run(ctx, "update-index", "-z", "--index-info")
}

// stagePaths returns the paths of conflicted index entries.
func stagePaths(stages []string) (paths []string) {
	for _, entry := range stages {
		_, path, _ := strings.Cut(entry, "\t")
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}

// checkoutPaths makes files and their index entries those of source, even outside a sparse checkout.
func checkoutPaths(ctx context.Context, git runner, source OID, paths []string) error {
	// Newer gits match no path inside a directory that a sparse index has collapsed.
	return git.set("index.sparse=false").paths(literal(paths)).run(ctx, "checkout", "--quiet", "--ignore-skip-worktree-bits",
		"--pathspec-from-file=-", "--pathspec-file-nul", string(source))
}

// removeFiles deletes files under dir, and the directories that this leaves empty.
func removeFiles(dir string, paths []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	parents := map[string]bool{}
	for _, path := range paths {
		if err := root.Remove(path); err != nil && !os.IsNotExist(err) {
			return err
		}
		for parent := filepath.Dir(path); parent != "." && !parents[parent]; parent = filepath.Dir(parent) {
			parents[parent] = true
		}
	}
	for _, parent := range slices.Backward(slices.Sorted(maps.Keys(parents))) {
		if info, err := root.Lstat(parent); err == nil && info.IsDir() {
			_ = root.Remove(parent) // it may hold other files
		}
	}
	return nil
}
