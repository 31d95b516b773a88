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

	"sluice/fault"
	"sluice/mergegate/ecosystem"
	"sluice/worktree"
)

// checkWorktree is one caller's use of a worktree from the pool. It waits for one only
// when something has to run, so a judgment of cached checks never queues.
type checkWorktree struct {
	gate     *Gate
	repo     *worktree.Repo
	priority *Priority
	lent     *Priority    // by the judgments that wait for the same checks
	wanted   worktree.OID // the tree of the current attempt
	giveWay  func() bool  // ends the current attempt, unless it has yet to clean up; nil if there is none
	pinned   bool         // the caller keeps files in it, so it must not be given back or made again
	alone    bool         // every command waits for sole access
	uncached bool         // a test runner may remember a result that it got from another run's server
	removed  doubt        // the doubts that have had their one remedy
	inSetup  *job         // the setup whose parts are being run
	lastJob  job          // of the current sequence
	after    []execution  // of other leases, whose sequences must end before its next command

	endSpeculation context.CancelCauseFunc // nil unless the judgment began as a speculative one
	cleanup        cleanup
	expected       expectedCleanup

	attemptID        string      // of the commands since the last that didn't count; empty before the first
	left             []leftovers // by those of the current sequence
	metProvisional   string      // a path with provisional data that the last command used
	mixedProvisional bool        // and changed

	heldWorktree
}

// heldWorktree is all that ends with a lease.
type heldWorktree struct {
	lease       *lease
	dir         string // holds the worktree and all that belongs to it alone
	crowdedDisk bool   // the pool had other worktrees when this one was reserved
	scratch     *worktree.Scratch
	ports       portLease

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

	// storesData says that it may fill a database, which another tree's setup may have changed since it last ran here.
	storesData bool
}

func (b *checkWorktree) lentPriority() *Priority {
	if b.lent == nil {
		b.lent = NewPriority(Background)
	}
	return b.lent
}

func (b *checkWorktree) rank() Rank { return min(b.priority.Rank(), b.lent.Rank()) }

// reserve waits for a member of the pool. waiting, which may be nil, is told if it has to.
func (b *checkWorktree) reserve(ctx context.Context, need demand, waiting func(obstacle string)) error {
	if b.lease != nil {
		return nil
	}
	b.lentPriority()
	pool, l := b.gate.pool, &lease{rank: b.rank, need: need, tree: b.wanted, preempt: b.giveWay}
	if err := pool.reserve(ctx, l, waiting); err != nil {
		pool.release(l)
		return err
	}
	b.lease, b.dir = l, l.member.dir(pool.dir)
	pool.trim(ctx, b.repo)
	b.crowdedDisk = l.member > 1 || len(membersIn(pool.dir)) > 1
	return nil
}

func (b *checkWorktree) acquire(ctx context.Context, commit worktree.OID) (err error) {
	if b.scratch != nil {
		return nil
	}
	if err := b.reserve(ctx, demand{Known: true}, nil); err != nil {
		return err
	}
	m, pool := b.lease.member, b.gate.dir
	if b.scratch, err = b.repo.Scratch(ctx, m.worktree(pool), commit); err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Refused {
		if err = m.remove(ctx, b.repo, pool); err == nil {
			b.scratch, err = b.repo.Scratch(ctx, m.worktree(pool), commit)
		}
	}
	if err != nil {
		return err
	}
	m.markUsed(pool)
	b.ports = leasePorts(b.dir)
	return nil
}

// close leaves the lease as it is.
func (b *checkWorktree) close() {
	if b.scratch != nil {
		_ = os.RemoveAll(b.tempDir())
		b.ports.release()
		b.scratch.Close()
	}
	b.heldWorktree = heldWorktree{lease: b.lease, dir: b.dir, crowdedDisk: b.crowdedDisk}
}

func (b *checkWorktree) release() {
	b.keepLeftovers()
	tree := b.last.tree
	if b.close(); b.lease != nil {
		b.gate.pool.change(func() { b.gate.pool.trees[b.lease.member] = tree })
		b.gate.pool.release(b.lease)
		b.lease = nil
		b.gate.pool.trim(context.Background(), b.repo)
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
	if !warm {
		b.scratch.ForgetHiddenEntries(ctx)
	}
	if !keepsRewrites {
		b.rewritten = ""
		if err := b.scratch.Checkout(ctx, setup.tree, head); err != nil {
			return false, err
		}
	}
	if b.scratch.Fresh { // what setup left outside the worktree was made from other files
		warm = false
		_ = os.Remove(b.installationFile())
	}
	if warm {
		ready, err = b.reinstall(ctx, commit, setup)
	} else {
		ready, err = b.install(ctx, commit, setup)
	}
	if b.scratch.Fresh = false; ready && err == nil {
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
	texts := map[string]string{}
	tree.Read = func(id string) string {
		if _, known := texts[id]; !known {
			text, err := repo.Blob(ctx, worktree.OID(id))
			texts[id], tree.err = string(text), cmp.Or(tree.err, err)
		}
		return texts[id]
	}
	return tree, err
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// load and store keep records whose loss only means that a command runs again.
func load[T pass | installation | commandRecord](file string, record *T) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, record) == nil
}

func store[T pass | installation](file string, record T) {
	if data, err := json.Marshal(record); err == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = renameio.WriteFile(file, data, 0o600)
	}
}
