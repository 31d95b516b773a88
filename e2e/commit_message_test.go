package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sluice/supervisor/fleet"
)

// commitIn commits a file in a task's worktree, as its agent would.
func (c taskFixture) commitIn(task, path, message string, flags ...string) {
	c.t.Helper()
	there := c.In(c.Wait(task, fleet.Working, fleet.Ready).Worktree)
	there.Write(path, message+"\n")
	there.Git("add", "-A")
	there.Git(append([]string{"commit", "-q", "--no-gpg-sign", "-m", message}, flags...)...)
}

func TestTheMessageTellsEveryRoundAndAnEditIsKept(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.Setenv("EDITOR", c.Program("editor", `{ printf '\357\273\277'; sed 's/^Spinners.*/\t# Written in the editor.\r/' "$1"; } >"$1.new"; mv "$1.new" "$1"`))
	c.Write("style", "x\n")
	c.Commit("fix(cli): set the style")
	c.up(`task = [{ name = "api", goal = "Add a helper. Keep the API tiny.", owns = ["api/"] }]`)
	c.commitIn("api", "api/half", "wip", "--author", "Mate <mate@example.com>")
	c.says("the brief", c.brief("api"), "Title", "in the style of", "fix(cli): set the style")
	c.commitIn("api", "api/a", "feat(core): add formatDuration\n\nSpinners need it.\n\nCloses #123\n\nRefs: RFC-1\nSluice-Task: other")
	c.handOff("api", "## Risks\n- New runtime dependency.\n## Constraints\n- Durations stay in ms.\n")
	c.Wait("api", fleet.Ready)
	c.edit("api", "api/a", "long\n")
	c.speak("api", "Status: pass\n## Completed\n- Switched to the long form.\n- Resolved the merge conflicts.\n", "handoff", "-")
	c.Wait("api", fleet.Ready)
	c.says("show", c.Must("show", "api"), "New runtime dependency.")

	term := openGateView(c.Rig, 80, 24, "api", "(earlier) New runtime dependency.", "ready to merge")
	term.Press("M")
	term.WaitFor("feat(core): add formatDuration", "Spinners need it.", "ctrl+g editor")
	term.Press("ctrl+g")
	term.WaitFor("# Written in the editor.", "commit message, edited")
	term.Type(" now")
	term.Press("esc")
	term.WaitGone("commit message")
	term.Press("M")
	term.WaitFor("add formatDuration now")
	term.Press("ctrl+r")
	term.WaitFor("Spinners need it.")
	term.Press("ctrl+r")
	term.WaitFor("add formatDuration now")
	term.Press("ctrl+x", "ctrl+e")
	c.Eventually("the edit to be kept", func() bool { return strings.Contains(c.Must("diff", "api", "--json"), "formatDuration now") })
	term.Close()

	const stale = "your commit message is older than the work"
	c.says("the gate", c.Must("gate", "api"), "!"+stale)
	c.edit("api", "api/a", "longer\n")
	c.Must("down")
	c.says("the merge", c.Run("merge", "api", "--yes").String(), stale, "Merged api")
	c.says("the message", c.Git("log", "-1", "--format=%B"), "feat(core): add formatDuration now\n", "# Written in the editor.\n",
		"- Did the work.\n- Switched to the long form.\n", "- Durations stay in ms.",
		"Closes #123\n\nRefs: RFC-1\nCo-authored-by: Mate <mate@example.com>\nSluice-Task: api",
		"!Keep the API", "!wip", "!conflicts", "!other", "!\r", "!\ufeff")
}

func TestAKilledMergeOfKeptCommitsIsRolledBackOrFinished(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.up("history = \"keep\"\ntask = [{ name = \"api\" }]")
	start := c.Git("rev-parse", "main")
	c.commitIn("api", "api/a", "Add the endpoint")
	c.handOff("api", "Title: Add a cache\n")
	c.commitIn("api", "api/b", "Add the form")
	c.handOff("api", "New title: Serve invites\n")
	c.Write("README.md", "uncommitted\n")
	for _, round := range []struct{ stage, history string }{{"prepared", ""}, {"committed", "Serve invites\nAdd the form\nAdd the endpoint"}} {
		hook := c.Program("hook", `[ "$1" = `+round.stage+` ] && grep -q refs/heads/main || exit 0; kill -9 `+strconv.Itoa(c.Supervisor())+` $PPID`)
		if err := os.Rename(hook, c.Path(".git/hooks/reference-transaction")); err != nil {
			t.Fatal(err)
		}
		if result := c.Run("merge", "api", "--yes"); result.Exit == 0 {
			t.Fatalf("the merge outlived its supervisor: %s", result)
		}
		_ = os.Remove(c.Path(".git/hooks/reference-transaction"))
		c.Must("ls")
		history, status := c.Git("log", "--topo-order", "--format=%s", start+"..main"), strings.TrimSpace(c.Git("status", "--porcelain"))
		if history != round.history || status != "M README.md" || c.Exists("api/b") != (history != "") {
			t.Fatalf("killed when %s: main has %q, and the checkout %q", round.stage, history, status)
		}
	}
	c.Wait("api", fleet.Merged)
	c.Must("undo", "--yes")
	if touched := c.Show("api").Touched; c.Git("rev-parse", "main") != start || len(touched) != 2 {
		t.Errorf("after the undo, api has %+v", touched)
	}
}

func TestKeptHistoryIsScannedSignedAndUndone(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	c.plan(`history = "keep"
task = [{ name = "api", owns = ["api/"] }, { name = "web", owns = ["web/"], after = ["api"], chain = true }]`)
	_, noKeygen := exec.LookPath("ssh-keygen")
	if noKeygen != nil {
		t.Log("ssh-keygen is missing, so signing is not tested")
	} else {
		c.Link("ssh-keygen")
		key := filepath.Join(c.Root, "key")
		c.Exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
		for name, value := range map[string]string{"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"} {
			c.Git("config", name, value)
		}
	}
	c.Must("up", "--yes")
	start := c.Git("rev-parse", "main")
	c.commitIn("api", "api/a", "Add the endpoint", "--author", "Mate <mate@example.com>")
	c.edit("api", "api/key", githubToken)
	c.commitIn("api", "api/b", "Add a key")
	c.edit("api", "api/key", "gone\n")
	c.says("the refusal", c.Fails(1, "api/key:1 holds a token", "merge", "api", "--yes").String(), "in commit", "!"+githubToken)
	c.In(c.Show("api").Worktree).Git("reset", "-q", "HEAD^")
	c.handOff("api", "Title: Serve invites\n")
	c.Wait("api", fleet.Ready)
	c.commitIn("web", "web/a", "Add the form")
	c.handOff("web", "")
	c.Wait("web", fleet.Ready)

	const want = "Add the endpoint|Add api/b and api/key|Serve invites|Add the form|Add the form"
	landed := func() {
		t.Helper()
		log := c.Git("log", "--topo-order", "--reverse", "--format=%s", start+"..main")
		if got := strings.ReplaceAll(strings.TrimSpace(log), "\n", "|"); got != want {
			t.Errorf("main has %q", got)
		}
	}
	c.Must("merge", "api", "web", "--yes")
	landed()
	c.says("the authors", c.Git("log", "--format=%an: %s", start+"..main"), "Mate: Add the endpoint", "!Sluice")
	c.says("what web merged", c.Git("log", "--name-only", "--format=", "main^..main^2"), "web/a", "!api/")
	if signed := strings.Count(c.Git("log", "--format=raw", start+"..main"), "\ngpgsig "); noKeygen == nil && signed != 5 {
		t.Errorf("%d of 5 commits are signed", signed)
	}
	c.Must("undo", "--yes")
	c.Must("undo", "--yes")
	if c.Git("rev-parse", "main") != start || c.Exists("api/a") {
		t.Fatal("two undos did not bring main back")
	}
	c.Must("merge", "api", "web", "--yes")
	landed()
}
