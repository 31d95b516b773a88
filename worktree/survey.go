package worktree

import (
	"context"
)

// CheckGit refuses a git that is missing or too old.
func CheckGit(ctx context.Context) error { return checkVersion(ctx, runner{}) }

// Ignored returns those of the paths that git ignores in the main checkout.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	return ignored(ctx, r.git, paths)
}
