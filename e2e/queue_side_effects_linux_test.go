package e2e

import (
	"path/filepath"
	"testing"

	"sluice/sandbox"
)

// Only a tree with b builds the program. Checked one after the other, a fails before b has run.
func TestNoTaskLandsOnWhatTheRunOfOneBehindItBuilt(t *testing.T) {
	t.Parallel()
	if !sandbox.Probe().Usable {
		t.Skip(sandbox.Probe().Reason)
	}
	c := newTaskFixture(t)
	shared := filepath.Join(c.Root, "shared")
	c.Write(shared+"/.keep", "")
	c.Setenv("SHARED", shared)
	c.Program("build", `if test -e b/work.txt; then echo $$ >>"$SHARED/b.log"; echo app >"$SHARED/app"; fi
until test -e "$SHARED/go"; do sleep 0.05; done
cat "$SHARED/app"`)
	c.up("gate_parallel = 5\n[[check]]\nname = 'app'\nrun = 'build'\n" + planned("a") + planned("b"))
	for _, task := range []string{"a", "b"} {
		c.edit(task, task+"/work.txt", task+"\n")
	}
	merge := c.inBackground("merge", "a", "b", "--yes")
	c.Eventually("b's speculative run to end", func() bool { return c.Exists(shared+"/b.log") && c.Show("b").Checking == nil })
	c.Write(shared+"/go", "")
	c.says("the merge", merge().String(), "exit 1", "a can't merge", "Merged b")
	c.says("doctor", c.Run("doctor").Stdout, "app waits for its turn in the merge queue: it uses the file")
}
