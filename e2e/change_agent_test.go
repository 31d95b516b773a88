package e2e

import (
	"strconv"
	"strings"
	"testing"

	"sluice/supervisor/fleet"
)

func TestATaskChangesAgentsOnRequestFromTheInboxAndByFallback(t *testing.T) {
	t.Parallel()
	f := newTaskFixture(t)
	f.Program("other", `printf '%s\n' "$*" >>"$SLUICE_OUTBOX/heard.log"; exec listener`)
	table := func(name, program string) string {
		return "[agents." + name + "]\ncommand = ['env', 'A=b', '" + program + "', 'I am " + name + "']\nmodel = ['on {model}']\nprompt = ['{prompt}']\n"
	}
	f.up(table("second", "other") + table("third", "other") + table("uninstalled", "no-such-program") + `
[[check]]
name = 'tests'
run = 'test ! -e broken || { echo the sum is wrong; false; }'
[[task]]
name = 'api'
goal = 'Add the route.'
budget.turns = 5
[[task]]
name = 'web'
goal = 'Add the form.'
agent = 'third'
fallback = ['uninstalled', 'third', 'listener:small']`)
	first := f.Wait("api", fleet.Working)
	f.edit("api", "broken", "")
	f.speak("api", "", "report", "--turns", "3", "--usd", "0.5")
	f.Must("comment", "api", "broken", "Why is this here?")
	f.Must("comment", "api", "broken", "wrong") // the failing check prints that word too
	f.handOff("api", "## Risks\n- The route has no limit.\n")
	f.awaitHeard("api", "the sum is wrong")

	// What is refused leaves the agent at work.
	f.Fails(2, `agent can't be "nobody"`, "resume", "api", "--agent", "nobody")
	f.Fails(2, "no-such-program is not on PATH", "resume", "api", "--agent", "uninstalled")
	if pid := f.Show("api").Pid; pid == nil || *pid != *first.Pid {
		t.Fatal("a refused change stopped the agent")
	}

	f.Must("send", "api", "Keep the old route.")
	f.awaitHeard("api", "Keep the old route.")
	f.speak("api", "", "ask", "Which database?", "--option", "Postgres", "--option", "SQLite")
	f.Must("answer", strconv.Itoa(f.item("api", fleet.Question).ID), "SQLite")
	f.awaitHeard("api", "SQLite")

	f.Must("pause", "api")
	f.Must("send", "api", "Mind the limit.")
	f.says("resume", f.Must("resume", "api", "--agent", "second", "--model", "big"), "api goes on with second big.")
	f.awaitHeard("api", "Mind the limit.")
	_, told, _ := strings.Cut(f.heard("api"), "I am second on big")
	f.says("the first message", told, "Add the route.", "another agent, listener", "Files changed:\n```\nbroken",
		"The route has no limit.", "broken: Why is this here?", "broken: wrong", "the sum is wrong", "Keep the old route.", "(Which database?): SQLite")
	if strings.Count(told, "Mind the limit.") != 1 {
		t.Errorf("the message that was waiting should come once:\n%s", told)
	}
	if now := f.Wait("api", fleet.Working); now.Worktree != first.Worktree || *now.Usage.Turns != 3 || *now.Usage.USD != 0.5 || now.Budget.Turns != 5 {
		t.Errorf("the task did not carry on: %+v", now)
	}

	refuse := func(task string) { // the report blocks for as long as the agent is held
		report := f.Command("sluice", "report", "--error", "usage_limit")
		report.Env = append(report.Env, "SLUICE_TASK="+task, "SLUICE_OUTBOX="+f.Show(task).Outbox)
		f.Attach(report, 80, 24)
	}
	refuse("api")
	id := strconv.Itoa(f.item("api", fleet.Unavailable).ID)
	f.Fails(2, "sluice answer "+id+" agent listener", "answer", id, "agent")
	f.Fails(2, "no-such-program is not on PATH", "answer", id, "change", "agent", "uninstalled")
	screen := f.Terminal(80, 24)
	screen.WaitFor("needs you")
	screen.Press("i")
	screen.WaitFor("change agent")
	screen.Press("E")
	t.Log(screen.WaitFor("Change the agent of api", "listener"))
	screen.Press("enter")
	screen.WaitFor("api goes on with listener.")

	refuse("web")
	f.Eventually("web to fall back", func() bool { web := f.Show("web"); return web.Model == "small" && web.State == fleet.Working })
	f.says("its log", f.Must("log", "web"), "can't fall back on uninstalled",
		"goes on with listener small, because third is at its usage limit", "!needs you")
	f.says("its brief", f.brief("web"), "another agent, third")

	f.Must("down")
	f.Must("resume", "web")
	if web := f.Show("web"); web.Agent != "listener" {
		t.Errorf("after a restart its agent is %s", web.Agent)
	}

	f.Must("resume", "api")
	f.Wait("api", fleet.Working)
	refuse("api")
	f.says("the answer", f.Must("answer", strconv.Itoa(f.item("api", fleet.Unavailable).ID), "agent", "third", "big"), "api goes on with third big.")
}

func TestATurnThatAChangeOfAgentCutsOffIsCarriedOn(t *testing.T) {
	t.Parallel()
	f := newTaskFixture(t)
	f.Program("claude", `[ "$1" = --version ] || { printf '%s\n' "$*" >>"$SLUICE_OUTBOX/heard.log"; exec cat; }`)
	f.Program("other", `printf '%s\n' "$*" >>"$SLUICE_OUTBOX/heard.log"; exec listener`)
	f.up(`task = [{name = 'ready', goal = 'Add the form.', fallback = ['second']}, {name = 'typed', agent = 'claude', fallback = ['claude:small']},
	{name = 'idle', agent = 'claude', model = 'opus', fallback = ['claude:other']}]
[agents.second]
command = ['other']
prompt = ['{prompt}']`)

	typed := agentFixture{Rig: f.Rig, t: t}.hookFixture("typed")
	f.awaitHeard("typed", "--settings")
	startedWith := func(model string) string {
		f.awaitHeard("typed", "--model "+model)
		_, args, _ := strings.Cut(f.heard("typed"), "--model "+model)
		return args
	}
	idle := agentFixture{Rig: f.Rig, t: t}.hookFixture("idle")
	idle.hook("Stop", `{"session_id": "s2"}`)
	f.Wait("idle", fleet.Idle)
	typed.hook("StopFailure", `{"error": "rate_limit", "last_assistant_message": "You've hit your Opus limit"}`)
	f.says("the fallback's arguments", startedWith("small"), "carry on")
	f.Wait("idle", fleet.Held)
	f.Must("send", "idle", "Here is more to do.") // only now has it a reason to fall back
	f.awaitHeard("idle", "--model other")
	f.awaitHeard("idle", "Here is more to do.")
	typed.hook("UserPromptSubmit", `{"session_id": "s1"}`)
	f.Must("resume", "typed", "--model", "medium")
	f.says("the arguments after a change at work", startedWith("medium"), "carry on")
	typed.hook("UserPromptSubmit", `{"session_id": "s1"}`)
	typed.hook("Stop", `{"session_id": "s1"}`)
	f.Wait("typed", fleet.Idle)
	f.Must("resume", "typed", "--model", "large")
	f.says("the arguments after a change at rest", startedWith("large"), "!carry on")

	f.finish("ready", "")
	f.Must("send", "ready", "Also add a label.")
	report := f.Command("sluice", "report", "--error", "usage_limit")
	report.Env = append(report.Env, "SLUICE_TASK=ready", "SLUICE_OUTBOX="+f.Show("ready").Outbox)
	f.Attach(report, 80, 24)
	f.awaitHeard("ready", "was cut off")
	f.says("its brief", f.brief("ready"), "Also add a label.", "!Change nothing")
	f.Must("resume", "ready", "--agent", "listener")
	f.says("its brief after a change at rest", f.brief("ready"), "another agent, second", "Change nothing")
}

func TestWhatAFallbackNeedsIsSettledAtTheLaunch(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, `task = [{name = "api", command = ["true"], fallback = ["codex", "gemini:flash"]}]`)
	g.Program("gemini", "echo 0.72.0")
	summary := strings.Join(strings.Fields(g.Must("up", "--yes")), " ")
	g.holds(summary, "falls back on codex, gemini:flash", "fallback codex: api can't start: codex is not on PATH", "once, for Gemini CLI")
	g.holds(g.Read(g.Home+"/.gemini/extensions/sluice/hooks/hooks.json"), "hook gemini BeforeTool")
}
