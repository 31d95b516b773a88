package worktree_test

import (
	"strings"
	"testing"

	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

func checkOutScratch(t *testing.T, r *Repo, tree worktree.OID) *worktree.Scratch {
	t.Helper()
	s := Must(r.Scratch(t.Context(), r.Top+"/scratch", r.Base()))(t)
	defer s.Close()
	Equal(t, "the checkout", s.Checkout(t.Context(), tree, r.Base()), nil)
	return s
}

func TestAScratchKeepsItsFilesWhenItsLastTreeIsPruned(t *testing.T) {
	t.Parallel()
	r := New(t, start+"; put .gitattributes '*.png binary'")
	checkOutScratch(t, r, worktree.OID(r.Sh("put new n; git add new; git write-tree; git rm -qf new")))
	r.Sh("git prune; put ../scratch/installed x; ls -i ../scratch/a >../inode")
	checkOutScratch(t, r, r.Base())
	r.Sh("test -e ../scratch/installed; ls -i ../scratch/a | cmp - ../inode")
}

func TestAScratchIsCleanedInsideItsSubmodules(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{"populated": "true", "left out": "git submodule -q deinit lib"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withSubmodule(t)
			r.Sh(prepare)
			s := Must(r.Scratch(t.Context(), r.Top+"/scratch", r.Base()))(t)
			defer s.Close()
			Equal(t, "the checkout", s.Checkout(t.Context(), r.Base(), r.Base()), nil)
			r.Sh("cd ../scratch/lib; put build/out x; put ignored.log x; put installed/a x")
			Equal(t, "untracked", strings.Join(Must(s.Untracked(t.Context()))(t), " "), "lib/build/ lib/ignored.log lib/installed/")
			Equal(t, "the cleaning", s.Clean(t.Context(), []string{"lib/installed/"}), nil)
			Equal(t, "what is left", r.In(s.Dir, "ls lib | grep -vx l"), "installed")
		})
	}
}

func TestAScratchFollowsTheAttributesOfASubmodule(t *testing.T) {
	t.Parallel()
	r := withSubmodule(t)
	r.Sh("(cd lib; put text t; save); save")
	before := r.Base()
	r.Sh("(cd lib; put .gitattributes 'text text eol=crlf'; save); save")
	for i, commit := range []worktree.OID{before, r.Base(), before} {
		Equal(t, "the size", r.In(checkOutScratch(t, r, commit).Dir, "echo $(wc -c <lib/text)"), []string{"2", "3", "2"}[i])
	}
}

func TestAFilterThatSetupConfiguresNeitherEmptiesAScratchNorWritesItsFiles(t *testing.T) {
	t.Parallel()
	r := New(t, start)
	first := r.Base()
	r.Sh("put new small; save")
	s := Must(r.Scratch(t.Context(), r.Top+"/scratch", first))(t)
	Equal(t, "the first checkout", s.Checkout(t.Context(), first, first), nil)
	r.In(s.Dir, `put installed x; git config filter.up.smudge 'tr a-z A-Z'; echo '* filter=up' >"$(git rev-parse --git-path info/attributes)"`)
	Equal(t, "it keeps its files", s.Keeps(t.Context(), r.Base()), true)
	Equal(t, "the second checkout", s.Checkout(t.Context(), r.Base(), first), nil)
	Equal(t, "afterwards", r.In(s.Dir, "cat new installed; git config filter.up.smudge"), "small\nx\ntr a-z A-Z")
	s.Close()
	Equal(t, "at the next opening", r.In(checkOutScratch(t, r, first).Dir, "cat installed"), "x")
}

func TestAScratchFollowsTheScriptOfAFilter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, edit string }{
		"in the tree": {"z.sh", "put z.sh 'tr a B'; save"},
		"elsewhere":   {"$REPO/../z.sh", "put ../z.sh 'tr a B'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, start+"; put text a; put .gitattributes 'text filter=up.per'; put "+c.script+" 'tr a A'")
			r.Sh(`git config filter.up.per.smudge "sh ` + c.script + `"; git config filter.up.per.clean 'tr AB aa'; git config filter.up.per.required true`)
			dir := checkOutScratch(t, r, r.Base()).Dir
			r.Sh("put new n; save; put ../scratch/installed x")
			Equal(t, "what is altered", len(Must(checkOutScratch(t, r, r.Base()).Altered(t.Context(), r.Base()))(t)), 0)
			Equal(t, "before", r.In(dir, "cat text installed"), "A\nx")
			r.Sh(c.edit)
			checkOutScratch(t, r, r.Base())
			Equal(t, "afterwards", r.In(dir, "cat text; test ! -e installed"), "B")
		})
	}
}

func TestAnUntrackedAttributeFileConvertsNothingInAScratch(t *testing.T) {
	t.Parallel()
	r := New(t, start+"; put .gitattributes '*.png binary'; put dir/old o")
	dir := checkOutScratch(t, r, r.Base()).Dir
	r.In(dir, "put installed/.gitattributes '* text eol=crlf'")
	checkOutScratch(t, r, r.Base())
	r.In(dir, "mv installed/.gitattributes dir") // so one that applies to no tracked file was kept
	r.Sh("put dir/new n; save")
	checkOutScratch(t, r, r.Base())
	Equal(t, "the size", r.In(dir, "echo $(wc -c <dir/new)"), "2")
}

func TestAScratchFollowsTheSettingsOfASubmodule(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, size string }{
		"nothing":               {"true", "2 kept"},
		"the user's config":     {"git -C lib config core.autocrlf true", "3"},
		"the user's attributes": {"put .git/modules/lib/info/attributes 'text text eol=crlf'", "3"},
		"a filter's script":     {"put ../filter 'cat; echo more'", "7"},
		"a check's config":      {"cd ../scratch/lib; git config core.autocrlf true; rm text; git checkout -q text", "2"},
		"a check's attributes":  {"cd ../scratch/lib; put .gitattributes '* text eol=crlf'; rm text; git checkout -q text", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withSubmodule(t)
			r.Sh(`(cd lib; put text t; save); save; put ../filter cat
git -C lib config filter.own.smudge "sh $REPO/../filter"; put .git/modules/lib/info/attributes 'text filter=own'`)
			dir := checkOutScratch(t, r, r.Base()).Dir
			r.Sh("put ../scratch/kept x; " + c.change)
			checkOutScratch(t, r, r.Base())
			Equal(t, "the size", r.In(dir, "echo $(wc -c <lib/text) $(ls | grep kept)"), c.size)
		})
	}
}
