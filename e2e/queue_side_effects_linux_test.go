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

// Only a tree with b writes the data, in ways that a run ahead of its turn may.
func TestNoTaskLandsOnTheLinesOfOneBehindIt(t *testing.T) {
	c, shared := newSharingFixture(t)
	c.Write(shared+"/rows", "mine\n")
	c.Program("rows", `if test -e b/work.txt; then echo b >>"$SHARED/rows"; exit; fi
until test -e "$SHARED/go"; do sleep 0.05; done
grep b "$SHARED/rows"`)
	c.up("gate_parallel = 5\n[[check]]\nname = 'rows'\nrun = 'rows'\n" + planned("a") + planned("b"))
	for _, task := range []string{"a", "b"} {
		c.edit(task, task+"/work.txt", task+"\n")
	}
	merge := c.inBackground("merge", "a", "b", "--yes")
	c.Eventually("b's line", func() bool { return c.Read(shared+"/rows") == "mine\nb\n" })
	c.Write(shared+"/go", "")
	c.says("the merge", merge().String(), "exit 1", "a can't merge", "Merged b")
	if rows := c.Read(shared + "/rows"); rows != "mine\nb\n" {
		t.Errorf("the rows are %q", rows)
	}
}

func TestACancelledCheckLeavesNoLockForTheNextTask(t *testing.T) {
	c, shared := newSharingFixture(t)
	c.Program("locked", `set -C; echo $$ >"$SHARED/tests.pid" || exit 1
while test -e a/work.txt; do sleep 0.05; done
rm "$SHARED/tests.pid"`)
	c.up("[[check]]\nname = 'tests'\nrun = 'locked'\n" + planned("a") + planned("b"))
	for _, task := range []string{"a", "b"} {
		c.edit(task, task+"/work.txt", task+"\n")
	}
	locked := func() bool { return c.Exists(shared + "/tests.pid") }
	gate := c.inBackground("gate", "a")
	c.Eventually("the lock", locked)
	c.Must("gate", "a", "--cancel")
	c.says("the gate", gate().String(), "exit 1", "the gate of a was cancelled", "!--send-back")

	gate = c.inBackground("gate", "a")
	c.Eventually("the lock", locked)
	c.killSupervisor()
	gate()
	c.Must("gate", "b")
}

func TestQueuedChecksExcludeEachOtherWithALockOnAFileThatTheyAppendTo(t *testing.T) {
	c, shared := newSharingFixture(t)
	c.Write(shared+"/db.mutex", "")
	c.Link("flock")
	c.Program("locked", `exec 9>>"$SHARED/db.mutex"
flock 9
if flock -n "$SHARED/db.mutex" true; then echo unlocked; else echo locked; fi >>"$SHARED/runs.log"
until test -e "$SHARED/go"; do sleep 0.05; done`)
	c.up("gate_parallel = 5\n[[check]]\nname = 'tests'\nrun = 'locked'\n" + planned("a") + planned("b"))
	for _, task := range []string{"a", "b"} {
		c.edit(task, task+"/work.txt", task+"\n")
	}
	merge := c.inBackground("merge", "a", "b", "--yes")
	c.Eventually("b's speculative run to end", func() bool { return strings.Contains(c.Must("ls"), "2nd in queue · waiting for its turn") })
	c.Write(shared+"/go", "")
	c.says("the merge", merge().String(), "Merged a", "Merged b")
	if runs := c.Read(shared + "/runs.log"); runs != "locked\nlocked\n" {
		t.Errorf("the runs were %q", runs)
	}
}
