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

func TestATrialMergeOutlastsAPrune(t *testing.T) {
	r, bin := New(t, "echo a >a"), t.TempDir()
	start := r.Base()
	work := worktree.OID(r.Sh("git checkout -qb work; echo w >work.txt; git add -A; git commit -qm Work; git checkout -q main; git rev-parse work"))
	git, pruned := Must(exec.LookPath("git"))(t), filepath.Join(bin, "pruned")
	script := fmt.Sprintf("#!/bin/sh\ncase $* in *merge-tree*) mkdir -p %q && env -u GIT_ALTERNATE_OBJECT_DIRECTORIES %q prune --expire=now;; esac\nexec %[2]q \"$@\"\n", pruned, git)
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	merged := Must(r.Merge(t.Context(), start, work, start))(t)
	Must(os.Stat(pruned))(t)
	Equal(t, "the merged tree", string(merged.Tree), r.Sh("git rev-parse 'work^{tree}'"))
}
