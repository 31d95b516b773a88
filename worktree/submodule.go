package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// submodule is a gitlink in the index of one of our worktrees.
//
// It has a git directory of its own, which borrows the objects of the same submodule
// in the main checkout, so it needs no network. Its commits are copied there with
// each kept snapshot, for the gate and for the user.
type submodule struct {
	path   string
	dir    string
	gitDir string // where we put its git directory
	commit OID
	origin *Repo // the main checkout's copy, with no CommonDir if that is not populated
}

func (r *Repo) submodules(ctx context.Context, dir string) ([]submodule, error) {
	records, err := r.git.in(dir).records(ctx, "ls-files", "-z", "--stage")
	var found []submodule
	for _, record := range records {
		if !strings.HasPrefix(record, GitlinkMode) {
			continue
		}
		entry, path, _ := strings.Cut(record, "\t")
		if !strings.HasSuffix(entry, " 0") { // in conflict, so no commit is recorded
			continue
		}
		sub := submodule{
			path: path, dir: filepath.Join(dir, path), commit: OID(strings.Fields(entry)[1]),
			gitDir: filepath.Join(linkedGitDir(dir), "modules", path),
			origin: &Repo{Root: filepath.Join(r.Root, path), git: r.git, top: cmp.Or(r.top, r.CommonDir), shared: r.shared},
		}
		if exists(filepath.Join(sub.origin.Root, ".git")) {
			origin, err := Open(ctx, sub.origin.Root)
			if err != nil {
				return nil, err
			}
			origin.UseStorage(r.storage)
			origin.UseSandbox(r.git.sandbox)
			if err := origin.mirrorUnder(r); err != nil {
				return nil, err
			}
			sub.origin = origin.WithEnv(r.git.base)
			// Another submodule may have had this path before.
			apart, source := sub.gitDir+"-"+submoduleOf(origin.mirrorDir()), sourceOf(sub.gitDir)
			if exists(apart) || exists(source) && !sameFile(source, origin.objectDir()) {
				sub.gitDir = apart
			}
		}
		found = append(found, sub)
	}
	return found, err
}

func (s submodule) populated() bool { return exists(filepath.Join(s.dir, ".git")) }

func (s submodule) borrowable() bool { return s.origin.CommonDir != "" }

// ours is false for one that an agent or setup cloned by itself.
func (s submodule) ours() bool {
	return s.borrowable() && sameFile(sourceOf(linkedGitDir(s.dir)), s.origin.objectDir())
}

// attach gives the submodule's directory a git directory at its commit. It touches no other file.
func (s submodule) attach(ctx context.Context, scratch bool) error {
	if !exists(filepath.Join(s.gitDir, "HEAD")) {
		if err := s.borrow(scratch); err != nil {
			return err
		}
	}
	if err := s.origin.git.run(ctx, "config", "--file", filepath.Join(s.gitDir, "config"), "core.worktree", realPath(s.dir)); err != nil {
		return err
	}
	if err := link(s.dir, s.gitDir); err != nil || exists(filepath.Join(s.gitDir, "index")) {
		return err
	}
	git := s.origin.git.in(s.dir)
	if err := git.run(ctx, "update-ref", "--no-deref", "HEAD", string(s.commit)); err != nil {
		return err
	}
	return git.run(ctx, "read-tree", "HEAD")
}

// borrow makes the git directory from the origin's. HEAD comes last and marks it whole.
func (s submodule) borrow(scratch bool) error {
	if err := errors.Join(os.RemoveAll(s.gitDir), os.MkdirAll(filepath.Join(s.gitDir, "objects", "pack"), 0o777)); err != nil {
		return err
	}
	if err := errors.Join(s.origin.lendObjects(s.gitDir, scratch), copyUserFiles(s.origin.CommonDir, s.gitDir, map[string]string{})); err != nil {
		return err
	}
	for _, name := range []string{"refs", "reftable", "packed-refs", "config", "HEAD"} {
		from, to := filepath.Join(s.origin.CommonDir, name), filepath.Join(s.gitDir, name)
		info, err := os.Stat(from)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case info.IsDir():
			err = os.CopyFS(to, os.DirFS(from))
		default:
			err = copyFile(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fillSubmodules checks out the recorded commit of each submodule that is
// populated under dir or in the main checkout. Edits stay, unless dir is in a scratch worktree.
func (r *Repo) fillSubmodules(ctx context.Context, dir string, scratch bool) error {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		if !sub.populated() && (!sub.borrowable() || !exists(sub.dir)) { // left out by the user, or by a sparse checkout
			continue
		}
		if err := sub.checkout(ctx, scratch); err != nil {
			return fault.Refuse("The submodule %s can't be checked out at %s (%w). Push that commit to its remote, "+
				"or commit the edits in it.",
				plain.Line(sub.path), sub.commit.Short(), err)
		}
		if err := sub.origin.fillSubmodules(ctx, sub.dir, scratch); err != nil {
			return err
		}
	}
	return err
}

func (s submodule) checkout(ctx context.Context, scratch bool) error {
	git, fresh := s.origin.git.in(s.dir), !s.populated()
	source := git
	if !fresh && !scratch { // the agent may be on a branch there
		if head, _ := git.oid(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); head == s.commit {
			return nil
		}
	}
	if fresh {
		source = s.origin.git
	}
	// The user's copy may have moved since this git directory was made.
	if s.borrowable() && borrowedBy(s.gitDir) != "" && (fresh || scratch) && !exists(sourceOf(s.gitDir)) {
		if err := s.origin.lendObjects(s.gitDir, scratch); err != nil {
			return err
		}
	}
	if source.run(ctx, "cat-file", "-e", string(s.commit)) != nil {
		limited, cancel := context.WithTimeout(ctx, branchFetchTimeout)
		defer cancel()
		_ = source.run(limited, "fetch", "--quiet") // if it is still missing, the checkout says so
	}
	if !fresh && scratch && s.ours() && !sameAttributes(ctx, git, "HEAD", s.commit) {
		if err := errors.Join(removeAll(s.dir), os.Mkdir(s.dir, 0o777)); err != nil {
			return err
		}
		fresh = true
	}
	if fresh {
		if err := s.attach(ctx, scratch); err != nil {
			return err
		}
	}
	args := []string{"checkout", "--quiet", "--detach", string(s.commit)}
	if scratch || fresh {
		args = append(args, "--force")
	}
	if err := git.run(ctx, args...); err != nil {
		return err
	}
	return writeFile(filepath.Join(linkedGitDir(s.dir), placedNote), []byte(headStamp(linkedGitDir(s.dir))), 0o644)
}

// keepSubmodules has the main checkout's submodules hold on to the commits made
// in those under dir. It returns the ones that are not ours and have unpushed commits or a stash.
// Unless it is thorough, it looks only where there is a .gitmodules.
func (r *Repo) keepSubmodules(ctx context.Context, dir string, thorough bool) ([]string, error) {
	if !thorough && !exists(filepath.Join(dir, ".gitmodules")) {
		return nil, nil
	}
	subs, err := r.submodules(ctx, dir)
	var own []string
	for _, sub := range subs {
		if !sub.populated() {
			continue
		}
		git := r.git.in(sub.dir)
		if !sub.ours() {
			unpushed, err := git.line(ctx, "rev-list", "-1", "HEAD", "--branches", "--glob=refs/stas[h]", "--not", "--remotes", "--tags", "--")
			if err != nil {
				return nil, err
			}
			if unpushed != "" {
				own = append(own, sub.path)
			}
			continue
		}
		tips, err := git.oids(ctx, "rev-parse", "HEAD", "--branches")
		for _, stash := range listStashes(ctx, git) {
			tips = append(tips, stash.Commit)
		}
		if err == nil {
			err = sub.origin.keepCommits(ctx, linkedGitDir(sub.dir), tips)
		}
		if err != nil {
			return nil, err
		}
		deeper, err := sub.origin.keepSubmodules(ctx, sub.dir, thorough)
		if err != nil {
			return nil, err
		}
		for _, path := range deeper {
			own = append(own, sub.path+"/"+path)
		}
	}
	return own, err
}

// keepCommits copies from another git directory each of the commits that no ref of r leads to, and puts one on it.
func (r *Repo) keepCommits(ctx context.Context, gitDir string, commits []OID) error {
	source := r.reading(filepath.Join(gitDir, "objects"))
	loose, err := source.git.oids(ctx, slices.Concat([]string{"rev-list", "--ignore-missing"}, oidArgs(commits...),
		[]string{"--not", "--glob=refs/*"})...)
	for _, commit := range commits {
		if err != nil || !slices.Contains(loose, commit) {
			continue
		}
		ref := commitRefs + string(commit)
		err = r.copyObjects(ctx, objectCopy{
			source: source, tips: []OID{commit}, refs: ref, lfs: lfsTransfer{from: []string{filepath.Join(gitDir, "lfs")}},
			setRefs: func() error { return r.git.run(ctx, "update-ref", ref, string(commit)) },
		})
	}
	return err
}
