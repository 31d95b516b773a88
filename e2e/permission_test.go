package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sluice/sandbox"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// announce makes the hook call before a command, and prompt the one for its dialog, whose answer comes later.
func (s hookFixture) announce(command string) string {
	return s.hook("PreToolUse", s.tool("Bash", "command", command))
}

func (s hookFixture) prompt(command string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- s.hook("PermissionRequest", s.tool("Bash", "command", command)) }()
	return answer
}

// start runs a command through the prefix that Sluice gave Claude Code, in a script like Claude Code's.
func (s hookFixture) start(command string) <-chan rig.Result {
	var settings struct{ Env map[string]string }
	scratch := api.Home(filepath.Dir(filepath.Dir(s.Show(s.name).Outbox))).Scratch(fleet.Key(s.name))
	if err := json.Unmarshal([]byte(s.Read(scratch+"/claude-settings.json")), &settings); err != nil {
		s.t.Fatal(err)
	}
	script := "eval '" + strings.ReplaceAll(command, "'", `'"'"'`) + "' < /dev/null && pwd -P >| /dev/null"
	result := make(chan rig.Result, 1)
	go func() { result <- s.In(s.worktree).Exec(settings.Env["CLAUDE_CODE_SHELL_PREFIX"], script) }()
	return result
}

func TestSandboxRunsACommandWithProcessSubstitution(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, "")
	g.CloseSandbox()
	agent := g.hookFixture("api", "--agent", "claude")
	const command = "cat <(sh -c 'echo substituted')"
	if verdict := agent.announce(command); strings.Contains(verdict, `"deny"`) {
		t.Errorf("the hook answered %s", verdict)
	}
	g.holds((<-agent.start(command)).Stdout, "substituted")
}

func TestAListedCommandNeverStartsWithoutItsOwnYes(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, "")
	g.CloseSandbox()
	g.Setenv("FORGE_TOKEN", "the-users-token")
	g.Program("gh", `echo "gh $1 with ${FORGE_TOKEN:-nothing}"`)
	agent := g.hookFixture("api", "--agent", "claude")
	g.holds((<-agent.start("gh unannounced")).Stdout, "with nothing")

	const command = "gh pr view 3 | tail -1"
	g.holds(agent.announce(command), `"ask"`, "outside the sandbox")
	unasked := agent.start(command) // as if the user's own settings had allowed it
	g.answer(g.item(fleet.Permission), "deny")
	g.holds((<-unasked).String(), "denied this")

	agent.announce(command)
	answer := agent.prompt(command)
	g.answer(g.item(fleet.Permission), "allow")
	g.holds(<-answer, `"allow"`)
	g.holds((<-agent.start(command)).Stdout, "gh pr with the-users-token")

	again := agent.start(command)
	item := g.item(fleet.Permission)
	g.holds(g.Must("inbox"), "always allow gh pr view *")
	g.answer(item, "always")
	g.holds((<-again).Stdout, "with the-users-token")
	agent.announce("gh pr view 4")
	g.holds((<-agent.start("gh pr view 4")).Stdout, "with the-users-token")

	g.Must("down")
	g.holds(g.Must("rules"), "pattern, outside the sandbox", "gh pr view *")
	g.Fails(2, "not a saved rule", "rules", "--remove", "2")
	g.Must("rules", "--remove", "1")
	g.Must("down")
	g.holds(g.Must("rules"), "No rules")
}

func TestAYesInThePaneCountsForAListedCommand(t *testing.T) {
	t.Parallel()
	g := newAgentFixture(t, "")
	g.CloseSandbox()
	g.Program("gh", `echo x > ~/written`)
	agent := g.hookFixture("api", "--agent", "claude")
	agent.announce("gh auth login")
	answer := agent.prompt("gh auth login")
	item := g.item(fleet.Permission)
	pane := g.Terminal(120, 40)
	pane.WaitFor("api")
	pane.Press("enter")
	pane.WaitFor("keys go to api")
	pane.Type("yes-in-pane")
	g.WaitScreen("api", "yes-in-pane")
	if result := <-agent.start("gh auth login"); !g.Exists(g.Home + "/written") {
		t.Errorf("it did not run outside: %s", result)
	}
	g.Must("answer", strconv.Itoa(item.ID), "deny")
	<-answer
}

func TestOnlyASandboxLetsACommandGoAheadUnasked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ plan, settings string }{
		"disabled":                 {plan: "sandbox.enabled = false"},
		"ask mode":                 {plan: "permissions = 'ask'"},
		"the user's rule for that": {settings: `{"permissions": {"ask": ["Bash(pnpm test:*)"]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newAgentFixture(t, c.plan)
			g.Write(g.Home+"/.claude/settings.json", c.settings)
			agent := g.hookFixture("api", "--agent", "claude")
			answer := agent.prompt("pnpm test --run a")
			item := g.item(fleet.Permission)
			g.holds(item.Choices[1].Label, "pnpm test *")
			g.answer(item, "always")
			g.holds(<-answer, `"allow"`)
			g.holds(<-agent.prompt("pnpm test b"), `"allow"`)
		})
	}
}

func TestAnOrdinaryCommandGetsItsRegistriesButNotTheirLogins(t *testing.T) {
	t.Parallel()
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	g := newAgentFixture(t, "")
	g.Link("node", "npm")
	g.CloseSandbox()
	g.Write(g.Home+"/.npmrc", "@acme:registry=https://npm.acme.test/feed@Local/\r\n//npm.acme.test/:_authToken=saved-4711\r\n")
	g.Write(g.Home+"/.gem/credentials", ":rubygems_api_key: saved-4711\n")
	g.Write(g.Home+"/.m2/settings.xml", "<settings>a mirror</settings>\n")
	agent := g.hookFixture("api", "--agent", "claude")
	const command = `npm config get @acme:registry; cat ~/.npmrc "$npm_config_userconfig" ~/.gem/credentials ~/.m2/settings.xml`
	agent.announce(command)
	said := (<-agent.start(command)).String()
	g.holds(said, "https://npm.acme.test/feed@Local/\n", "a mirror", ".npmrc: Permission denied", "credentials: Permission denied")
	if strings.Contains(said, "saved-4711") {
		t.Errorf("a login was read: %s", said)
	}
}

func TestAToolWithASavedLoginBuildsUnaskedAndAsksOnceARegistryRefuses(t *testing.T) {
	t.Parallel()
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer saved-4711" { // npm's own doesn't admit to a private package either
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `{"name": "@acme/ui", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "@acme/ui", "version": "1.0.0"}}}`)
	}))
	defer registry.Close()
	g := newAgentFixture(t, "")
	g.Link("node", "npm", "yarn")
	g.CloseSandbox()
	g.Setenv("npm_config_registry", registry.URL)
	g.Write(g.Home+"/.npmrc", strings.TrimPrefix(registry.URL, "http:")+"/:_authToken=saved-4711\nupdate-notifier=false\n")
	g.Write(g.Home+"/.gradle/gradle.properties", "org.gradle.jvmargs=-Xmx2g\nossrhPassword=saved-4711\n")
	g.Write(g.Home+"/.gradle/init.gradle", "the user's script\n")
	agent := g.hookFixture("api", "--agent", "claude")
	g.Write(agent.worktree+"/package.json", `{"private": true, "scripts": {"test": "cat $GRADLE_USER_HOME/*.*; yarn config list"}}`)

	if verdict := agent.announce("yarn test"); strings.Contains(verdict, `"ask"`) {
		t.Errorf("a test asks: %s", verdict)
	}
	said := (<-agent.start("yarn test")).String()
	g.holds(said, "-Xmx2g\nossrhPassword=\n", "the user's script", "update-notifier")
	if strings.Contains(said, "saved-4711") {
		t.Errorf("a login was read: %s", said)
	}

	const install = "npm install --package-lock-only --no-audit @acme/ui 2>&1 | tail -20"
	agent.announce(install)
	result := agent.start(install)
	item := g.item(fleet.Permission)
	g.holds(item.Context, "refused it without your login")
	g.answer(item, "allow")
	<-result
	g.holds(g.Read(agent.worktree+"/package-lock.json"), "node_modules/@acme/ui")
}
