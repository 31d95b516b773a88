package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Git neither lists nor cleans the untracked files in a submodule's directory, populated or not.

func listUntracked(ctx context.Context, git runner) ([]string, error) {
	return git.records(ctx, "ls-files", "-z", "--others", "--directory")
}

// untrackedInSubmodules returns paths from dir.
func untrackedInSubmodules(ctx context.Context, r *Repo, dir string) (untracked []string, err error) {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil, nil
	}
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		paths, err := sub.untracked(ctx)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			untracked = append(untracked, sub.path+"/"+path)
		}
	}
	return untracked, err
}

func (s submodule) untracked(ctx context.Context) (paths []string, err error) {
	if realPath(s.dir) != filepath.Join(realPath(strings.TrimSuffix(s.dir, "/"+s.path)), s.path) { // a link may lead out of the worktree
		return nil, nil
	}
	if !s.populated() {
		entries, _ := os.ReadDir(s.dir)
		for _, entry := range entries {
			if paths = append(paths, entry.Name()); entry.IsDir() {
				paths[len(paths)-1] += "/"
			}
		}
		return paths, nil
	}
	if paths, err = listUntracked(ctx, s.origin.git.in(s.dir)); err != nil {
		return nil, err
	}
	deeper, err := untrackedInSubmodules(ctx, s.origin, s.dir)
	return append(paths, deeper...), err
}

func (s *Scratch) cleanSubmodules(ctx context.Context, keep []string) error {
	untracked, err := untrackedInSubmodules(ctx, s.repo, s.Dir)
	for _, path := range untracked {
		if err == nil && !slices.Contains(keep, path) {
			err = removeAll(filepath.Join(s.Dir, path))
		}
	}
	return err
}
