package e2e

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/gitrepo"
	"sluice/testkit/rig"
)

// site is a repository with the folders mine/ and other/, and a check that
// needs both the task's work and a file outside its map.
type site struct{ crew }

func newSite(t *testing.T, plan, check string, programs ...string) site {
	s := site{crew{rig.New(t), t}}
	s.Link(programs...)
	s.Setenv("TOP", s.Root)
	s.Write("sluice.toml", fmt.Sprintf("%s\n[[check]]\nname = 'tests'\nrun = %q\n", plan, "set -e; grep -q new mine/new; test -f other/b; "+check))
	s.sh("put mine/a 1 2 3; put other/b b; put other/c c; save; put mine/a 1 2 3 4; save")
	return s
}

func (s site) in(dir string) site { return site{crew{s.In(dir), s.t}} }

// sh runs a script, which must succeed, and returns its output.
func (s site) sh(script string) string {
	s.t.Helper()
	result := s.Exec("sh", "-c", gitrepo.Prelude+script)
	if result.Exit != 0 {
		s.t.Fatalf("%s\n%v", script, result)
	}
	return strings.TrimRight(result.Stdout, "\n")
}

// work has a task that owns mine/ run a script to its end.
func (s site) work(name, script string) api.Task {
	s.t.Helper()
	s.Must("new", name, "--yes", "--owns", "mine/", "--", "sh", "-c", gitrepo.Prelude+script)
	task := s.Wait(name, fleet.Stopped, fleet.Failed)
	if task.State == fleet.Failed {
		s.t.Fatalf("the agent failed: %s\n%s", task.Reason, s.Must("screen", name))
	}
	return task
}

// lands merges a task, and checks that the base and the checkout here gained
// the paths in one commit, that the person's edit stays, and that the task is gone.
func (s site) lands(task api.Task, paths string) {
	s.t.Helper()
	const status = "git -c color.status=false status --porcelain --untracked-files=all --ignore-submodules=all"
	before, from := s.sh("echo edit >>README.md; "+status), s.Git("rev-parse", "HEAD")
	s.Must("merge", task.Name, "--yes")
	gitrepo.Equal(s.t, "the parent", s.Git("rev-parse", "HEAD^@"), from)
	gitrepo.Equal(s.t, "what landed", s.sh("git diff-tree -r -z --name-only --ignore-submodules=none HEAD~ HEAD | xargs -0"), paths)
	gitrepo.Equal(s.t, "the checkout", s.sh(status), before)
	gitrepo.Equal(s.t, "the worktree is left", s.Exists(task.Worktree), false)
	s.says("git's lists", s.sh("git worktree list; git for-each-ref refs/heads"), "!/worktrees/", "!prunable", "!"+task.Branch+"\n", "!sluice/"+task.Name)
}

const (
	// everyState commits one file, and leaves one staged and one untracked.
	everyState = "echo 5 >>mine/a; save; put mine/staged s; git add mine/staged; put mine/new new\n"
	everyPath  = "mine/a mine/new mine/staged"

	// withSubmodule adds mine/lib, which has the submodule inner.
	withSubmodule = `git config --global protocol.file.allow always
(git init -q ../inner; cd ../inner; put i i; save; git init -q ../lib; cd ../lib; put l l; git submodule -q add ../inner; save)
git submodule -q add ../lib mine/lib; git submodule -q update --init --recursive; save
`
	oddConfig = `for pair in diff.noprefix=true diff.mnemonicPrefix=true diff.external=false diff.renames=copies diff.relative=true \
diff.context=0 diff.ignoreSubmodules=all core.quotePath=true core.abbrev=4 core.commentChar=S core.logAllRefUpdates=false \
core.splitIndex=true feature.manyFiles=true color.ui=always color.diff=always status.showUntrackedFiles=no status.showStash=true \
merge.ff=false merge.autoStash=true merge.conflictStyle=diff3 merge.verifySignatures=true pull.twohead=ours rerere.enabled=true \
log.showSignature=true format.pretty=oneline i18n.commitEncoding=ISO-8859-1 i18n.logOutputEncoding=UTF-16 \
branch.autoSetupMerge=always worktree.guessRemote=true safe.bareRepository=explicit trailer.separators=#
do git config --global "${pair%=*}" "${pair#*=}"; done
git update-index --split-index`
)

func TestRepositoriesWorkFromLaunchToCleanUp(t *testing.T) {
	t.Parallel()
	const odd = `../my "café": it's 100% $HOME [修正]`
	for name, c := range map[string]struct {
		needs        []string
		plan, check  string
		layout       string // run in the repository, before Sluice
		from, holder string // where Sluice runs, and where the base is checked out if that is elsewhere
		work         string // before everyState
		landed       string // if more than everyPath
		then         string // must succeed in holder after the landing
	}{
		"a base with a slash, and a tag of that name": {layout: "git branch -m rél/1.0; git tag rél/1.0 HEAD~; git tag sluice/job; git pack-refs --all"},
		"a base that is an alias":                     {plan: "base = 'master'", layout: "git symbolic-ref refs/heads/master refs/heads/main"},
		"odd characters in the path": {
			layout: "mv ../repo " + quoted(odd), from: odd,
			work: `put "mine/é b" x; case $(command -v sluice) in "$SLUICE_HOME"/*) ;; *) exit 1; esac`, landed: everyPath + " mine/é b",
		},
		"a subfolder, through a link": {layout: "ln -s repo/other ../link", from: "../link", holder: ".", work: "test -f b; cd .."},
		"a linked worktree":           {layout: "git worktree add -q -b feature ../linked", from: "../linked", then: "test ! -e ../repo/mine/new"},
		"a bare repository":           {layout: "git clone -q --bare . ../bare; git -C ../bare worktree add -q ../main main; " + oddConfig, from: "../main"},
		"a separate git folder":       {layout: "git init -q --separate-git-dir ../git"},
		"inside a submodule": {
			layout: "git init -q ../super; cd ../super; git -c protocol.file.allow=always submodule -q add ../repo", from: "../super/repo",
		},
		"submodules": {
			plan: "setup = 'git submodule update --init --recursive'", check: "test -f mine/lib/fix; test -f mine/lib/inner/i", layout: withSubmodule,
			work: "test -f mine/lib/inner/i; (cd mine/lib; put fix f; save; git gc -q --prune=now)", landed: "mine/a mine/lib mine/new mine/staged",
			then: "git -C mine/lib gc -q --prune=now; git submodule -q update --no-fetch --recursive; test -f mine/lib/fix; git diff --quiet -- mine",
		},
		"a submodule that is not checked out": {layout: withSubmodule + "git submodule -q deinit --all"},
		"LFS": {
			needs: []string{"git-lfs"}, layout: "git lfs install; git lfs track '*.bin'; put other/old.bin old; save",
			work: "grep -qx old other/old.bin; put mine/z.bin large", landed: everyPath + " mine/z.bin", check: "grep -qx large mine/z.bin",
			then: "grep -qx large mine/z.bin; git show HEAD:mine/z.bin | grep -q 'oid sha256'",
		},
		"sparse": {
			layout: "git sparse-checkout set --sparse-index mine", work: "test ! -e other", check: `test -z "$(git status --porcelain)"`, then: "test ! -e other",
		},
		"a shallow clone": {layout: `git clone -q --depth 1 "file://$PWD" ../clone`, from: "../clone"},
		"a partial, sparse clone": {
			layout: `git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse "file://$PWD" ../clone; git -C ../clone sparse-checkout add mine`,
			from:   "../clone",
		},
		"borrowed objects, SHA-256": {layout: "rm -rf .git; git init -q --object-format=sha256; save; git clone -q --shared . ../clone", from: "../clone"},
		"unusual config":            {layout: oddConfig, then: "git -c i18n.logOutputEncoding=UTF-8 log -1 --format=%B | grep -q '^Sluice-Task: job$'; ! git cat-file commit HEAD | grep -q ^encoding"},
		"CRLF, and no modes": {
			layout: "git config core.autocrlf true; git config core.safecrlf warn; git config core.fileMode false; rm -r mine other; git checkout -q .",
			work:   "chmod +x other/b", then: `test $(wc -c <mine/new) = 5; test $(git cat-file -s HEAD:mine/new) = 4`,
		},
		"hooks that need setup": {
			plan: "setup = 'touch installed'",
			layout: `put .gitignore .hooks installed; save; git config core.hooksPath .hooks
for hook in pre-commit commit-msg; do put .hooks/$hook '#!/bin/sh' "test -e installed && echo $hook >>$TOP/ran"; done; chmod +x .hooks/*`,
			then: "grep -q pre-commit ../ran; grep -q commit-msg ../ran",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.plan, c.check, c.needs...)
			s.sh(c.layout)
			holder, from := s.in(cmp.Or(c.holder, c.from)), s.in(c.from)
			task := from.work("job", c.work+"\n"+everyState)
			s.says("the diff", from.Must("diff", "job"), "+++ b/mine/new\n@@ -0,0 +1 @@\n+new\n")

			const state = "git status --porcelain --untracked-files=all; git rev-parse HEAD"
			before := s.in(task.Worktree).sh(state)
			from.Must("discard", "job", "--yes")
			from.Must("restore", "job")
			gitrepo.Equal(t, "restored", s.in(task.Worktree).sh(state), before)

			holder.lands(task, cmp.Or(c.landed, everyPath))
			holder.sh("grep -q new mine/new\n" + c.then)
		})
	}
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func TestAVeryLongHomeThatIsItselfTheRepository(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	home := filepath.Join(s.Root, strings.Repeat("a long way down/", 20))
	s.sh(fmt.Sprintf(`mkdir -p %[1]q; cp -R . "$HOME/.gitconfig" %[1]q; put %[1]q/.git/info/exclude .local`, home))
	s = s.in(home)
	s.Setenv("HOME", home)
	s.Unsetenv("SLUICE_HOME")
	s.lands(s.work("job", "put mine/new new"), "mine/new")
}

func TestALaunchWithNowhereToLandIsRefusedUpFront(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	for _, c := range []struct{ enter, words, leave string }{
		{"git checkout -q --detach", "detached HEAD", "git checkout -q main"},
		{"! git rebase -q --exec false HEAD~", "A rebase is under way", "git rebase --abort"},
		{"git bisect start HEAD HEAD~2", "A bisect is under way", "git bisect reset"},
		{"git checkout -q --orphan lone", `"lone" has no commit`, "git checkout -q main"},
	} {
		s.sh(c.enter)
		s.Fails(1, c.words, "new", "job", "--yes", "--", "true")
		s.sh(c.leave)
	}
	s.says("the tasks", s.Must("ls", "--json"), "!job")

	// With a base in the plan, the checkout may be anywhere.
	s.sh("git checkout -q --detach; { echo \"base = 'main'\"; git show HEAD:sluice.toml; } >sluice.toml")
	s.work("job", "put mine/new new")
	s.Must("merge", "job", "--yes")
	s.sh("git cat-file -e main:mine/new; test ! -e mine/new")
}

func TestWhateverAnAgentDoesWithGit(t *testing.T) {
	t.Parallel()
	const (
		two      = "put mine/new new; save; put mine/two 2; save; "
		conflict = two + "git checkout -q --detach HEAD~; put mine/two other; save; git checkout -q -; "
	)
	for name, c := range map[string]struct{ work, refusal, mend string }{
		"switches, renames, resets and hides": {
			work: two + `put other/b x; save; git reset -q --hard HEAD~; git branch -m renamed; git checkout -qb own; git checkout -q --detach
git update-index --assume-unchanged mine/two; put mine/two hidden; git gc -q --prune=now`,
		},
		"stashes its work":      {two + "git reset -q main; git stash -qu", "nothing to merge", "git stash pop -q"},
		"leaves a conflict":     {conflict + "git merge -q @{-1} || true", "a conflict is unsettled in mine/two", "put mine/two both"},
		"stops inside a rebase": {two + "git rebase -q --exec 'test -e mine/two' main || true", "a rebase is under way", "git rebase --continue"},
		"stops inside a bisect": {two + "git bisect start HEAD main", "a bisect is under way", "git bisect reset"},
		"nests a repository":    {"put mine/new new; git init -q mine; put mine/two 2; git init -q mine/in", "delete its .git. Tell its agent", "rm -rf mine/.git mine/in"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "", "")
			task := s.work("job", c.work)
			if c.refusal != "" {
				s.Fails(1, c.refusal, "merge", "job", "--yes")
				s.Must("discard", "job", "--yes")
				s.Must("restore", "job")
				s.in(task.Worktree).sh(c.mend)
			}
			s.lands(task, "mine/new mine/two")
		})
	}
}

func TestAnAgentThatTakesTheBaseIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "base = 'main'", "")
	s.sh("git checkout -qb elsewhere")
	task := s.work("job", "git checkout -q main; put mine/new new")
	s.Fails(1, "main is checked out in a task's worktree, "+task.Worktree, "merge", "job", "--yes")
	s.in(task.Worktree).sh("git checkout -q -")
	s.sh("git checkout -q main")
	s.lands(task, "mine/new")
}

func TestWorkIsNeverLostToWhatIsDoneByHand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout, deed, from string
		down               bool
	}{
		"the worktree deleted":            {deed: `rm -rf "$TREE"`},
		"worktree and branch removed":     {deed: `git worktree remove --force "$TREE"; git branch -qD sluice/job; git gc -q --prune=now`, down: true},
		"the branch deleted, no reflog":   {layout: "git config core.logAllRefUpdates false", deed: "git update-ref -d refs/heads/sluice/job"},
		"git's list of worktrees deleted": {layout: withSubmodule, deed: "rm -rf .git/worktrees", down: true},
		"the repository moved":            {layout: withSubmodule, deed: "mv ../repo ../moved", from: "../moved", down: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "", "test ! -e .gitmodules || git -C mine/lib/inner diff --quiet HEAD")
			s.sh(c.layout)
			task := s.work("job", everyState)
			s.Must("gate", "job")
			if c.down {
				s.Must("down")
			}
			s.sh("put mine/later l; save; TREE=" + quoted(task.Worktree) + "\n" + c.deed)
			s.in(c.from).lands(task, everyPath)
		})
	}
}

func TestARepositoryMovedUnderItsSupervisorSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	task := s.work("job", everyState)
	s.Must("new", "running", "--yes", "--owns", "other/", "--", "cat")
	s.sh("mv ../repo ../moved")
	s = s.in("../moved")
	s.Fails(1, `"sluice down"`, "merge", "job", "--yes")
	s.Must("down", "--yes")
	s.Must("discard", "running", "--yes")
	s.lands(task, everyPath)
}

func TestSluiceStartedInATasksWorktreeFindsTheCheckout(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	s.sh("git init -q --separate-git-dir ../git; git worktree add -q --detach ../linked")
	task := s.work("job", "put mine/new new")
	s.Must("down")

	// Git keeps no record of where the checkout of a separate git folder is.
	s.in("../linked").Fails(1, "Run Sluice there", "merge", "job", "--yes")
	s.in("../linked").Must("down")

	s.in(task.Worktree).Must("ls")
	s.lands(task, "mine/new")
}

func TestATasksNameNeverTakesOrBlocksABranch(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	s.sh("git branch job HEAD~; git branch sluice/job HEAD~")
	before := s.Git("for-each-ref", "refs/heads")
	for name, branch := range map[string]string{"job": "sluice/job-2", "修正バグ": "sluice/修正バグ", "café": "sluice/café"} {
		gitrepo.Equal(t, "the branch", s.work(name, everyState).Branch, branch)
		s.Must("discard", name, "--yes")
	}
	gitrepo.Equal(t, "the branches", s.Git("for-each-ref", "refs/heads"), before)
}

func TestWorkIsNeverLostWhenAWorktreeCannotBeRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	git := s.sh("command -v git")
	s.Program("git", `case "$*" in *"worktree remove"*) if [ -e "$TOP/stuck" ]; then echo "fatal: it is busy" >&2; exit 128; fi; esac; exec `+git+` "$@"`)
	task := s.work("job", everyState+`touch "$TOP/stuck"`)
	s.says("the failure", s.Run("discard", "job", "--yes").Stderr, "it is busy")
	s.sh("rm ../stuck; test -f " + quoted(task.Worktree) + "/mine/new")
	s.Must("restore", "job")
	s.lands(task, everyPath)
}

func TestWorkIsNeverLostWhenTheSupervisorPrunes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	// The first snapshot of redone holds a draft that never landed.
	redone := s.work("redone", "put mine/new new draft")
	s.in(redone.Worktree).sh("put mine/new new")
	s.Must("merge", "redone", "--yes")
	s.work("dropped", "put mine/dropped d")
	s.Must("discard", "dropped", "--yes")
	s.work("last", "put mine/last l")
	s.Must("merge", "last", "--yes")
	s.Must("down")

	// A snapshot's age is in its name.
	s.sh(`git for-each-ref --format='%(refname) %(objectname)' refs/sluice/snapshots | while read -r ref commit; do
git update-ref "${ref%/*}/2001${ref##*/????}" $commit; git update-ref -d $ref; done`)
	const kept = "git for-each-ref --format='%(refname)' refs/sluice/snapshots | cut -d/ -f4 | xargs"
	gitrepo.Equal(t, "before", s.sh(kept), "dropped last redone redone")
	s.Must("ls")
	s.Eventually("the landed snapshot to go", func() bool { return s.sh(kept) == "dropped last redone" })
	s.says("the draft", s.sh("git show $(git for-each-ref --format='%(refname)' refs/sluice/snapshots/redone):mine/new"), "draft")
}
