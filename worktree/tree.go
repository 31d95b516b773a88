package worktree

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"sluice/fault"
	"sluice/plain"
)

// Tree is a task's worktree. Store Dir and Branch; Repo.Tree reopens it. The
// last element of Dir is the name that its snapshots are kept under.
type Tree struct {
	Dir    string
	Branch string // the branch made for it, which the agent may have left
	GitDir string // its own refs, stash, config, hooks and new objects

	repo *Repo
	git  runner // writes objects to GitDir, as the agent's git does
	life *lifetime
	*treeState
}

// treeState is what this process remembers of a worktree. Its locks are taken in the order in which they stand here.
type treeState struct {
	mu    sync.Mutex // held while the worktree is read or changed
	index indexCopy
	scans scanHistory
	// settingUp says that setup is running, so what changes is not work.
	settingUp bool

	recordMu sync.Mutex // guards the record, and the copies of the user's refs and files
	followed followed

	currentLife atomic.Pointer[lifetime]
	heavy       atomic.Bool
	pipes       atomic.Pointer[[]string]
}

// ErrMissing means that a worktree is gone, half made, or no longer linked to
// the repository. Repo.Repair brings it back.
var ErrMissing = errors.New("the worktree is missing")

// Sluice's own files in a task's git directory.
const (
	private    = "sluice-"
	branchNote = private + "branch" // names the branch that we made for it
	rootNote   = private + "root"   // names the main checkout
	// unfinishedNote is there while the worktree is made or removed. After a crash
	// it tells missing files from files that an agent deleted.
	unfinishedNote = private + "unfinished"
)

// Tree reopens the worktree at dir. It starts no process.
func (r *Repo) Tree(dir, branch string) (*Tree, error) {
	t := r.tree(dir, branch)
	if !t.linked() || t.has(unfinishedNote) || !exists(filepath.Join(t.entry(), "gitdir")) {
		return nil, fault.Refuse("%w: %s", ErrMissing, plain.Line(dir))
	}
	return t, nil
}

// tree is Tree without the checks.
func (r *Repo) tree(dir, branch string) *Tree {
	t := &Tree{Dir: dir, Branch: branch, GitDir: r.gitDirFor(dir), repo: r}
	state, _ := r.trees.LoadOrStore(t.GitDir, &treeState{})
	t.treeState = state.(*treeState)
	t.currentLife.CompareAndSwap(nil, &lifetime{name: t.name()})
	t.life = t.currentLife.Load()
	// Naming both keeps git from wandering up to another repository if the link
	// goes, and overrides a core.bare or core.worktree that the agent has set.
	t.git = r.git.in(dir).with("GIT_DIR="+t.GitDir, "GIT_WORK_TREE="+dir)
	t.git.beside, t.git.needs = t.unblockPipes, []*lifetime{t.life}
	return t
}

const taskGitDirs = "sluice"

// gitDirFor names the git directory of the worktree at dir. It lies inside the
// user's, so that their includeIf "gitdir:" rules still match.
func (r *Repo) gitDirFor(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return filepath.Join(r.CommonDir, taskGitDirs, fmt.Sprintf("%s-%.4x", slug(filepath.Base(dir)), sum))
}

func (t *Tree) name() string { return filepath.Base(t.Dir) }

// file returns a path in the task's git directory.
func (t *Tree) file(name string) string { return filepath.Join(t.GitDir, name) }

func (t *Tree) has(name string) bool { return exists(t.file(name)) }

func (t *Tree) linked() bool { return sameFile(linkedGitDir(t.Dir), t.GitDir) }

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

func link(dir, gitDir string) error {
	return os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+gitDir+"\n"), 0o644)
}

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
