package worktree

import (
	"context"
	"os"
	"path/filepath"
)

// Export writes a tree's files into a new directory that git knows nothing of, so
// nothing done there can reach the repository. Links become plain files, and
// large files stay as pointers.
func (r *Repo) Export(ctx context.Context, tree OID, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	index := filepath.Clean(dir) + ".index"
	defer os.Remove(index)
	git := r.git.index(index).set("core.sparseCheckout=false").set("core.symlinks=false").with("GIT_LFS_SKIP_SMUDGE=1")
	if err := git.run(ctx, "read-tree", string(tree)); err != nil {
		return err
	}
	return git.run(ctx, "checkout-index", "--all", "--prefix="+dir+"/")
}
