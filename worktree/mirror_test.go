package worktree_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
)

// heldAlone lists the files that take room only because the mirror links to them.
const heldAlone = "find .git/sluice-objects -type f -links 1 ! -name alternates"

func TestAGCBeforeAnyScanTakesNothingFromATask(t *testing.T) {
	t.Parallel()
	const later = "; put dir/new later"
	for name, c := range map[string]struct{ work, where string }{
		"a staged file":         {"put dir/new same; git add -A" + later, ""},
		"a stash":               {"put dir/new same; git stash -qu", "stash^3"},
		"an earlier commit":     {"put dir/new same; save" + later + "; save", "HEAD~"},
		"a commit in a reflog":  {"put dir/new same; save; git reset -q --hard HEAD~", "HEAD@{1}"},
		"the user's own commit": {`git merge -q "$(cat "$REPO/../dropped")"` + later, "HEAD"},
	} {
		for layout, pack := range map[string]string{"loose": "", "packed": "git gc -q; "} {
			t.Run(name+", "+layout, func(t *testing.T) {
				t.Parallel()
				r := New(t, start)
				r.Sh("put dir/new same; git add dir; git commit -qm Dropped; git rev-parse HEAD >../dropped; " + pack + "git reset -q --hard HEAD~")
				tree := r.Task("t", c.work)
				r.Sh(prune + `; ! git cat-file -e "$(cat ../dropped)"`)
				Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
				Equal(t, "files that only the mirror has", r.Sh(heldAlone), "")
				read := "git fsck --no-dangling; git show " + c.where + ":dir/new"
				Equal(t, "the version", r.In(tree.Dir, "git gc -q --prune=now; "+read), "same")
				Equal(t, "a later task", r.In(r.Task("later", "").Dir, `git cat-file -e "$(cat "$REPO/../dropped")" || echo gone`), "gone")

				removal := Must(tree.Remove(t.Context(), false))(t)
				Equal(t, "left in place", removal.Left, false)
				r.Sh(prune + "; git fsck --no-dangling")
				if !strings.Contains(c.where, "@") { // no snapshot holds a reflog
					Equal(t, "the restored version", r.In(restore(t, r, tree, removal.Snapshot).Dir, read), "same")
				}
			})
		}
	}
}

func TestAnUnusedMirrorIsEmptiedAndAClonedWorktreeStaysWhole(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", `put own o; save; git clone -q . "$REPO/../clone"`)
	Must(tree.Remove(t.Context(), false))(t)
	Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
	Equal(t, "the mirror", r.Sh("cd .git/sluice-objects; find * -type f"), "info/alternates")
	Equal(t, "the clone", r.Sh("cd ../clone; git fsck --no-dangling; git show HEAD:own"), "o")

	next := r.Task("next", "")
	r.Sh("put new unseen; git add new; git commit -qm Dropped; git reset -q --hard HEAD~")
	r.In(next.Dir, "put new unseen; git add new")
	r.Sh(prune)
	Equal(t, "the next task's file", r.In(next.Dir, "git show :new"), "unseen")
}

func TestAMirrorThatWasTamperedWithIsMadeWhole(t *testing.T) {
	t.Parallel()
	for name, deed := range map[string]string{
		"deleted":                          "rm -rf .git/sluice-objects",
		"partly deleted":                   "rm -f .git/sluice-objects/??/*",
		"the user has mended their object": `f=.git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|'); chmod u+w $f; : >$f; rm $f; git hash-object -w a`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			r.Sh("touch -t 202001010000 .git/objects/*") // so that the mirror is known to be up to date
			tree := r.Task("t", "put own o; save")
			r.Sh(deed)
			Equal(t, "would land", wouldLand(t, r, tree, ""), "own")
			Equal(t, "the task's fsck", r.In(tree.Dir, "git fsck --no-dangling"), "")
		})
	}
}

func TestAMovedRepositoryKeepsWhatItsTasksBorrowed(t *testing.T) {
	t.Parallel()
	for name, left := range map[string]string{"nothing is left": "", "a link is left": "ln -s moved ../repo"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			r.Sh("put new same; git add new; git commit -qm Dropped; git reset -q --hard HEAD~")
			tree := r.Task("t", "")
			s := Must(tree.Save(t.Context()))(t)
			r.In(tree.Dir, "put new same; git stash -qu")
			r.Sh(prune + "; mv ../repo ../moved; " + left)
			r.Reopen("moved")
			Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
			Equal(t, "the stash", r.In(Must(r.Repair(t.Context(), specOf(tree), s))(t).Dir, "git show stash^3:new"), "same")
		})
	}
}

func TestSluiceInACopyOfTheRepositoryLeavesTheOriginalAlone(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Task("copied", "")
	r.Sh("cp -pR ../repo ../copy; put new same; git add new; git commit -qm Dropped; git reset -q --hard HEAD~")
	tree := r.Task("t", "put new same; git stash -qu")
	r.Sh(prune)
	r.Reopen("copy")
	Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
	Equal(t, "the stash", r.In(tree.Dir, "git show stash^3:new"), "same")
}

func TestADamagedFileThatTheUserDeletesLeavesTheMirror(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"an empty object":    `f=.git/objects/$(echo junk | git hash-object -w --stdin | sed 's|..|&/|'); rm -f $f; : >$f`,
		"a truncated object": `f=.git/objects/$(echo junk | git hash-object -w --stdin | sed 's|..|&/|'); head -c 19 $f >part; mv -f part $f`,
		"a pack": `f=.git/objects/pack/pack-$(seq 999 | git hash-object -w --stdin | git pack-objects -q .git/objects/pack/pack); git prune-packed
chmod u+w $f.pack; printf damage | dd of=$f.pack bs=1 seek=99 conv=notrunc 2>/dev/null; f=$(echo $f.*)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start)
			r.Sh("git gc -q; echo same | git hash-object -w --stdin; " + damage + "; echo $f >../damaged")
			tree := r.Task("t", "put new same; git add new")
			r.Sh("rm -f $(cat ../damaged); " + prune)
			Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
			Equal(t, "files that only the mirror has", r.Sh(heldAlone), "")
			Equal(t, "the task's files", r.In(tree.Dir, "put junk junk; git add junk; git show :new :junk"), "same\njunk")
		})
	}
}

func TestPrunedObjectsStaySmallAndGoWithTheAgentsGC(t *testing.T) {
	t.Parallel()
	r := New(t, "head -c 300000 /dev/urandom | base64 >big")
	r.Sh(`for n in 1 2 3 4 5 6 7 8; do sed "${n}d" big >next; mv next big; save; git reset -q --hard HEAD~; done; git gc -q`)
	tree := r.Task("t", "")
	r.Sh(prune)
	Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
	const copies = "echo $(($(find .git/sluice/*/objects -type f -exec cat {} + | wc -c) / 300000))"
	Equal(t, "copies of the file", r.Sh(copies), "1")
	r.In(tree.Dir, "git gc -q --prune=now")
	Equal(t, "copies after the agent's gc", r.Sh(copies), "0")
}

func TestATaskReadsTheUsersCommitGraph(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "")
	const graphs = "find info -name '*graph*' -type f -exec cksum {} + | sort"
	for _, write := range []string{"", "", "--split", "--split=no-merge", "--split=replace"} {
		r.Sh("git commit -q --allow-empty -m More; git commit-graph write --reachable " + write)
		Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
		Equal(t, "the graphs", r.Sh("cd .git/sluice-objects; "+graphs), r.Sh("cd .git/objects; "+graphs))
		Equal(t, "the task's git", r.In(tree.Dir, "git fsck --no-dangling 2>&1"), "")
	}
}

func TestObjectsOnAnotherFileSystemAreCopied(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	var other string
	for _, top := range []string{"/dev/shm", "/var/tmp"} {
		if dir, err := os.MkdirTemp(top, "sluice-test"); err == nil {
			t.Cleanup(func() { _ = os.RemoveAll(dir) })
			if os.Link(r.Root+"/a", dir+"/a") != nil {
				other = dir
			}
		}
	}
	if other == "" {
		t.Skip("there is no second file system")
	}
	r.Sh(fmt.Sprintf("mv .git/objects %q; ln -s %[1]q/objects .git/objects; put new same; git add new; git commit -qm Dropped; git gc -q; git reset -q --hard HEAD~", other))
	tree := r.Task("t", "put new same; git stash -qu")
	r.Sh(prune)
	Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
	Equal(t, "the packs", r.Sh("cd .git/sluice-objects; ls pack/*.pack"), r.Sh("cd .git/objects; ls pack/*.pack"))
	Equal(t, "the stash", r.In(tree.Dir, "git fsck --no-dangling; git show stash^3:new"), "same")
}

// Both sides choose among a few contents, and commit at one fixed time, so they often make the same objects.
func TestNoOrderOfCommitsAndCollectionsBreaksATask(t *testing.T) {
	t.Parallel()
	const setUp = "export GIT_AUTHOR_DATE='1600000000 +0000' GIT_COMMITTER_DATE='1600000000 +0000'; N=%d; commit() { git add dir; git commit -qm Same --allow-empty; }; "
	users := []string{
		"put dir/$N $N; commit; git reset -q --hard HEAD~", "put dir/$N $N; commit; git branch -f side; git reset -q --hard HEAD~",
		"git branch -f side", "git repack -dq", "git repack -Adq", prune, prune,
	}
	agents := []string{
		"put dir/$N $N; commit", "put dir/$N $N; git stash -qu", "put dir/$N $N; git add dir; rm dir/$N", "git reset -q --hard main",
		"git reset -q --hard side", "git gc -q --prune=now",
	}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, random := New(t, start), rand.New(rand.NewPCG(seed, seed))
			r.Sh("git branch side")
			tree := r.Task("t", "")
			for range 60 {
				script := fmt.Sprintf(setUp, random.IntN(3))
				switch random.IntN(7) {
				case 0, 1:
					r.Sh(script + users[random.IntN(len(users))])
				case 2, 3, 4:
					r.In(tree.Dir, script+agents[random.IntN(len(agents))])
				case 5:
					Equal(t, "following", tree.Follow(t.Context()), nil)
				default:
					Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
				}
			}
			r.Sh(prune)
			Equal(t, "the trim", r.TrimMirrors(t.Context()), nil)
			r.In(tree.Dir, "git fsck --no-dangling")
			Must(tree.Save(t.Context()))(t)
			r.Sh("git fsck --no-dangling")
		})
	}
}
