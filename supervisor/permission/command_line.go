package permission

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"sluice/plain"
	"sluice/plan"
	"sluice/sandbox"
	"sluice/session"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// commandLine is the command of `sluice outside`, with what the agent has done to its variables.
type commandLine struct {
	agent.Changes
	argv []string
}

func (c *Checker) commandLine(req api.RunRequest) commandLine {
	line := commandLine{argv: req.Argv}
	if req.Env != nil {
		cli, _ := fleet.CLI(c.Store.Task(c.Launch.Task).Spec)
		line.Changes = agent.ChangedVariables(cli.Name, session.TerminalEnv(c.Launch.Env), req.Env)
	}
	for ; len(line.argv) > 0 && isAssignment(line.argv[0]); line.argv = line.argv[1:] {
		line.Set = agent.Changes{Set: line.argv[:1]}.Apply(line.Set)
	}
	return line
}

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && syntax.ValidName(name)
}

// String writes it as a shell would read it.
func (l commandLine) String() string {
	var words []string
	if len(l.Unset) > 0 || slices.ContainsFunc(l.Set, func(entry string) bool { return !isAssignment(entry) }) {
		words = append(words, "env")
	}
	for _, name := range l.Unset {
		words = append(words, "-u", name)
	}
	for _, entry := range l.Set {
		name, value, _ := strings.Cut(entry, "=")
		if !syntax.ValidName(name) {
			name = string(plain.Word(name))
		}
		words = append(words, name+"="+string(plain.Word(value)))
	}
	return strings.Join(append(words, plan.Quote(l.argv)), " ")
}

func (l commandLine) names() (names []string) {
	for _, entry := range l.Set {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return append(names, l.Unset...)
}

// withValues returns it with other values, for showing.
func (l commandLine) withValues(shown func(name, value string) string) commandLine {
	l.Set = slices.Clone(l.Set)
	for i, entry := range l.Set {
		name, value, _ := strings.Cut(entry, "=")
		l.Set[i] = name + "=" + shown(name, value)
	}
	return l
}

// passwordInValue leaves the host of an address or a connection string for the user to check.
var passwordInValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(://[^/@\s:]*:)[^/@\s]+(@)|(\b(?:password|pwd|accountkey|sharedaccesskey|token)=)[^\s;&]+`)
})

// mask also hides a secret that the task was not given. It comes before quoting, after which a known one may not be found.
func (c *Checker) mask(name, value string) string {
	const shortest = 8 // of a credential; less is a setting, such as SKIP_TOKEN=1
	if sandbox.MayNameSecret(name) && len(value) >= shortest {
		return strings.Repeat("*", shortest)
	}
	return c.Hide(passwordInValue().ReplaceAllString(value, "${1}${3}"+strings.Repeat("*", shortest)+"${2}"))
}
