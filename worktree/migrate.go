package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// In format 1 a task was an ordinary linked worktree, which shared the user's
// refs, stash and config, and had its HEAD and index in its entry.

// sharedEntry returns the entry of a worktree of format 1, or "".
func (t *Tree) sharedEntry() string {
	for _, entry := range t.repo.entriesFor(t.Dir) {
		if entry != t.entry() {
			return entry
		}
	}
	return ""
}

// halfMadeByFormat1 reports a worktree of format 1 whose making or removal was interrupted.
func (t *Tree) halfMadeByFormat1() bool {
	entry := t.sharedEntry()
	return entry != "" && readLine(filepath.Join(entry, "locked")) == "sluice has not finished with this worktree"
}

// migrate gives a worktree of format 1 a git directory with the same state. It
// changes nothing else, so after a crash it starts over.
func (t *Tree) migrate(ctx context.Context, spec Spec) error {
	entry := t.sharedEntry()
	s, err := t.readEntry(ctx, entry)
	if err != nil {
		return err
	}
	s.Stashes = t.repo.sharedStashes(ctx, t.Branch)
	if err := t.resetGitDir(); err != nil {
		return err
	}
	if err := t.initWithRefs(ctx, s); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(t.file("info/sparse-checkout")), os.RemoveAll(t.file(checkoutConfig))); err != nil {
		return err
	}
	if err := errors.Join(t.copyCheckoutSettings(entry), t.copyOperation(ctx, entry), t.migrateSubmodules(ctx, entry)); err != nil {
		return err
	}
	s.Head = cmp.Or(s.BranchTip, s.Head) // where the user's copy of the branch is
	return t.markComplete(spec, s)
}

// readEntry says what an entry has checked out.
func (t *Tree) readEntry(ctx context.Context, entry string) (s Snapshot, err error) {
	git := t.repo.git.with("GIT_DIR=" + entry)
	if s.On, err = git.optional(ctx, "symbolic-ref", "--quiet", "HEAD"); err != nil {
		return s, err
	}
	head, err := git.optional(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	s.BranchTip, _ = t.repo.Tip(ctx, t.Branch)
	s.Head, s.Switched = cmp.Or(OID(head), s.BranchTip), s.On != heads+t.Branch
	// If the branch was deleted by hand, HEAD's reflog tells where it was.
	for _, line := range slices.Backward(strings.Split(readLine(filepath.Join(entry, "logs", "HEAD")), "\n")) {
		if fields := strings.Fields(line); s.Head == "" && len(fields) > 1 && strings.Trim(fields[1], "0") != "" {
			s.Head = OID(fields[1])
		}
	}
	return s, err
}

// copyOperation copies the index, and any merge, rebase or the like, from an entry.
func (t *Tree) copyOperation(ctx context.Context, entry string) error {
	others := []string{"HEAD", "gitdir", "commondir", "locked", "config.worktree", "info", "modules", "reftable", "refs/heads"}
	err := fs.WalkDir(os.DirFS(entry), ".", func(name string, file fs.DirEntry, err error) error {
		switch skip := slices.Contains(others, name) || strings.HasPrefix(name, private) || strings.HasSuffix(name, ".lock"); {
		case err != nil:
			return err
		case skip && file.IsDir():
			return fs.SkipDir
		case skip || !file.Type().IsRegular():
			return nil
		}
		return copyEntry(entry, t.GitDir, name)
	})
	if exists(filepath.Join(entry, "reftable")) {
		for _, name := range []string{"CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "ORIG_HEAD"} {
			if value, _ := t.repo.git.with("GIT_DIR="+entry).optional(ctx, "rev-parse", "--verify", "--quiet", name); value != "" {
				err = errors.Join(err, writeFile(t.file(name), []byte(value+"\n"), 0o644))
			}
		}
	}
	return err
}

// leaveEntry takes over an operation that was begun while "git worktree repair"
// had the worktree pointing at its entry. Commits made there are left to adoptCommits.
func (t *Tree) leaveEntry(ctx context.Context) error {
	if !sameFile(linkedGitDir(t.Dir), t.entry()) {
		return nil
	}
	if err := t.adoptStashes(ctx); err != nil {
		return err
	}
	s, err := t.readEntry(ctx, t.entry())
	if err != nil || !s.Switched && operationInProgress(t.entry()) == "" {
		return err
	}
	// What the agent had committed before may not have reached the user's copy yet.
	own, _ := t.git.optional(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if own != "" && t.git.run(ctx, "merge-base", "--is-ancestor", own, string(s.Head)) != nil {
		s.Refs = refs{heads + t.Branch + "-" + OID(own).Short(): OID(own)}
	}
	if err := errors.Join(t.restoreRefs(ctx, s), t.copyOperation(ctx, t.entry()), link(t.Dir, t.GitDir)); err != nil {
		return err
	}
	return t.repo.removeEntry(t.entry())
}

// sharedStashes picks from the user's stash the entries that were made on a branch, oldest first.
func (r *Repo) sharedStashes(ctx context.Context, branch string) []Stash {
	return slices.DeleteFunc(listStashes(ctx, r.git), func(s Stash) bool {
		return !strings.HasPrefix(s.Message, "WIP on "+branch+": ") && !strings.HasPrefix(s.Message, "On "+branch+": ")
	})
}

// migrateSubmodules copies the submodules' git directories from an entry. Ours
// had links to the user's objects, large files and hooks, and now borrow or copy them. relinkSubmodules gives them their mirrors.
func (t *Tree) migrateSubmodules(ctx context.Context, entry string) error {
	modules := filepath.Join(entry, "modules")
	if !exists(modules) {
		return nil
	}
	var gitDirs []string
	err := fs.WalkDir(os.DirFS(modules), ".", func(name string, file fs.DirEntry, err error) error {
		source, target := filepath.Join(modules, name), t.file("modules/"+name)
		switch {
		case err != nil:
			return err
		case file.IsDir():
			return os.MkdirAll(target, 0o777)
		case file.Type().IsRegular():
			if file.Name() == "config" && exists(filepath.Join(source, "..", "HEAD")) {
				gitDirs = append(gitDirs, path.Dir(name))
			}
			return copyEntry(modules, t.file("modules"), name)
		case file.Name() == "objects":
			return errors.Join(os.MkdirAll(filepath.Join(target, "pack"), 0o777), setAlternate(filepath.Dir(target), realPath(source)),
				copyUserFiles(filepath.Dir(realPath(source)), filepath.Dir(target), map[string]string{}))
		}
		return nil
	})
	for _, name := range gitDirs {
		config := t.file("modules/" + name + "/config")
		dir, _ := t.repo.git.optional(ctx, "config", "--file", config, "--get", "core.worktree")
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(modules, name, dir)
		}
		if err == nil && exists(filepath.Join(dir, ".git")) && strings.HasPrefix(realPath(dir), realPath(t.Dir)+"/") {
			_ = t.repo.git.run(ctx, "config", "--file", config, "--unset", "extensions.preciousObjects") // only ours had it
			err = errors.Join(t.repo.git.run(ctx, "config", "--file", config, "core.worktree", realPath(dir)),
				link(dir, filepath.Dir(config)))
		}
	}
	return err
}

// MigrateSnapshots moves a task's snapshots to its own name. Format 1 kept them
// under the name's letters and digits, so other tasks may have shared the place.
// If so, only those of its snapshots move whose commits are given.
func (r *Repo) MigrateSnapshots(ctx context.Context, name string, others []string, commits []OID) error {
	if slug(name) == refName(name) {
		return nil
	}
	shared := slices.ContainsFunc(others, func(other string) bool { return other != name && slug(other) == slug(name) })
	out, err := r.git.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(parent)", snapshotRefs+slug(name)+"/")
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		ref, value := fields[0], OID(fields[1])
		wrapped := len(fields) > 3 && slices.Contains(commits, OID(fields[2]))
		if err != nil || shared && !wrapped && !slices.Contains(commits, value) {
			continue
		}
		if err = r.git.run(ctx, "update-ref", snapshotRefs+refName(name)+"/"+path.Base(ref), string(value)); err == nil {
			err = r.setRef(ctx, ref, "", value)
		}
	}
	return err
}
