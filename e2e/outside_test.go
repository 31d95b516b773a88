package e2e

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

func TestOutsideRunsOneCommandAfterAYes(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, "allow = ['*']\ndeny = ['git push *']\n")
	g.CloseSandbox()
	g.Must("new", "a", "--yes", "--", "sh", "-c", `cd src
		echo x > ~/inside; echo "inside: $?"
		sluice outside -- sh -c 'true; git push'; echo "denied by rule: $?"
		echo hidden | sluice outside -- sh -c 'cat > ~/made; pwd; echo to-"stderr" >&2; exit 7' 2> err
		echo "allowed: $?, $(cat err)"
		sluice outside -- touch ~/refused; echo "denied by user: $?"
		sluice outside -- no-such-program; echo "missing: $?"`)
	item, dir := g.item(fleet.Permission), g.Show("a").Worktree+"/src"
	g.holds(item.Text+"\n"+item.Context, "cat > ~/made; pwd", "outside the sandbox", "Directory: "+dir)
	g.Fails(2, "not an answer", "answer", strconv.Itoa(item.ID), "always")
	if g.Exists(g.Home + "/made") {
		t.Fatal("it ran before the yes")
	}
	g.answer(item, "allow")
	g.answer(g.item(fleet.Permission), "deny")
	g.answer(g.item(fleet.Permission), "allow")
	g.holds(strings.ReplaceAll(g.WaitScreen("a", "missing: 1"), "\n", ""),
		"inside: 2", "denied by rule: 1", dir, "allowed: 7, to-stderr", "denied by user: 1")
	if g.Read(g.Home+"/made") != "" || g.Exists(g.Home+"/inside") || g.Exists(g.Home+"/refused") {
		t.Error("only the allowed command may write, and it gets no input")
	}
}

func TestOutsideShowsAndPassesTheVariablesThatAScriptChanged(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, "deny = ['git push *']\n")
	g.CloseSandbox()
	g.Setenv("TARGET", "live")
	g.Setenv("TMUX_PANE", "%1") // no pane gets it
	g.Must("new", "a", "--yes", "--", "sh", "-c", `sluice outside -- true
		export DRY_RUN=1; unset TARGET
		sluice outside -- git push; echo "denied: $?"
		BIG=$(printf %0100000d 0) sluice outside -- true; echo "too long: $?"
		sluice outside -- sh -c 'echo "got $DRY_RUN ${TARGET-none}"'`)
	for _, shown := range []string{"outside the sandbox: true", "outside the sandbox: env -u TARGET DRY_RUN=1 sh -c"} {
		item := g.item(fleet.Permission)
		g.holds(item.Text, shown)
		g.answer(item, "allow")
	}
	g.holds(g.WaitScreen("a", "got 1 none"), "denied: 1", "too long: 1")
}

func TestOutsideEndsWithItsCallerAndWithTheTask(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, "")
	g.Must("new", "a", "--yes", "--", "sh", "-c", `
		for round in unanswered running; do sluice outside -- sh -c 'echo "$0 began"; exec sleep 7101' $round & read line; kill -9 $!; done
		sluice outside -- sh -c 'trap "" TERM; echo last began; sleep 7102'`)
	running := func(text string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(g.Processes())), func(args string) bool { return strings.HasPrefix(args, text) })
	}
	first := g.item(fleet.Permission)
	g.Must("send", "a", "next")
	g.Eventually("only the second question", func() bool { items := g.inbox(); return len(items) == 1 && items[0].ID != first.ID })
	g.answer(g.item(fleet.Permission), "allow")
	g.WaitScreen("a", "running began")
	g.Eventually("the command", func() bool { return running("sleep 7101") })
	g.Must("send", "a", "next")
	g.Eventually("its end", func() bool { return !running("sleep 7101") })
	g.answer(g.item(fleet.Permission), "allow")
	g.Eventually("the last command", func() bool { return running("sleep 7102") })
	g.Must("stop", "a")
	if running("sleep 7102") {
		t.Error("the command outlived its task")
	}
}

func TestATaskWithNoPlanHasALimit(t *testing.T) {
	t.Parallel()
	g := agentFixture{Rig: rig.New(t), t: t}
	for task, c := range map[string]struct{ report, limit string }{
		"dollars": {"--usd 10", "usd limit of 10.00"}, "turns": {"--turns 300", "turns limit of 300"},
		"tokens": {"--tokens 10000000", "tokens limit of 10000000"},
	} {
		g.Must("new", task, "--", "sh", "-c", "sluice report "+c.report+"; echo went on")
		g.held(task, fleet.HoldBudget)
		g.holds(g.item(fleet.OverBudget).Text, c.limit)
		g.Must("budget", task, "usd=none", "turns=none", "tokens=none")
		g.WaitScreen(task, "went on")
	}
	g.Must("new", "free", "--budget", "usd=none,turns=none", "--", "sh", "-c", "sluice report --usd 99 --turns 999; echo went on")
	g.WaitScreen("free", "went on")
}
