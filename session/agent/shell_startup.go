package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"sluice/session/agent/startup"
)

const (
	shellStartupDir = "startup"
	// afterStartup in place of a shell's name is the call that a shell makes once it has read the user's start-up files.
	afterStartup = "--after-startup"
)

func newStartupGuard(launch Launch) *startup.Guard {
	return &startup.Guard{
		Dir: launch.inShellDir(shellStartupDir), System: "/etc", Env: launch.Env, Withholds: launch.Confinement.Withholds,
		After: []string{launch.Sluice, ShellCommand, launch.inShellDir(), afterStartup},
	}
}

func (c ShellCall) startupPlan() (startup.Plan, error) {
	return startup.Load(filepath.Join(c.dir, shellStartupDir))
}

// guardStartup prepares this process and the call for the start of a confined shell.
func (c *ShellCall) guardStartup() error {
	plan, err := c.startupPlan()
	c.settings.Confinement.Files = plan.Hidden
	if len(plan.Emptied) > 0 {
		err = errors.Join(err, c.hideClaudeSnapshots(plan))
	}
	c.argv[len(c.argv)-1] = plan.Rewrite(c.argv[len(c.argv)-1], os.Environ())
	variables := plan.Variables(os.Getenv)
	// The outermost bash reads ~/.bashrc too, if SSH_CLIENT is set or its input is a socket, as Node's pipes are.
	if level, _ := strconv.Atoi(os.Getenv("SHLVL")); level < 1 {
		variables = append(variables, "SHLVL=1")
	}
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// hideClaudeSnapshots hides Claude Code's copies of the user's aliases and functions, and gives a command of its own one without secrets.
// The supervisor can't prepare that, because the snapshot may not be written until the command starts.
func (c *ShellCall) hideClaudeSnapshots(plan startup.Plan) error {
	dir, script := filepath.Join(claudeHome(os.Environ()), "shell-snapshots"), &c.argv[len(c.argv)-1]
	if c.settings.CLI == "claude" {
		first, rest, _ := strings.Cut(*script, " 2>/dev/null")
		calls := shellCalls(first)
		if len(calls) != 1 || len(calls[0]) != 2 || calls[0][0] != "source" {
			return nil
		}
		path := calls[0][1]
		text, _ := os.ReadFile(path) // Claude Code goes on without it too
		cleaned := plan.Snapshot(string(text), c.settings.Confinement.Withholds)
		if cleaned == string(text) {
			return nil
		}
		copied := filepath.Join(os.TempDir(), "sluice-"+filepath.Base(path))
		if err := replaceFile(copied, []byte(cleaned)); err != nil {
			return fmt.Errorf("copying Claude Code's shell snapshot without its secrets: %w", err)
		}
		dir, *script = filepath.Dir(path), "source "+shellWord(copied)+" 2>/dev/null"+rest
	}
	c.settings.Confinement.Files = append(c.settings.Confinement.Files, dir)
	return nil
}

// afterStartupScript is what a shell runs once it has read the user's files.
func (c ShellCall) afterStartupScript(language, process string) (string, error) {
	plan, err := c.startupPlan()
	exported, _ := io.ReadAll(os.Stdin) // without it, a secret is still taken away
	return plan.After(language, process, string(exported), os.Environ(), c.settings.Confinement.Environ), err
}
