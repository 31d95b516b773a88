package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sluice/plain"
)

// hookLimit is how long a CLI waits for a hook. A hold lasts as long as its
// hook does, and JavaScript's timers overflow at 24 days.
const hookLimit = 20 * 24 * time.Hour

// hookInput is the part of a hook's payload that Claude Code, Codex and Gemini CLI have in common.
type hookInput struct {
	Session     string          `json:"session_id"`
	Transcript  string          `json:"transcript_path"`
	Source      string          `json:"source"`
	Dir         string          `json:"cwd"`
	Subagent    string          `json:"agent_id"`
	Prompt      string          `json:"prompt"`
	Tool        string          `json:"tool_name"`
	Input       json.RawMessage `json:"tool_input"`
	LastMessage string          `json:"last_assistant_message"`
}

// resumable names the conversation of a SessionStart, unless nothing was said in it yet.
func (in hookInput) resumable() string {
	if in.Source == "startup" || in.Source == "clear" {
		return ""
	}
	return in.Session
}

// toolInput holds the arguments that say what a tool call touches, in every CLI's spelling.
type toolInput struct {
	Command  string `json:"command"`
	Path     string `json:"file_path"`
	Notebook string `json:"notebook_path"`
	FilePath string `json:"filePath"`
	Patch    string `json:"patchText"`
}

// toolCall puts a call in common terms. The CLIs' tool names don't collide.
func toolCall(name string, input json.RawMessage, dir string) ToolCall {
	var args toolInput
	_ = json.Unmarshal(input, &args) // other tools use these names for other types
	call := ToolCall{Name: name}
	switch name {
	case "Bash", "PowerShell", "Monitor", "run_shell_command", "bash":
		call.Command = args.Command
	case "Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace", "write", "edit", "multiedit":
		call.Writes = []string{cmp.Or(args.Path, args.Notebook, args.FilePath)}
	case "apply_patch", "patch":
		call.Writes = patchPaths(cmp.Or(args.Patch, args.Command))
	case "AskUserQuestion", "ExitPlanMode", "ask_user", "exit_plan_mode", "question":
		call.InPane = true
	}
	for i, path := range call.Writes {
		if !filepath.IsAbs(path) {
			call.Writes[i] = filepath.Join(dir, path)
		}
	}
	subject := cmp.Or(call.Command, strings.Join(call.Writes, " "), args.Path, args.FilePath, canonical(input))
	call.Summary = name + " " + oneLine(subject)
	return call
}

// canonical spells equal JSON values equally.
func canonical(input json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) != nil {
		return string(input)
	}
	return string(encode(fields))
}

// patchPaths lists the files that a patch in OpenAI's format adds, changes, moves or deletes.
func patchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if path, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}

// oneLine shortens text for a person. What is cut off leaves a digest, so that
// different texts stay different.
func oneLine(text string) string {
	const keep = 400
	line := []rune(plain.Line(strings.Join(strings.Fields(text), " ")))
	if len(line) <= keep {
		return string(line)
	}
	return fmt.Sprintf("%s… (%.4x)", string(line[:keep]), sha256.Sum256([]byte(text)))
}

// hookOutput is an answer in the dialect of Claude Code and Codex. Gemini CLI
// understands its Decision and Reason.
type hookOutput struct {
	Decision string      `json:"decision,omitempty"`
	Reason   string      `json:"reason,omitempty"`
	Specific eventOutput `json:"hookSpecificOutput,omitzero"`
}

type eventOutput struct {
	Event      string     `json:"hookEventName"`
	Permission string     `json:"permissionDecision,omitempty"`
	Reason     string     `json:"permissionDecisionReason,omitempty"`
	Decision   promptDone `json:"decision,omitzero"`
}

type promptDone struct {
	Behavior string `json:"behavior"`
	Message  string `json:"message,omitempty"`
}

// refuseTool answers PreToolUse; without a reason it leaves the call alone.
func refuseTool(reason string) []byte {
	if reason == "" {
		return nil
	}
	return encode(hookOutput{Specific: eventOutput{Event: "PreToolUse", Permission: "deny", Reason: reason}})
}

// block refuses a stop, or with Gemini CLI whatever the event announced.
func block(reason string) []byte {
	if reason == "" {
		return nil
	}
	return encode(hookOutput{Decision: "block", Reason: reason})
}

func answerPrompt(permission Permission) []byte {
	done := promptDone{"deny", permission.Refusal}
	if permission.Allow {
		done = promptDone{Behavior: "allow"}
	} else if permission.Refusal == "" {
		return nil
	}
	return encode(hookOutput{Specific: eventOutput{Event: "PermissionRequest", Decision: done}})
}

// Unreachable is what `sluice hook` answers when the supervisor can't be
// reached or fails: nobody can judge a tool call, so it is refused.
func Unreachable(cli, event string) (stdout []byte, exit int) {
	const reason = "Sluice's supervisor can't be reached, so this call was refused. Stop and tell the person."
	switch cli + " " + event {
	case "claude PreToolUse", "codex PreToolUse":
		return refuseTool(reason), 0
	case "gemini BeforeTool", "opencode tool":
		return block(reason), 0
	}
	return nil, 0
}

// hookCommand is the shell command that reports an event.
func hookCommand(sluice, cli, event string) string {
	return "'" + strings.ReplaceAll(sluice, "'", `'\''`) + "' hook " + cli + " " + event
}

// refuseOnFailure follows the command of a hook that guards tool calls. Any
// other failing status would let the call through.
const refuseOnFailure = ` || { echo "Sluice's hook failed, so this call was refused." >&2; exit 2; }`

// hookGroup is one entry under an event in the settings of Claude Code and Gemini CLI.
type hookGroup struct {
	Hooks []hookEntry `json:"hooks"`
}

type hookEntry struct {
	Type      string `json:"type"`
	Name      string `json:"name,omitempty"`
	Command   string `json:"command"`
	Timeout   int64  `json:"timeout"`
	OnFailure string `json:"onFailure,omitempty"`
}

// encode is for values of this package's own types, which always marshal.
func encode[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}

// getenv reads a variable of an agent's environment, in which the last setting wins.
func getenv(env []string, name string) (value string) {
	for _, entry := range env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

// option is a flag with its value, or nothing if the value is empty.
func option(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}

// readSettings reads one of the user's files, which may be missing.
func readSettings(path string) []byte {
	data, _ := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}
