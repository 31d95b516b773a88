package worktree_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

// withOrigin makes a repository with a bare origin. The script runs in it, and "mate SCRIPT" pushes from a second clone.
func withOrigin(t *testing.T, script string) *Repo {
	t.Helper()
	r := New(t, "put a 1 2 3 4 5 6 7 8 9")
	r.Sh(`git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -q -u origin/main
git clone -q -c user.name=Mate -c user.email=mate@example.test ../origin ../mate
mate() { (cd ../mate; git pull -q; eval "$1"; git push -qf origin HEAD); git fetch -q; }
` + script)
	return r
}

func TestRebaseGivesWhatGitWould(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, history, files string
		copies                 int
	}{
		"two commits": {"put b b; save B; put c c; save C; mate 'put m m; save M'", "C B M Start", "a b c m", 2},
		"one that the upstream has, and has changed since": {
			"put b b; save B; put c c; save C; mate 'put m m; save M; put b b; save Same; put b newer; save Newer'",
			"C Newer Same M Start", "a b c m", 1,
		},
		"all squashed into the upstream": {"put b b; save B; put c c; save C; mate 'put b b; put c c; save Both'", "Both Start", "a b c", 0},
		"an empty commit":                {"git commit -q --allow-empty -m Empty; mate 'put m m; save M'", "Empty M Start", "a m", 1},
		"a merge of a side branch": {
			"put b b; save B; git checkout -qb side; put s s; save S; git checkout -q main; git merge -q --no-ff -m Merge side; mate 'put m m; save M'",
			"Merge S B M Start", "a b m s", 3,
		},
		"an earlier merge of a file that the upstream has since removed": {
			"put b b; save B; mate 'put m m; save M'; git merge -q -m Pulled origin/main; mate 'git rm -q m; save N'", "B N M Start", "a b", 1,
		},
		"an earlier merge of a line that the upstream has changed again": {
			"put b b; save B; mate 'put a x; save M'; git merge -q -m Pulled origin/main; mate 'put a y; save N'", "B N M Start", "a b", 1,
		},
		"an earlier merge with a change of its own": {
			"put b b; save B; mate 'put m m; save M'; git merge -q --no-commit origin/main; put e e; save Pulled; mate 'git rm -q m; save N'",
			"Pulled B N M Start", "a b e", 2,
		},
		"a side branch with a file that the upstream has since removed": {
			"mate 'put m m; save M'; git checkout -qb side origin/main; put s s; save S; git checkout -q main; " +
				"git merge -q --no-ff -m Merge side; mate 'git rm -q m; save N'", "Merge S N M Start", "a s", 1,
		},
		"an earlier merge of the upstream": {
			"put b b; save B; mate 'put m m; save M'; git merge -q -m Pulled origin/main; mate 'put n n; save N'", "B N M Start", "a b m n", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withOrigin(t, c.script)
			before := r.State(r.Root)
			rebased := Must(r.Rebase(t.Context(), Must(r.Upstream(t.Context(), "main"))(t)))(t)
			Equal(t, "history", r.Sh("git log --topo-order --format=%s "+string(rebased.Tip)+" | xargs"), c.history)
			Equal(t, "files", r.Sh("git ls-tree --name-only "+string(rebased.Tip)+" | xargs"), c.files)
			Equal(t, "copies", len(rebased.Copies), c.copies)
			Equal(t, "the checkout", r.State(r.Root), before)
		})
	}
}

func TestRebaseKeepsAuthorAndMessage(t *testing.T) {
	t.Parallel()
	r := withOrigin(t, `put b b; git add b
git commit -q --cleanup=verbatim --author 'Zoë <z@example.test>' --date '2020-01-02T03:04:05+0530' -m "$(printf 'Title\n\n# kept\n\nKey: value')"
mate 'put m m; save M'`)
	rebased := Must(r.Rebase(t.Context(), Must(r.Upstream(t.Context(), "main"))(t)))(t)
	show := func(commit worktree.OID) string {
		return r.Sh("git cat-file commit " + string(commit) + " | grep -v '^tree \\|^parent \\|^committer '; echo end")
	}
	Equal(t, "the copy", show(rebased.Tip), show(r.Base()))
}

func TestRebaseRefusesWhatTheUserMustDecide(t *testing.T) {
	t.Parallel()
	for words, script := range map[string]string{
		"(Mine) conflicts in a": "put a mine; save Mine; mate 'put a theirs; save Theirs'",
		"a forced push took":    "put key secret; save Leak; git push -q; put b b; save B; mate 'git reset -q --hard HEAD~; put m m; save M'",
		"shares no history":     "mate 'git checkout -q --orphan new; save New; git branch -M main'",
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			r := withOrigin(t, script)
			_, err := r.Rebase(t.Context(), Must(r.Upstream(t.Context(), "main"))(t))
			if conflict, ok := errors.AsType[*worktree.RebaseConflictError](err); ok {
				Equal(t, "the conflict", conflict.Error(), r.Base().Short()+" "+words)
			} else {
				Refused(t, err, words)
			}
		})
	}
}

func TestABranchThatWasOnlySetBackCountsAsRewritten(t *testing.T) {
	t.Parallel()
	r := withOrigin(t, "put key secret; save Leak; git push -q; put b b; save B; mate 'git reset -q --hard HEAD~'")
	check := func() error { return r.CheckNotRewritten(t.Context(), Must(r.Upstream(t.Context(), "main"))(t)) }
	Refused(t, check(), `"git push" keeps it`)
	_, err := r.Newest(t.Context(), Must(r.FindBranch(t.Context(), "main", ""))(t))
	Refused(t, err, "a forced push took")
	Equal(t, "after the advice", r.Sh("git pull -q --rebase; git log --format=%s | xargs"), "B Start")
	Equal(t, "the second check", check(), nil)
	Equal(t, "the tip to continue", Must(r.Newest(t.Context(), Must(r.FindBranch(t.Context(), "main", ""))(t)))(t), r.Base())
}

func TestWhatATaskTakesFromTheUpstreamIsNotItsOwn(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"merge -q --no-edit", "rebase -q"} {
		r := withOrigin(t, "mate 'put m m; save M'")
		tree := r.Task("t", "put mine x; save; git "+how+" origin/main")
		Equal(t, "after "+how, wouldLand(t, r, tree, ""), "mine")
		r.Sh("git merge -q origin/main")
		Equal(t, "after the pull", wouldLand(t, r, tree, ""), "mine")
	}
}

func TestOnlyWhatTheAgentFetchedFromElsewhereIsNotItsOwn(t *testing.T) {
	t.Parallel()
	const (
		mate  = `mate() { (cd $REPO/../mate; git pull -q --rebase; put $1 x; save; git push -q); }; `
		own   = "put mine x; save; "
		pull  = "git pull -q --rebase origin main; "
		byURL = "git push -q $REPO/../origin HEAD:main; "
	)
	for name, c := range map[string]struct{ agent, want string }{
		"a pull with rebase":     {own + "mate m; " + pull, "mine"},
		"a merge":                {own + "mate m; git fetch -q; git merge -q --no-edit origin/main", "mine"},
		"an uncommitted merge":   {own + "mate m; git fetch -q; git merge -q --no-commit origin/main", "mine"},
		"a fast-forward":         {"mate m; git pull -q origin main; " + own, "mine"},
		"a reset":                {"mate m; git fetch -q; git reset -q --hard origin/main; " + own, "mine"},
		"a later forced push":    {own + "mate m; " + pull + "git -C $REPO/../mate push -qf origin HEAD~:main; git fetch -q", "mine"},
		"a push":                 {own + "git push -q origin HEAD:main; git fetch -q", "mine"},
		"a push by address":      {own + byURL + "git fetch -q", "mine"},
		"a pull and a push":      {own + "mate m; " + pull + "git push -q origin HEAD:main", "mine"},
		"a commit on its own":    {own + byURL + "mate m; " + pull, "mine"},
		"update-ref":             {own + "git update-ref refs/remotes/origin/main HEAD", "mine"},
		"a fetch from itself":    {own + "git fetch -q . HEAD:refs/remotes/origin/main", "mine"},
		"a misleading subject":   {"put mine x; save Fast-forward; " + byURL + "git fetch -q", "mine"},
		"another branch of them": {own + "(cd $REPO/../mate; put m x; save; git push -q origin HEAD:topic); git pull -qr origin topic", "m mine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withOrigin(t, "git remote set-url origin $REPO/../origin")
			tree := r.Task("t", mate+c.agent)
			Equal(t, "at first", wouldLand(t, r, tree, ""), c.want)
			r.Sh("git fetch -q")
			Equal(t, "after the user's fetch", wouldLand(t, r, tree, ""), c.want)
			s := Must(tree.Remove(t.Context(), false))(t).Snapshot
			Equal(t, "after a restore", wouldLand(t, r, restore(t, r, tree, s), ""), c.want)
		})
	}
}

func TestATaskFromTheUpstreamMayPullBeforeItsFirstScan(t *testing.T) {
	t.Parallel()
	r := withOrigin(t, "git remote set-url origin $REPO/../origin; mate 'put m m; save M'")
	tree := Must(r.Add(t.Context(), r.Spec("t"), worktree.OID(r.Sh("git rev-parse origin/main"))))(t)
	r.In(tree.Dir, "(cd $REPO/../mate; put n n; save; git push -q); put mine x; save; git pull -q --rebase origin main")
	Equal(t, "would land", wouldLand(t, r, tree, ""), "mine")
}

func TestUpstreamAndPushTargetFollowTheConfig(t *testing.T) {
	t.Parallel()
	r := withOrigin(t, "git branch -q --track topic origin/main; git branch -q --track stacked main; git branch -q bare; git push -q origin bare")
	for branch, want := range map[string]string{"main": "origin/main", "topic": "origin/main", "stacked": "", "bare": "origin/bare"} {
		Equal(t, "the upstream of "+branch, Must(r.Upstream(t.Context(), branch))(t).Name(), want)
	}
	_, err := r.PushTarget(t.Context(), "topic")
	Refused(t, err, "has another name")
	for mode, want := range map[string]string{"current": "origin/topic", "upstream": "origin/main"} {
		r.Sh("git config push.default " + mode)
		Equal(t, mode, Must(r.PushTarget(t.Context(), "topic"))(t).Name(), want)
	}
}

func TestAFetchChangesOneRefAndNeverPrompts(t *testing.T) {
	t.Parallel()
	r := withOrigin(t, "cd ../mate; put m m; save M; git tag v1; git push -q origin v1 main main:other; echo mine >$REPO/.git/FETCH_HEAD")
	Equal(t, "the fetch", r.FetchBranch(t.Context(), worktree.BranchOn("origin", "main")), nil)
	Equal(t, "refs", r.Sh("git for-each-ref --format='%(refname) %(subject)' | grep -v /HEAD | xargs; cat .git/FETCH_HEAD"),
		"refs/heads/main Start refs/remotes/origin/main M\nmine")
	Equal(t, "a missing branch", errors.Is(r.FetchBranch(t.Context(), worktree.BranchOn("origin", "gone")), worktree.ErrNoSuchBranch), true)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	ask := filepath.Join(r.Top, "ask")
	r.Sh(`put ../ask '#!/bin/sh' 'touch "$0.ran"'; chmod +x ../ask; git config core.askPass ` + ask + "; git remote set-url origin " + server.URL)
	asking := r.WithEnv(append(os.Environ(), "GIT_ASKPASS="+ask, "SSH_ASKPASS="+ask, "no_proxy=*"))
	err := asking.FetchBranch(t.Context(), worktree.BranchOn("origin", "main"))
	if !strings.Contains(fmt.Sprint(err), "unable to get password") { // as newer gits put it
		Refused(t, err, "terminal prompts disabled")
	}
	Equal(t, "files", r.Sh("ls .. | grep ask"), "ask")
}
