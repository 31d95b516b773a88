package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"sluice/fault"
)

// Repo is a git repository with all of its worktrees.
type Repo struct {
	Root      string // the main checkout, wherever the repository was opened from
	CommonDir string // the git directory that all worktrees share
	Checkout  string // the top of the worktree that it was opened from
	Prefix    string // the subdirectory of Checkout that it was opened from, or ""

	git runner
	// For a submodule: its mirror, and the git directory that holds that.
	submoduleMirror, top string
	*shared
}

// shared is what the copies made by WithEnv have in common.
type shared struct {
	// layout serialises changes to the list of worktrees and the choice of branch names.
	layout     sync.Mutex
	repairs    sync.Mutex // two callers may find the same worktree broken
	trees      sync.Map   // a task's git directory → *treeState
	upstreams  sync.Map   // a branch → its last Upstream
	fetched    sync.Map   // a remote branch's ref → when its last fetch that got an answer began
	refs       refCache
	attributes atomic.Pointer[attributeFiles]
	objects    objectStore
	mirrors    *mirrorLocks
	commits    memo[OID]    // internal ones, by all that they are made of
	dates      memo[string] // the newest commit time of some commits
	storage    string
	landings   func(last OID) []Landed
}

func newShared() *shared { return &shared{mirrors: &mirrorLocks{}} }

const heads = "refs/heads/"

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

// InheritLock has each git keep lock open, so that whoever wants it next can wait for
// those that outlive this process. Call it before r is shared.
func (r *Repo) InheritLock(lock *os.File) { r.git.inheritedLock = lock }

// UseSandbox has git run in the sandbox wherever it reads an agent's config. Call it before r is shared.
func (r *Repo) UseSandbox(s *Sandbox) { r.git.sandbox = s }

// UseLandings gives r a way to list a task's landings, oldest first, from the snapshot of its last. Call it before r is shared.
func (r *Repo) UseLandings(landings func(last OID) []Landed) { r.landings = landings }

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
	if gitDir, err := git.line(ctx, "rev-parse", "--absolute-git-dir"); err == nil && operationInProgress(gitDir) != "" {
		return "", fault.Refuse("A %s is in progress, so no branch is checked out for work to merge into. Finish or abort it"+otherwise,
			operationInProgress(gitDir))
	}
	return "", fault.Refuse("No branch is checked out (detached HEAD), so work has nowhere to merge. Switch to a branch" + otherwise)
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
	if isExit1(err) {
		return false, nil
	}
	return err == nil, err
}

// setRef changes a ref of ours, if it is still at from. An empty commit means
// that the ref does not exist. If git is killed, now or with an earlier
// supervisor, it clears the locks and goes on.
func (r *Repo) setRef(ctx context.Context, ref string, to, from OID) error {
	ctx = context.WithoutCancel(ctx)
	update := func() error {
		if to == "" {
			return r.deleteRefs(ctx, refs{ref: from})
		}
		return r.git.run(ctx, "update-ref", "-m", "sluice", ref, string(to), string(from))
	}
	lock := filepath.Join(r.CommonDir, ref+".lock")
	err := update()
	if err == nil || !wasKilled(err) && !exists(lock) {
		return err
	}
	removeIfStale(lock)
	if now, err := r.git.optional(ctx, "rev-parse", "--verify", "--quiet", ref); err != nil || OID(now) == to {
		return err
	}
	return update()
}
