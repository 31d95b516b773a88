package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

// Tree is a task's worktree. Store Dir and Branch; Repo.Tree reopens it.
type Tree struct {
	Dir    string
	Branch string // the branch made for it, which the agent may have left
	GitDir string // holds its HEAD and index

	repo *Repo
	git  runner
}

// ErrMissing means that a worktree is gone, half made, or no longer linked to
// the repository. Repo.Repair brings it back.
var ErrMissing = errors.New("the worktree is missing")

// unfinished is the lock reason of a worktree that is being made or removed.
// After a crash it tells missing files from files that an agent deleted.
const unfinished = "sluice has not finished with this worktree"

// Tree reopens the worktree at dir. It starts no process.
func (r *Repo) Tree(dir, branch string) (*Tree, error) {
	gitDir := linkedGitDir(dir)
	if gitDir == "" || !sameFile(filepath.Dir(filepath.Dir(gitDir)), r.CommonDir) || lockReason(gitDir) == unfinished {
		return nil, fault.Refuse("%w: %s", ErrMissing, plain.Line(dir))
	}
	// Naming both keeps git from wandering up to another repository if the link goes.
	git := r.git.in(dir).with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir)
	return &Tree{Dir: dir, Branch: branch, GitDir: gitDir, repo: r, git: git}, nil
}

// linkedGitDir follows the .git file in dir, and returns "" if it leads nowhere.
func linkedGitDir(dir string) string {
	gitDir, ok := strings.CutPrefix(readLine(filepath.Join(dir, ".git")), "gitdir: ")
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(realPath(dir), gitDir)
	}
	if !ok || !exists(filepath.Join(gitDir, "HEAD")) {
		return ""
	}
	return gitDir
}

func lockReason(gitDir string) string { return readLine(filepath.Join(gitDir, "locked")) }

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// realPath resolves links as git does when it records a path, which need not exist.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// Add makes a worktree at dir, on a new branch that starts at from, and copies
// in what .worktreeinclude names. The branch is sluice/NAME or, if that is
// taken, the first free name like it. On failure nothing is left.
func (r *Repo) Add(ctx context.Context, dir, name string, from OID) (*Tree, error) {
	return r.make(ctx, dir, name, "", Snapshot{Head: from})
}

// Restore makes a worktree at dir that holds s whole: its commits, and its
// staged, unstaged and untracked files. It serves restore, fork and undo. The
// branch is a new one, as with Add. A worktree that Remove left in place is
// returned as it is.
func (r *Repo) Restore(ctx context.Context, dir, name string, s Snapshot) (*Tree, error) {
	if t, err := r.Tree(dir, ""); err == nil {
		t.Branch = readLine(filepath.Join(t.GitDir, branchNote))
		return t, nil
	}
	var branch string
	if entry := r.entryFor(dir); entry != "" && !s.Switched { // a removal failed half way, and left the branch
		left := readLine(filepath.Join(entry, branchNote))
		if tip, _ := r.Tip(ctx, left); tip == s.Head {
			branch = left
		}
	}
	return r.make(ctx, dir, name, branch, s)
}

// Files in the git folder of a task's worktree.
const (
	branchNote = private + "branch" // names the branch that we made for it
	rootNote   = private + "root"   // names the main checkout
)

func (r *Repo) writeNotes(gitDir, branch string) error {
	return errors.Join(os.WriteFile(filepath.Join(gitDir, branchNote), []byte(branch), 0o600),
		os.WriteFile(filepath.Join(gitDir, rootNote), []byte(r.Root), 0o600))
}

// make checks s out at dir, on branch if one is given.
func (r *Repo) make(ctx context.Context, dir, name, branch string, s Snapshot) (*Tree, error) {
	if err := r.Vacate(ctx, dir); err != nil {
		return nil, err
	}
	made := branch == ""
	branch, err := r.register(ctx, dir, name, branch, s.Head)
	if err == nil {
		err = r.fill(ctx, dir, branch, s)
	}
	if err != nil {
		ctx := context.WithoutCancel(ctx)
		_ = r.unregister(ctx, dir) // the first error is the one that explains
		if made && branch != "" {
			_ = r.deleteBranch(ctx, branch, s.Head)
		}
		return nil, fmt.Errorf("can't make a worktree for %s: %w", plain.Line(name), err)
	}
	return r.Tree(dir, branch)
}

// register enters an empty worktree in git's list. It returns the branch as
// soon as that exists, even with an error.
func (r *Repo) register(ctx context.Context, dir, name, branch string, from OID) (string, error) {
	r.layout.Lock()
	defer r.layout.Unlock()
	if branch == "" {
		free, err := r.freeBranch(ctx, name)
		if err != nil {
			return "", err
		}
		if err := r.setRef(ctx, heads+free, from, ""); err != nil {
			return "", err
		}
		branch = free
	}
	// HEAD's reflog tells where the work was if the branch is deleted by hand.
	return branch, r.enter(ctx, r.git.set("core.logAllRefUpdates=true"), dir, "--", dir, branch)
}

// enter runs git worktree add, leaving the entry marked as unfinished. The
// caller holds r.layout.
func (r *Repo) enter(ctx context.Context, git runner, dir string, args ...string) error {
	// Git's own clean-up after TERM is less careful than finishing, which is quick.
	err := git.run(context.WithoutCancel(ctx),
		append([]string{"worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", unfinished}, args...)...)
	if wasKilled(err) {
		r.sweep()
		if linkedGitDir(dir) == "" {
			_ = os.Remove(filepath.Join(dir, ".git"))
			_ = os.Remove(dir)
		}
	}
	return err
}

func (r *Repo) fill(ctx context.Context, dir, branch string, s Snapshot) error {
	git, gitDir := r.git.in(dir), linkedGitDir(dir)
	if gitDir == "" {
		return ErrMissing
	}
	if err := r.writeNotes(gitDir, branch); err != nil {
		return err
	}
	files := s.Tree
	if files == "" {
		files = s.Head
	}
	// Writing the files is most of a task's start, so it gets every core.
	if err := git.set("checkout.workers=0").run(ctx, "read-tree", "-u", "--reset", string(files)); err != nil {
		return err
	}
	if err := r.fillSubmodules(ctx, dir, false); err != nil {
		return err
	}
	if s.Tree != "" {
		if err := r.writeSkipped(ctx, git, s); err != nil {
			return err
		}
		if err := restoreIndex(ctx, git, s); err != nil {
			return err
		}
	}
	if err := r.include(ctx, dir); err != nil {
		return err
	}
	noCommit := strings.Repeat("0", len(s.Head))
	if err := git.withHooks().run(ctx, "hook", "run", "--ignore-missing", "post-checkout", "--", noCommit, string(s.Head), "1"); err != nil {
		return fault.Refuse("the repository's post-checkout hook failed (%w). Mend the hook and try again.", err)
	}
	return os.Remove(filepath.Join(gitDir, "locked"))
}

// writeSkipped writes the uncommitted files that a sparse checkout has left out.
func (r *Repo) writeSkipped(ctx context.Context, git runner, s Snapshot) error {
	changes, err := r.rawChanges(ctx, s.Head, s.Tree)
	skipped := slices.DeleteFunc(changes, func(c Change) bool { return c.NewMode == "" || exists(filepath.Join(git.dir, c.Path)) })
	if len(skipped) == 0 {
		return err
	}
	return checkoutPaths(ctx, git, s.Tree, pathsOf(skipped))
}

// restoreIndex puts back what was staged, and a merge that was under way.
func restoreIndex(ctx context.Context, git runner, s Snapshot) error {
	if s.Staged != s.Tree {
		if err := git.run(ctx, "reset", "--quiet", string(s.Staged), "--", ":/"); err != nil {
			return err
		}
	}
	if s.Stages != nil {
		if err := updateIndex(ctx, git, s.Unmerged, "--force-remove"); err != nil {
			return err
		}
		if err := git.paths(s.Stages).run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
	}
	if s.Merging == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(linkedGitDir(git.dir), "MERGE_HEAD"), []byte(s.Merging+"\n"), 0o600)
}
