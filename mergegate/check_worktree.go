package mergegate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"sluice/mergegate/ecosystem"
	"sluice/worktree"
)

// checkWorktree is one caller's use of the gate's worktree. It waits for a slot only
// when something has to run, so a judgment of cached checks never queues.
type checkWorktree struct {
	gate    *Gate
	repo    *worktree.Repo
	dir     string // holds the worktree and all that belongs to it alone
	scratch *worktree.Scratch
	ports   portLease

	holds     worktree.OID // the commit that it was last cleaned and set up for
	head      worktree.OID
	last      revision
	installed installation
	rewritten worktree.OID // the tracked files as setup left them, if it changed any
}

// setupJob is the plan's setup, for one tree.
type setupJob struct {
	command  string
	identity string // the command and whatever else it depends on, besides files
	tree     worktree.OID
	run      func() (passed bool)
}

func (b *checkWorktree) acquire(ctx context.Context, commit worktree.OID) (err error) {
	if b.scratch != nil {
		return nil
	}
	select {
	case b.gate.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	b.dir = b.gate.dir
	if b.scratch, err = b.repo.Scratch(ctx, filepath.Join(b.dir, "gate"), commit); err != nil {
		<-b.gate.slots
		return err
	}
	b.ports = leasePorts(b.dir)
	return nil
}

func (b *checkWorktree) release() {
	if b.scratch != nil {
		_ = os.RemoveAll(b.tempDir())
		b.ports.release()
		b.scratch.Close()
		<-b.gate.slots
	}
}

// prepare puts exactly commit in the worktree, with what setup makes from it. It
// is not ready if setup failed.
func (b *checkWorktree) prepare(ctx context.Context, commit, head worktree.OID, setup setupJob) (ready bool, err error) {
	if err := b.acquire(ctx, commit); err != nil {
		return false, err
	}
	// As in a fresh clone, the checks see what setup did to tracked files.
	keepsRewrites := b.holds == commit && b.rewritten != "" && b.head == head
	warm := keepsRewrites || b.holds == commit && b.rewritten == ""
	b.holds, b.head = "", head
	if !keepsRewrites {
		b.rewritten = ""
		if err := b.scratch.Checkout(ctx, commit, head); err != nil {
			return false, err
		}
	}
	if warm {
		ready, err = b.reinstall(ctx, commit, setup)
	} else {
		ready, err = b.install(ctx, commit, setup)
	}
	if ready && err == nil {
		b.holds = commit
	}
	return ready, err
}

// trackedFiles returns the worktree's tracked files as a tree, and the paths
// that differ from commit. Both are empty if none does.
func (b *checkWorktree) trackedFiles(ctx context.Context, commit worktree.OID) (tree worktree.OID, altered []string, err error) {
	if altered, err = b.scratch.Altered(ctx, commit); err != nil || len(altered) == 0 {
		return "", nil, err
	}
	tree, err = b.repo.Overlaid(ctx, commit, b.scratch.Dir, altered)
	return tree, altered, err
}

// gitTree is a tree for package ecosystem. Look at err after using it.
type gitTree struct {
	ecosystem.Tree
	err error // the first blob that could not be read
}

func readTree(ctx context.Context, repo *worktree.Repo, commit worktree.OID) (*gitTree, error) {
	files, err := repo.Files(ctx, commit)
	tree := &gitTree{Tree: ecosystem.Tree{IDs: make(map[string]string, len(files))}}
	for _, file := range files {
		tree.IDs[file.Path] = string(file.Blob)
	}
	tree.Read = func(id string) string {
		text, err := repo.Blob(ctx, worktree.OID(id))
		tree.err = cmp.Or(tree.err, err)
		return string(text)
	}
	return tree, err
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// load and store keep records whose loss only means that a command runs again.
func load[T pass | installation](file string, record *T) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, record) == nil
}

func store[T pass | installation](file string, record T) {
	if data, err := json.Marshal(record); err == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = renameio.WriteFile(file, data, 0o600)
	}
}
