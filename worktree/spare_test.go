package worktree_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

const spareFiles = "../storage/spare/files"

// Each case makes two worktrees alike, of which only the first can have the spare.
func TestAWorktreeFromTheSpareIsLikeAnyOther(t *testing.T) {
	t.Parallel()
	const submodule = `git init -q -b main ../lib; (cd ../lib; put l 1; git add l; git -c user.name=A -c user.email=a@example.test commit -qm L)
git -c protocol.file.allow=always submodule -q add ../lib lib`
	for name, c := range map[string]struct {
		before, after string
		from          string
		taken         bool
		needs         string
	}{
		"nothing changed":      {taken: true},
		"the base moved":       {after: "put a 2; git rm -qr dir; put dir file; put new/n n; chmod +x a; save", taken: true},
		"from another commit":  {before: "save; git tag old; put a 2; put more m", from: "old", taken: true},
		"a submodule":          {before: submodule, taken: true},
		"a sparse checkout":    {before: "put other/o o; save; git sparse-checkout set dir; put a 2", after: "put a 3; save", taken: true},
		"included files":       {before: "put .gitignore .env; put .worktreeinclude .env; put .env 1", after: "put .env 2", taken: true},
		"a post-checkout hook": {after: `put .git/hooks/post-checkout '#!/bin/sh' 'echo "$@" >>hooked'; chmod +x .git/hooks/*`, taken: true},
		"LFS": {
			before: "git lfs install --local >/dev/null; git lfs track '*.bin' >/dev/null; put x.bin large; put y.bin larger",
			after:  "put y.bin other; save", taken: true, needs: "git-lfs",
		},
		"an unused filter":     {before: "git config filter.where.smudge pwd", taken: true},
		"its commit is pruned": {before: "save; put a 2", after: "git reset -q --hard HEAD^; git reflog expire --expire=now --all; git gc -q --prune=now"},
		"new attributes":       {after: "put dir/.gitattributes '* eol=crlf'; save"},
		"private attributes":   {after: "put .git/info/attributes '* eol=crlf'"},
		"new line endings":     {after: "git config core.autocrlf true"},
		"new sparse patterns":  {before: "put other/o o; save; git sparse-checkout set dir; put a 2", after: "git sparse-checkout set other"},
		"an edited file":       {after: "cd " + spareFiles + "; cp -p a ../t; echo 9 >a; touch -r ../t a"},
		"a deleted file":       {after: "rm " + spareFiles + "/dir/b"},
		"a stray file":         {after: "put " + spareFiles + "/dir/.DS_Store x"},
		"a changed mode":       {after: "chmod +x " + spareFiles + "/a"},
		"a broken index":       {after: "echo x >" + spareFiles + "/../index"},
		"a broken record":      {after: "echo x >" + spareFiles + "/../record.json"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, missing := exec.LookPath(c.needs); c.needs != "" && missing != nil {
				t.Skip(c.needs + " is not installed")
			}
			r := New(t, "put a 1; put dir/b 1; put same s; ln -s a link\n"+c.before)
			const seen = "git for-each-ref; git worktree list; git status --porcelain; ls .git/sluice 2>/dev/null || true"
			before := r.Sh(seen)
			Equal(t, "making the spare", r.MakeSpare(t.Context(), r.Base()), nil)
			Equal(t, "what the user sees", r.Sh(seen), before)
			// The open file keeps its inode from being used again.
			held := Must(os.Open(filepath.Join(r.Root, spareFiles, "same")))(t)
			defer held.Close()
			r.Sh(c.after)
			from := r.Base()
			if c.from != "" {
				from = Must(r.Resolve(t.Context(), c.from))(t)
			}
			first, second := Must(r.Add(t.Context(), r.Spec("first"), from))(t), Must(r.Add(t.Context(), r.Spec("second"), from))(t)
			Equal(t, "files", r.State(first.Dir), r.State(second.Dir))
			const status = "git status --porcelain --ignored; git ls-files -t"
			Equal(t, "status", r.In(first.Dir, status), r.In(second.Dir, status))
			Equal(t, "taken", os.SameFile(Must(held.Stat())(t), Must(os.Stat(filepath.Join(first.Dir, "same")))(t)), c.taken)
			Equal(t, "spare left", worktree.SpareCommit(filepath.Join(r.Top, "storage")), "")
		})
	}
}

func TestTheSpareFollowsTheBaseAndServesAFork(t *testing.T) {
	t.Parallel()
	r := New(t, "put a 1; put b 1")
	original := r.Task("original", "put a staged; git add a; put c untracked; rm b")
	Equal(t, "making the spare", r.MakeSpare(t.Context(), r.Base()), nil)
	r.Sh("put d 1; save")
	Equal(t, "moving the spare", r.MakeSpare(t.Context(), r.Base()), nil)
	Equal(t, "its files", r.Sh("ls -A "+spareFiles+" | xargs"), "a b d")
	fork := Must(r.Fork(t.Context(), r.Spec("fork"), Must(original.Save(t.Context()))(t), "original"))(t)
	Equal(t, "the fork", r.State(fork.Dir), r.State(original.Dir))
	Equal(t, "spare left", worktree.SpareCommit(filepath.Join(r.Top, "storage")), "")
}

func TestNoSpareIsMadeWhereAFilterKnowsItsPlace(t *testing.T) {
	t.Parallel()
	r := New(t, "git config filter.where.smudge 'cat >/dev/null; pwd'; put .gitattributes 'here filter=where'; put here x")
	if r.MakeSpare(t.Context(), r.Base()) == nil {
		t.Error("a spare was made")
	}
	tree := r.Task("task", "")
	Equal(t, "the file", r.In(tree.Dir, "cat here"), tree.Dir)
}

func TestWhatIsWrittenWhileAFingerprintIsTakenCountsAsWrittenAfter(t *testing.T) {
	t.Parallel()
	r := New(t, "put a 1; put b 1; put c 1; put dir/d 1; put other/e 1")
	r.Sh("put a earlier; put b earlier; rm other/e")
	finish := r.BeginFingerprint(t.Context())
	// File times are coarse, and an agent's start is longer than their step.
	r.Sh(`touch ../began; until touch ../now; test -n "$(find ../now -newer ../began)"; do :; done
put b later; put c later; rm -r dir; git config core.abbrev 9`)
	before := Must(finish(t.Context()))(t)
	Equal(t, "written", strings.Join(Must(r.Fingerprint(t.Context()))(t).Since(before), " "), ".git/config b c dir/d")
}
