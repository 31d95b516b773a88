package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sluice/mergegate"
	"sluice/supervisor/fleet"
)

// githubToken is in two parts, so that this file trips no scanner.
const githubToken = "ghp_" + "R8mK2vQ9xL4nB7cT1wZ5yH3jF6dS0aPeUgIo"

// withForge gives the repository a remote, and a gh that writes down what it is given.
func (c taskFixture) withForge() (forge string) {
	forge = filepath.Join(c.Root, "forge.git")
	c.Git("clone", "-q", "--bare", "--single-branch", ".", forge)
	c.Git("remote", "add", "origin", forge)
	c.Program("gh", `cat >"$HOME/gh"; echo https://forge.test/pull/7`)
	return forge
}

func TestAGrantAcceptsOnlyTheFindingThatWasShown(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up(planned("api"))
	c.Wait("api", fleet.Working)
	c.Must("grant", "api", "api/config")
	c.edit("api", "api/config", "token = "+githubToken+"\n")
	c.handOff("api", "")
	c.awaitHeard("api", "api/config:1 holds a token")

	c.says("a grant of what was not shown", c.Run("grant", "api", "api/config").String(), "No finding in api/config was accepted")
	c.Fails(1, `accept it with "sluice grant api api/config"`, "merge", "api", "--yes")
	c.Must("grant", "api", "api/**")
	c.Fails(1, "holds a token", "merge", "api", "--yes", "--waive", "checks", "--reason", "hurry")

	c.edit("api", "api/config", "token = "+strings.Replace(githubToken, "R8", "S9", 1)+"\n")
	c.says("a grant after a change", c.Must("grant", "api", "api/config"), "!Accepted")
	var verdict mergegate.Verdict
	c.JSON(&verdict, "gate", "api")
	if open := verdict.Unaccepted(); verdict.Pass || len(open) != 1 || open[0].Kind != mergegate.Secret || open[0].Line != 1 {
		t.Fatalf("the verdict is %+v", verdict)
	}
	c.Must("down")
	c.says("the grant", c.Must("grant", "api", "api/config"), "Accepted: api/config:1", "!may now change")
	c.Must("down")
	c.says("the landing", c.Must("merge", "api", "--yes"), "accepted: api/config:1", "Merged api")
}

func TestASecretIsNeitherPushedNorWrittenDown(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	values := []string{githubToken, "inherited-4711", "fetched-4711", "copied-4711", "nested-4711"}
	c.Setenv("DEPLOY_TOKEN", values[1])
	c.Program("vault", "echo "+values[2])
	c.Write(".gitignore", ".env\n")
	c.Write(".worktreeinclude", ".env\n")
	c.Write(".env", "DB_PASSWORD="+values[3]+"\r\n")
	c.Write("web/.env", "SESSION_SECRET='"+values[4]+"'\n")
	c.Write("web/index", "")
	c.up("[[check]]\nname = 'tests'\nrun = 'cat api/config; false'\n" + planned("api") + "env_from = { LICENCE = 'vault' }\n")
	forge := c.withForge()
	c.Wait("api", fleet.Working)
	c.edit("api", "api/config", strings.Join(values, "\n")+"\n")
	c.handOff("api", "")
	c.awaitHeard("api", "api/config:5 holds the value of SESSION_SECRET")
	c.Must("down")
	c.Unsetenv("DEPLOY_TOKEN")

	said := c.Fails(1, "api/config:1", "pr", "api", "--yes").String() + c.Run("gate", "api").String()
	c.says("the gate", said, ":2 holds the value of DEPLOY_TOKEN", ":3 holds the value of LICENCE", ":4 holds the value of DB_PASSWORD", ":5 holds")
	c.says("the forge's branches", c.Git("-C", forge, "branch"), "!api")
	said += c.Run("gate", "api", "--json").String() + c.Must("log") + c.Must("inbox") + c.Must("show", "api", "--json")
	task := c.Show("api")
	c.Must("down")
	state := filepath.Dir(filepath.Dir(task.Worktree))
	_ = filepath.WalkDir(state, func(path string, entry fs.DirEntry, _ error) error {
		if _, err := os.Stat(filepath.Join(path, ".git")); err == nil {
			return filepath.SkipDir // a checkout of the work itself
		}
		if entry != nil && entry.Type().IsRegular() {
			said += c.Read(path)
		}
		return nil
	})
	c.says("what was read", said, `"findings_shown"`)
	for _, value := range values {
		if strings.Contains(said, value) {
			t.Errorf("%s was printed or stored", value)
		}
	}
}

func TestAResetOntoTheBaseIsCaughtAndLandingAfterUndoIsNot(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up(planned("api"))
	c.finish("api", "")
	c.Write("api/fix.txt", "fixed\n")
	fix := c.Commit("Fix the outage")
	tree := c.In(c.Show("api").Worktree)
	tree.Git("reset", "-q", "--soft", "main")
	c.Fails(1, "takes back "+fix[:8]+" (Fix the outage)", "merge", "api", "--yes")
	tree.Git("checkout", "main", "--", "api/fix.txt")
	c.Must("merge", "api", "--yes")

	c.Write("later.txt", "later\n")
	c.Commit("Move on, so that undo must revert")
	c.Must("undo", "--yes")
	c.Must("merge", "api", "--yes")
	c.says("main", c.Read("api/work.txt")+c.Read("api/fix.txt"), "api\nfixed\n")
}

func TestThePullRequestSaysWhatTheGateWarnsOf(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up(planned("api"))
	c.withForge()
	c.Wait("api", fleet.Working)
	c.edit("api", "api/.gitattributes", "* text\n")
	for n := range 5 {
		if err := os.Symlink("/opt/tool", filepath.Join(c.Show("api").Worktree, "api", "link"+strconv.Itoa(n))); err != nil {
			t.Fatal(err)
		}
	}
	warnings := []string{"api/.gitattributes: changes what git sees", "api/link0 links outside", "api/link4 links outside"}
	c.says("gate", c.Run("gate", "api").String(), warnings...)
	c.says("merge", c.Run("merge", "api", "--yes").String(), warnings...)
	c.Must("grant", "api", "api/link0", "api/link1", "api/link2", "api/link3", "api/link4")
	c.Must("pr", "api", "--yes")
	c.says("the pull request", c.Read(filepath.Join(c.Home, "gh")), warnings...)
}

func TestAReadyTaskThatCannotMergeGoesToTheInboxUntilItCan(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up("[[check]]\nname = 'tests'\nrun = '! cat api/work.txt clash'\n" + planned("api"))
	c.finish("api", "")
	for _, breakage := range []struct{ path, reason string }{
		{"api/work.txt", "can't merge: conflicts with main in api/work.txt"},
		{"clash", "can't merge: tests: exit"},
	} {
		c.Write(breakage.path, "the user's\n")
		c.Commit("Break it")
		c.says("the reason", c.Wait("api", fleet.Blocked).Reason, breakage.reason)
		c.says("the item", c.item("api", fleet.Unmergeable).Text, breakage.reason)
		c.Must("down")
		c.says("after a restart", c.Show("api").Reason, breakage.reason)
		c.Git("revert", "--no-edit", "HEAD")
		c.Wait("api", fleet.Ready)
		c.says("the inbox", c.Must("inbox"), "!can't merge")
	}
}

func TestAGateThatFailedByChanceIsRunAgainFromTheInbox(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	outage := filepath.Join(c.Root, "outage")
	c.up("[[check]]\nname = 'tests'\nrun = 'test ! -e " + outage + "'\n" + planned("api"))
	c.finish("api", "")
	c.Write(outage, "")
	c.Write("later.txt", "later\n")
	c.Commit("Move on")
	item := c.item("api", fleet.Unmergeable)
	c.Exec("rm", outage)
	c.Must("answer", strconv.Itoa(item.ID), "retry")
	c.Wait("api", fleet.Ready)
}

func TestAGrantThatCannotHoldSaysWhy(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up(planned("api"))
	c.Wait("api", fleet.Working)
	wide := []string{"grant", "api"}
	for n := range 7 {
		wide = append(wide, strconv.Itoa(n)+strings.Repeat("{a,b}", 8))
	}
	c.Must(wide...)
	c.Fails(1, "limit of 2000 patterns", "grant", "api", "x"+strings.Repeat("{a,b}", 8))

	c.Fails(2, `as in "top?"`, "grant", "api", "top\xff")
	if err := os.WriteFile(filepath.Join(c.Show("api").Worktree, "top\xff"), nil, 0o600); err != nil {
		t.Skipf("this file system takes only UTF-8: %v", err)
	}
	c.Fails(1, "top", "gate", "api")
	c.Must("grant", "api", "top?")
	c.Must("gate", "api")
}

func TestAutoMergeLandsNoFindingEvenOnceItIsAccepted(t *testing.T) {
	t.Parallel()
	p := newRoleFixture(t)
	p.allPass()
	p.up(autonomousAPI + panelPlan)
	base := p.Git("rev-parse", "main")
	p.edit("api", "api/config", githubToken+"\n")
	p.handOff("api", "")
	p.awaitHeard("api", "holds a token")
	p.Fails(1, "holds a token", "gate", "api")
	p.Must("grant", "api", "api/config")
	if p.halted("api", "it has a finding"); p.Git("rev-parse", "main") != base {
		t.Error("the base moved")
	}
}

func TestTheGateNamesWhatWouldBeLeftBehindAndHowToSettleIt(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up(planned("api"))
	tree := c.Wait("api", fleet.Working).Worktree
	huge := filepath.Join(tree, "api/data.bin")
	c.Write(huge, "")
	if err := errors.Join(os.Truncate(huge, 101<<20), syscall.Mkfifo(filepath.Join(tree, "api/pipe"), 0o600)); err != nil {
		t.Fatal(err)
	}
	c.Fails(1, "nothing to merge: api/data.bin is past the limit of 100 MB", "gate", "api")
	c.edit("api", "api/a", "a\n")
	c.says("the gate", c.Fails(1, `"sluice drop api api/data.bin"`, "gate", "api").String(), "api/pipe is a pipe or a socket")
	c.Must("drop", "api", "api/data.bin")

	for n := range 4 {
		c.edit("api", "build/out/"+strconv.Itoa(n), "")
	}
	c.Fails(1, `"sluice grant api build/", or drop it with "sluice drop api build/"`, "gate", "api")
	c.Must("drop", "api", "build/")
	c.Must("merge", "api", "--yes")
}

func TestJudgingInTheBackgroundGivesWayToTheUser(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	hold, held := filepath.Join(c.Root, "hold"), filepath.Join(c.Root, "held")
	c.Program("suite", `test -e api/work.txt || exit 0; while test -e `+hold+`; do : >`+held+`; sleep 0.02; done; test ! -e clash`)
	c.up("[[check]]\nname = 'tests'\nrun = 'suite'\n" + planned("api") + planned("form"))
	c.finish("api", "")
	c.Wait("form", fleet.Working)
	c.edit("form", "form/a", "a\n")
	c.Write(hold, "")
	c.Write("clash", "")
	c.Commit("Move on")
	c.Eventually("api's check to run by itself", func() bool { return c.Exists(held) })
	c.Must("gate", "form")
	if state := c.Show("api").State; state != fleet.Ready {
		t.Errorf("a run that gave way made api %s", state)
	}
	c.Exec("rm", hold)
	c.item("api", fleet.Unmergeable)
}
