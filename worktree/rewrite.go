package worktree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sluice/fault"
	"sluice/plain"
)

// ErrBusy means that a process is in the middle of writing what was to be
// changed. Nothing has changed; let it go on for a moment, and try again.
var ErrBusy = errors.New("the worktree is in use")

// rewriteName is a file that holds a rewrite from just before the first file changes until it is whole.
const rewriteName = private + "rewrite"

// rewrite is a change that Sluice makes to a worktree. It touches only the files that differ.
type rewrite struct {
	From, To   OID      // trees; From is the worktree as it is
	Submodules []string // those whose directories go

	// The rest is for a sync, which also makes From the index and moves HEAD.
	OldHead, Head OID
	Merging       OID // set if there are conflicts
	Stages        []string
	Conflicts     []string
	Synced        OID
	Message       string // of the merge
}

// rewrite carries w out, all or nothing. s is kept. No process may write meanwhile. The caller holds t.mu.
func (t *Tree) rewrite(ctx context.Context, s Snapshot, w rewrite) error {
	changes, err := t.Objects().rawChanges(ctx, w.From, w.To)
	if err != nil {
		return err
	}
	if err := t.checkInTheWay(s, changes); err != nil {
		return err
	}
	if w.Submodules, err = t.leavingSubmodules(ctx, changes); err != nil {
		return err
	}
	if err := t.checkIdle(pathsOf(changes)); err != nil {
		return err
	}
	unlock, err := t.lockFile("index")
	if err != nil {
		return err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	var data bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&data).Encode(w), writeFile(t.file(rewriteName), data.Bytes(), 0o644)); err != nil {
		return err
	}
	if _, err = retryIfKilled(func() (struct{}, error) { return struct{}{}, t.writeChanges(ctx, w, changes, changes) }); err != nil {
		back, _ := t.Objects().rawChanges(ctx, w.To, w.From)
		back = slices.DeleteFunc(back, func(c Change) bool { return t.holds(ctx, c) })
		if t.writeChanges(ctx, rewrite{}, back, back) == nil {
			_ = os.Remove(t.file(rewriteName))
			if len(w.Submodules) > 0 {
				_ = t.repo.fillSubmodules(ctx, t.Dir, false) // an empty one changes nothing that would land
			}
			return fault.Refuse("The worktree's files can't be written, so nothing was changed (%w).", err)
		}
		return err
	}
	_, err = retryIfKilled(func() (struct{}, error) { return struct{}{}, t.concludeRewrite(ctx, w) })
	return errors.Join(err, t.noteReplaced(t.name(), s, func(path string) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return c.Path == path && c.NewMode != GitlinkMode })
	}))
}

// holds reports whether a file is as a change leaves it.
func (t *Tree) holds(ctx context.Context, c Change) bool {
	if c.NewMode == "" {
		return !exists(filepath.Join(t.Dir, c.Path))
	}
	blob, _ := t.scanning().oid(ctx, "hash-object", "--", c.Path)
	return blob == c.NewBlob
}

// checkInTheWay refuses to overwrite a file that the snapshot doesn't hold.
func (t *Tree) checkInTheWay(s Snapshot, changes []Change) error {
	leaving, skipped := map[string]bool{}, pathSet(skippedPaths(s.Skipped))
	for _, c := range changes {
		leaving[c.Path] = c.NewMode == ""
	}
	for _, c := range changes {
		if skipped.covers(c.Path) {
			return fault.Refuse("%s would be overwritten, and no snapshot holds it, so nothing was changed. Fix or drop it first.",
				plain.Line(c.Path))
		}
		if c.OldMode != "" {
			continue
		}
		if path := occupant(t.Dir, c, leaving); path != "" && !t.isOutput(path) && !t.readEdits()[path].isCopyAt(t.Dir, path) {
			return fault.Refuse("The ignored file %s is in the way, so nothing was changed. Move it aside in %s, then try again.",
				plain.Line(path), plain.Line(t.Dir))
		}
	}
	return nil
}

func (t *Tree) nextIndex() string { return t.file(private + "next-index") }

// writeChanges prepares the next index with all the changes, and writes the files of some.
func (t *Tree) writeChanges(ctx context.Context, w rewrite, all, files []Change) error {
	_ = os.Remove(t.nextIndex() + ".lock")
	_ = os.Remove(t.nextIndex())
	git := t.git.index(t.nextIndex()).set("index.sparse=false")
	if copyFile(t.file("index"), t.nextIndex()) != nil || w.Head != "" {
		if err := git.run(ctx, "read-tree", "--reset", "-i", string(cmp.Or(w.From, "HEAD"))); err != nil {
			return err
		}
	}
	if err := setEntries(ctx, git, all); err != nil {
		return err
	}
	for _, path := range w.Submodules {
		if dir := filepath.Join(t.Dir, path); linkedGitDir(dir) != "" {
			if _, err := t.repo.trash(dir); err != nil {
				return err
			}
		}
	}
	var gone, written []string
	for _, c := range files {
		switch {
		case c.NewMode != "":
			written = append(written, c.Path)
		case c.OldMode != GitlinkMode || isEmpty(filepath.Join(t.Dir, c.Path)): // one with work of its own stays
			gone = append(gone, c.Path)
		}
	}
	if err := removeFiles(t.Dir, gone); err != nil || len(written) == 0 {
		return err
	}
	return git.paths(written).run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// concludeRewrite makes the index and HEAD follow the files.
func (t *Tree) concludeRewrite(ctx context.Context, w rewrite) error {
	git := t.git.index(t.nextIndex()).set("index.sparse=false")
	_ = os.Remove(t.nextIndex() + ".lock")
	if w.Head != "" {
		if err := t.moveHead(ctx, w); err != nil {
			return err
		}
		_ = git.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") // it only spares the agent's git the reading
		if err := setStages(ctx, git, w.Stages); err != nil {
			return err
		}
	}
	if err := os.Rename(t.nextIndex(), t.file("index")); err != nil {
		return err
	}
	return os.Remove(t.file(rewriteName))
}

func (t *Tree) moveHead(ctx context.Context, w rewrite) error {
	if head, _ := t.git.optional(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); OID(head) != w.Head {
		for _, lock := range []string{"HEAD.lock", t.checkedOut() + ".lock"} {
			_ = os.Remove(t.file(lock)) // there was none when the rewrite began, so a killed git of ours left it
		}
		args := []string{"update-ref", "-m", "sluice: sync", "HEAD", string(w.Head)}
		if head != "" {
			args = append(args, string(w.OldHead))
		}
		if err := t.git.asSluice().run(ctx, args...); err != nil {
			return err
		}
	}
	for _, name := range []string{"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "AUTO_MERGE"} {
		_ = os.Remove(t.file(name))
	}
	if w.Merging != "" {
		if err := writeFiles(t.GitDir, map[string]string{
			"MERGE_HEAD": string(w.Merging) + "\n",
			"MERGE_MSG":  cmp.Or(w.Message, syncMessage) + "\n",
		}); err != nil {
			return err
		}
	}
	return t.updateRecord(func(rec *record) error { rec.Synced = cmp.Or(w.Synced, rec.Synced); return nil })
}

// finishRewrite completes one that a crash interrupted. A file that has been edited since stays as it is.
func (t *Tree) finishRewrite(ctx context.Context) error {
	data, err := os.ReadFile(t.file(rewriteName))
	if err != nil {
		t.removeOwnLock("index")
		return nil // there is none
	}
	var w rewrite
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&w) != nil {
		return os.Remove(t.file(rewriteName))
	}
	unlock, err := t.lockFile("index")
	if err != nil {
		return err
	}
	defer unlock()
	head, _ := t.git.optional(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if w.Head != "" && OID(head) != w.Head && OID(head) != w.OldHead {
		return os.Remove(t.file(rewriteName)) // someone has gone on from there
	}
	changes, err := t.Objects().rawChanges(ctx, w.From, w.To)
	if err == nil {
		err = t.writeChanges(ctx, w, changes, slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
			info, err := os.Lstat(filepath.Join(t.Dir, c.Path))
			return err == nil && (info.IsDir() && c.NewMode == "" || !info.IsDir() && !halfWritten(ctx, t.git, c))
		}))
	}
	if err == nil {
		err = t.concludeRewrite(ctx, w)
	}
	if err != nil {
		return fmt.Errorf("a change to %s was interrupted, and can't be finished: %w", plain.Line(t.Dir), err)
	}
	return nil
}

// own is the repository as the agent's git sees it: what is written through it goes to the task's git directory.
func (t *Tree) own() *Repo { return t.repo.writingTo(t.file("objects")) }

// snapshotToRewrite takes a snapshot whose objects the agent's git can read. The caller holds t.mu.
func (t *Tree) snapshotToRewrite(ctx context.Context) (Snapshot, error) {
	if err := t.checkIdle(nil); err != nil {
		return Snapshot{}, err
	}
	s, err := t.keptSnapshot(ctx)
	if err != nil {
		return s, err
	}
	return s, t.updateMirrors(ctx)
}

// Apply applies a patch to the worktree's files and index, after keeping a snapshot. It is all or nothing.
func (t *Tree) Apply(ctx context.Context, patch string) error {
	if err := t.lock(); err != nil {
		return err
	}
	defer t.mu.Unlock()
	s, err := t.snapshotToRewrite(ctx)
	if err != nil {
		return err
	}
	to, err := t.own().editTree(ctx, s.Tree, func(git runner) error {
		return git.input(patch).run(ctx, "apply", "--cached", "--3way", "--whitespace=nowarn", "--quiet")
	})
	if err != nil {
		return fault.Refuse("The diff doesn't fit the worktree, so nothing was changed (%w). Sync the task, and run the gate again.", err)
	}
	if err := t.rewrite(ctx, s, rewrite{From: s.Tree, To: to}); err != nil {
		return err
	}
	return t.passOn(ctx, nil, nil)
}
