package worktree_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

const prune = "{ git reflog expire --expire=now --all; git gc -q --prune=now; }"

// beforeGit runs a script before each git command whose arguments match a shell pattern. In it, $git is the real one.
func beforeGit(t *testing.T, pattern, script string) {
	bin := t.TempDir()
	wrapper := fmt.Sprintf("#!/bin/sh\ngit=%q\ncase $* in %s) (unset GIT_ALTERNATE_OBJECT_DIRECTORIES; %s) </dev/null;; esac\nexec \"$git\" \"$@\"\n",
		Must(exec.LookPath("git"))(t), pattern, script)
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte(wrapper), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestATrialMergeOutlastsAPrune(t *testing.T) {
	r, pruned := New(t, "echo a >a"), filepath.Join(t.TempDir(), "pruned")
	start := r.Base()
	work := worktree.OID(r.Sh("git checkout -qb work; echo w >work.txt; git add -A; git commit -qm Work; git checkout -q main; git rev-parse work"))
	beforeGit(t, "*merge-tree*", fmt.Sprintf(`mkdir -p %q && "$git" prune --expire=now`, pruned))
	merged := Must(r.Merge(t.Context(), start, work, start))(t)
	Must(os.Stat(pruned))(t)
	Equal(t, "the merged tree", string(merged.Tree), r.Sh("git rev-parse 'work^{tree}'"))
}

// A prune deletes the temporary files that it finds among the packs, even while git is writing them.
func TestAPackIsNotWrittenWhereAPruneDeletesIt(t *testing.T) {
	r := New(t, "echo a >a")
	tree := r.Task("t", "put b committed; save")
	r.Sh("touch .git/gc.pid")
	beforeGit(t, "*index-pack*", fmt.Sprintf(`cd %q; out=${GIT_OBJECT_DIRECTORY:-.git/objects}/pack; unset GIT_OBJECT_DIRECTORY
mkdir -p "$out"; touch -t 200001010000 "$out/tmp_pack_x"; "$git" prune --expire=now; rm "$out/tmp_pack_x" && touch .git/spared`, r.Root))
	Must(tree.Save(t.Context()))(t)
	Equal(t, "what is left", r.Sh("cd .git; ls spared; find objects -name '*.keep' -o -name 'sluice*'"), "spared")
}

// The gc collects between each copy into the user's repository and the ref that is put on it.
func TestASnapshotOutlastsARunningGC(t *testing.T) {
	for name, before := range map[string]string{
		"it began before the copy": "touch .git/gc.pid",
		"it began after the copy":  "",
		"there are several packs":  "cd ../worktrees/t; seq 2100 | split -l 1 -a 3 - many",
	} {
		t.Run(name, func(t *testing.T) {
			r := New(t, "echo a >a")
			tree := r.Task("t", "put a stashed; git stash -q; put b committed; save; put c loose")
			r.Sh(before)
			beforeGit(t, "*update-ref*", fmt.Sprintf(`cd %q; touch .git/gc.pid; "$git" repack -adq; "$git" prune --expire=now`, r.Root))
			Must(tree.Save(t.Context()))(t)
			Equal(t, "the user's repository", r.Sh(`git fsck --no-dangling; find .git/objects -name '*.keep'
git show sluice/t:b refs/sluice/open/t^:a "$(git for-each-ref --format='%(refname)' refs/sluice/snapshots):c"`), "committed\nstashed\nloose")
		})
	}
}

// Git doesn't write an object that the user's repository has, though no ref may keep it from their gc.
func TestWorkThatTheUserOnceHadOutlastsTheirGC(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ work, after, want string }{
		"a file":        {"put dir/new same", "", "same"},
		"a staged file": {"put dir/new same; git add -A; put dir/new later", "git commit -qm Staged; git show HEAD:dir/new", "later"},
	} {
		for _, use := range []string{"candidate", "snapshot"} {
			t.Run(name+" in a "+use, func(t *testing.T) {
				t.Parallel()
				r := New(t, start)
				tree := r.Task("t", "")
				r.Sh("put dir/new same; save; git reset -q --hard HEAD~; put other o; save; put dir/new same; save; git reset -q --hard HEAD~")
				r.In(tree.Dir, c.work)
				scan := Must(tree.Scan(t.Context(), r.Base(), ""))(t)
				r.Sh(prune)
				if use == "candidate" {
					Equal(t, "the copy", tree.PublishCandidate(t.Context(), scan), nil)
				} else {
					Equal(t, "the copy", tree.Keep(t.Context(), scan), nil)
				}
				Equal(t, "the user's copy", r.Sh("git fsck --no-dangling; git show $(git for-each-ref --format='%(refname)' refs/sluice/"+use+"s):dir/new"), c.want)
				if c.after != "" {
					Equal(t, "what the agent had staged", r.In(tree.Dir, c.after), "same")
				}
			})
		}
	}
}

func TestASnapshotBorrowsNothingFromTheSourceOfASharedClone(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	r.Sh("put new same; git add new; git commit -qm Dropped; git reset -q --hard HEAD~; git clone -q --shared -c user.name=U -c user.email=u@example.test . ../clone")
	r.Reopen("clone")
	tree := r.Task("t", "put new same; git stash -qu")
	Must(tree.Save(t.Context()))(t)
	r.Sh("cd ../repo; " + prune + "; cd ../clone; git fsck --no-dangling")
	Equal(t, "following", tree.Follow(t.Context()), nil)
	Equal(t, "the stash", r.In(tree.Dir, "git show stash^3:new"), "same")
}

// A scan borrows from the task's git directory too, even what no ref there keeps.
func TestAScanOutlastsTheAgentsOwnGC(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put dir/new mine; git add -A; git reset -q")
	scan := Must(tree.Scan(t.Context(), r.Base(), ""))(t)
	r.In(tree.Dir, prune)
	Equal(t, "the copy", tree.PublishCandidate(t.Context(), scan), nil)
	Equal(t, "the user's copy", r.Sh("git fsck --no-dangling; git show refs/sluice/candidates/t:dir/new"), "mine")
}

// The user's branch has the commit when Sluice lists what to copy, and is gone when it sets the ref.
func TestACopyOutlastsAGCOfWhatItIsBuiltOn(t *testing.T) {
	for name, work := range map[string]string{"loose": "put own o; save", "packed": "seq 120 | split -l 1 - many; save"} {
		t.Run(name, func(t *testing.T) {
			r := New(t, start)
			r.Sh("git checkout -qb doomed; put doomed d; save; git checkout -q main")
			tree := r.Task("t", "git merge -q doomed; "+work)
			beforeGit(t, "*update-ref*", fmt.Sprintf(`cd %q; "$git" branch -qD doomed 2>/dev/null && %s`, r.Root, prune))
			Must(tree.Save(t.Context()))(t)
			Equal(t, "the user's repository", r.Sh("git fsck --no-dangling; git branch --list doomed; git show sluice/t:doomed"), "d")
		})
	}
}

func TestASyncOutlastsAGCOfTheSameMerge(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	tree := r.Task("t", "put dir/own o; save")
	r.Sh("put dir/other o; save; put dir/own o; save; git reset -q --hard HEAD~")
	Must(tree.Sync(t.Context(), r.Base(), ""))(t)
	r.Sh(prune)
	Equal(t, "the task's commit", r.In(tree.Dir, "git fsck --no-dangling --no-reflogs; git show HEAD:dir/own HEAD:dir/other"), "o\no")
}

func TestTheLocksOfADeletionThatDiedWithTheSupervisorAreCleared(t *testing.T) {
	for name, c := range map[string]struct{ taken, left string }{
		"Sluice's":                      {"", ""},
		"the user's":                    {"-t 209901010000", "packed-refs.lock"},
		"one that the user held before": {"-t 200001010000", "packed-refs.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			r := New(t, "echo a >a")
			r.Sh("git update-ref refs/sluice/commits/x HEAD")
			beforeGit(t, "*update-ref*--stdin", fmt.Sprintf("cd %q; cp -pR ../storage ../at-death", r.Root))
			Equal(t, "the deletion", r.DeleteKept(t.Context(), []worktree.KeptRef{{Name: "refs/sluice/commits/x", Commit: r.Base()}}), nil)
			r.Sh("cp -pR ../at-death/. ../storage; touch " + c.taken + " .git/packed-refs.lock")
			r.TakeLeftovers()
			Equal(t, "the locks", r.Sh("cd .git; find * -name '*.lock'"), c.left)
		})
	}
}
