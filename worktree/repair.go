package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"sluice/fault"
	"sluice/plain"
)

// Repair is Tree for a worktree that may have been tampered with: the repository
// moved, or the directory, its link, its entry or its git directory was deleted
// by hand. It also moves a worktree of format 1 to a git directory of its own.
// kept is the last kept snapshot, or just Snapshot{Head: start}. Files that are
// still there are never touched. For a sound worktree it is cheap.
func (r *Repo) Repair(ctx context.Context, spec Spec, kept Snapshot) (*Tree, error) {
	r.repairs.Lock()
	defer r.repairs.Unlock()
	if t, err := r.Tree(spec.Dir, spec.Branch); err == nil {
		return t, nil
	}
	if err := r.git.run(ctx, "rev-parse", "--git-dir"); err != nil { // nothing may be made where the repository used to be
		return nil, err
	}
	t := r.tree(spec.Dir, spec.Branch)
	if err := t.waitForDeletion(ctx); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(t.Dir), 0o700); err != nil { // without it, git refuses every command for the worktree
		return nil, err
	}
	if info, err := os.Stat(filepath.Join(t.Dir, ".git")); err == nil && info.IsDir() {
		return nil, fault.Refuse("%s has been made a repository of its own. Move its .git directory away and try again.",
			plain.Line(t.Dir))
	}
	if t.has(unfinishedNote) || t.halfMadeByFormat1() || !t.has(recordName) && isEmpty(t.Dir) {
		return t.remake(ctx, spec, kept)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	switch {
	case t.has(recordName) && t.has("HEAD"):
		err = errors.Join(r.lendObjects(t.GitDir, false), t.leaveEntry(ctx))
	case t.sharedEntry() != "":
		err = t.migrate(ctx, spec)
	default:
		err = t.rebuildGitDir(ctx, spec, kept)
	}
	// Whoever deleted the link was deleting the worktree, and may have got part of the way.
	if err == nil && !exists(filepath.Join(t.Dir, ".git")) {
		err = t.refill(ctx, t.scans.lastWhole(), kept)
	}
	if err == nil {
		err = t.relink(ctx)
	}
	return t, err
}

// waitForDeletion returns once a worktree that has lost its link has stopped shrinking. Were it
// repaired under a running "rm -rf", the files that went afterwards would be taken for the agent's deletions.
func (t *Tree) waitForDeletion(ctx context.Context) error {
	const quiet = 500 * time.Millisecond
	for before := math.MaxInt; !exists(filepath.Join(t.Dir, ".git")) && !isEmpty(t.Dir); {
		now := 0
		_ = filepath.WalkDir(t.Dir, func(string, fs.DirEntry, error) error { now++; return nil })
		if now >= before {
			return nil
		}
		before = now
		select {
		case <-time.After(quiet):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// remake makes the worktree and its git directory again, from the kept snapshot unless the branch has moved on since.
func (t *Tree) remake(ctx context.Context, spec Spec, kept Snapshot) (*Tree, error) {
	kept = t.newest(ctx, kept)
	if kept.Commit == "" { // only the branch leads to it
		if err := t.republish(ctx, commitRefs+string(kept.Head), kept.Head); err != nil && t.has(recordName) {
			return nil, err
		}
	}
	return t.repo.create(ctx, spec, kept, t.name())
}

// newest returns the kept snapshot, or only the user's copy of the branch if that has moved on since.
func (t *Tree) newest(ctx context.Context, kept Snapshot) Snapshot {
	tip, _ := t.repo.Tip(ctx, t.Branch)
	if tip == "" || tip == kept.Head || tip == kept.BranchTip {
		return kept
	}
	return Snapshot{Head: tip, Refs: kept.Refs, TagObjects: kept.TagObjects, Stashes: kept.Stashes}
}

// rebuildGitDir gives files that have lost their git directory a new one. The record comes last, and marks it whole.
func (t *Tree) rebuildGitDir(ctx context.Context, spec Spec, kept Snapshot) error {
	kept = t.newest(ctx, kept)
	if err := t.resetGitDir(); err != nil {
		return err
	}
	if err := errors.Join(t.initWithRefs(ctx, kept), t.restorePatterns(t.name()), t.recoverOutput()); err != nil {
		return err
	}
	if err := t.git.run(ctx, "read-tree", string(cmp.Or(kept.Staged, kept.Head))); err != nil {
		return err
	}
	return t.markComplete(spec, kept)
}

func (t *Tree) resetGitDir() error {
	t.recordMu.Lock()
	defer t.recordMu.Unlock()
	t.followed, t.index = followed{}, indexCopy{}
	// The directory itself stays: a running agent's sandbox allows that inode, not its name.
	makeWritable(t.GitDir)
	entries, _ := os.ReadDir(t.GitDir) // it may be gone
	var err error
	for _, entry := range entries {
		err = errors.Join(err, removeAll(t.file(entry.Name())))
	}
	return err
}

// initWithRefs is fillGitDir without the user's refs and files, which the first snapshot copies.
func (t *Tree) initWithRefs(ctx context.Context, s Snapshot) error {
	if err := errors.Join(t.initGitDir(s.Head, t.repo.mirrorDir()), t.updateMirrors(ctx), t.copyCheckoutSettings(t.repo.mainGitDir())); err != nil {
		return err
	}
	return t.restoreRefs(ctx, s)
}

func (t *Tree) markComplete(spec Spec, s Snapshot) error {
	if err := writeFile(t.file(branchNote), []byte(t.Branch), 0o644); err != nil {
		return err
	}
	return t.updateRecord(func(rec *record) error { *rec = newRecord(spec, s); return nil })
}

// refill writes the files that are missing, from the first of the snapshots that
// is still of use, or else from the index. Each appears whole or not at all.
func (t *Tree) refill(ctx context.Context, known ...Snapshot) error {
	if err := errors.Join(t.openStore(), t.Follow(ctx)); err != nil {
		return err
	}
	git := t.scanning().in(t.GitDir)
	head, _ := git.optional(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	var trees []OID
	for _, s := range known {
		if s.Tree != "" && s.Head == OID(head) {
			trees = append(trees, s.Tree)
		}
	}
	dir, err := t.repo.tempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	index, files := filepath.Join(dir, "index"), filepath.Join(dir, "files")
	git = git.in(dir).index(index).with("GIT_WORK_TREE=" + files)
	if copyFile(t.file("index"), index) == nil {
		staged, _ := git.oid(ctx, "write-tree")
		trees = append(trees, staged)
	}
	for _, tree := range append(trees, OID(head)) {
		_ = os.Remove(index)
		if err = errors.Join(os.RemoveAll(files), os.Mkdir(files, 0o777)); err != nil {
			return err
		}
		if err = git.in(files).run(ctx, "read-tree", "-u", "--reset", string(tree)); err == nil {
			err = t.Objects().writeSkipped(ctx, git.in(files), Snapshot{Head: OID(head), Tree: tree})
			break
		}
	}
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(t.Dir, 0o777), moveInto(files, t.Dir, false), link(t.Dir, t.GitDir)); err != nil {
		return err
	}
	if err := errors.Join(t.repo.fillSubmodules(ctx, t.Dir, false), t.restoreIgnored(ctx, t.name(), false)); err != nil {
		return err
	}
	return t.includeMissing(ctx)
}

// includeMissing copies in what .worktreeinclude names, but leaves the agent's version of a file.
func (t *Tree) includeMissing(ctx context.Context) error {
	if !exists(filepath.Join(t.repo.Root, ".worktreeinclude")) {
		return nil
	}
	paths, err := t.listIgnored(ctx)
	if err != nil {
		return err
	}
	work, _ := t.ignoredWork(paths)
	if _, err := t.keepIgnored(ctx, paths); err != nil {
		return err
	}
	return errors.Join(t.repo.include(ctx, t.Dir), t.restoreIgnored(ctx, t.name(), true), t.noteMade(ctx, work))
}

// relink ties the worktree, its git directory and its entry together again.
func (t *Tree) relink(ctx context.Context) error {
	r := t.repo
	if err := errors.Join(link(t.Dir, t.GitDir), writeFile(t.file(rootNote), []byte(r.Root), 0o644)); err != nil {
		return err
	}
	if err := r.relinkSubmodules(ctx, t.Dir); err != nil {
		return err
	}
	if exists(filepath.Join(t.entry(), "gitdir")) {
		return nil
	}
	shared := t.sharedEntry()
	if err := t.register(ctx); err != nil || shared == "" {
		return err
	}
	// Until a snapshot is kept, only the old entry keeps git from pruning what is staged.
	if _, _, err := t.save(ctx); err != nil {
		return errors.Join(err, r.removeEntry(t.entry()))
	}
	return r.removeEntry(shared)
}
