package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"sluice/fault"
	"sluice/plain"
)

// Repo is a git repository with all of its worktrees.
type Repo struct {
	Root      string // the main checkout, wherever the repository was opened from
	CommonDir string // the git folder that all worktrees share
	Checkout  string // the top of the worktree that it was opened from
	Prefix    string // the subfolder of Checkout that it was opened from, or ""

	git runner
	*shared
}

// shared is what the copies made by WithEnv have in common.
type shared struct {
	// layout serialises changes to the list of worktrees: git reads a
	// half-written entry when two are made at once.
	layout  sync.Mutex
	repairs sync.Mutex // two callers may find the same worktree broken
	mirrors sync.Map   // a worktree's git folder → *mirror
	objects objectStore
}

const heads = "refs/heads/"

// Open finds the repository around dir. Its errors are ready to show.
func Open(ctx context.Context, dir string) (*Repo, error) {
	git := runner{dir: dir}
	tooOld := make(chan error, 1)
	go func() { tooOld <- CheckGit(ctx) }()
	out, err := git.line(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir",
		"--git-common-dir", "--show-prefix", "--verify", "--quiet", "HEAD")
	if err := <-tooOld; err != nil {
		return nil, err
	}
	if err != nil && !saidNo(err) {
		return nil, explainOpen(dir, err)
	}
	lines := strings.Split(out, "\n")
	if err != nil {
		// An orphan branch has no commit either, in a repository that has many.
		if tip, _ := git.line(ctx, "rev-list", "-1", "--branches"); tip == "" {
			return nil, fault.Refuse(`This repository has no commits yet, and agents start from one. Make a first commit: git add -A && git commit -m "First commit"`)
		}
		lines = append(lines, "")
	}
	if len(lines) != 5 {
		return nil, fault.Refuse("The path %s has a line break, which git's worktrees can't record. Rename the folder.", plain.Line(dir))
	}
	r := &Repo{Root: lines[0], Checkout: lines[0], CommonDir: lines[2], Prefix: strings.TrimSuffix(lines[3], "/"), shared: &shared{}}
	if lines[1] != r.CommonDir {
		r.Root = r.mainCheckout(ctx, git, lines[1])
	}
	r.git = runner{dir: r.Root}
	return r, nil
}

// CheckGit refuses a git that is missing or too old.
func CheckGit(ctx context.Context) error {
	out, err := runner{}.line(ctx, "version")
	if errors.Is(err, exec.ErrNotFound) {
		return fault.Refuse("git is not on PATH. Install git 2.38 or newer.")
	} else if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 38 {
		return fault.Refuse("%s is too old: the gate needs its merge-tree. Install git 2.38 or newer.", plain.Line(out))
	}
	return nil
}

func explainOpen(dir string, err error) error {
	dir = plain.Line(dir)
	switch text := err.Error(); {
	case strings.Contains(text, "not a git repository"):
		return fault.Refuse(`%s is not a git repository. Go to one, make one with "git init", or try "sluice demo".`, dir)
	case strings.Contains(text, "must be run in a work tree"):
		return fault.Refuse(`%s is a bare repository or a git folder, with no files checked out. Run Sluice in a checkout; "git worktree add" makes one.`, dir)
	}
	return fault.As(fault.Refused, err)
}

// mainCheckout finds the main checkout from a linked worktree. Git can't always
// tell: it keeps no record of the checkout that belongs to a separate git folder.
func (r *Repo) mainCheckout(ctx context.Context, git runner, gitDir string) string {
	if root := readLine(filepath.Join(gitDir, rootNote)); root != "" && exists(filepath.Join(root, ".git")) {
		return root
	}
	common := git.with("GIT_DIR=" + r.CommonDir)
	if top, _ := common.optional(ctx, "config", "--get", "core.worktree"); filepath.IsAbs(top) {
		return realPath(top)
	} else if top != "" { // a submodule
		return realPath(filepath.Join(r.CommonDir, top))
	}
	list, _ := git.checkouts(ctx)
	if filepath.Base(r.CommonDir) == ".git" && len(list) > 0 && !list[0].bare {
		return filepath.Dir(r.CommonDir)
	}
	// A bare repository has none, so the checkout of its default branch stands in.
	head, _ := common.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	for _, c := range list {
		if head != "" && c.ref == head && exists(filepath.Join(c.dir, ".git")) {
			return c.dir
		}
	}
	return r.Checkout
}

// checkout is an entry in git's list of worktrees.
type checkout struct {
	dir  string
	ref  string
	bare bool
}

func (g runner) checkouts(ctx context.Context) ([]checkout, error) {
	records, err := g.records(ctx, "worktree", "list", "--porcelain", "-z")
	var list []checkout
	for _, record := range records {
		switch key, value, _ := strings.Cut(record, " "); key {
		case "worktree":
			list = append(list, checkout{dir: value})
		case "branch":
			list[len(list)-1].ref = value
		case "bare":
			list[len(list)-1].bare = true
		}
	}
	return list, err
}

// WithEnv returns the repository with git running in env, a client's
// environment. Identity, signing and pushing depend on it. Nil changes nothing.
func (r *Repo) WithEnv(env []string) *Repo {
	other := *r
	if env != nil {
		other.git.base = env
	}
	return &other
}

// Lend has each git keep lock open, so that whoever wants it next can wait for
// those that outlive this process. Call it before r is shared.
func (r *Repo) Lend(lock *os.File) { r.git.lent = lock }

// CurrentBranch names the branch that is checked out in r.Checkout, if work can land on it.
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) {
	const otherwise = `, or set base = "BRANCH" in sluice.toml.`
	git := r.git.in(r.Checkout)
	ref, err := git.optional(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "HEAD")
	if branch, ok := strings.CutPrefix(ref, heads); ok || err != nil {
		return branch, err
	}
	if unborn, _ := git.optional(ctx, "symbolic-ref", "--quiet", "--short", "HEAD"); unborn != "" {
		return "", fault.Refuse("The branch %q has no commit yet, and agents start from one. Make one"+otherwise, unborn)
	}
	if gitDir, err := git.line(ctx, "rev-parse", "--absolute-git-dir"); err == nil && underWay(gitDir) != "" {
		return "", fault.Refuse("A %s is under way, so no branch is checked out for work to land on. Finish or abort it"+otherwise, underWay(gitDir))
	}
	return "", fault.Refuse("No branch is checked out (detached HEAD), so work has nowhere to land. Switch to a branch" + otherwise)
}

// Tip returns the commit of a local branch. A tag of the same name can't shadow it.
func (r *Repo) Tip(ctx context.Context, branch string) (OID, error) {
	tip, err := r.git.optional(ctx, "rev-parse", "--verify", "--quiet", heads+branch+"^{commit}")
	if err == nil && tip == "" {
		err = fault.Refuse(`There is no local branch %q. Create it, or set base in sluice.toml to one that "git branch" lists.`, branch)
	}
	return OID(tip), err
}

// Resolve returns the commit that a revision typed by the user names.
func (r *Repo) Resolve(ctx context.Context, revision string) (OID, error) {
	commit, err := r.git.optional(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err == nil && commit == "" {
		err = fault.Refuse("%q is not a commit in this repository. Name a branch, a tag or a hash.", revision)
	}
	return OID(commit), err
}

// TreeOf returns a commit's tree.
func (r *Repo) TreeOf(ctx context.Context, commit OID) (OID, error) {
	return r.git.oid(ctx, "rev-parse", "--verify", string(commit)+"^{tree}")
}

// Contains reports whether commit is tip or one of its ancestors.
func (r *Repo) Contains(ctx context.Context, tip, commit OID) (bool, error) {
	err := r.git.run(ctx, "merge-base", "--is-ancestor", string(commit), string(tip))
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// setRef changes a ref of ours, if it is still at from. An empty commit means
// that the ref does not exist. If git is killed, it clears the locks and goes on.
func (r *Repo) setRef(ctx context.Context, ref string, to, from OID) error {
	args := []string{"update-ref", "-m", "sluice", ref, string(to), string(from)}
	if to == "" {
		args = []string{"update-ref", "-d", ref, string(from)}
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.git.run(ctx, args...); !wasKilled(err) {
		return err
	}
	removeIfStale(filepath.Join(r.CommonDir, ref+".lock"))
	if to == "" {
		removeIfStale(filepath.Join(r.CommonDir, "packed-refs.new"))
		removeIfStale(filepath.Join(r.CommonDir, "packed-refs.lock"))
	}
	if now, err := r.git.optional(ctx, "rev-parse", "--verify", "--quiet", ref); err != nil || OID(now) == to {
		return err
	}
	return r.git.run(ctx, args...)
}
