package agent

import "strings"

// CLI is a supported agent CLI: its adapter, and what is known of it before it runs.
type CLI struct {
	Adapter
	Name    string // as a plan names it
	Title   string // as its makers do
	Program string // looked up on PATH; answers --version
	Tested  string // the version that the conformance suite runs
	Install string // the command that installs it

	Dollars bool // it reports what a response cost; otherwise Estimate does
	Forks   bool // it can go on in a copy of a conversation
	// LateHooks says that Began comes only with the first prompt, so silence
	// before one is no sign of trouble.
	LateHooks bool
	// IgnoresHookWait says that it goes back to the model while a hook waits, so
	// whoever holds it in Proceed must freeze it too.
	IgnoresHookWait bool

	Think, Execute string // the tiers' default models; empty is the CLI's own choice

	// Off lists the guards that never work with this CLI.
	Off []Guard
	// Setup is its one-time step, if it has one.
	Setup *Setup

	provider string
	headless headless
}

// Setup is a step that a CLI needs once before it can be governed. It changes
// the user's home, so Do runs only after their yes.
type Setup struct {
	Description string
	// Done reports whether the step was taken for the user whose environment this is.
	Done func(env []string) bool
	Do   func(env []string) error
}

// Guard is one thing that Sluice does for a running agent.
type Guard string

// The guards.
const (
	GuardCounters  Guard = "counters"
	GuardBudget    Guard = "budget"
	GuardWrites    Guard = "write refusal"
	GuardDeny      Guard = "deny rules"
	GuardInbox     Guard = "inbox answers"
	GuardBreaker   Guard = "breaker"
	GuardAllowance Guard = "usage window"
	// GuardFailClosed is the refusal of tool calls while the supervisor can't be reached.
	GuardFailClosed Guard = "fail closed"
)

// Guards lists every guard.
func Guards() []Guard {
	return []Guard{GuardCounters, GuardBudget, GuardWrites, GuardDeny, GuardInbox, GuardBreaker, GuardAllowance, GuardFailClosed}
}

// Names lists the supported CLIs.
func Names() []string { return []string{"claude", "codex", "gemini", "opencode"} }

// Lookup finds a CLI by the name that a plan gives it.
func Lookup(name string) (CLI, bool) {
	switch name {
	case "claude":
		return CLI{
			Adapter: claude{}, headless: claude{},
			Name: name, Title: "Claude Code", Program: "claude", Tested: "2.1.358",
			Install: "npm install -g @anthropic-ai/claude-code",
			Dollars: true, Forks: true, Think: "opus", Execute: "sonnet", provider: "anthropic",
		}, true
	case "codex":
		return CLI{
			Adapter: codex{}, headless: codex{},
			Name: name, Title: "Codex", Program: "codex", Tested: "0.177.3",
			Install: "npm install -g @openai/codex",
			Forks:   true, LateHooks: true, IgnoresHookWait: true, Think: "gpt-6.3-astra", Execute: "gpt-6.1-sol", provider: "openai",
		}, true
	case "gemini":
		return CLI{
			Adapter: gemini{}, headless: gemini{}, Setup: geminiSetup,
			Name: name, Title: "Gemini CLI", Program: "gemini", Tested: "0.72.0",
			Install: "npm install -g @google/gemini-cli",
			Think:   "pro", Execute: "flash", Off: []Guard{GuardAllowance}, provider: "google",
		}, true
	case "opencode":
		return CLI{
			Adapter: opencode{}, headless: opencode{},
			Name: name, Title: "OpenCode", Program: "opencode", Tested: "1.19.5",
			Install: "npm install -g opencode-ai",
			Dollars: true, Forks: true, Off: []Guard{GuardAllowance},
		}, true
	}
	return CLI{}, false
}

// Provider names who serves the model: agents with the same provider share a breaker.
func (c CLI) Provider(model string) string {
	if c.provider != "" {
		return c.provider
	}
	if provider, _, ok := strings.Cut(model, "/"); ok {
		return provider
	}
	return c.Name
}
