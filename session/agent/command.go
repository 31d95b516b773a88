package agent

import (
	"context"
	"io"
	"strings"

	"sluice/plain"
	"sluice/sandbox"
)

// Command is the adapter for any other program. "{brief}" in an argument
// becomes the brief's path. It has no hooks and reports nothing.
func Command(argv []string) Adapter { return command(argv) }

type command []string

func (c command) Start(launch Launch, _ Host) (Run, error) {
	argv := make([]string, len(c))
	for i, arg := range c {
		argv[i] = strings.ReplaceAll(arg, "{brief}", launch.Brief)
	}
	return commandRun{append(argv, launch.Args...), launch.Env, launch.Terminal, launch.Sandbox}, nil
}

type commandRun struct {
	argv, env []string
	terminal  Terminal
	sandbox   *sandbox.Policy
}

func (c commandRun) Command() (argv, env []string)                      { return c.argv, c.env }
func (c commandRun) Sandbox() *sandbox.Policy                           { return c.sandbox }
func (commandRun) Hook(context.Context, string, []byte) ([]byte, error) { return nil, nil }
func (commandRun) Signal(int, string)                                   {}
func (commandRun) Close()                                               {}

// Send pastes where the program understands a paste. Otherwise it types one
// line, because each line would be read as a message of its own.
func (c commandRun) Send(_ context.Context, text string) error {
	message := strings.TrimSpace(plain.Text(text))
	if strings.HasPrefix(message, "!") || strings.HasPrefix(message, "/") {
		message = asMessage(message)
	}
	if c.terminal.BracketedPaste() {
		message = paste(message)
	} else {
		message = strings.NewReplacer("\n", " ", "\t", " ").Replace(message)
	}
	_, err := io.WriteString(c.terminal, message+"\r")
	return err
}
