package worktree_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

func TestMain(m *testing.M) { Main(m) }

const start = "put a 1 2 3 4 5 6 7 8 9; put dir/b b; put .gitignore '*.log' .env"

// busy leaves work in every state that git has.
const busy = `put committed c; save; put staged first; git add staged; put staged second
put untracked/deep u; rm dir/b; chmod +x a; ln -s a link`

func specOf(tree *worktree.Tree) worktree.Spec {
	return worktree.Spec{Dir: tree.Dir, Branch: tree.Branch, Base: "main"}
}

func restore(t *testing.T, r *Repo, tree *worktree.Tree, s worktree.Snapshot) *worktree.Tree {
	t.Helper()
	back, _, err := r.Restore(t.Context(), specOf(tree), s)
	return Must(back, err)(t)
}

func TestOpenFindsTheSameRootFromAnywhere(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "")
	for dir, prefix := range map[string]string{r.Root: "", r.Root + "/dir": "dir", tree.Dir + "/dir": "dir"} {
		got := Must(worktree.Open(t.Context(), dir))(t)
		Equal(t, dir, [3]string{got.Root, got.CommonDir, got.Prefix}, [3]string{r.Root, r.Root + "/.git", prefix})
	}
}

func TestOpenRefusesWithTheNextStep(t *testing.T) {
	r := New(t, start)
	r.In(r.Top, "mkdir plain; git init -q empty; git clone -q --bare repo bare; put old/git '#!/bin/sh' 'echo git version 2.37.3'; "+
		"chmod +x old/git")
	for dir, words := range map[string]string{"plain": "not a git repository", "empty": "first commit", "bare": "bare repository"} {
		_, err := worktree.Open(t.Context(), filepath.Join(r.Top, dir))
		Refused(t, err, words)
	}
	for path, words := range map[string]string{"old": "2.37.3 is too old", "plain": "git is not on PATH"} {
		t.Setenv("PATH", filepath.Join(r.Top, path))
		_, err := worktree.Open(t.Context(), r.Root)
		Refused(t, err, words)
	}
}

func TestVariablesCannotAimGitElsewhere(t *testing.T) {
	t.Parallel()
	r, other := New(t, start), New(t, "put other o")
	before := other.State(other.Root)
	r.Repo = r.WithEnv(append(os.Environ(), "GIT_DIR="+other.CommonDir, "GIT_INDEX_FILE="+other.CommonDir+"/index",
		"GIT_LITERAL_PATHSPECS=1"))
	Equal(t, "files", r.In(r.Task("t", "").Dir, "ls"), "a\ndir")
	Equal(t, "the other repository", other.State(other.Root), before)
}

func TestABranchIsAlwaysNew(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Sh("git branch sluice/api; git branch sluice/API-2; git branch sluice/web/old")
	for name, want := range map[string]string{
		"api": "sluice/api-3", "web": "sluice/web-2", "修正バグ": "sluice/修正バグ", "café": "sluice/café",
		"-x..y.lock": "sluice/x--y-lock",
	} {
		tree := r.Task(name, "")
		Equal(t, name, tree.Branch, want)
		Must(tree.Remove(t.Context(), false))(t)
	}
	Equal(t, "branches left", r.Sh("git branch --format='%(refname:short)' | xargs"), "main sluice/API-2 sluice/api sluice/web/old")
	r.Sh("git branch -qD sluice/API-2 sluice/api sluice/web/old; git branch sluice")
	Equal(t, "beside a branch named sluice", r.Task("api", "").Branch, "sluice-api")
}

func TestAFailedAddLeavesNothing(t *testing.T) {
	t.Parallel()
	r := New(t, start+"; put .git/hooks/post-checkout '#!/bin/sh' 'echo no >&2; exit 1'; chmod +x .git/hooks/*")
	_, err := r.Add(t.Context(), r.Spec("t"), r.Base())
	Refused(t, err, "post-checkout hook failed")
	Equal(t, "what is left", r.Sh("git branch; git worktree list | wc -l | xargs; ls -A ../worktrees .git/sluice | xargs"),
		"* main\n1\n../worktrees: .git/sluice:")
	r.Sh("put ../worktrees/t/precious p")
	_, err = r.Add(t.Context(), r.Spec("t"), r.Base())
	Refused(t, err, "in the way")
	Equal(t, "a stranger's directory", r.Sh("cat ../worktrees/t/precious"), "p")
}

func TestWorktreeincludeCopiesOnlyIgnoredFiles(t *testing.T) {
	t.Parallel()
	r := New(t, start+`; printf '\357\273\277.env\r\n\r\nloose\r\n' >.worktreeinclude`)
	r.Sh("put .env secret; put dir/.env deep; put loose l; put other.log o")
	Equal(t, "copied", r.In(r.Task("t", "").Dir, "git status --porcelain --ignored; cat .env"), "!! .env\n!! dir/.env\nsecret")
}

func TestWorkIsNeverLostByRemoveAndRestore(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"every state": busy,
		"detached":    "put first f; save; git checkout -q --detach HEAD~; " + busy,
		"in a conflict": "git checkout -qb side; put a side; save; git checkout -q -; " +
			"put a mine; save; ! git merge -q side >/dev/null",
		"file and directory": "rm -r dir a; put dir file; put a/inner i",
		"directory to link":  "mv dir moved; ln -s moved dir",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			tree := r.Task("t", script)
			before, tip := r.State(tree.Dir), r.In(tree.Dir, "git rev-parse sluice/t")
			s := Must(tree.Remove(t.Context(), false))(t).Snapshot
			r.Sh("test ! -e ../worktrees/t; git reflog expire --expire=now --all; git gc -q --prune=now; git cat-file -e " + tip)
			back := restore(t, r, tree, s)
			Equal(t, "restored", r.State(back.Dir), before)
			Equal(t, "branch", back.Branch, "sluice/t")
			Equal(t, "snapshot", Must(back.Snapshot(t.Context()))(t).Commit, s.Commit)
		})
	}
}

func TestWorkIsNeverLostWhenNoSnapshotCanHoldIt(t *testing.T) {
	t.Parallel()
	const commit = "; git -C inner add f; git -C inner -c user.name=n -c user.email=e commit -qm m"
	for name, script := range map[string]string{
		"a repository with no commit": "git init -q inner; put inner/f f",
		"a committed repository":      "git init -q inner; put inner/f f" + commit + "; save 2>/dev/null",
		"locked by the user":          "put inner/f f; git -C $REPO worktree lock $PWD",
		"a worktree of the agent's":   "put inner/f f; git worktree add -q --detach ../../more",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			tree := r.Task("t", script)
			removal := Must(tree.Remove(t.Context(), false))(t)
			Equal(t, "left in place", removal.Left, true)
			back := restore(t, r, tree, removal.Snapshot)
			Equal(t, "after restore", back.Branch+" "+r.In(back.Dir, "cat inner/f"), "sluice/t f")
		})
	}
}

func TestWorkIsNeverLostByTampering(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, root string }{
		"directory deleted":            {"rm -rf ../worktrees/t", "repo"},
		"directory and branch deleted": {"rm -rf ../worktrees/t; git worktree prune; git branch -qD sluice/t", "repo"},
		"git directory deleted":        {"rm -rf .git/sluice", "repo"},
		"everything deleted":           {"rm -rf .git/sluice .git/worktrees ../worktrees ../storage", "repo"},
		"half deleted":                 {"rm -rf ../worktrees/t/.git ../worktrees/t/a ../worktrees/t/untracked", "repo"},
		"repaired by git":              {"git worktree repair 2>/dev/null", "repo"},
		"branch deleted":               {"git update-ref -d refs/heads/sluice/t", "repo"},
		"link deleted":                 {"rm ../worktrees/t/.git", "repo"},
		"all worktrees deleted":        {"rm -rf ../worktrees", "repo"},
		"entry deleted":                {"rm -rf .git/worktrees", "repo"},
		"repository moved":             {"mv ../repo ../moved", "moved"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			tree := r.Task("t", busy)
			s := Must(tree.Save(t.Context()))(t)
			r.Sh(c.script)
			r.Reopen(c.root)
			back := Must(r.Repair(t.Context(), specOf(tree), s))(t)
			Equal(t, "snapshot", Must(back.Remove(t.Context(), false))(t).Snapshot.Commit, s.Commit)
			Equal(t, "what is left", r.Sh("git branch; git worktree list | wc -l | xargs"), "* main\n1")
		})
	}
}

func TestWorkIsNeverLostToPruning(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	for name, script := range map[string]string{
		"landed": "put one 1", "spared": "put one 1", "unlanded": "put two 2", "staged": "put one other; git add one; put one 1",
	} {
		Must(r.Task(name, script).Save(t.Context()))(t)
	}
	r.Sh("put one 1; save; put one changed-again; save")
	Equal(t, "pruned young", Must(r.Prune(t.Context(), r.Base(), time.Now().AddDate(0, 0, 29), nil))(t), 0)
	r.Sh("for name in landed spared unlanded; do put ../storage/kept/$name/lfs/large x; done")
	r.Sh("for name in landed spared unlanded cleaned; do put ../storage/kept/$name/setup-20200101T000000.000000Z/f x; done")
	r.Sh("put ../storage/kept/young/setup-29990101T000000.000000Z/f x")
	Must(r.Prune(t.Context(), r.Base(), time.Now().AddDate(0, 0, 31), []string{"spared"}))(t)
	Equal(t, "copies from setup", r.Sh("cd ../storage/kept; ls -d */setup-* | cut -d/ -f1 | xargs"), "spared unlanded young")
	Equal(t, "large files kept", r.Sh("cd ../storage/kept; echo */lfs"), "spared/lfs unlanded/lfs")
	Equal(t, "kept", r.Sh("git for-each-ref --format='%(refname)' refs/sluice/snapshots | cut -d/ -f4 | xargs"), "spared staged unlanded")
}

func TestSnapshotSeesWhatGitWouldHide(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, paths, facts string }{
		"same second, same size":  {"put dir/b x; git add dir/b; put dir/b b; git add dir/b; put dir/b y", "dir/b", ""},
		"assume-unchanged":        {"git update-index --assume-unchanged a; put a x", "a", ""},
		"skip-worktree":           {"git update-index --skip-worktree a; put a x", "a", ""},
		"intent to add":           {"put new n; git add -N new", "new", ""},
		"split index":             {"git update-index --split-index; put a x", "a", ""},
		"no index":                {`rm "$(git rev-parse --git-path index)"; put a x`, "a", ""},
		"sparse":                  {"git sparse-checkout set --sparse-index other; put outside/new n", "outside/new", ""},
		"orphan branch":           {"git checkout -q --orphan lone; put a x", "a", ""},
		"index.lock held":         {`put a x; touch "$(git rev-parse --git-path index.lock)"`, "a", ""},
		"self-ignoring directory": {"put out/.gitignore '*'; put out/f f; put .cache/.gitignore '*'", "", "out/"},
		"nested repository":       {"git init -q inner; put inner/f f; put a x", "a", "inner"},
		"unfinished merge": {"git checkout -qb side; put a side; save; git checkout -q -; put a mine; save; " +
			"! git merge -q side >/dev/null", "a", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			s := Must(r.Task("t", c.script).Save(t.Context()))(t)
			Equal(t, "paths", strings.Join(Must(r.ChangedPaths(t.Context(), r.Base(), s.Commit))(t), " "), c.paths)
			Equal(t, "facts", strings.Join(append(append(s.Hidden, s.Nested...), s.Unmerged...), " "), c.facts)
		})
	}
}

func TestAFileIgnoredLaterLeavesTheSnapshot(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put build/out o")
	Must(tree.Snapshot(t.Context()))(t)
	r.Sh("put .git/info/exclude build")
	Equal(t, "tree", Must(tree.Snapshot(t.Context()))(t).Tree, Must(r.TreeOf(t.Context(), r.Base()))(t))
	Equal(t, "ignored", Must(tree.Ignored(t.Context(), "build/out"))(t), true)
}

func TestWatchingNeverDisturbsTheAgentsGit(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put a x; touch dir/b")
	index := Must(os.ReadFile(tree.GitDir + "/index"))(t)
	Must(tree.Snapshot(t.Context()))(t)
	Equal(t, "the agent's index", string(Must(os.ReadFile(tree.GitDir+"/index"))(t)), string(index))
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		for {
			_, err := tree.Snapshot(t.Context())
			select {
			case <-stop:
			default:
				if err == nil {
					continue
				}
			}
			stopped <- err
			return
		}
	}()
	r.In(tree.Dir, "for i in $(seq 30); do put tmp t; rm tmp; put a $i; save; done")
	close(stop)
	Equal(t, "snapshots under churn", <-stopped, nil)
}

func TestWatchingNeverDisturbsASubmodulesIndex(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", `git clone -q "$REPO" lib; git add --no-warn-embedded-repo lib; save
touch -t 202001010000 lib/a; put a edited`)
	index := filepath.Join(tree.Dir, "lib/.git/index")
	before := Must(os.ReadFile(index))(t)
	snapshot := Must(tree.Save(t.Context()))(t)
	Equal(t, "the submodule's index", string(Must(os.ReadFile(index))(t)), string(before))
	Equal(t, "the edit", r.Sh("git show "+string(snapshot.Tree)+":a"), "edited")
}

func TestFingerprintNoticesWritesByAbsolutePath(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Sh("put mine earlier")
	before := Must(r.Fingerprint(t.Context()))(t)
	r.Task("t", "put $REPO/dir/b stray; git -C $REPO config user.name Someone")
	Equal(t, "written", strings.Join(Must(r.Fingerprint(t.Context()))(t).Since(before), " "), ".git/config dir/b")
}
