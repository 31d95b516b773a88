package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/safe"
)

// Scratch is a worktree that holds nobody's work, so anything in it may be
// overwritten. It is never sparse: checks must see the whole tree.
type Scratch struct {
	Dir   string
	Fresh bool // it was just made, or emptied by Checkout or Clean, so nothing is left from earlier use; the caller may reset it

	repo *Repo
	tree *Tree
	git  runner

	objects      string // those of the repository that opened it, which may be private
	source, head OID    // as last checked out
	compared     OID    // the source that the files are known to be converted for

	usersSettings map[string]string // the settingsFiles, as they were before any command ran
}

// keptFiles are the parts of its git directory that last from one opening to the next.
var keptFiles = []string{conversionName, "index", "modules", "objects", "lfs"}

// Scratch opens the scratch worktree at dir, making it at commit if need be. It
// has a git directory of its own, whose config, hooks and refs are the user's again
// at each opening. It is the caller's alone until Close.
func (r *Repo) Scratch(ctx context.Context, dir string, commit OID) (_ *Scratch, err error) {
	t := r.public().tree(dir, "")
	s := &Scratch{Dir: dir, repo: t.repo, tree: t, git: t.git.set("core.sparseCheckout=false"), objects: r.objectDir()}
	if err := makeDirs(t.GitDir); err != nil {
		return nil, err
	}
	if s.git.dirLock, err = lockDir(ctx, t.GitDir); err != nil {
		return nil, err
	}
	if t.linked() {
		err = s.resetGitDir(ctx, commit)
	}
	if err != nil || !t.linked() {
		err = s.remake(ctx, commit)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// resetGitDir forgets all that earlier commands did with git, and any lock of a git that was killed.
func (s *Scratch) resetGitDir(ctx context.Context, commit OID) error {
	t := s.tree
	t.followed = followed{}
	entries, err := os.ReadDir(t.GitDir)
	for _, entry := range entries {
		if !slices.Contains(keptFiles, entry.Name()) {
			err = errors.Join(err, removeAll(t.file(entry.Name())))
		}
	}
	err = errors.Join(err, t.initGitDir(commit, s.repo.objectDir()), t.addAlternate(s.objects), writeFiles(t.GitDir, map[string]string{
		"HEAD": string(commit) + "\n", checkoutConfig: "[core]\n\tsparseCheckout = false\n",
	}))
	if err != nil {
		return err
	}
	err = t.Follow(ctx)
	s.usersSettings = s.readSettingsFiles()
	return err
}

// remake starts over with an empty directory.
func (s *Scratch) remake(ctx context.Context, commit OID) error {
	s.Fresh, s.compared = true, ""
	_, err := s.repo.trash(s.Dir)
	for _, name := range keptFiles {
		err = errors.Join(err, removeAll(s.tree.file(name)))
	}
	// In format 1 it was on the user's list of worktrees.
	if err = errors.Join(err, s.repo.unregister(s.Dir), s.resetGitDir(ctx, commit), os.MkdirAll(s.Dir, 0o777)); err != nil {
		return err
	}
	return link(s.Dir, s.tree.GitDir)
}

// retryAfterCleanup runs a step. If what an earlier command left is in its way, such as a
// read-only directory or another user's, it clears that and tries again.
func (s *Scratch) retryAfterCleanup(ctx context.Context, step func() error) error {
	err := step()
	if err == nil || ctx.Err() != nil {
		return err
	}
	_ = os.Remove(s.tree.file("index.lock"))
	makeWritable(s.Dir)
	if step() == nil {
		return nil
	}
	if err := s.remake(ctx, s.head); err != nil {
		return err
	}
	if err := s.checkout(ctx); err != nil {
		return err
	}
	return step()
}

// Checkout makes the index and the tracked files those of tree, as a new clone would write
// them, and points HEAD at head. With the base as head, a hook sees the change as staged.
func (s *Scratch) Checkout(ctx context.Context, tree, head OID) error {
	s.source, s.head = tree, head
	return s.retryAfterCleanup(ctx, func() error { return s.checkout(ctx) })
}

func (s *Scratch) checkout(ctx context.Context) error {
	if !s.tree.linked() {
		return ErrMissing
	}
	return s.withUsersSettings(func() error { return s.writeSource(ctx) })
}

// writeTree writes the files that differ from s.source.
func (s *Scratch) writeTree(ctx context.Context, git runner) error {
	// Git only warns of a file that it can't remove.
	var warnings string
	git.warnings = &warnings
	if err := git.run(ctx, "read-tree", "-u", "--reset", string(s.source)); err != nil {
		return err
	}
	if strings.Contains(warnings, "unable to unlink") {
		return errors.New(plain.Text(warnings))
	}
	if err := writeFile(s.tree.file("HEAD"), []byte(s.head+"\n"), 0o644); err != nil {
		return err
	}
	return s.repo.fillSubmodules(ctx, s.Dir, true)
}

// Clean deletes everything untracked but keep, a list as Untracked gives, and
// copies in what .worktreeinclude names. Call Checkout first.
func (s *Scratch) Clean(ctx context.Context, keep []string) error {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	args := []string{"clean", "-ffdxq"}
	for _, path := range keep {
		args = append(args, "--exclude=/"+escape.Replace(path))
	}
	if err := s.retryAfterCleanup(ctx, func() error { return cmp.Or(s.git.run(ctx, args...), s.cleanSubmodules(ctx, keep)) }); err != nil {
		return err
	}
	return s.repo.include(ctx, s.Dir)
}

// SetBranch moves this worktree's own copy of a branch, or of the branch that it is an alias for.
func (s *Scratch) SetBranch(branch string, commit OID) error {
	ref := heads + branch
	if target, isAlias := strings.CutPrefix(readLine(s.tree.file(ref)), "ref: "); isAlias && filepath.IsLocal(target) {
		ref = target
	}
	return writeFile(s.tree.file(ref), []byte(commit+"\n"), 0o644)
}

// Close lets the next user in.
func (s *Scratch) Close() { unlockDir(s.git.dirLock) }

// Untracked lists the files and whole directories that git doesn't track, ignored or not, also in submodules.
func (s *Scratch) Untracked(ctx context.Context) ([]string, error) {
	untracked, err := listUntracked(ctx, s.git)
	if err != nil {
		return nil, err
	}
	deeper, err := untrackedInSubmodules(ctx, s.repo, s.Dir)
	return append(untracked, deeper...), err
}

// Altered lists the tracked paths that differ from commit, staged or not.
func (s *Scratch) Altered(ctx context.Context, commit OID) ([]string, error) {
	var staged []string
	var reading safe.Group
	indexErr := errors.New("the index was not compared")
	reading.Go("comparing the index", func() {
		staged, indexErr = s.git.records(ctx, "diff-index", "--cached", "-z", "--name-only", string(commit), "--")
	})
	state, err := readStatus(ctx, s.git, "--untracked-files=no", "--ignore-submodules=dirty")
	reading.Wait()
	paths := slices.Concat(staged, state.changed, state.deleted)
	slices.Sort(paths)
	return slices.Compact(paths), cmp.Or(indexErr, err)
}
