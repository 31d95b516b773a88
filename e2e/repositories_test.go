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

// repoFixture is a repository with the directories mine/ and other/, and a check that
// needs both the task's work and a file outside its owned paths.
type repoFixture struct{ taskFixture }

func newRepoFixture(t *testing.T, plan, check string, programs ...string) repoFixture {
	s := repoFixture{taskFixture{rig.New(t), t}}
	s.Link(programs...)
	s.Setenv("TOP", s.Root)
	s.Write("sluice.toml", fmt.Sprintf("%s\n[[check]]\nname = 'tests'\nrun = %q\n", plan, "set -e; grep -q new mine/new; test -f other/b; "+check))
	s.sh("put mine/a 1 2 3; put other/b b; put other/c c; save; put mine/a 1 2 3 4; save")
	return s
}

func (s repoFixture) in(dir string) repoFixture { return repoFixture{taskFixture{s.In(dir), s.t}} }

// sh runs a script, which must succeed, and returns its output.
func (s repoFixture) sh(script string) string {
	s.t.Helper()
	result := s.Exec("sh", "-c", gitrepo.Prelude+script)
	if result.Exit != 0 {
		s.t.Fatalf("%s\n%v", script, result)
	}
	return strings.TrimRight(result.Stdout, "\n")
}

// work has a task that owns mine/ run a script to its end.
func (s repoFixture) work(name, script string) api.Task {
	s.t.Helper()
	s.Must("new", name, "--yes", "--owns", "mine/", "--", "sh", "-c", gitrepo.Prelude+script)
	task := s.Wait(name, fleet.Stopped, fleet.Failed)
	if task.State == fleet.Failed {
		s.t.Fatalf("the agent failed: %s\n%s", task.Reason, s.Must("screen", name))
	}
	return task
}

// lands merges a task, and checks that the base and the checkout here gained
// the paths in one commit, that the user's edit stays, and that the task is gone.
func (s repoFixture) lands(task api.Task, paths string) {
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
git submodule -q add "$TOP/lib" mine/lib; git submodule -q update --init --recursive; save
`
	oddConfig = `for pair in diff.noprefix=true diff.mnemonicPrefix=true diff.external=false diff.renames=copies diff.relative=true \
diff.context=0 diff.ignoreSubmodules=all core.quotePath=true core.abbrev=4 core.commentChar=S core.logAllRefUpdates=false \
core.splitIndex=true index.version=4 core.untrackedCache=true color.ui=always color.diff=always status.showUntrackedFiles=no status.showStash=true \
merge.ff=false merge.autoStash=true merge.conflictStyle=diff3 merge.verifySignatures=true pull.twohead=ours rerere.enabled=true \
log.showSignature=true format.pretty=oneline i18n.commitEncoding=ISO-8859-1 i18n.logOutputEncoding=UTF-16 \
branch.autoSetupMerge=always worktree.guessRemote=true safe.bareRepository=explicit trailer.separators=# \
init.defaultRefFormat=reftable worktree.useRelativePaths=true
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
		work, late   string // before and after everyState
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
		"a bare repository":           {layout: oddConfig + "; git clone -q --bare . ../bare; git --git-dir ../bare worktree add -q ../main main", from: "../main"},
		"a separate git directory":    {layout: "git init -q --separate-git-dir ../git"},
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
			layout: "git sparse-checkout set --sparse-index mine/in", work: "test ! -e other", late: "put mine/out/f f",
			landed: "mine/a mine/new mine/out/f mine/staged", check: `test -z "$(git status --porcelain)"`, then: "test ! -e other",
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
		"signing with GPG": {
			needs:  []string{"gpg", "gpgconf"},
			layout: `gpg -q --batch --passphrase '' --quick-generate-key "$(git config user.email)" ed25519; git config user.signingKey "$(git config user.email)"; git config commit.gpgSign true`,
			then:   "git verify-commit HEAD; gpgconf --kill all",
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
			s := newRepoFixture(t, c.plan, c.check, c.needs...)
			s.sh(c.layout)
			holder, from := s.in(cmp.Or(c.holder, c.from)), s.in(c.from)
			task := from.work("job", c.work+"\n"+everyState+c.late)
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
	s := newRepoFixture(t, "", "")
	home := filepath.Join(s.Root, strings.Repeat("a long way down/", 20))
	s.sh(fmt.Sprintf(`mkdir -p %[1]q; cp -R . "$HOME/.gitconfig" %[1]q; put %[1]q/.git/info/exclude .local`, home))
	s = s.in(home)
	s.Setenv("HOME", home)
	s.Unsetenv("SLUICE_HOME")
	s.lands(s.work("job", "put mine/new new"), "mine/new")
}

func TestALaunchWithNowhereToLandIsRefusedUpFront(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	for _, c := range []struct{ enter, words, leave string }{
		{"git checkout -q --detach", "detached HEAD", "git checkout -q main"},
		{"! git rebase -q --exec false HEAD~", "A rebase is in progress", "git rebase --abort"},
		{"git bisect start HEAD HEAD~2", "A bisect is in progress", "git bisect reset"},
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

func TestARepositoryOfOneEmptyCommit(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	s.sh("git init -q ../first; git -C ../first commit -q --allow-empty -m First; git clone -q --no-checkout ../first ../empty")
	s = s.in("../empty")
	s.lands(s.work("job", "put mine/new new"), "mine/new")
}

func TestWhatGitCannotDoIsRefusedWithItsReason(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	s.sh("git clone -q --bare . ../bare; git clone -q . '../two\nlines'")
	s.in("../bare").Fails(1, "is a bare repository", "new", "job", "--yes", "--", "true")
	s.in("../two\nlines").Fails(1, "has a line break", "new", "job", "--yes", "--", "true")

	// As with LFS when git-lfs is not installed.
	s.sh("put .git/info/attributes 'b filter=absent'; git config filter.absent.required true; git config filter.absent.smudge git-absent")
	s.Fails(1, "git-absent", "new", "filtered", "--yes", "--", "true")
	s.says("git's lists", s.sh("rm .git/info/attributes; git worktree list; git branch"), "!filtered")

	task := s.work("job", "put mine/new new")
	for _, c := range []struct{ enter, words, leave string }{
		{"git config commit.gpgSign true; git config gpg.program false", "could not be signed", "git config commit.gpgSign false"},
		{"git config user.name ''", "doesn't know who you are", "git config --unset user.name"},
		{"git branch -m trunk", `no local branch "main"`, "git branch -m main"},
	} {
		s.sh(c.enter)
		s.Fails(1, c.words, "merge", "job", "--yes")
		s.sh(c.leave)
	}
	s.lands(task, "mine/new")
}
