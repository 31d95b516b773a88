package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
)

// Snapshot is everything in a worktree at one moment, except ignored files.
// The same state gives the same Commit. It can be stored as JSON; Keep makes
// its objects last.
type Snapshot struct {
	Commit OID `json:"commit"` // Tree, as a child of Head and Merging: what is merged and judged
	Tree   OID `json:"tree"`   // the files as they are on disk
	Head   OID `json:"head"`
	Staged OID `json:"staged"` // the index, as a tree

	Merging   OID  `json:"merging,omitempty"`    // the other side of an uncommitted merge
	BranchTip OID  `json:"branch_tip,omitempty"` // the task's own branch, if it still exists
	Switched  bool `json:"switched,omitempty"`   // HEAD is not on the task's own branch

	Unfinished string `json:"unfinished,omitempty"` // a rebase or the like, which has only part of the work checked out

	Unmerged []string `json:"unmerged,omitempty"` // paths with a conflict that nobody has settled
	Stages   []string `json:"stages,omitempty"`   // the index entries of those paths
	Nested   []string `json:"nested,omitempty"`   // repositories inside it, whose files Tree lacks
	Hidden   []string `json:"hidden,omitempty"`   // folders that ignore themselves, whose files Tree lacks
}

// Snapshot records the worktree. It takes no lock that the agent could meet,
// and changes neither its index nor any ref.
func (t *Tree) Snapshot(ctx context.Context) (Snapshot, error) {
	if _, err := t.repo.Tree(t.Dir, t.Branch); err != nil {
		return Snapshot{}, err
	}
	m := t.mirror()
	m.Lock()
	defer m.Unlock()
	// A file that vanishes or shrinks while git reads it is fatal to git.
	const tries = 5
	for try := 1; ; try++ {
		s, err := t.snapshot(ctx, m)
		if err == nil {
			return s, nil
		}
		m.source = nil
		if try == tries || ctx.Err() != nil {
			return Snapshot{}, fmt.Errorf("can't snapshot %s: %w", t.Branch, err)
		}
	}
}

// Save takes a snapshot and keeps it under the name of the worktree's folder.
func (t *Tree) Save(ctx context.Context) (Snapshot, error) {
	s, err := t.Snapshot(ctx)
	if err == nil {
		_, err = persist(func() (string, error) { return t.repo.Keep(ctx, filepath.Base(t.Dir), s) })
	}
	return s, err
}

func (t *Tree) snapshot(ctx context.Context, m *mirror) (s Snapshot, err error) {
	if err := m.update(ctx, t); err != nil {
		return s, err
	}
	state, err := m.status(ctx, t)
	if err != nil {
		return s, err
	}
	s.Head, s.BranchTip, s.Nested = state.head, state.head, state.nested
	if s.Switched = state.branch != t.Branch; s.Switched {
		tip, err := t.git.optional(ctx, "rev-parse", "--verify", "--quiet", heads+t.Branch)
		if err != nil {
			return s, err
		}
		s.BranchTip = OID(tip)
	}
	if s.Head == "" { // an orphan branch, or ours was deleted
		if s.Head = s.BranchTip; s.Head == "" {
			s.Head = t.lastHead()
		}
	}
	if s.Head == "" {
		return s, fault.Refuse("%w: its branch was deleted", ErrMissing)
	}
	s.Unfinished = series(t.GitDir)
	if merging := strings.Fields(readLine(filepath.Join(t.GitDir, "MERGE_HEAD"))); len(merging) > 0 {
		s.Merging = OID(merging[0])
	}
	for _, path := range state.ignored {
		if dir, name := filepath.Split(path); name == ".gitignore" && !t.isToolFolder(dir) {
			s.Hidden = append(s.Hidden, dir)
		}
	}
	s.Unmerged = slices.DeleteFunc(slices.Clone(state.unmerged), t.settled)
	for _, entry := range m.stages {
		if _, path, _ := strings.Cut(entry, "\t"); slices.Contains(s.Unmerged, path) {
			s.Stages = append(s.Stages, entry)
		}
	}
	if s.Staged, s.Tree, err = t.writeTrees(ctx, m, state); err != nil {
		return s, err
	}
	s.Commit, err = t.repo.bookkeep(ctx, "Work in progress", s.Tree, s.Head, s.Merging)
	return s, err
}

func (t *Tree) writeTrees(ctx context.Context, m *mirror, state status) (staged, files OID, err error) {
	if len(state.unmerged) == 0 {
		staged, err = t.git.index(m.file).oid(ctx, "write-tree")
		if err != nil || len(state.changed)+len(state.deleted) == 0 {
			return staged, staged, err
		}
	}
	file := filepath.Join(t.GitDir, private+"index-"+rand.Text())
	if err := copyFile(m.file, file); err != nil {
		return "", "", err
	}
	defer os.Remove(file)
	git := t.git.index(file)
	if err := updateIndex(ctx, git, state.deleted, "--force-remove"); err != nil {
		return "", "", err
	}
	if err := updateIndex(ctx, git, slices.Concat(state.changed, state.unmerged), "--add", "--remove", "--replace"); err != nil {
		return "", "", err
	}
	files, err = git.oid(ctx, "write-tree")
	if staged == "" {
		staged = files
	}
	return staged, files, err
}

// isToolFolder knows the caches and environments that ignore themselves by design.
func (t *Tree) isToolFolder(dir string) bool {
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

// lastHead reads where HEAD last pointed from its reflog.
func (t *Tree) lastHead() OID {
	for _, entry := range slices.Backward(strings.Split(readLine(filepath.Join(t.GitDir, "logs", "HEAD")), "\n")) {
		if fields := strings.Fields(entry); len(fields) > 1 && strings.Trim(fields[1], "0") != "" {
			return OID(fields[1])
		}
	}
	return ""
}

// bookkeep makes a commit of Sluice's own; empty parents are left out. It takes
// its date from a parent, so that the same input gives the same commit and
// git's date-ordered searches for a merge base stay short.
func (r *Repo) bookkeep(ctx context.Context, subject string, tree OID, parents ...OID) (OID, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", subject, string(tree)}
	newest := []string{"rev-list", "-1", "--no-commit-header", "--format=%ct"}
	for _, parent := range parents {
		if parent != "" && !slices.Contains(newest, string(parent)) {
			args, newest = append(args, "-p", string(parent)), append(newest, string(parent))
		}
	}
	seconds, err := r.git.line(ctx, append(newest, "--")...)
	if err != nil {
		return "", err
	}
	date := "@" + seconds + " +0000"
	return r.git.asSluice().with("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).oid(ctx, args...)
}
