package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// include copies the ignored files that .worktreeinclude names from the main
// checkout to dir.
func (r *Repo) include(ctx context.Context, dir string) error {
	named, err := r.included(ctx)
	if err != nil || len(named) == 0 {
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

// included lists the untracked files that .worktreeinclude names.
func (r *Repo) included(ctx context.Context) ([]string, error) {
	const name, limit = ".worktreeinclude", 1 << 20
	data, err := plain.ReadFile(filepath.Join(r.Root, name), limit, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fault.Refuse("%s %w", name, err)
	}
	// Bytes that aren't UTF-8 may well be a file's name, but NUL can't be.
	patterns, badLine := plain.Decode(data)
	if strings.Contains(patterns, "\x00") {
		return nil, fault.Refuse("%s is not text at line %d. Save it as UTF-8.", name, badLine)
	}
	// Git takes the size of a list of patterns from its file, so a pipe won't do.
	list, err := os.CreateTemp(r.CommonDir, private+"include-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(list.Name())
	_, err = list.WriteString(patterns)
	if err := errors.Join(err, list.Close()); err != nil {
		return nil, err
	}
	return r.git.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+list.Name())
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
	if isExit1(err) {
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
// no snapshot and would not be merged.
func (t *Tree) Ignored(ctx context.Context, path string) (bool, error) {
	found, err := ignored(ctx, t.git, []string{path})
	return len(found) > 0, err
}
