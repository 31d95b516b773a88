package e2e

import (
	"strings"
	"testing"

	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// committed starts the task api, and returns its worktree with one commit in it.
func (o originFixture) committed() *rig.Rig {
	o.Must("new", "api", "--yes", "--owns", "api/")
	agent := o.In(o.Wait("api", fleet.Working).Worktree)
	agent.Write("api/work.txt", "api\n")
	agent.Commit("Add the endpoint")
	o.Must("gate", "api") // it waits for the fetch that the launch began
	return agent
}

func TestWhatAnAgentPullsByURLIsNotItsWork(t *testing.T) {
	o := newOriginFixture(t, "")
	agent := o.committed()
	o.matePushes("main", "theirs.txt", "theirs\n")
	agent.Git("pull", "-q", "--rebase", o.origin.Dir, "main")
	o.says("the diff", o.Must("diff", "api"), "api/work.txt", "!theirs.txt")

	// Only a fetch can tell that a mirror has the upstream's commits, and nobody asks for one here.
	o.matePushes("main", "more.txt", "theirs\n")
	o.Git("clone", "-q", "--bare", "../origin", "../mirror")
	agent.Git("pull", "-q", "--no-rebase", "--no-edit", o.Path("../mirror"), "main")
	o.Eventually("the teammate's file to leave the task's paths", func() bool {
		return o.Git("rev-parse", "origin/main") == o.origin.Git("rev-parse", "main") && len(o.Show("api").Touched) == 1
	})
	o.Must("merge", "api", "--yes")
	o.same("what was merged", o.Git("diff", "--name-only", "main~", "main"), "api/work.txt")
}

func TestWhatAnAgentPullsFromAMirrorWaitsForAFetch(t *testing.T) {
	for mirror, want := range map[string]string{"has the upstream's commit": "api/work.txt", "is a fork": "api/theirs.txt\napi/work.txt"} {
		t.Run(mirror, func(t *testing.T) {
			o := newOriginFixture(t, "")
			agent := o.committed()
			o.matePushes("main", "api/theirs.txt", "theirs\n")
			o.Git("clone", "-q", "--bare", "../origin", "../mirror")
			if mirror == "is a fork" {
				o.origin.Git("update-ref", "refs/heads/main", "main~")
			}
			// As with a key that needs its passphrase, the user can fetch and Sluice can't.
			o.Git("config", "remote.origin.uploadpack", `test "$GIT_TERMINAL_PROMPT" != 0 && git upload-pack`)
			agent.Git("pull", "-q", "--no-rebase", "--no-edit", o.Path("../mirror"), "main")
			o.says("the merge", o.Run("merge", "api", "--yes").String(), "exit 1", "may be a teammate's", `"git fetch"`, "!--send-back")
			o.says("the gate", o.Run("gate", "api").String(), "exit 1", `"git fetch"`, "!--send-back")
			checkout := "."
			if mirror == "is a fork" {
				checkout = "../second"
				o.Git("worktree", "add", "-q", "--detach", checkout)
			}
			o.Exec("sh", "-c", "GIT_TERMINAL_PROMPT=1 git -C "+checkout+" fetch -q")
			o.Must("merge", "api", "--yes")
			o.same("what was merged", o.Git("diff", "--name-only", "main~", "main"), want)
		})
	}
}

func TestAHandoffThatWaitsForAFetchGoesOnByItself(t *testing.T) {
	for name, fetch := range map[string]func(originFixture){
		"the user fetches":                    func(o originFixture) { o.Git("fetch", "-q") },
		"Sluice fetches, and no ref moves":    func(o originFixture) { o.Run("pull", "--yes") },
		"Sluice is restarted, and it fetches": func(o originFixture) { o.Must("down", "--yes") },
	} {
		t.Run(name, func(t *testing.T) {
			o := newOriginFixture(t, "")
			agent := o.committed()
			o.matePushes("main", "api/theirs.txt", "theirs\n")
			o.Git("clone", "-q", "--bare", "../origin", "../fork")
			o.origin.Git("update-ref", "refs/heads/main", "main~")
			o.Git("config", "remote.origin.uploadpack", "test -e "+quoted(o.Path("../online"))+" && git upload-pack")
			agent.Git("pull", "-q", "--no-rebase", "--no-edit", o.Path("../fork"), "main")
			o.handOff("api", "")
			o.Eventually("the handoff to wait", func() bool { return strings.Contains(o.Must("inbox"), "may be a teammate's") })
			o.Write("../online", "")
			fetch(o)
			o.Wait("api", fleet.Ready)
			o.says("the inbox", o.Must("inbox"), "!may be a teammate's")
		})
	}
}

func TestWorkWithNothingFromElsewhereNeedsNoFetch(t *testing.T) {
	o := newOriginFixture(t, "")
	agent := o.committed()
	o.matePushes("main", "api/theirs.txt", "theirs\n")
	o.Git("clone", "-q", "--bare", "../origin", "../mirror")
	o.Git("config", "remote.origin.uploadpack", "false")
	agent.Git("pull", "-q", "--no-rebase", "--no-edit", o.Path("../mirror"), "main")
	o.says("the gate", o.Run("gate", "api").String(), "may be a teammate's")
	agent.Git("reset", "-q", "--hard", "HEAD~")
	o.Must("gate", "api")

	o.Git("checkout", "-qb", "side")
	o.Write("api/side.txt", "side\n")
	o.Commit("Add the side")
	o.Git("checkout", "-q", "main")
	side := o.Git("rev-parse", "side")
	o.Eventually("the task to see the commit", func() bool { return agent.Exec("git", "diff", "--stat", "main", side).Exit == 0 })
	agent.Git("merge", "-q", "--no-edit", side)
	o.Must("merge", "api", "--yes")
	o.same("what was merged", o.Git("diff", "--name-only", "main~", "main"), "api/side.txt\napi/work.txt")
}

func TestAListDoesNotWaitForTheFetchAfterAnAgentsPull(t *testing.T) {
	o := newOriginFixture(t, "")
	agent := o.committed()
	o.matePushes("main", "theirs.txt", "theirs\n")
	o.Git("clone", "-q", "--bare", "../origin", "../mirror")
	o.Git("config", "remote.origin.uploadpack", "cat >/dev/null; :") // it never answers
	agent.Git("pull", "-q", "--no-rebase", "--no-edit", o.Path("../mirror"), "main")
	// A scan that has given up on the fetch counts the teammate's file.
	o.says("the list", o.Must("ls"), "1 file +1", "!2 files")
}

func TestATeammatesCommitOnOneThatTheAgentPushedIsNotItsWork(t *testing.T) {
	o := newOriginFixture(t, "history = \"keep\"\n")
	agent := o.committed()
	agent.Git("push", "-q", "origin", "HEAD:main")
	o.matePushes("main", "api/theirs.txt", "theirs\n")
	agent.Git("pull", "-q", "--rebase", "origin", "main")
	agent.Write("api/more.txt", "api\n")
	agent.Commit("Add another")
	o.Must("merge", "api", "--yes")
	o.same("what was merged", o.Git("diff", "--name-only", "main~", "main"), "api/more.txt\napi/work.txt")
	o.same("the commits", o.Git("log", "--format=%s", "main~..main^2"), "Add another\nAdd the endpoint")
	o.Must("pull")
	o.same("beyond the upstream", o.Git("diff", "--name-only", "origin/main", "main"), "api/more.txt")
}

func TestWorkThatCannotBeToldFromATeammatesWaitsForAPull(t *testing.T) {
	o := newOriginFixture(t, "")
	agent := o.committed()
	agent.Git("push", "-q", "origin", "HEAD:main")
	o.matePushes("main", "api/work.txt", "theirs\n")
	agent.Git("pull", "-q", "--rebase", "origin", "main")
	agent.Write("api/more.txt", "api\n")
	for _, args := range [][]string{{"merge", "api", "--yes"}, {"sync", "api"}, {"drop", "api", "api/work.txt"}} {
		result := o.Run(args...)
		o.says(args[0], result.String(), "exit 1", "has changed api/work.txt on top of commits that the agent pushed", `"sluice pull"`, "!--send-back")
	}
	o.Must("merge", "api", "--yes", "--pull")
	o.same("what was merged", o.Git("diff", "--name-only", "main~", "main"), "api/more.txt")
	o.same("the teammate's file", o.Read("api/work.txt"), "theirs\n")
}

func TestNoKeptCommitHoldsATeammatesChangeThatTheAgentSquashed(t *testing.T) {
	o := newOriginFixture(t, "history = \"keep\"\n")
	agent := o.committed()
	o.matePushes("main", "api/theirs.txt", "theirs\n")
	agent.Git("pull", "-q", "--rebase", "origin", "main")
	agent.Git("reset", "-q", "--soft", "HEAD~2")
	agent.Git("commit", "-q", "-m", "Squash")
	o.Must("merge", "api", "--yes")
	o.same("the commits", o.Git("log", "--format=%s", "--name-only", "main~..main^2"), "Squash\n\napi/work.txt")
}
