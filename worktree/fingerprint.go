package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Fingerprint describes the main checkout's uncommitted files and the config
// that all worktrees share. An agent that writes there by absolute path is in
// no snapshot, so take one at launch and compare at the gate.
type Fingerprint map[string]string

// Fingerprint takes one now, with no lock.
func (r *Repo) Fingerprint(ctx context.Context) (Fingerprint, error) {
	config, err := r.configDigest(ctx)
	if err != nil {
		return nil, err
	}
	return r.fingerprint(ctx, config, func(string) bool { return false })
}

// BeginFingerprint takes one of this moment, but leaves the slow part for finish. That
// leaves out what has been written in between, so Since lists it.
func (r *Repo) BeginFingerprint(ctx context.Context) (finish func(context.Context) (Fingerprint, error)) {
	began := time.Now().UnixNano()
	config, err := r.configDigest(ctx)
	writtenSince := func(path string) bool {
		var stat unix.Stat_t
		for unix.Lstat(filepath.Join(r.Root, path), &stat) != nil && path != "." { // a deletion shows in the directory
			path = filepath.Dir(path)
		}
		return stat.Ctim.Nano() > began
	}
	return func(ctx context.Context) (Fingerprint, error) {
		if err != nil {
			return nil, err
		}
		return r.fingerprint(ctx, config, writtenSince)
	}
}

func (r *Repo) fingerprint(ctx context.Context, config string, leaveOut func(path string) bool) (Fingerprint, error) {
	s, err := readStatus(ctx, r.git, "--untracked-files=normal")
	if err != nil {
		return nil, err
	}
	now := Fingerprint{".git/config": config}
	for _, path := range slices.Concat(s.staged, s.changed, s.deleted, s.unmerged, s.nested) {
		now[path] = "gone"
		if info, err := os.Lstat(filepath.Join(r.Root, path)); err == nil {
			now[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
		if leaveOut(path) {
			delete(now, path)
		}
	}
	return now, nil
}

func (r *Repo) configDigest(ctx context.Context) (string, error) {
	config, err := r.git.records(ctx, "config", "--local", "--list", "-z")
	// Git and git-lfs write these by themselves in the course of ordinary work.
	config = slices.DeleteFunc(config, func(entry string) bool {
		section, _, _ := strings.Cut(entry, ".")
		return slices.Contains([]string{"branch", "lfs", "submodule", "extensions"}, section) ||
			strings.HasPrefix(entry, "core.repositoryformatversion")
	})
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(config, "\x00")))), err
}

// Since lists the paths that have been written since before was taken. Who
// wrote them can't be known.
func (f Fingerprint) Since(before Fingerprint) []string {
	if before == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(path string) bool { return f[path] == before[path] })
}
