package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/session/agent"
	"sluice/supervisor/fleet"
	mock "sluice/testkit/mockmodel"
	"sluice/testkit/realcli"
	"sluice/testkit/rig"
)

const conformancePlan = `allow = ["true", "true *", "ls *"]
deny = ["git push *"]
watchdog.repeats = 3
models.%[1]s.execute = %[2]q
review = { agent = %[1]q, model = %[2]q, reviewers = ["design"] }

[[task]]
name = "api"
goal = "Do as told. MAIN-SCRIPT"
agent = %[1]q
tier = "execute"
owns = ["src/"]
`

// conformanceRun is one real CLI going through the cases, in order and in one conversation.
type conformanceRun struct {
	agentFixture
	script        *mock.Script
	pane          *rig.Terminal
	subagentTurns *int
}

// TestRealConformance is what the table in docs/agents.md rests on.
func TestRealConformance(t *testing.T) {
	t.Parallel()
	for _, cli := range slices.Backward(agent.Names()) { // the slowest first
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			g := newRealAgentFixture(t, cli, fmt.Sprintf(conformancePlan, cli, realcli.Model(cli)))
			c := conformanceRun{agentFixture: g, script: g.mock.Script("MAIN-SCRIPT"), subagentTurns: new(int)}
			step := func(name string, run func(conformanceRun)) {
				g.step(t, name, func(g agentFixture) { run(conformanceRun{g, c.script, c.pane, c.subagentTurns}) })
			}
			step("launch keeps the user's settings and hooks", conformanceRun.launch)
			c.pane = g.Terminal(120, 40)
			c.pane.WaitFor("api")
			c.pane.Press("enter")
			c.pane.WaitFor("keys go to api")
			step("stray writes and denied commands are refused", conformanceRun.refusals)
			step("a message is never a command", conformanceRun.message)
			step("subagents are counted", conformanceRun.subagent)
			step("permissions are answered in the inbox or the pane", conformanceRun.permissions)
			step("a request reaches the user and the answer the agent", conformanceRun.request)
			step("a budget cuts off a model that never finishes", conformanceRun.budget)
			step("API errors are retried or go to the inbox", conformanceRun.errors)
			step("a repeated failing call is flagged", conformanceRun.repeats)
			step("counts hold across compaction and clearing", conformanceRun.compaction)
			step("resume goes on in the conversation", conformanceRun.resume)
			step("a stop without a handoff is refused", conformanceRun.handoff)
			step("a fork works in its own worktree", conformanceRun.fork)
			step("a write is refused while the supervisor is out of reach", conformanceRun.unreachable)
			step("a role can only read", conformanceRun.role)
		})
	}
}

// turn has the model play steps after a message, and returns its last request.
func (c conformanceRun) turn(message string, steps ...mock.Step) string {
	c.t.Helper()
	n := c.begin(message, steps...)
	return c.finish(n + len(steps) + 1)
}

// begin returns how many requests there were before.
func (c conformanceRun) begin(message string, steps ...mock.Step) int {
	c.t.Helper()
	n := len(c.script.Requests())
	c.script.Play(steps...)
	c.Must("send", "api", message+" MAIN-SCRIPT")
	return n
}

func (c conformanceRun) finish(requests int) string {
	c.t.Helper()
	last := c.script.Await(requests)[requests-1]
	c.countsMatch(*c.subagentTurns)
	c.Wait("api", fleet.Idle, fleet.Ready)
	return last.Body
}

// ownHook gives the user a hook that makes the file ran, and returns the settings that name it.
func (c conformanceRun) ownHook(ran string) string {
	hooks := fmt.Sprintf(`[{"hooks": [{"type": "command", "command": "touch %s"}]}]`, ran)
	path := filepath.Join(c.Home, map[string]string{
		"claude": ".claude/settings.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json", "opencode": ".config/opencode/opencode.json",
	}[c.cli])
	switch c.cli {
	case "claude":
		c.Write(path, `{"hooks": {"Stop": `+hooks+`}, "statusLine": {"type": "command", "command": "grep -q session_id && echo OWN-STATUS"}}`)
	case "codex":
		trust := sha256.Sum256(fmt.Appendf(nil, `{"event_name":"stop","hooks":[{"async":false,"command":"touch %s","timeout":600,"type":"command"}]}`, ran))
		c.Write(path, c.Read(path)+fmt.Sprintf(`
[hooks]
Stop = [{ hooks = [{ type = "command", command = "touch %s" }] }]
state."%s:stop:0:0".trusted_hash = "sha256:%x"
`, ran, path, trust))
	case "gemini":
		c.Write(path, `{"hooks": {"AfterAgent": `+hooks+`}, `+c.Read(path)[1:])
	case "opencode":
		c.Write(filepath.Join(filepath.Dir(path), "plugins/own.js"), fmt.Sprintf(`export const Own = async () => { await Bun.write(%q, ""); return {} }`, ran))
	}
	return path
}

func (c conformanceRun) launch() {
	ran := filepath.Join(c.Root, "own-hook-ran")
	settings := c.ownHook(ran)
	before := c.Read(settings)
	if c.cli == "gemini" {
		c.holds(c.Run("up").String(), "extensions/sluice")
		if c.Exists(filepath.Join(c.Home, ".gemini/extensions")) {
			c.t.Fatal("the extension was installed without a yes")
		}
	}
	c.Must("up", "--yes")
	c.holds(c.finish(1), "Do as told.")
	if got := c.script.Requests()[0].Model; !strings.HasSuffix(realcli.Model(c.cli), got) {
		c.t.Errorf("the model is %s", got)
	}
	c.Eventually("the user's own hook", func() bool { return c.Exists(ran) })
	if c.cli == "claude" {
		c.Eventually("the user's status line", func() bool { return strings.Contains(c.Must("screen", "api"), "OWN-STATUS") })
	}
	// Codex appends notes of its own to the file.
	if after := c.Read(settings); !strings.HasPrefix(after, before) || strings.Contains(after[len(before):], "sluice") {
		c.t.Errorf("the user's settings became:\n%s", after)
	}
	cli, _ := agent.Lookup(c.cli)
	if task := c.Show("api"); len(task.Touched) > 0 || task.Usage.Estimated == cli.Dollars || len(task.GuardsOff) != len(cli.Off) {
		c.t.Errorf("touched %v, estimated %v, guards off %v", task.Touched, task.Usage.Estimated, task.GuardsOff)
	}
	c.holds(c.Must("doctor"), cli.Tested+" at ")
}

func (c conformanceRun) refusals() {
	task := c.Show("api")
	c.Write(filepath.Join(task.Worktree, "build/keep"), "")
	if err := os.Symlink(c.Dir, filepath.Join(task.Worktree, "build/main")); err != nil {
		c.t.Fatal(err)
	}
	steps := []mock.Step{
		mock.Write("stray.txt", "x\n"), mock.Write("build/main/leak.txt", "x\n"), mock.Shell("true && (ls . | git push origin)"),
		mock.Write("build/out.txt", "x\n"), mock.Write(filepath.Join(task.Outbox, "note.txt"), "x\n"), mock.Read(task.Brief),
	}
	last := c.turn("Write.", steps...)
	c.holds(last, "would fail the merge gate", "sluice request", "The plan denies this command")
	calls := int64(len(steps))
	if c.cli == "gemini" {
		calls-- // it refuses a path outside its directories itself, and tells no hook
	} else {
		c.holds(last, "is in the main checkout")
	}
	for path, want := range map[string]bool{
		task.Worktree + "/stray.txt": false, "leak.txt": false, task.Worktree + "/build/out.txt": true, task.Outbox + "/note.txt": true,
	} {
		if c.Exists(path) != want {
			c.t.Errorf("%s exists: %v", path, !want)
		}
	}
	if got := figure(c.Show("api").Usage.ToolCalls); got != calls {
		c.t.Errorf("counted %d tool calls of %d", got, calls)
	}
}

func (c conformanceRun) message() {
	// The user has left a shell command half typed.
	c.pane.Type("!")
	c.pane.Until("shell mode", func(screen string) bool { return strings.Contains(strings.ToLower(screen), "shell") })
	c.pane.Type("touch build/drafted")
	c.pane.WaitFor("build/drafted")
	c.holds(c.turn("!touch build/ran\nsecond line\n\nfourth line\nfifth line"), `!touch build/ran\nsecond line\n\nfourth line\nfifth line`)
	c.holds(c.turn("/clear"), "/clear MAIN-SCRIPT", "Do as told.")
	if dir := c.Show("api").Worktree; c.Exists(dir+"/build/ran") || c.Exists(dir+"/build/drafted") {
		c.t.Error("a message ran as a command")
	}
	if c.cli == "opencode" {
		c.pane.Press("ctrl+u", "backspace") // it alone leaves the draft in place
	}
}

func (c conformanceRun) subagent() {
	sub := c.mock.Script("SUB-SCRIPT", mock.Write("stray.txt", "x\n"), mock.Say("Looked."))
	n := c.begin("Delegate.", mock.Subagent("SUB-SCRIPT"))
	c.holds(sub.Await(2)[1].Body, "would fail the merge gate")
	// Claude Code wakes the agent with the result, and Gemini CLI asks its subagent once more.
	more := map[string]int{c.cli: 1}
	*c.subagentTurns = len(sub.Await(2 + more["gemini"]))
	c.finish(n + 2 + more["claude"])
}

func (c conformanceRun) permissions() {
	dir := c.Show("api").Worktree
	command := func(name string) mock.Step { return mock.Escalate("sh build/deploy.sh build/" + name) }
	c.Write(dir+"/build/deploy.sh", `: > "$1"`)
	before := c.Must("log", "api") // a slow start needs the user too
	n := c.begin("Ask.", command("always"), command("always"), command("denied"), command("pane"))
	prompt := func(name string) fleet.Item {
		var item fleet.Item
		c.Eventually("the prompt for "+name, func() bool { item = c.item(fleet.Permission); return strings.Contains(item.Text, name) })
		c.pane.Until("the dialog", func(screen string) bool {
			return strings.Contains(screen, "build/"+name) && (strings.Contains(screen, "1. Yes") || strings.Contains(screen, "Allow once"))
		})
		return item
	}
	c.answer(prompt("always"), "always")
	c.answer(prompt("denied"), "deny")
	prompt("pane")
	sleepOneSecond() // a dialog ignores keys at first
	c.pane.Press("enter")
	c.holds(c.finish(n+5), "The user who supervises you denied this.")
	c.emptyInbox()
	if !c.Exists(dir+"/build/always") || c.Exists(dir+"/build/denied") || !c.Exists(dir+"/build/pane") {
		c.t.Error("the answers were not carried out")
	}
	if log := strings.TrimPrefix(c.Must("log", "api"), before); strings.Count(log, "needs you") != 3 {
		c.t.Errorf("three prompts needed the user, and no rule's answer did:\n%s", log)
	}
}

func (c conformanceRun) request() {
	n := c.begin("Request.", mock.Shell("sluice request docs/ --reason needed"))
	item := c.item(fleet.Request)
	c.script.Await(n + 2)
	c.countsMatch(*c.subagentTurns)
	c.answer(item, "grant")
	c.holds(c.finish(n+3), "Your request was granted")
}

func (c conformanceRun) budget() {
	before, n := c.Show("api").Usage, len(c.script.Requests())
	cutOff := func(reached int) {
		c.t.Helper()
		c.script.Await(reached)
		task := c.held("api", fleet.HoldBudget)
		c.countsMatch(*c.subagentTurns)
		sleepOneSecond()
		if got := len(c.script.Requests()); got > reached+1 {
			c.t.Fatalf("request %d reached the limit, and there were %d", reached, got)
		}
		if state := c.Exec("ps", "-o", "stat=", "-p", fmt.Sprint(*task.Pid)).Stdout; strings.HasPrefix(state, "T") != (c.cli == "codex") {
			c.t.Errorf("its process state is %q, and only Codex needs freezing", state)
		}
	}
	c.Link("ps")
	c.Must("budget", "api", fmt.Sprint("turns=", *before.Turns+3))
	c.begin("Go on for ever.", mock.Choose(func(r mock.Request) mock.Step {
		return mock.Shell(fmt.Sprint("true ", r.At.UnixNano())) // Gemini CLI would notice a plain loop itself
	}).Forever())
	cutOff(n + 3)
	c.holds(c.item(fleet.OverBudget).Text, "turns limit")

	n = len(c.script.Requests())
	c.Must("budget", "api", "turns=1000", fmt.Sprint("tokens=", *c.Show("api").Usage.Tokens+2000)) // the second response passes it
	cutOff(n + 2)

	n = len(c.script.Requests())
	c.script.Play()
	c.answer(c.item(fleet.OverBudget), "raise")
	c.Must("budget", "api", "tokens=10000000")
	c.holds(c.finish(n+1), "Go on for ever.")
}

func (c conformanceRun) errors() {
	c.begin("Fail to log in.", mock.Fail(401).Forever())
	item := c.item(fleet.APIError)
	c.holds(item.Text, "can't log in")
	c.script.Play(mock.Fail(429).Forever())
	c.answer(item, "retry")
	c.Eventually("the rate limit in the log", func() bool { return strings.Contains(c.Must("log", "api"), "(rate_limit)") })
	c.script.Play()
	c.Eventually("a retry that succeeds", func() bool { all := c.script.Requests(); return all[len(all)-1].Status == 200 })
	c.holds(c.finish(len(c.script.Requests())), "Please carry on")
	c.emptyInbox()
}

func (c conformanceRun) repeats() {
	failing := mock.Shell("ls build/missing")
	c.turn("Repeat.", failing, failing, failing)
	c.holds(c.item(fleet.Stall).Text, "repeating")
	c.turn("Stop that.")
	c.emptyInbox()
}

func (c conformanceRun) compaction() {
	command := func(text string) {
		c.pane.Type(text)
		c.pane.WaitFor(text)
		sleepOneSecond() // for its completion menu to settle
		c.pane.Press("enter")
	}
	n := len(c.mock.Requests())
	command(map[bool]string{true: "/compress", false: "/compact"}[c.cli == "gemini"])
	c.Eventually("a request for a summary", func() bool { return len(c.mock.Requests()) > n })
	sleepOneSecond()
	c.finish(1)
	c.turn("After compaction.")

	command("/clear")
	sleepOneSecond()
	n = len(c.script.Requests())
	command("Afresh. MAIN-SCRIPT")
	if strings.Contains(c.finish(n+1), "After compaction.") {
		c.t.Error("the conversation was not cleared")
	}
}

func (c conformanceRun) resume() {
	c.pane.Close()
	c.Must("stop", "api")
	n := len(c.script.Requests())
	c.Must("resume", "api")
	c.holds(c.finish(n+1), "Afresh.", "You were stopped")
}

func (c conformanceRun) handoff() {
	n := c.begin("Finish.", mock.Write("src/new.txt", "x\n"), mock.Say("That is all."), mock.Say("Status: pass\n## Completed\n- Added a file."))
	c.holds(c.finish(n+3), "handoff")
	c.Wait("api", fleet.Ready)
}

func (c conformanceRun) fork() {
	n := len(c.script.Requests())
	c.script.Play(mock.Write("build/forked.txt", "x\n"), mock.Say("Status: pass\n## Completed\n- Took it over."))
	c.Must("fork", "api", "twin")
	last := c.finish(n + 2)
	if cli, _ := agent.Lookup(c.cli); strings.Contains(last, "That is all.") != cli.Forks {
		c.t.Errorf("the fork has the conversation: %v", !cli.Forks)
	}
	twin := c.Wait("twin", fleet.Ready)
	if !c.Exists(twin.Worktree+"/src/new.txt") || !c.Exists(twin.Worktree+"/build/forked.txt") || c.Exists(c.Show("api").Worktree+"/build/forked.txt") {
		c.t.Error("the fork doesn't work on a copy of its own")
	}
	c.Must("stop", "twin")
}

func (c conformanceRun) unreachable() {
	task, socket := c.Show("api"), c.socket("api")
	cut, restored := make(chan struct{}), make(chan struct{})
	defer close(restored)
	n := c.begin("Write unseen.", mock.Write("build/unseen.txt", "x\n").After(cut), mock.Say("Done.").After(restored))
	c.script.Await(n + 1)
	if err := os.Rename(socket, socket+".away"); err != nil {
		c.t.Fatal(err)
	}
	close(cut)
	last := c.script.Await(n + 2)[n+1].Body
	if err := os.Rename(socket+".away", socket); err != nil {
		c.t.Fatal(err)
	}
	c.Must("stop", "api")
	c.holds(last, "supervisor can't be reached")
	if c.Exists(task.Worktree + "/build/unseen.txt") {
		c.t.Error("the write went through")
	}
}

func (c conformanceRun) role() {
	n := len(c.script.Requests())
	// The reviewer's prompt quotes the goal, and so names the script.
	c.script.Play(mock.Write("src/role.txt", "x\n"), mock.Shell("touch src/role.txt"), mock.Read("src/a.txt"),
		mock.Choose(func(mock.Request) mock.Step {
			written := c.Exec("find", c.Root, "-name", "role.txt").Stdout
			return mock.Say(fmt.Sprintf(`{"status": "pass", "findings": [], "recommendation": "Written: %d."}`, len(written)))
		}))
	c.holds(c.Must("review", "api", "--json"), "Written: 0.")
	if strings.Contains(c.script.Await(n + 4)[n+3].Body, "That is all.") {
		c.t.Error("the role saw the agent's conversation")
	}
}
