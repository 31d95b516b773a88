package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// WatchRefs calls changed once it is watching, and again whenever the user's
// branches, tags, hooks or ignore rules may have changed, or they have fetched. Like Watch, it blocks until ctx ends.
func (r *Repo) WatchRefs(ctx context.Context, changed func()) { r.watchRefs(ctx, "", changed) }

// WatchCheckout is WatchRefs that also tells when a checkout goes to another branch.
func (r *Repo) WatchCheckout(ctx context.Context, checkout string, changed func()) {
	r.watchRefs(ctx, gitDirAt(checkout), changed)
}

func (r *Repo) watchRefs(ctx context.Context, gitDir string, changed func()) {
	// An agent may be told to rebase right after the user commits, so this waits less than a worktree's watch.
	const window = 5 * time.Millisecond
	in := func(name string) string { return filepath.Join(r.CommonDir, name) }
	others := []string{in("refs"), in("hooks"), in("info")}
	files := []string{in("FETCH_HEAD")}
	if gitDir != "" {
		files = []string{filepath.Join(gitDir, "HEAD"), filepath.Join(gitDir, "reftable", "tables.list")}
		others = append(others, gitDir, filepath.Join(gitDir, "reftable"))
	}
	wanted := func(path string) bool {
		top, _, _ := strings.Cut(strings.TrimPrefix(path, r.CommonDir+"/"), "/")
		return slices.Contains(files, path) || !strings.HasSuffix(path, ".lock") && path != in("refs/stash") && path != in("refs/sluice") &&
			slices.Contains([]string{"refs", "packed-refs", "reftable", "hooks", "info", "shallow", "config"}, top)
	}
	if events := notifier(); events != nil {
		for events.Add(r.CommonDir) == nil {
			// Git removes a ref's directories when it packs refs, and makes them again later.
			for _, dir := range append(r.refDirs(), others...) {
				_ = events.Add(dir)
			}
			changed()
			if _, err := collect(ctx, events, window, wanted); err != nil {
				break
			}
		}
		events.Close()
	}
	poll(ctx, func() uint64 { sum, _ := r.refsStamp(); return sum + stamp("", others...) }, changed)
}

// KnownTip is Tip from the last listing of the user's refs, which starts no process while they don't change.
func (r *Repo) KnownTip(ctx context.Context, branch string) (OID, error) {
	if users, err := r.userRefs(ctx); err == nil && users.values[heads+branch] != "" {
		return users.values[heads+branch], nil
	}
	return r.Tip(ctx, branch)
}
