package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/fault"
	"sluice/plain"
)

// Snapshot is everything in a worktree at one moment, except ignored files and setup's.
// The same state gives the same Commit. It can be stored as JSON; Keep makes
// its objects last.
type Snapshot struct {
	Commit OID `json:"commit"` // Tree, as a child of Head and Merging: what is merged and checked
	Tree   OID `json:"tree"`   // the files as they are on disk
	Head   OID `json:"head"`
	Staged OID `json:"staged"` // the index, as a tree

	Merging   OID    `json:"merging,omitempty"`    // the other side of an uncommitted merge
	BranchTip OID    `json:"branch_tip,omitempty"` // the task's own branch, if it still exists
	Switched  bool   `json:"switched,omitempty"`   // HEAD is not on the task's own branch
	On        string `json:"on,omitempty"`         // the ref that it is on instead, unless it is detached

	Refs    map[string]OID `json:"refs,omitempty"`    // the other branches and the tags that the agent has made or moved
	Stashes []Stash        `json:"stashes,omitempty"` // oldest first

	TagObjects map[string]OID `json:"tag_objects,omitempty"` // the tags that name no commit directly: annotated ones, for the most part

	Inherited []OID  `json:"inherited,omitempty"` // the newest commits that the work has taken from the base
	Pushed    []OID  `json:"pushed,omitempty"`    // the agent's own commits in the history of those
	Pulls     []Pull `json:"pulls,omitempty"`     // what may yet turn out to be inherited
	Apart     OID    `json:"apart,omitempty"`     // an earlier Head, whose files have no inherited change that its history lacks
	Synced    OID    `json:"synced,omitempty"`    // what the last sync merged, if git could not have told that by itself

	NeedsFetch bool `json:"needs_fetch,omitempty"` // it may hold changes of the upstream, which only a fetch can tell from its own

	Unfinished string `json:"unfinished,omitempty"` // a rebase or the like, which has only part of the work checked out

	Unmerged []string  `json:"unmerged,omitempty"` // paths with a conflict that nobody has settled
	Stages   []string  `json:"stages,omitempty"`   // the index entries of those paths
	Nested   []string  `json:"nested,omitempty"`   // repositories inside it, whose files Tree lacks
	Hidden   []string  `json:"hidden,omitempty"`   // directories that ignore themselves, whose files Tree lacks
	Skipped  []Skipped `json:"skipped,omitempty"`  // paths that Tree has only as the index has them

	Settings []string `json:"settings,omitempty"` // files that have had the user's uncommitted edits, which the agent's commits may hold
	Mixed    []string `json:"mixed,omitempty"`    // those in which Tree has the edits too, since the agent's changes overlap them
}

// Snapshot records the worktree. It takes no lock that the agent could meet, and
// changes neither its index nor its branches. Read the result through Objects.
func (t *Tree) Snapshot(ctx context.Context) (Snapshot, error) {
	if err := t.lock(); err != nil {
		return Snapshot{}, err
	}
	defer t.mu.Unlock()
	return t.snapshot(ctx)
}

func (t *Tree) snapshot(ctx context.Context) (Snapshot, error) {
	if _, err := t.repo.Tree(t.Dir, t.Branch); err != nil {
		return Snapshot{}, err
	}
	if err := errors.Join(t.openStore(), t.finishRewrite(ctx), t.endInterruptedSetUp(ctx)); err != nil {
		return Snapshot{}, err
	}
	// Both are tried again at the next snapshot, and neither may cost this one.
	_ = t.Follow(ctx)
	_ = t.adoptCommits(ctx)
	// A file that vanishes or shrinks while git reads it is fatal to git.
	const tries = 5
	for try := 1; ; try++ {
		s, err := t.trySnapshot(ctx)
		if err == nil {
			return s, nil
		}
		t.index.source = nil
		t.scans.testFilters = try > 1
		full := isDiskFull(t.store("objects"))
		t.removePartialObjects()
		if full {
			return Snapshot{}, fault.Refuse("%w for a snapshot of %s. Free some space, or delete large files in %s, "+
				"then try again (%w).", errNoRoom, t.Branch, plain.Line(t.Dir), syscall.ENOSPC)
		}
		if try == tries || ctx.Err() != nil {
			return Snapshot{}, fmt.Errorf("can't snapshot %s: %w", t.Branch, err)
		}
	}
}

func (t *Tree) trySnapshot(ctx context.Context) (s Snapshot, err error) {
	if err := t.index.update(ctx, t); err != nil {
		return s, err
	}
	output, err := t.currentOutput()
	if err != nil {
		return s, err
	}
	state, err := t.index.status(ctx, t)
	if err != nil {
		return s, err
	}
	t.omitOutput(output, &state)
	if err := t.readHead(ctx, &s, state); err != nil {
		return s, err
	}
	for _, path := range state.ignored {
		if dir, name := filepath.Split(path); name == ".gitignore" && !t.ignoresItselfByDesign(dir) && !t.isOutput(path) {
			s.Hidden = append(s.Hidden, dir)
		}
	}
	state.changed = slices.DeleteFunc(state.changed, func(path string) bool {
		return slices.Contains(state.submodules, path) && t.isUnmovedSubmodule(ctx, path)
	})
	if s.Skipped, err = t.skipProblemFiles(ctx, &state); err != nil {
		return s, err
	}
	s.Nested, s.Unmerged = state.nested, slices.DeleteFunc(slices.Clone(state.unmerged), t.settled)
	for _, entry := range t.index.stages {
		if _, path, _ := strings.Cut(entry, "\t"); slices.Contains(s.Unmerged, path) {
			s.Stages = append(s.Stages, entry)
		}
	}
	written, err := t.index.writeTrees(ctx, t, state)
	if err != nil {
		return s, err
	}
	s.Staged, s.Tree, s.Skipped = written.staged, written.files, withRejected(s.Skipped, written.rejected)
	if err := t.noteInherited(ctx, &s); err != nil {
		return s, err
	}
	if err := t.separateEdits(ctx, &s, state.ignored); err != nil {
		return s, err
	}
	if s.Commit, err = t.Objects().internalCommit(ctx, "Work in progress", s.Tree, s.Head, s.Merging); err != nil {
		return s, err
	}
	s.NeedsFetch = t.Objects().needsFetch(ctx, s)
	t.scans.ignored = state.ignored
	t.scans.note(s, t.index.size+len(state.untracked)-len(state.deleted))
	return s, nil
}

// readHead fills in what the agent has checked out, and its other refs.
func (t *Tree) readHead(ctx context.Context, s *Snapshot, state status) error {
	t.readSideWork(ctx, s)
	s.Head, s.Unfinished = state.head, seriesInProgress(t.GitDir)
	s.Switched = state.branch != t.Branch
	if s.Switched && state.branch != "(detached)" {
		s.On = heads + state.branch
	} else if !s.Switched {
		s.BranchTip = s.Head
	}
	if merging := strings.Fields(readLine(t.file("MERGE_HEAD"))); len(merging) > 0 {
		s.Merging = OID(merging[0])
	}
	if err := t.omitIncomplete(ctx, s); err != nil {
		return err
	}
	if s.Head == "" { // an orphan branch, a shallow one, or ours was deleted
		t.recordMu.Lock()
		s.Head = cmp.Or(s.BranchTip, t.record().Published)
		t.recordMu.Unlock()
	}
	if s.Head == "" {
		return fault.Refuse("%w: its branch was deleted", ErrMissing)
	}
	return nil
}

// vanishing is how long a loss of files may be part of someone's deleting the whole worktree.
const vanishing = 5 * time.Second

// note remembers the latest snapshot, which has that many files.
func (h *scanHistory) note(s Snapshot, files int) {
	h.whole = h.lastWhole()
	if files < h.files {
		h.shrunk = time.Now()
	}
	h.last, h.files = s, files
}

// lastWhole is the latest snapshot that can't be of a half-deleted worktree.
func (h *scanHistory) lastWhole() Snapshot {
	if time.Since(h.shrunk) < vanishing {
		return h.whole
	}
	return h.last
}

// ignoresItselfByDesign knows the caches and environments that ignore themselves by design.
func (t *Tree) ignoresItselfByDesign(dir string) bool {
	return dir == "" || strings.Contains("/"+dir, "/.") ||
		exists(filepath.Join(t.Dir, dir, "CACHEDIR.TAG")) || exists(filepath.Join(t.Dir, dir, "pyvenv.cfg"))
}

// settled reports whether a conflicted file has been dealt with since the merge
// stopped. An agent that may edit files is not always allowed to run git add.
func (t *Tree) settled(path string) bool {
	merge, err := os.Stat(filepath.Join(t.GitDir, "MERGE_HEAD"))
	if err != nil {
		return false
	}
	file := filepath.Join(t.Dir, path)
	info, err := os.Lstat(file)
	if err != nil || !info.ModTime().After(merge.ModTime()) {
		return err != nil
	}
	if !info.Mode().IsRegular() {
		return true
	}
	text, err := os.ReadFile(file)
	return err == nil && !strings.Contains("\n"+string(text), "\n<<<<<<< ")
}
