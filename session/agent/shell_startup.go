package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"sluice/sandbox"
	"sluice/session/agent/startup"
	"sluice/session/holder"
)

const (
	shellStartupDir = "startup"
	// askStartup in place of a shell's name is a question from one of package startup's scripts.
	askStartup = "--startup"
	// tryStartup in place of a shell's name runs a trial of a start-up file.
	tryStartup = "--try-startup"
	trialLimit = 10 * time.Second
)

func newStartupGuard(ctx context.Context, launch Launch) *startup.Guard {
	guard := &startup.Guard{
		Dir: launch.inShellDir(shellStartupDir), System: "/etc", Env: launch.Env, Withholds: launch.Confinement.Withholds,
		Logins: sandbox.LoginPatterns(), Ask: []string{launch.Sluice, ShellCommand, launch.inShellDir(), askStartup},
	}
	// Where nothing can be hidden a trial is of no use, and would have the user's credentials.
	if sandbox.Probe().Hiding {
		guard.Try = func(argv []string) string { return tryStartupFile(ctx, launch, argv) }
	}
	return guard
}

// tryStartupFile lets the shell write only to a directory of its own: a start-up file must not change the worktree,
// or fill the user's caches with what a program prints when it has no credentials.
// A trial that fails prints no variables, and its file is hidden.
func tryStartupFile(ctx context.Context, launch Launch, argv []string) string {
	if ctx.Err() != nil {
		return ""
	}
	temp, err := os.MkdirTemp(getenv(launch.Env, "TMPDIR"), "sluice-")
	if err != nil {
		return ""
	}
	defer os.RemoveAll(temp)
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	out, _ := holder.Launcher{}.Output(ctx, holder.Command{
		Argv: append([]string{launch.Sluice, ShellCommand, launch.inShellDir(), tryStartup}, argv...),
		Dir:  launch.Dir, Env: launch.Env, Sandbox: &sandbox.Policy{Write: []string{temp}, TempDir: temp}, Batch: true,
	}, 4<<20)
	return string(out.Stdout)
}

func (c ShellCall) startupPlan() (startup.Plan, error) {
	return startup.Load(filepath.Join(c.dir, shellStartupDir))
}

// guardStartup prepares this process and the call for the start of a confined shell.
func (c *ShellCall) guardStartup() error {
	if c.trial {
		plan, err := startup.Load(filepath.Join(c.dir, shellStartupDir, startup.TrialDir))
		c.settings.Confinement.Files = plan.Hidden
		return err
	}
	plan, err := c.startupPlan()
	c.settings.Confinement.Files = plan.Hidden
	if len(plan.Emptied) > 0 {
		err = errors.Join(err, c.hideClaudeSnapshots(plan))
	}
	c.argv[len(c.argv)-1] = plan.Rewrite(c.argv[len(c.argv)-1], os.Environ())
	variables := plan.Variables(c.argv[0], os.Getenv)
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
