package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// originFixture has a bare origin, and a teammate's clone of it.
type originFixture struct {
	taskFixture
	origin, mate *rig.Rig
}

func newOriginFixture(t *testing.T, plan string) originFixture {
	t.Parallel()
	c := newTaskFixture(t)
	c.plan(plan)
	c.Git("clone", "-q", "--bare", ".", "../origin")
	c.Git("remote", "add", "origin", filepath.Join(c.Root, "origin"))
	c.Git("push", "-q", "--set-upstream", "origin", "main")
	c.Git("clone", "-q", "-c", "user.name=Mate", "-c", "user.email=mate@example.test", "../origin", "../mate")
	return originFixture{c, c.In(filepath.Join(c.Root, "origin")), c.In(filepath.Join(c.Root, "mate"))}
}

// matePushes adds a commit to a branch of origin, which starts from main if it is new.
func (o originFixture) matePushes(branch, path, content string) string {
	o.mate.Git("fetch", "-q")
	if o.mate.Exec("git", "checkout", "-q", "--detach", "origin/"+branch).Exit != 0 {
		o.mate.Git("checkout", "-q", "--detach", "origin/main")
	}
	o.mate.Write(path, content)
	o.mate.Commit("Change " + path)
	o.mate.Git("push", "-q", "origin", "HEAD:refs/heads/"+branch)
	return o.mate.Git("rev-parse", "HEAD")
}

func (o originFixture) ready(task string, flags ...string) {
	o.Must(append([]string{"new", task, "--yes", "--owns", task + "/"}, flags...)...)
	o.finish(task, "")
}

func (o originFixture) same(what, got, want string) {
	o.t.Helper()
	if got != want {
		o.t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

const noClashPlan = "[[check]]\nname = \"tests\"\nrun = \"echo checking; ! { test -e api/work.txt && test -e clash; }\"\n"

func TestAPullRebasesLandingsChecksThemAndCanBeUndone(t *testing.T) {
	o := newOriginFixture(t, noClashPlan)
	o.ready("api")
	o.matePushes("main", "api/work.txt", "theirs\n")
	o.says("the gate", o.Run("gate", "api").String(), "main is 1 commit behind origin/main, which conflicts with this work in api/work.txt")
	o.Fails(1, "can't be pushed while it is behind", "merge", "api", "--yes", "--push")
	o.says("the merge", o.Run("merge", "api", "--yes").String(), "Merged api", `"sluice pull main"`)
	landed := o.Git("rev-parse", "main")
	o.Write("README.md", "uncommitted\n")
	o.Write("staged.txt", "staged\n")
	o.Git("add", "staged.txt")
	status := o.Git("status", "--porcelain")

	o.says("the conflict", o.Fails(1, "conflicts in api/work.txt", "pull").Stderr, `"sluice undo"`)
	o.mate.Git("rm", "-qr", "api")
	o.mate.Write("clash", "\n")
	o.mate.Commit("Clash")
	o.mate.Git("push", "-q", "origin", "HEAD:main")
	o.says("the failure", o.Fails(1, "it fails its checks", "pull").Stdout, "│ checking")
	o.same("main after two refusals", o.Git("rev-parse", "main"), landed)

	o.mate.Git("mv", "clash", "fine")
	o.mate.Commit("Fix")
	o.mate.Git("push", "-q", "origin", "HEAD:main")
	o.says("a new task", o.Run("new", "web").String(), "commits behind origin/main", "uncommitted changes to README.md")
	o.edit("web", "fine", "mine\n")
	var pulled api.Pulled
	if o.JSON(&pulled, "pull"); pulled.Commits != 3 || pulled.Rebased != 1 || pulled.Checks.Status != "pass" ||
		!slices.Equal(pulled.Conflicts, []string{"web"}) {
		t.Fatalf("the pull: %+v", pulled)
	}
	theirs := o.origin.Git("rev-parse", "main")
	o.same("the landing's parent", o.Git("rev-parse", "main~"), theirs)
	o.same("the landing's message", o.Git("log", "-1", "--format=%B"), o.Git("log", "-1", "--format=%B", landed))
	o.same("the checkout", o.Git("status", "--porcelain")+o.Read("fine"), status+"\n")

	o.Must("down")
	o.says("the undo", o.Must("undo", "--yes"), "Took "+pulled.To.Short()+" off main")
	o.same("main after the undo", o.Git("rev-parse", "main"), theirs)
	if touched := o.Show("api").Touched; len(touched) != 1 || touched[0].Path != "api/work.txt" {
		t.Errorf("api is back with %+v", touched)
	}

	o.matePushes("main", "more", "\n")
	o.says("the push", o.Must("merge", "api", "--yes", "--pull", "--push"), "Updated main with 1 commit", "Pushed main to origin/main")
	o.same("origin", o.origin.Git("rev-parse", "main"), o.Git("rev-parse", "main"))
	o.says("an undo of what was pushed", o.Must("undo", "--yes"), "Reverted")

	o.origin.Git("update-ref", "refs/heads/main", theirs)
	o.Fails(1, "a forced push took", "pull")
	o.Fails(1, "main can't be pushed: a forced push took", "merge", "api", "--yes", "--push")
	o.same("origin after it was set back", o.origin.Git("rev-parse", "main"), theirs)
}

func TestWhatAnAgentPullsBeforeSluiceFetchesIsNotItsWork(t *testing.T) {
	o := newOriginFixture(t, "")
	o.Must("new", "api", "--yes", "--owns", "api/")
	agent := o.In(o.Wait("api", fleet.Working).Worktree)
	agent.Write("api/work.txt", "api\n")
	agent.Commit("Work")
	o.Must("gate", "api") // it waits for the fetch that the launch began
	o.matePushes("main", "theirs.txt", "theirs\n")
	agent.Git("pull", "-q", "--rebase", "origin", "main")
	o.says("the diff", o.Must("diff", "api"), "api/work.txt", "!theirs.txt")
	o.Must("merge", "api", "--yes")
	o.same("what was merged", o.Git("diff", "--name-only", "main~", "main"), "api/work.txt")
}

func TestAPullThatIsKilledIsRolledBackOrFinished(t *testing.T) {
	o := newOriginFixture(t, "")
	o.ready("api")
	o.Must("merge", "api", "--yes")
	theirs := o.matePushes("main", "theirs.txt", "theirs\n")
	o.Write("README.md", "uncommitted\n")
	// The hook kills the supervisor and its git, first with the files written and then with the ref moved too.
	for _, stage := range []string{"prepared", "committed"} {
		before := o.Git("rev-parse", "main")
		o.Must("ls")
		hook := o.Program("hook", `[ "$1" = `+stage+` ] && grep -q refs/heads/main || exit 0; kill -9 `+strconv.Itoa(o.Supervisor())+` $PPID`)
		if err := os.Rename(hook, o.Path(".git/hooks/reference-transaction")); err != nil {
			t.Fatal(err)
		}
		if result := o.Run("pull"); result.Exit == 0 {
			t.Fatalf("the pull outlived its supervisor: %s", result)
		}
		_ = os.Remove(o.Path(".git/hooks/reference-transaction"))
		o.Must("ls")
		if moved := o.Git("rev-parse", "main") != before; moved != (stage == "committed") || moved != o.Exists("theirs.txt") {
			t.Fatalf("killed when %s: moved is %v", stage, moved)
		}
		o.same("the checkout", strings.TrimSpace(o.Git("status", "--porcelain")), "M README.md")
	}
	o.Must("undo", "--yes")
	o.same("main after the undo", o.Git("rev-parse", "main"), theirs)
}

func TestAStopOfEverythingCancelsAPull(t *testing.T) {
	o := newOriginFixture(t, "[[check]]\nname = \"tests\"\nrun = \"touch $HOME/checking; sleep 1000\"\n")
	o.Must("up", "--yes")
	o.matePushes("main", "theirs.txt", "\n")
	o.Write("mine.txt", "\n")
	o.Commit("Mine")
	before, pull := o.Git("rev-parse", "main"), o.Terminal(80, 24, "pull")
	o.Eventually("the check to run", func() bool { return o.Exists(filepath.Join(o.Home, "checking")) })
	o.Must("stop", "--all", "--yes")
	pull.WaitFor("main was not updated, because you stopped everything")
	o.same("main", o.Git("rev-parse", "main"), before)
}

func TestARemoteThatFailsOrHangsStopsNothingButThePush(t *testing.T) {
	o := newOriginFixture(t, "")
	o.ready("api")
	o.ready("web")
	o.Git("config", "remote.origin.uploadpack", o.Program("hang", "exec sleep 1000"))
	o.says("the gate", o.Run("gate", "api").String(), "passes the gate", "offline: origin/main is slow to answer")
	o.Must("down")

	// The teammate's commit is unknown until the push meets it.
	theirs := o.matePushes("main", "theirs.txt", "theirs\n")
	o.Git("config", "remote.origin.uploadpack", "false")
	o.says("the pull", o.Must("pull"), "up to date with the last fetch of origin/main")
	result := o.Fails(1, "the merge stands, but origin did not take the push", "merge", "api", "--yes", "--push")
	o.says("the merge", result.String(), "Merged api", "offline: origin can't be reached")
	o.same("origin", o.origin.Git("rev-parse", "main"), theirs)

	o.Git("config", "--unset", "remote.origin.uploadpack")
	o.says("the second merge", o.Must("merge", "web", "--yes", "--pull", "--push"), "Rebased 1 unpushed commit", "with 1 earlier unpushed commit")
	o.same("origin", o.origin.Git("rev-parse", "main~2"), theirs)

	// In a terminal, a command offers the update.
	o.ready("docs")
	theirs = o.matePushes("main", "more.txt", "\n")
	gate := o.Terminal(100, 24, "gate", "docs")
	gate.WaitFor("main is 1 commit behind origin/main. Update it first?")
	gate.Type("y\r")
	gate.WaitFor("docs passes the gate")
	o.same("main", o.Git("rev-parse", "main"), theirs)
}

func TestTheDashboardKeepsUpWithOrigin(t *testing.T) {
	o := newOriginFixture(t, "")
	o.matePushes("main", "one", "\n")
	d := o.Terminal(80, 24)
	d.WaitFor("repo → main ↓1", "U pull")
	d.Press("U")
	d.WaitFor("Updated main with 1 commit from origin/main")
	o.Git("checkout", "-qb", "topic")
	d.WaitFor("repo → topic")
	o.Git("checkout", "-q", "main")

	o.matePushes("main", "two", "\n")
	d.Press("n")
	d.WaitFor("merges into main ↓1")
	d.Type("Add it.\t\t\tapi\r")
	d.WaitFor("Update main first?", "main is 1 commit behind origin/main")
	d.Press("y")
	d.WaitFor("Launch summary")
	d.Press("y")
	d.WaitFor("1 api → main")
	o.finish("api", "")
	o.same("what api started from", o.Git("rev-parse", "sluice/api"), o.origin.Git("rev-parse", "main"))

	o.matePushes("main", "three", "\n")
	d.Press("m")
	d.WaitFor("1 commit behind", "repo → main ↓1")
	d.Press("M")
	d.WaitFor("Update main first?")
	d.Press("y")
	d.WaitFor("Updated main with 1 commit")
	d.WaitGone("behind")
	d.WaitGone("↓1")
	d.Press("M")
	d.WaitFor("Merge api into main?")
	d.Press("enter")
	d.WaitFor("repo → main ↑1", "All done")
	o.same("origin before it is asked for", o.origin.Git("rev-parse", "main"), o.Git("rev-parse", "main~"))
	d.Press("O")
	d.WaitFor("Push main to origin/main?")
	d.Press("y")
	d.WaitFor("Pushed main to origin/main")
	o.same("origin", o.origin.Git("rev-parse", "main"), o.Git("rev-parse", "main"))

	head := o.matePushes("mate/half", "half.txt", "\n")
	d.Press("n", "shift+tab", "shift+tab", "shift+tab")
	d.Type("mate/half\r")
	d.WaitFor("half → main")
	o.Wait("half", fleet.Working)
	o.same("what half started from", o.Git("rev-parse", "sluice/half"), head)

	o.matePushes("release", "release.txt", "\n")
	d.Press("n")
	d.Type("Port.")
	d.Press("shift+tab")
	d.Type("release")
	d.Press("shift+tab")
	d.Type("mate/half\r")
	d.WaitFor("port → release")
	o.Wait("port", fleet.Working)
	o.same("what port started from", o.Git("rev-parse", "sluice/port"), head)

	o.Git("config", "remote.origin.uploadpack", "false")
	d.Press("n")
	d.WaitFor("merges into main offline")
}
