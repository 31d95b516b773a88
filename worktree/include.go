package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// include copies the ignored files that .worktreeinclude names from the main
// checkout to dir.
func (r *Repo) include(ctx context.Context, dir string) error {
	list := filepath.Join(r.Root, ".worktreeinclude")
	if !exists(list) {
		return nil
	}
	named, err := r.git.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+list)
	if err != nil {
		return err
	}
	// Asked in the new worktree: a file that isn't ignored there would land.
	paths, err := ignored(ctx, r.git.in(dir), named)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		if err := copyInto(root, path, filepath.Join(r.Root, path)); err != nil {
			return err
		}
	}
	return nil
}

// copyInto follows a link to a file, since a relative one would dangle in its new place.
func copyInto(root *os.Root, path, source string) error {
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	_ = root.Remove(path) // an earlier copy may be read-only
	to, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// ignored returns those of paths that git ignores.
func ignored(ctx context.Context, git runner, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = "./" + path // a leading colon would be read as pathspec magic
	}
	found, err := git.paths(asked).records(ctx, "check-ignore", "-z", "--stdin")
	if saidNo(err) {
		return nil, nil
	}
	for i := range found {
		found[i] = strings.TrimPrefix(found[i], "./")
	}
	return found, err
}

// Ignored returns those of the paths that git ignores in the main checkout.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	return ignored(ctx, r.git, paths)
}

// Ignored reports whether git ignores path in this worktree, so that it is in
// no snapshot and would not land.
func (t *Tree) Ignored(ctx context.Context, path string) (bool, error) {
	found, err := ignored(ctx, t.git, []string{path})
	return len(found) > 0, err
}
