package worktree_test

import (
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

func resolve(t *testing.T, r *Repo, revision string) worktree.OID {
	t.Helper()
	return Must(r.Resolve(t.Context(), revision))(t)
}

func TestTakeInMergesOnlyWhatOthersAdded(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ theirs, since, want string }{
		"a suggestion":       {"put new 1 2 3 4 theirs; save", "put new mine 2 3 4 5", "mine 2 3 4 theirs"},
		"an amended push":    {"put new 1 2 3 4 theirs; git commit -qa --amend -m X", "put new mine 2 3 4 5", "mine 2 3 4 theirs"},
		"a reverted line":    {"put other o; save", "put new 1 2 3 4", "1 2 3 4"},
		"a line of both":     {"put new theirs 2 3 4 5; save", "put new mine 2 3 4 5", "conflict in new"},
		"a squashing agent":  {"put new 1 2 3 4 theirs; save", "git reset -q main; put new mine 2 3 4 5; save", "mine 2 3 4 theirs"},
		"an uncommitted one": {"put new 1 2 3 4 theirs; save", "true", "1 2 3 4 theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			tree := r.Task("t", "put new 1 2 3 4 5")
			in := worktree.Incoming{Snapshot: Must(tree.Save(t.Context()))(t).Commit}
			r.Sh("put moved m; save; git checkout -qb pr; put new 1 2 3 4 5; save; git tag pushed; " + test.theirs + "; git checkout -q main")
			in.Pushed, in.Tip = resolve(t, r, "pushed"), resolve(t, r, "pr")
			r.In(tree.Dir, test.since)
			if conflicts := Must(tree.TakeIn(t.Context(), r.Base(), in))(t); len(conflicts) > 0 {
				Equal(t, "result", "conflict in "+strings.Join(conflicts, " "), test.want)
				return
			}
			Equal(t, "result", r.In(tree.Dir, "git merge-base --is-ancestor "+string(in.Tip)+" HEAD; cat new | xargs"), test.want)
			Equal(t, "the base's file would land", strings.Contains(wouldLand(t, r, tree, ""), "moved"), false)

			// A second commit of theirs is measured from their first, not from the push.
			r.Sh("git checkout -q pr; put second s; save; git checkout -q main")
			in.Tip = resolve(t, r, "pr")
			r.In(tree.Dir, "put new rewritten")
			Equal(t, "conflicts", len(Must(tree.TakeIn(t.Context(), r.Base(), in))(t)), 0)
			Equal(t, "files", r.In(tree.Dir, "cat new second | xargs"), "rewritten s")
		})
	}
}

func TestLastReachedNeverCountsAPushThatWasLeftOut(t *testing.T) {
	t.Parallel()
	const squash = "git merge -q --squash "
	for name, test := range map[string]struct {
		second, merge string
		known, want   int
	}{
		"nothing":                      {"put two 2", "put other o", 0, -1},
		"both":                         {"put two 2", squash + "second", 0, 1},
		"a true merge":                 {"put two 2", "git merge -q --no-ff --no-commit second", 0, 1},
		"the first":                    {"put two 2", squash + "first", 0, 0},
		"the first, before a deletion": {"rm extra", squash + "first", 0, 0},
		"a deletion":                   {"rm extra", squash + "second", 0, 1},
		"an edit, unannounced":         {"put two 2", squash + "second; put one edited", 0, -1},
		"an edit of the first":         {"put two 2", squash + "second; put one edited", 1, 1},
		"the first alone, edited":      {"put two 2", squash + "first; put one edited", 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			r.Sh("git checkout -qb pr; put one 1; put extra e; save; git tag first; " + test.second + "; save; git tag second; " +
				"git checkout -q main; " + test.merge + "; save Merged")
			pushes := []worktree.OID{resolve(t, r, "first"), resolve(t, r, "second")}
			Equal(t, "the last push", Must(r.LastReached(t.Context(), r.Base(), pushes, test.known))(t), test.want)
		})
	}
}

func TestLastHeldTellsARewrittenPushFromADroppedOne(t *testing.T) {
	t.Parallel()
	const theirs = "git add -A; git commit -qm Theirs --author 'Robin <robin@example.test>'"
	for name, test := range map[string]struct {
		force string
		began bool
		want  int
	}{
		"a commit on top":       {"put two edited; " + theirs, true, 1},
		"an amended round":      {"put two edited; git commit -qa --amend -m Reworded", true, 1},
		"a rebase with an edit": {"git rebase -q main; put two edited; git commit -qa --amend --no-edit", false, 1},
		"a stale copy":          {"git reset -q --hard first; put two other; " + theirs, true, 0},
		"a stale copy, rebased": {"git reset -q --hard first; git rebase -q main", true, 0},
		"a copy from before":    {"git reset -q --hard main; put one other; " + theirs, false, -1},
		"a squash with an edit": {"git reset -q --soft first^; put one edited; " + theirs, true, 1},
		"another branch's work": {"git reset -q --hard main; put other o; " + theirs, true, -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			r.Sh("git branch pr; put moved m; save; git checkout -q pr; put one 1; save; git tag first; put two 2; save; git tag second; " +
				test.force)
			pushes := []worktree.OID{resolve(t, r, "first"), resolve(t, r, "second")}
			Equal(t, "the last push", Must(r.LastHeld(t.Context(), resolve(t, r, "pr"), pushes, test.began))(t), test.want)
		})
	}
}

func TestATasksLineCountsOnlyOnItsOwnMerge(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Sh("git checkout -qb pr; for n in 1 2; do put one $n; save 'Round\n\nSluice-Task: fix'; done; git checkout -q main")
	found := func(script string) int {
		r.Sh(script)
		return Must(r.PushesNamed(t.Context(), r.Base(), []worktree.OID{resolve(t, r, "pr^"), resolve(t, r, "pr")}, "Sluice-Task: fix"))(t)
	}
	Equal(t, "someone else's task", found("put other o; save 'Theirs\n\nSluice-Task: fix'"), 0)
	const mate = "export GIT_AUTHOR_NAME=Mate GIT_AUTHOR_EMAIL=m@example.test; "
	Equal(t, "theirs, in the same file", found(mate+"put one m; save 'Theirs\n\nSluice-Task: fix'"), 0)
	Equal(t, "a longer name", found("put one x; save 'Other\n\nSluice-Task: fix-2'"), 0)
	Equal(t, "an earlier merge, rebased", found("put one y; GIT_AUTHOR_DATE='2001-01-01 00:00' save 'Old\n\nSluice-Task: fix'"), 0)
	Equal(t, "a squash", found("put one edited; save 'Squashed\n\n    Sluice-Task: fix\n\nMore'"), 1)
	Equal(t, "a squash with both messages", found("put one again; save 'Squashed\n\nSluice-Task: fix\n\nSluice-Task: fix'"), 2)
}

func TestABranchIsReadWherePushesGo(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Sh(`git clone -q --bare . ../parent; git clone -q --bare . ../fork; git remote add origin ../parent
git remote set-url --push origin ../fork; git push -q origin main:refs/heads/x/refs/heads/work; put new n; save`)
	fetch := func() worktree.OID { return Must(r.FetchProposed(t.Context(), "t", "origin", "work"))(t) }
	Equal(t, "before a push", fetch(), "")
	Equal(t, "push", r.Push(t.Context(), "t", "origin", "work", r.Base()), nil)
	Equal(t, "pushed for t", r.WasPushed(t.Context(), "t", r.Base()), true)
	Equal(t, "pushed for another", r.WasPushed(t.Context(), "u", r.Base()), false)
	theirs := r.In(r.Top, "git clone -q -b work fork mate; cd mate; put m m; git add m; "+
		"git -c user.name=Mate -c user.email=m@example.test commit -qm M; git push -q; git rev-parse HEAD")
	Equal(t, "after their push", string(fetch()), theirs)
	Equal(t, "it holds a push of t", r.HoldsPush(t.Context(), "t", worktree.OID(theirs)), true)
	Equal(t, "it holds a push of another", r.HoldsPush(t.Context(), "u", worktree.OID(theirs)), false)
	r.Sh("put new newer; save")
	Refused(t, r.Push(t.Context(), "t", "origin", "work", r.Base()), "did not take the push")
	Equal(t, "after a refused push", string(fetch()), theirs)
	Equal(t, "forgetting", r.ForgetPushed(t.Context(), "t"), nil)
	Equal(t, "refs", r.Sh("git for-each-ref refs/sluice/pushed"), "")
}
