package e2e

import (
	"path/filepath"
	"testing"

	"sluice/supervisor/fleet"
)

// formatter is a check that passes by rewriting what it dislikes.
const formatter = "[[check]]\nname = 'format'\nrun = 'for f in api/*; do sed s/untidy/neat/ $f >$HOME/t; cat $HOME/t >$f; done'\n"

func TestApplyGivesTheTaskWhatACheckRewrote(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.Setenv("DEPLOY_TOKEN", "inherited-4711")
	c.Write("api/a", "inherited-4711\n") // the diff that is shown masks this line, and the one applied can't
	c.up(formatter + planned("api"))
	c.Wait("api", fleet.Working)
	c.edit("api", "api/a", "inherited-4711\nuntidy\n")
	c.handOff("api", "")
	c.awaitHeard("api", "+neat")

	file := filepath.Join(c.Show("api").Worktree, "api/a")
	said := c.Fails(1, `"sluice gate api --apply"`, "gate", "api").String()
	c.says("the gate", said+c.Read(file), "-untidy", "+neat", "│  *****", "4711\nuntidy\n")
	c.says("applying", c.Must("gate", "api", "--apply"), "+neat", "Applied the changes that format made", "passes the gate")
	c.Wait("api", fleet.Ready)
	c.says("applying again", c.Must("gate", "api", "--apply"), "nothing to apply")
	c.Must("merge", "api", "--yes")
	if got := c.Read("api/a"); got != "inherited-4711\nneat\n" {
		t.Errorf("main has %q", got)
	}
}
