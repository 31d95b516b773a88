package worktree_test

import (
	"cmp"
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

// A scan follows every step of the agent's. $URL is the upstream, and $COPY a mirror that nothing connects with it.
func TestATeammatesCommitsAreNeverTheTasksWork(t *testing.T) {
	t.Parallel()
	const (
		prelude = `URL=$REPO/../origin; COPY=$REPO/../mate
mate() { (cd $COPY; git pull -q --rebase; eval "$1"; save Theirs; git push -q); }; `
		own      = "put mine x; save Mine; "
		m        = "mate 'put m x'; "
		push     = "git push -q origin HEAD:main; "
		rebase   = "git pull -q --rebase origin main; "
		merge    = "git pull -q --no-rebase --no-edit origin main; "
		clash    = "put a x 2 3 4 5 6 7 8 9; save Mine; mate 'put a m 2 3 4 5 6 7 8 m'; "
		forget   = "git fetch -q . HEAD; "
		unlogged = `at() { h=$(git rev-parse $1); echo $h >$(git rev-parse --git-path $(git symbolic-ref HEAD)); git read-tree -u --reset $h; }; `
		sync     = "sync"
		restart  = "restore"
	)
	fixture := withOrigin(t, "git -C ../mate remote set-url origin ../origin; git -C ../mate config maintenance.auto false; "+
		"git -C ../origin config receive.autoGC false; rm -rf ../origin/hooks ../mate/.git/hooks")
	for name, c := range map[string]struct {
		steps            []string
		want, unfetched  string // the second if it differs before the user's fetch
		subjects, pulled string // pulled is what is left once the base has the upstream
	}{
		"a rebase by URL":  {steps: []string{own, m + "git pull -qr file://$URL/ main"}, want: "mine", pulled: "mine"},
		"a merge by URL":   {steps: []string{own + m + "git pull -q --no-rebase --no-edit $URL main;" + forget}, want: "mine", pulled: "mine"},
		"FETCH_HEAD":       {steps: []string{own + m + "git fetch -q $URL main; git merge -q --no-commit FETCH_HEAD"}, want: "mine", pulled: "mine"},
		"a second remote":  {steps: []string{own + m + "git remote add up $URL; git fetch -q up; git rebase -q up/main;" + forget}, want: "mine", pulled: "mine"},
		"a reset after it": {steps: []string{own, m + "git pull -q --no-rebase --no-edit $URL main; git reset -q ORIG_HEAD"}, want: "mine", pulled: "mine"},
		"a hard reset":     {steps: []string{own, m + merge + "git reset -q --hard ORIG_HEAD"}, want: "mine", pulled: "mine"},
		"a scan that read HEAD before the pull, and the reflog after": {
			steps: []string{
				own, unlogged + m + rebase + "git tag pulled; at ORIG_HEAD",
				unlogged + "at pulled; git tag -d pulled; git reset -q --soft main; save Mine",
			},
			want: "mine", pulled: "mine",
		},
		"a mirror": {
			steps: []string{own, m + "git pull -qr $COPY main", "put more x; save More;" + forget, restart},
			want:  "mine more", unfetched: "m mine more", subjects: "Mine More", pulled: "mine more",
		},
		"a lost FETCH_HEAD": {
			steps: []string{own + m + "git fetch -q $URL; git merge -q --no-edit FETCH_HEAD;" + forget},
			want:  "mine", unfetched: "m mine", pulled: "mine",
		},
		"a topic that is merged later": {
			steps: []string{own + "(cd $COPY; put m x; save Theirs; git push -q origin HEAD:topic); git pull -qr $URL topic", "git -C $COPY push -q"},
			want:  "m mine", subjects: "Theirs Mine", pulled: "mine",
		},
		"on a pushed commit":   {steps: []string{own, push, m + merge, "put more x; save More"}, want: "mine more", subjects: "Mine More", pulled: "more"},
		"one made by plumbing": {steps: []string{"put mine x; git add mine; git reset -q $(git commit-tree -p HEAD -m Mine $(git write-tree));" + push + m + rebase}, want: "mine"},
		"after a restore":      {steps: []string{own + push, restart, m + rebase, restart}, want: "mine"},
		"through a mirror":     {steps: []string{own + push + m + "git pull -qr $COPY main"}, want: "mine", unfetched: "m mine"},
		"and a sync":           {steps: []string{own + push + m + rebase, sync, "mate 'put n x';" + merge}, want: "mine"},
		"and a squash":         {steps: []string{own + push + m + rebase + "git reset -q --soft main; save Squash"}, want: "mine", subjects: "Squash"},
		"in the same file":     {steps: []string{"put a x 2 3 4 5 6 7 8 9; save Mine;" + push + "mate 'put a x 2 3 4 5 6 7 8 m';" + rebase}, want: "a"},
		"on a pushed merge":    {steps: []string{own + m + merge + "put extra x; git add extra; git commit -q --amend -m Extra;" + push, "mate 'put n x';" + merge}, want: "extra mine", subjects: "Mine Extra"},
		"in turns":             {steps: []string{own + push + m + rebase, "put mine y; save More;" + push + "mate 'put n x';" + rebase}, want: "mine", subjects: "Mine More"},
		"in the same lines":    {steps: []string{own + push + "mate 'put mine m';" + rebase}, want: "entangled in mine"},
		"which it leaves out":  {steps: []string{own + push + "mate 'put mine m';" + rebase, "git reset -q --hard HEAD~"}, want: "mine"},
		"an amend of theirs":   {steps: []string{m + rebase + "put mine x; git add mine; git commit -q --amend -m Mine"}, want: "mine", pulled: "mine"},
		"an expired reflog":    {steps: []string{own + push, m + rebase + "git reflog expire --expire=all --all"}, want: "mine"},
		"a dropped push":       {steps: []string{own + push + m + rebase + "git reset -q --hard main; put more x; save More"}, want: "more", subjects: "More", pulled: "more"},
		"an aborted rebase":    {steps: []string{clash + "git pull -qr origin main || :", "git rebase --abort", restart}, want: "a", pulled: "conflict in a"},
		"the same change":      {steps: []string{own + "mate 'put mine x; put m x';" + merge + "git reset -q --hard ORIG_HEAD"}, want: "mine"},
		"a resolution that is squashed": {
			steps: []string{clash + "git pull -q --no-rebase -X ours origin main", "git reset -q --soft main; save Mine"},
			want:  "conflict in a", pulled: "conflict in a",
		},
		"a squash upstream": {
			steps: []string{own + "git push -q origin HEAD:topic", "mate 'git merge -q --squash origin/topic';" + m + merge + "put more x; save More"},
			want:  "more", subjects: "Mine More", pulled: "more",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := fixture.Copy(t)
			r.Sh("git remote set-url origin $REPO/../origin")
			base := r.Base()
			tree := Must(r.Add(t.Context(), r.Spec("t"), base))(t)
			var scan worktree.Scan
			work := func() string {
				scan = Must(tree.Scan(t.Context(), base, ""))(t)
				return describeScan(t, scan)
			}
			for _, step := range c.steps {
				work()
				switch step {
				case sync:
					Must(tree.Sync(t.Context(), base, ""))(t)
				case restart:
					tree = restore(t, r, tree, Must(tree.Remove(t.Context(), false))(t).Snapshot)
				default:
					r.In(tree.Dir, prelude+step)
				}
			}
			Equal(t, "before the user's fetch", work(), cmp.Or(c.unfetched, c.want))
			r.Sh("git fetch -q")
			Equal(t, "after it", work(), c.want)

			var subjects []string
			for _, own := range Must(tree.Objects().OwnCommits(t.Context(), scan.Snapshot, base, scan.Start))(t) {
				if !own.Internal() && !strings.HasPrefix(own.Message, "Merge ") {
					subjects = append(subjects, own.Message)
				}
			}
			Equal(t, "its commits", strings.Join(subjects, " "), cmp.Or(c.subjects, "Mine"))
			if c.want == "a" {
				Equal(t, "its lines", scan.Changes[0].Added, 1)
			}
			base = worktree.OID(r.Sh("git merge -q origin/main; git rev-parse main"))
			Equal(t, "after the user's pull", work(), c.pulled)
		})
	}
}
