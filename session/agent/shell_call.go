package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ShellCommand is the hidden command through which a CLI starts a shell.
const ShellCommand = "agent-shell"

// ShellCall is one start of `sluice agent-shell` by a CLI. It lives in that process, not in the supervisor.
type ShellCall struct {
	Command string // as the hook announced it
	Access  Access
	// Offline says that the CLI's own sandbox keeps the command from the network.
	Offline bool
	Outbox  string

	dir      string
	settings shellSettings
	argv     []string // the shell that the CLI meant to start
	shell    string   // for a command without argv; empty is the user's
	answer   string   // for a shell that has started already, in place of argv
	trial    bool     // argv tries a start-up file
}

// ReadShellCall finds what was decided for the command in args. dir and name come from the script that installShell wrote.
func ReadShellCall(dir, name string, args []string) (ShellCall, error) {
	c := ShellCall{dir: dir}
	if err := readJSON(filepath.Join(dir, shellSettingsFile), &c.settings); err != nil {
		return c, err
	}
	c.Outbox = c.settings.Outbox
	switch name {
	case tryStartup:
		c.trial, c.settings.Prefix = true, ""
		c.settings.Policy, c.Access, c.argv = nil, AccessConfined, args
		return c, nil
	case askStartup:
		plan, err := c.startupPlan()
		c.answer = plan.Answer(args, os.Stdin, os.Environ(), c.settings.Confinement.Environ)
		return c, err
	}
	// What the command starts finds the real shell.
	ours := filepath.Join(dir, shellBinDir)
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool { return entry == ours })
	if err := os.Setenv("PATH", strings.Join(path, string(filepath.ListSeparator))); err != nil {
		return c, err
	}
	script := ""
	if len(args) > 0 {
		script = args[len(args)-1]
	}
	cli, ok := Lookup(c.settings.CLI)
	if !ok {
		return c, fmt.Errorf("%q is not a supported CLI", c.settings.CLI)
	}
	key := cli.shell.startShell(&c, name, script, args)
	found := decided{c.Command, c.settings.Unknown}
	if err := readJSON(filepath.Join(dir, shellCommandsDir, cmp.Or(key, commandKey(c.Command))), &found); err != nil && c.argv == nil {
		return c, err
	}
	if c.Command, c.Access = found.Command, found.Access; c.argv == nil {
		c.argv = []string{cmp.Or(c.shell, usersShell(os.Getenv("SHELL"))), "-c", c.Command}
	}
	return c, nil
}

// shellStarter knows how a CLI starts its shell. script is the last of args. It either fills
// in the call's Command and argv, or returns the key of a command that only its file has.
type shellStarter interface {
	startShell(c *ShellCall, name, script string, args []string) (key string)
}

func (claude) startShell(c *ShellCall, _, script string, _ []string) string {
	c.Command, c.argv = claudeCommand(script), []string{usersShell(os.Getenv("SHELL")), "-c", script}
	return ""
}

func (codex) startShell(c *ShellCall, _, script string, _ []string) string {
	c.Offline = os.Getenv("CODEX_SANDBOX_NETWORK_DISABLED") != ""
	return filepath.Base(script)
}

func (gemini) startShell(c *ShellCall, name, script string, args []string) string {
	c.Command, c.argv = geminiCommand(script), append([]string{name}, args...)
	return ""
}

func (opencode) startShell(c *ShellCall, _, script string, args []string) string {
	c.Command, c.argv = script, append([]string{usersShell(os.Getenv(opencodeShellVariable))}, args...)
	return ""
}

// lineWrapper is the script that withWrapperLine names.
const lineWrapper = "run"

// withWrapperLine puts a line before a command that hands it to `sluice agent-shell`, for a CLI with no setting for its shell.
// The command's own text never runs, and stays so that the user and their own rules for the CLI see it.
func (r *run) withWrapperLine(command string) string {
	return "exec " + shellWord(r.launch.inShellDir(shellBinDir, lineWrapper)) + " " + commandKey(command) + "\n" + command
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// usersShell returns preferred if it reads the commands that models write, or else a shell that does.
func usersShell(preferred string) string {
	if name := filepath.Base(preferred); name == "bash" || name == "zsh" {
		return preferred
	}
	path, _ := exec.LookPath("bash")
	return cmp.Or(path, "/bin/sh")
}

// Exec replaces this process with the shell, and returns only if it can't, or has answered a shell's startup file.
func (c ShellCall) Exec() error {
	if c.argv == nil {
		_, err := os.Stdout.WriteString(c.answer)
		return err
	}
	path, err := exec.LookPath(c.argv[0])
	if err != nil {
		return err
	}
	env := os.Environ()
	if c.Access == AccessConfined {
		if err := c.guardStartup(); err != nil {
			return err
		}
		if env, err = c.settings.Confinement.Enter(os.Environ()); err != nil {
			return err
		}
	}
	if c.settings.Prefix != "" {
		c.argv[2] = claudePrefixed(c.settings.Prefix, c.argv[2])
	}
	// Seatbelt doesn't nest, and Codex's profile has the same paths.
	if policy := c.settings.Policy; policy != nil && os.Getenv("CODEX_SANDBOX") != "seatbelt" {
		return policy.Exec(path, c.argv, withStartNoted(env))
	}
	return syscall.Exec(path, c.argv, withStartNoted(env))
}

// claudeCommand takes the model's command out of the script that Claude Code puts round it.
func claudeCommand(script string) string {
	for _, words := range slices.Backward(shellCalls(script)) {
		if len(words) > 1 && words[0] == "eval" {
			return words[1]
		}
	}
	return ""
}

// claudePrefixed puts the user's wrapper before a script as Claude Code does: a program, and perhaps options.
func claudePrefixed(prefix, script string) string {
	program, options := prefix, ""
	if at := strings.LastIndex(prefix, " -"); at > 0 {
		program, options = prefix[:at], prefix[at:]
	}
	return shellWord(program) + options + " " + shellWord(script)
}

// geminiCommand takes the model's command out of the script that Gemini CLI puts round it.
func geminiCommand(script string) string {
	_, rest, _ := strings.Cut(script, "' EXIT\n")
	return rest[:max(0, strings.LastIndex(rest, "\n)\n"))]
}
