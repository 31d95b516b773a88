package agent

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// startVariable has short digests of the variables with which `sluice agent-shell` started a command.
// What differs from them is the agent's doing, and not that of its CLI or of the confinement.
const startVariable = "SLUICE_COMMAND_VARIABLES"

// shellsOwn are the variables that shells set or unset for themselves, and those that Sluice adds as it starts an agent or a command.
const shellsOwn = `PWD OLDPWD SHLVL _ PS1 PS2 LOGNAME LINES COLUMNS __CF_USER_TEXT_ENCODING
	SLUICE_TREE_* SLUICE_USERS_* ` + startVariable + " " + EnvModel

// setByCLI serves where commands don't start through `sluice agent-shell`, as in bypass mode.
// It is what each CLI and its adapter set for them, as NAME or NAME=value, in which * stands for anything.
// PATH+=DIR is a directory that it adds, and -NAME a variable that it removes.
var setByCLI = map[string]string{
	"claude": `CLAUDECODE CLAUDE_CODE_* CLAUDE_PID CLAUDE_EFFORT AI_AGENT GIT_EDITOR=true COREPACK_ENABLE_AUTO_PIN=0 NoDefaultCurrentDirectoryInExePath=1
		SHELL=*/bash SHELL=*/zsh SLUICE_STATUS_LINE -OTEL_* -CLAUDE_CODE_*`,
	"codex": `CODEX_CI CODEX_*_ID CODEX_VERSION CODEX_MANAGED_* CODEX_SANDBOX* CODEX_APPLY_PATCH_*
		PAGER=cat GIT_PAGER=cat GH_PAGER=cat NO_COLOR=1 COLORTERM= TERM=dumb LANG=C.UTF-8 LC_CTYPE=C.UTF-8 LC_ALL=C.UTF-8
		PATH+=*/codex-path PATH+=*/codex-arg0*`,
	"gemini": `GEMINI_CLI GEMINI_CLI_IN_SHELL GEMINI_CLI_TRUSTED_FOLDERS_PATH GEMINI_TELEMETRY_* SLUICE_GEMINI_*
		PAGER=cat GIT_PAGER=cat DISPLAY= DBUS_SESSION_BUS_ADDRESS= GH_PROMPT_DISABLED=1
		GIT_CONFIG_SYSTEM=/dev/null GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_COUNT=7 GIT_CONFIG_KEY_0=credential.helper
		GIT_CONFIG_KEY_1=core.fsmonitor GIT_CONFIG_KEY_2=core.hooksPath GIT_CONFIG_KEY_3=core.sshCommand GIT_CONFIG_KEY_4=core.pager
		GIT_CONFIG_KEY_5=core.editor GIT_CONFIG_KEY_6=sequence.editor GIT_CONFIG_VALUE_0= GIT_CONFIG_VALUE_1= GIT_CONFIG_VALUE_2=
		GIT_CONFIG_VALUE_3= GIT_CONFIG_VALUE_4=cat GIT_CONFIG_VALUE_5= GIT_CONFIG_VALUE_6= GCM_INTERACTIVE=never ` + noGitPrompts,
	"opencode": `OPENCODE=1 OPENCODE_PID OPENCODE_CONFIG_CONTENT SLUICE_OPENCODE* AGENT=1 npm_config_user_agent`,
	"copilot": `COPILOT_CLI* COPILOT_LOADER_PID COPILOT_AGENT_SESSION_ID -COPILOT_*
		GIT_OPTIONAL_LOCKS=0 GIT_CONFIG_COUNT=3 GIT_CONFIG_KEY_0=safe.bareRepository GIT_CONFIG_VALUE_0=explicit
		GIT_CONFIG_KEY_1=credential.interactive GIT_CONFIG_VALUE_1=never GIT_CONFIG_KEY_2=core.fsmonitor GIT_CONFIG_VALUE_2=false
		PATH+=*/copilot/pkg/* PATH+=/usr/*bin PATH+=/usr/*games PATH+=/bin PATH+=/sbin GCM_INTERACTIVE=Never ` + noGitPrompts,
	"pi":   `PI_SESSION_* PI_PROVIDER PI_MODEL PI_REASONING_LEVEL PI_CODING_AGENT PI_SKIP_VERSION_CHECK SLUICE_PI* AI_AGENT PATH+=*/agent/bin`,
	"qwen": `QWEN_CODE* QWEN_DEBUG_LOG_FILE=1 TERM=xterm PAGER=cat GIT_PAGER=cat`,
}

const noGitPrompts = "GIT_TERMINAL_PROMPT=0 GIT_ASKPASS= SSH_ASKPASS="

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:6]
}

// withStartNoted returns the environment for a command's shell.
func withStartNoted(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, startVariable+"=") })
	var digests strings.Builder
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		digests.WriteString("." + digest(name) + digest(value))
	}
	return append(env, startVariable+"="+digests.String())
}

// Changes is what an agent has done to the variables that its task's commands get.
type Changes struct {
	Set   []string // as NAME=value
	Unset []string
}

// ChangedVariables compares the environment of a process in an agent's command with the task's.
// cli is the name of the agent's CLI, or "" for a custom agent.
func ChangedVariables(cli string, task, env []string) (changes Changes) {
	given, now := byName(task), byName(env)
	start, noted := now[startVariable]
	known := strings.Fields(shellsOwn)
	if !noted {
		known = append(known, strings.Fields(setByCLI[cli])...)
	}
	isKnown := func(texts ...string) bool {
		return slices.ContainsFunc(known, func(pattern string) bool {
			return slices.ContainsFunc(texts, func(text string) bool { return fitsPattern(pattern, text) })
		})
	}
	if dirs := filepath.SplitList(given["PATH"]); slices.Equal(dirs, slices.DeleteFunc(filepath.SplitList(now["PATH"]), func(dir string) bool {
		return !slices.Contains(dirs, dir) && isKnown("PATH+="+dir)
	})) && len(dirs) > 0 {
		now["PATH"] = given["PATH"]
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		value := now[name]
		if old, had := given[name]; (!had || old != value) && !strings.Contains(start, "."+digest(name)+digest(value)) && !isKnown(name, name+"="+value) {
			changes.Set = append(changes.Set, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		// Some shells drop a variable whose name they can't write.
		if _, has := now[name]; !has && (!noted || strings.Contains(start, "."+digest(name))) && syntax.ValidName(name) && !isKnown(name, "-"+name) {
			changes.Unset = append(changes.Unset, name)
		}
	}
	return changes
}

// Apply returns an environment with the changes.
func (c Changes) Apply(env []string) []string {
	set := byName(c.Set)
	return append(slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := set[name]
		return replaced || slices.Contains(c.Unset, name)
	}), c.Set...)
}

func byName(env []string) map[string]string {
	values := map[string]string{}
	for _, entry := range env {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			values[name] = value
		}
	}
	return values
}

func fitsPattern(pattern, text string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	for at := 0; ok && wild && at <= len(text); at++ {
		if rest == "" || fitsPattern(rest, text[at:]) {
			return true
		}
	}
	return ok && !wild && text == ""
}
