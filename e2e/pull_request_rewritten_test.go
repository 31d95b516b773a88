package e2e

import (
	"strings"
	"testing"

	"sluice/forge"
	"sluice/supervisor/fleet"
	"sluice/testkit/mockforge"
)

func TestAForcedPushThatDropsARoundLosesNoWork(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up(planned("api"))
	mate := c.withTeammate()
	c.finish("api", "")
	c.Must("pr", "api", "--yes", "-m", "Add invites\n\nThey last a week.\n\nCloses #5")
	mate.Git("fetch", "-q")
	mate.Git("checkout", "-q", "sluice/api")
	c.edit("api", "api/second.txt", "second\n")
	c.Must("pr", "api", "--yes", "-m", "Address the review")
	c.says("the description", c.Read(c.Home+"/gh"), "They last a week.", "Closes #5")

	mate.Write("api/theirs.txt", "theirs\n")
	mate.Commit("Theirs")
	mate.Git("push", "-qf")
	c.says("sync", c.Must("sync", "api"), "Robin")
	c.says("pr", c.Run("pr", "api", "--yes").String(), "A forced push had taken")
	c.says("the branch", c.Git("diff", "--name-only", "main", "origin/sluice/api"), "api/second.txt", "api/theirs.txt", "api/work.txt")

	// The merge leaves main alone, and a task that is added later needs it.
	mate.Git("pull", "-q", "--ff-only")
	mate.Git("checkout", "-q", "main")
	mate.Git("merge", "-q", "--squash", "sluice/api")
	mate.Git("commit", "-qm", "Squashed")
	mate.Git("push", "-q")
	c.Git("fetch", "-q")
	c.Wait("api", fleet.Merged)
	c.Must("new", "form", "--yes", "--goal", "Use it", "--owns", "web/", "--after", "api")
	if !c.In(c.Wait("form", fleet.Working).Worktree).Exists("api/second.txt") {
		t.Error("form started without the work that it comes after")
	}
}

func TestRealForgeMergeOfABranchThatWasForcedBackKeepsTheWork(t *testing.T) {
	t.Parallel()
	onEachForge(t, func(_ *testing.T, c taskFixture, m *mockforge.Forge) {
		c.plan("")
		m.Connect(c.Rig)
		m.Push("feature", "Begin", map[string]string{"api/begun.txt": "begun\n"})
		begun, number := m.Git("rev-parse", "feature"), m.OpenPull("feature", "Theirs")
		c.Must("new", "api", "--yes", "--goal", "Finish it", "--owns", "api/", "--branch", "feature")
		c.finish("api", "")
		c.Must("pr", "api", "--yes")
		first := m.Git("rev-parse", "feature")
		c.edit("api", "api/second.txt", "second\n")
		c.Must("pr", "api", "--yes")
		m.Git("update-ref", "refs/heads/feature", first)
		m.Push("main", "News", map[string]string{"news": "news\n"})
		c.awaitPullRequest("behind the task's work")

		m.Git("update-ref", "refs/heads/feature", begun)
		m.Push("feature", "Go on", map[string]string{"api/theirs.txt": "theirs\n"})
		m.Squash(number, nil)
		c.Eventually("the notice", func() bool { return strings.Contains(c.Must("log"), "so it stays open") })
		c.Eventually("both rounds to be left", func() bool { return c.Show("api").Changes.Files == 2 })
	})
}

func TestRealForgeMergeIntoAnotherBranchLeavesTheBaseAlone(t *testing.T) {
	t.Parallel()
	c, m := newTaskFixture(t), mockforge.New(t, forge.GitHub)
	c.plan(planned("api") + planned("form", `after = ["api"]`))
	m.Connect(c.Rig)
	c.Must("up", "--yes")
	c.finish("api", "")
	c.Must("pr", "api", "--yes")
	m.Push("next", "Not for main", map[string]string{"experiment": "x\n"})
	number := m.Pulls()[0].Number
	m.Retarget(number, "next")
	m.Squash(number, nil)
	c.awaitPullRequest("merged into another branch than main")
	if c.Exists("experiment") || c.Show("form").State != fleet.Queued {
		t.Error("want main as it was, and form still waiting")
	}
}
