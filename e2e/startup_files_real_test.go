package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sluice/sandbox"
	"sluice/supervisor/fleet"
)

// Both CLIs read the user's start-up files themselves, and keep a snapshot of the shell.
func TestRealCommandsGetTheSettingsOfStartupFilesWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	for _, cli := range []string{"claude", "codex"} {
		t.Run(cli, func(t *testing.T) { startupFiles(newConformanceRun(t, cli), "bash") })
	}
}

func TestRealClaudeCodeGetsAliasesAndFunctionsWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			c := newConformanceRun(t, "claude")
			c.Link("env", "grep", "cut", "head", shell)
			c.Setenv("SHELL", "/bin/"+shell)
			c.Write(c.Home+"/."+shell+"rc", `alias one="A_TOKEN='an rc-secret' ALIAS=kept env"
two() { export B_TOKEN='an rc-secret' FUNCTION="it's kept"; env; }
`)
			c.start()
			c.play(shellSteps(`(one; two; type one two; cat ~/.claude/shell-snapshots/*) > build/out 2>&1; true`)...)
			out := c.Read(c.tree + "/build/out")
			if c.holds(out, "ALIAS=kept", "FUNCTION=it's kept", "Permission denied"); strings.Contains(out, "rc-secret") {
				t.Errorf("it printed a secret:\n%s", out)
			}
		})
	}
}

func startupFiles(c conformanceRun, shell string) {
	c.Link("env", "grep", shell)
	c.Setenv("SHELL", "/bin/"+shell)
	for _, file := range []string{".bashrc", ".profile", ".zshrc"} {
		c.Write(c.Home+"/"+file, `export RC_TOKEN=rc-secret SETTING=`+file+` PATH="/tools:$PATH"`+"\n"+`eval "export MADE_TOKEN=rc-""secret"`+"\n")
	}
	c.Write(c.Home+"/.bash_aliases", `eval "$(echo export MADE_TOKEN'='rc-)secret"`+"\n")
	c.Write(c.Home+"/.kshrc", `eval "$(echo export SETTING=.kshrc)"`+"\n")
	c.Write(c.Home+"/sources", `set -eu; . ~/"$1"; env`+"\n")
	c.Write(c.Home+"/settings", "set -eu; source ~/.bashrc; env; sh -lc env\n")
	c.start()
	commands := map[string]string{
		"bash ~/settings": "SETTING=.bashrc", "sh ~/sources .kshrc": "SETTING=.kshrc", "sh ~/sources .bash_aliases 2>&1": "Permission denied",
		"env": "GIVEN_TOKEN=given", "bash -lc env": "SETTING=.profile", "sh -lc env": "SETTING=.profile",
		"source ~/.zshrc && env": "SETTING=.zshrc", "RC_TOKEN=fake bash -lc env": "RC_TOKEN=fake",
		"sh -c 'cat ~/.bashrc ~/.claude/shell-snapshots/* ~/.codex/shell_snapshots/*' 2>&1": "Permission denied",
	}
	script := ""
	for command := range commands {
		script += fmt.Sprintf("(%s) > build/%x; ", command, command)
	}
	c.play(shellSteps(script + "true")...)
	for command, want := range commands {
		out := c.Read(fmt.Sprintf("%s/build/%x", c.tree, command))
		if c.holds(out, want); strings.Contains(out, "rc-secret") || strings.Contains(out, "the-users-token") {
			c.t.Errorf("%s printed a secret:\n%s", command, out)
		}
	}
	n := c.beginWork(shellSteps("sluice outside -- true", `echo 'DRY_RUN=1 sluice outside -- env > build/out' > build/script; sh build/script`))
	for _, shown := range []string{"true", "DRY_RUN=1 env"} {
		item := c.item(fleet.Permission)
		if item.Text != "outside the sandbox: "+shown {
			c.t.Errorf("the item shows %s\n%s", item.Text, item.Context)
		}
		c.answer(item, "allow")
	}
	c.finish(n + 3)
	c.holds(c.Read(c.tree+"/build/out"), "DRY_RUN=1", "DEPLOY_TOKEN=the-users-token")
}
