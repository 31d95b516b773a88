package worktree

import (
	"context"
	"os"
	"path/filepath"
)

// Hooks is the folder of the person's git hooks.
type Hooks string

// Hooks finds the hooks as the main checkout has them. In another worktree a
// relative core.hooksPath would name an agent's copy, or nothing at all.
func (r *Repo) Hooks(ctx context.Context) (Hooks, error) {
	dir, err := r.git.withHooks().line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	return Hooks(dir), err
}

// Script returns the text of a hook that git would run, and whether there is one.
func (h Hooks) Script(name string) (string, bool) {
	file := filepath.Join(string(h), name)
	info, err := os.Stat(file)
	if err != nil || info.Mode()&0o111 == 0 {
		return "", false
	}
	return readLine(file), true
}

// Command returns the command that runs a hook in the current folder's worktree.
func (h Hooks) Command(name string, args ...string) []string {
	return append([]string{"git", "-c", "core.hooksPath=" + string(h), "hook", "run", name, "--"}, args...)
}
