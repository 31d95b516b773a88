package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sluice/safe"
	"sluice/sandbox"
	"sluice/session/agent/wrapper"
)

// Inside a sandbox, each CLI starts its commands through `sluice agent-shell`, which gives a
// command the access that was decided for it. The decision travels in a file that the
// agent can't write, named after the command's text, because Codex's own sandbox reaches no socket.
const (
	shellSettingsFile = "settings.json"
	shellCommandsDir  = "commands"
	shellBinDir       = "bin"
)

// Access is how one shell command runs inside the sandbox.
type Access string

// The kinds of access.
const (
	AccessFull     Access = ""         // with all that the agent has
	AccessConfined Access = "confined" // without credentials or other programs' sockets
	// AccessSupervised is for a command that needs a yes, or leaves the sandbox: the supervisor is asked as it starts.
	AccessSupervised Access = "supervised"
)

// shellSettings is what `sluice agent-shell` knows of a run.
type shellSettings struct {
	CLI    string `json:"cli"`
	Outbox string `json:"outbox"`
	// Unknown is the access of a command that no hook announced.
	Unknown     Access              `json:"unknown"`
	Confinement sandbox.Confinement `json:"confinement"`
	// Policy is set where the CLI itself is not under it.
	Policy *sandbox.Policy `json:"policy,omitempty"`
	// Prefix is the user's own wrapper for Claude Code's commands.
	Prefix string `json:"prefix,omitempty"`
}

// decided is the file of one command.
type decided struct {
	Command string `json:"command"`
	Access  Access `json:"access"`
}

// wrapsCommands reports whether commands differ in their access. In bypass mode they all have the agent's.
func (l Launch) wrapsCommands() bool { return l.Sandbox != nil && l.Mode != ModeBypass }

// inShellDir is a path in the directory that `sluice agent-shell` reads.
func (l Launch) inShellDir(names ...string) string {
	return filepath.Join(l.Scratch, "shell", filepath.Join(names...))
}

// installShell writes the settings, and under each name a script that leads to `sluice agent-shell` after running first.
func (r *run) installShell(settings shellSettings, first string, names ...string) error {
	launch := r.launch
	if launch.Mode != ModeAsk {
		settings.Unknown = AccessConfined
	}
	settings.Confinement, settings.Outbox = launch.Confinement, launch.Outbox
	err := errors.Join(os.RemoveAll(launch.inShellDir()),
		os.MkdirAll(launch.inShellDir(shellCommandsDir), 0o700), os.MkdirAll(launch.inShellDir(shellBinDir), 0o700),
		os.WriteFile(launch.inShellDir(shellSettingsFile), encode(settings), 0o600))
	if settings.Unknown == AccessConfined {
		// The CLI takes far longer to start. A failure is reported when a command is checked.
		safe.Go("reading the shell's start-up files", func() { _ = r.startup.Refresh(r.ctx) })
	}
	for _, name := range names {
		script := fmt.Sprintf("#!/bin/sh\n%s\nexec %s "+ShellCommand+" %s %s \"$@\"\n",
			first, shellWord(launch.Sluice), shellWord(launch.inShellDir()), name)
		err = errors.Join(err, os.WriteFile(launch.inShellDir(shellBinDir, name), []byte(script), 0o700))
	}
	return err
}

// checkTool asks the host about a call, and leaves word for `sluice agent-shell` of how its command is to run.
func (r *run) checkTool(call ToolCall) Verdict {
	verdict := r.host.Tool(call)
	if call.Command == "" || verdict.Refusal != "" || !r.launch.wrapsCommands() {
		return verdict
	}
	if verdict.Access == AccessConfined {
		if err := r.startup.Refresh(r.ctx); err != nil {
			return unprepared(err)
		}
	}
	// Gemini CLI takes the script out of "bash -c" before it runs it.
	for _, text := range []string{call.Command, innerScript(call.Command)} {
		path := r.launch.inShellDir(shellCommandsDir, commandKey(text))
		var err error
		if verdict.Access == AccessConfined && !call.rewritten {
			err = os.Remove(path) // that is the default, and a full disk can't fail it
		} else if text != "" {
			err = replaceFile(path, encode(decided{call.Command, verdict.Access}))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return unprepared(err)
		}
	}
	return verdict
}

func unprepared(err error) Verdict {
	return Verdict{Refusal: "Sluice couldn't prepare this command, so it was refused: " + err.Error()}
}

func commandKey(command string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(strings.TrimSpace(command))))
}

// shellWord quotes text for any POSIX shell.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// shellCalls returns the programs that a script runs, each with its arguments. A word that has an expansion is empty.
func shellCalls(script string) (calls [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, arg := range call.Args {
				words[i], _ = wrapper.Literal(arg)
			}
			calls = append(calls, words)
		}
	}
	return calls
}

// innerScript returns SCRIPT if a command is just "sh -c SCRIPT".
func innerScript(command string) string {
	if !strings.Contains(command, "sh -") {
		return ""
	}
	if calls := shellCalls(command); len(calls) == 1 && len(calls[0]) == 3 && strings.HasSuffix(calls[0][0], "sh") {
		return calls[0][2]
	}
	return ""
}

// replaceFile replaces the file whole, since an earlier command may be reading it.
func replaceFile(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
