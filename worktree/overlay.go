package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Edit gives a path new content, or deletes it if Mode is empty.
type Edit struct {
	Path    string
	Mode    string
	Blob    OID    // the content, if it is in the repository
	Content []byte // otherwise
}

// Edited returns tree with the edits made. It touches no file and no ref.
func (r *Repo) Edited(ctx context.Context, tree OID, edits []Edit) (OID, error) {
	var entries strings.Builder
	for _, edit := range edits {
		if edit.Mode == "" {
			edit.Mode, edit.Blob = "0", OID(strings.Repeat("0", len(tree)))
		} else if edit.Blob == "" {
			var err error
			if edit.Blob, err = r.git.input(string(edit.Content)).oid(ctx, "hash-object", "-w", "--no-filters", "--stdin"); err != nil {
				return "", err
			}
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", edit.Mode, edit.Blob, edit.Path)
	}
	return rewriteTree(ctx, r.git, tree, func(git runner) error {
		return git.input(entries.String()).run(ctx, "update-index", "-z", "--index-info")
	})
}

// Overlaid returns tree with the paths as they are in dir, a checkout of it.
func (r *Repo) Overlaid(ctx context.Context, tree OID, dir string, paths []string) (OID, error) {
	return rewriteTree(ctx, r.git.in(dir).with("GIT_DIR="+r.CommonDir, "GIT_WORK_TREE="+dir), tree, func(git runner) error {
		return git.paths(paths).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	})
}

func rewriteTree(ctx context.Context, git runner, tree OID, change func(runner) error) (OID, error) {
	dir, err := os.MkdirTemp("", "sluice-index")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	git = git.index(filepath.Join(dir, "index")).set("core.sparseCheckout=false")
	if err := git.run(ctx, "read-tree", string(tree)); err != nil {
		return "", err
	}
	if err := change(git); err != nil {
		return "", err
	}
	return git.oid(ctx, "write-tree")
}

// BinaryPatch returns the difference between two trees at the paths, in a form that git apply always takes.
func (r *Repo) BinaryPatch(ctx context.Context, from, to OID, paths ...string) (string, error) {
	const mostArguments = 1000
	if len(paths) > mostArguments {
		paths = nil
	}
	return r.git.output(ctx, slices.Concat(
		[]string{"diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv"},
		[]string{string(from), string(to), "--"}, literal(paths))...)
}
