package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"sluice/sandbox"
)

// newSharingFixture has a directory that every check can write, as $SHARED.
func newSharingFixture(t *testing.T) (taskFixture, string) {
	t.Parallel()
	if !sandbox.Probe().Usable {
		t.Skip(sandbox.Probe().Reason)
	}
	c := newTaskFixture(t)
	shared := filepath.Join(c.Root, "shared")
	c.Write(shared+"/.keep", "")
	c.Setenv("SHARED", shared)
	return c, shared
}

// Only a tree with b builds the program. Checked one after the other, a fails before b has run.
func TestNoTaskLandsOnWhatTheRunOfOneBehindItBuilt(t *testing.T) {
	c, shared := newSharingFixture(t)
	c.Program("build", `if test -e b/work.txt; then echo $$ >>"$SHARED/b.log"; echo app >"$SHARED/app"; fi
until test -e "$SHARED/go"; do sleep 0.05; done
cat "$SHARED/app"`)
	c.up("gate_parallel = 5\n[[check]]\nname = 'app'\nrun = 'build'\n" + planned("a") + planned("b"))
	for _, task := range []string{"a", "b"} {
		c.edit(task, task+"/work.txt", task+"\n")
	}
	merge := c.inBackground("merge", "a", "b", "--yes")
	c.Eventually("b's speculative run to end", func() bool {
		return c.Exists(shared+"/b.log") && strings.Contains(c.Must("ls"), "2nd in queue · waiting for its turn")
	})
	c.Write(shared+"/go", "")
	c.says("the merge", merge().String(), "exit 1", "a can't merge", "Merged b")
	c.says("doctor", c.Run("doctor").Stdout, "app waits for its turn in the merge queue: it uses the file")
}

func TestADiscardLeavesNoLockForTheNextTaskInTheQueue(t *testing.T) {
	c, shared := newSharingFixture(t)
	c.Program("locked", `mkdir "$SHARED/lock" || exit 1
until test -e "$SHARED/go"; do sleep 0.05; done
rmdir "$SHARED/lock"`)
	c.up("[[check]]\nname = 'tests'\nrun = 'locked'\n" + planned("a") + planned("b"))
	for _, task := range []string{"a", "b"} {
		c.edit(task, task+"/work.txt", task+"\n")
	}
	merge := c.inBackground("merge", "a", "b", "--yes")
	c.Eventually("the lock", func() bool { return c.Exists(shared + "/lock") })
	c.Must("discard", "a", "--yes")
	c.Write(shared+"/go", "")
	c.says("the merge", merge().String(), "Merged b", "!Merged a")
}
