package agent

import (
	"errors"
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

// afterStartupScript is what a shell runs once it has read the user's files.
func (c ShellCall) afterStartupScript(language, process string) (string, error) {
	plan, err := c.startupPlan()
	exported, _ := io.ReadAll(os.Stdin) // without it, a secret is still taken away
	return plan.After(language, process, string(exported), os.Environ(), c.settings.Confinement.Environ), err
}
