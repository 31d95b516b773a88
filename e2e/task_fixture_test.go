package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// taskFixture is a plan whose agents only write down what they are told, so that a
// test can do their work step by step.
type taskFixture struct {
	*rig.Rig
	t testing.TB
}

func newTaskFixture(t testing.TB) taskFixture {
	r := rig.New(t)
	r.Program("listener", `exec cat >>"$SLUICE_OUTBOX/heard.log"`)
	return taskFixture{r, t}
}

// plan commits a plan in which every task has a listener for its agent.
func (c taskFixture) plan(text string) {
	c.Write("sluice.toml", text+"\n[agents.listener]\ncommand = [\"listener\"]\n[defaults]\nagent = \"listener\"\n")
	c.Commit("Plan")
}

func (c taskFixture) up(text string) {
	c.plan(text)
	c.Must("up", "--yes")
}

// edit writes a file in a task's worktree.
func (c taskFixture) edit(task, path, content string) {
	c.Write(filepath.Join(c.Show(task).Worktree, path), content)
}

// speak runs one of an agent's verbs for a task.
func (c taskFixture) speak(task, stdin string, args ...string) rig.Result {
	cmd := c.Command("sluice", args...)
	cmd.Env = append(cmd.Env, api.EnvTask+"="+task, api.EnvOutbox+"="+c.Show(task).Outbox)
	cmd.Stdin = strings.NewReader(stdin)
	return c.Finish(cmd)
}

const passed = "Status: pass\n## Completed\n- Did the work.\n"

// handOff hands a task off with more sections, which must be accepted.
func (c taskFixture) handOff(task, sections string) {
	c.t.Helper()
	if result := c.speak(task, passed+sections, "handoff", "-"); result.Exit != 0 {
		c.t.Fatalf("the handoff of %s was refused: %s", task, result)
	}
}

// finish has a task write a file of its own and become ready.
func (c taskFixture) finish(task, sections string) {
	c.t.Helper()
	c.Wait(task, fleet.Working)
	c.edit(task, task+"/work.txt", task+"\n")
	c.handOff(task, sections)
	c.Wait(task, fleet.Ready)
}

// heard returns the messages that a task's agent has been given.
func (c taskFixture) heard(task string) string {
	data, _ := os.ReadFile(filepath.Join(c.Show(task).Outbox, "heard.log"))
	return string(data)
}

func (c taskFixture) awaitHeard(task, text string) {
	c.t.Helper()
	c.Eventually(task+" to be told "+text, func() bool { return strings.Contains(c.heard(task), text) })
}

func (c taskFixture) brief(task string) string { return c.Read(c.Show(task).Brief) }

// item waits for an item of the inbox.
func (c taskFixture) item(task string, kind fleet.ItemKind) (item fleet.Item) {
	c.t.Helper()
	c.Eventually("an item of kind "+string(kind)+" for "+task, func() bool {
		var items []fleet.Item
		c.JSON(&items, "inbox")
		i := slices.IndexFunc(items, func(item fleet.Item) bool { return item.Task == task && item.Kind == kind })
		if i >= 0 {
			item = items[i]
		}
		return i >= 0
	})
	return item
}

// says fails unless text holds each of the parts, and none that begins with "!".
func (c taskFixture) says(what, text string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if words, negated := strings.CutPrefix(part, "!"); strings.Contains(text, words) == negated {
			c.t.Errorf("%s fails the test for %q:\n%s", what, part, text)
		}
	}
}
