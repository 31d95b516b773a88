package agent

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sluice/fault"
	"sluice/safe"
)

// opencode is OpenCode. It has no hooks, but loads a plugin of ours that calls `sluice hook`.
type opencode struct{}

//go:embed opencode.js
var opencodePlugin string

// opencodeSettings is what the plugin is told. Without Sluice it serves a headless call.
type opencodeSettings struct {
	Sluice       string                       `json:"sluice,omitempty"`
	Dir          string                       `json:"dir,omitempty"`
	Conversation string                       `json:"conversation,omitempty"`
	Shells       string                       `json:"shells,omitempty"` // the directory of our stand-ins for bash and zsh
	Permission   map[string]map[string]string `json:"permission"`
}

// opencodeShellVariable is how the plugin names the shell that OpenCode would have used.
const opencodeShellVariable = "SLUICE_OPENCODE_SHELL"

// withPlugin adds our plugin and more settings to those that the environment already holds.
func withPlugin(env []string, scratch string, settings opencodeSettings, more map[string]json.RawMessage) ([]string, error) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	config := map[string]json.RawMessage{}
	var theirs struct{ Plugin []json.RawMessage }
	if content := []byte(getenv(env, variable)); len(content) > 0 {
		if json.Unmarshal(content, &theirs) != nil || json.Unmarshal(content, &config) != nil || config == nil {
			return nil, fault.Misuse("%s isn't a plain JSON object, so Sluice can't add its plugin. Fix it, or move it to opencode.json.", variable)
		}
	}
	path := filepath.Join(scratch, "sluice-plugin.js")
	for key, value := range more {
		config[key] = value
	}
	config["plugin"] = encode(append(theirs.Plugin, encode((&url.URL{Scheme: "file", Path: path}).String())))
	env = append(slices.Clone(env), variable+"="+string(encode(config)), "SLUICE_OPENCODE="+string(encode(settings)))
	return env, os.WriteFile(path, []byte(opencodePlugin), 0o600)
}

type opencodeRun struct {
	*run
	messages chan string // for the plugin to submit

	// Guarded.
	counted      dedupe
	loaded       bool
	conversation string
	dialogs      int
}

func (opencode) Start(launch Launch, host Host) (Run, error) {
	settings := opencodeSettings{Sluice: launch.Sluice, Dir: launch.Dir, Permission: map[string]map[string]string{
		"external_directory": {filepath.Join(launch.Outbox, "*"): "allow", filepath.Join(filepath.Dir(launch.Brief), "*"): "allow"},
	}}
	if launch.wrapsCommands() {
		settings.Shells = launch.inShellDir(shellBinDir)
	}
	if !launch.Fork {
		settings.Conversation = launch.Conversation
	}
	argv := slices.Concat([]string{"opencode"}, option("--model", launch.Model), option("--session", launch.Conversation))
	switch launch.Mode {
	case ModeAsk:
		settings.Permission["edit"] = map[string]string{"*": "ask"}
		fallthrough
	case ModeEdits:
		settings.Permission["bash"] = map[string]string{"*": "ask"}
	case ModeBypass:
		argv = append(argv, "--auto")
	}
	if launch.Fork {
		argv = append(argv, "--fork")
	}
	if launch.Conversation == "" && launch.Prompt != "" {
		argv = append(argv, "--prompt="+asMessage(launch.Prompt))
	}
	env, err := withPlugin(launch.Env, launch.Scratch, settings, nil)
	if err != nil {
		return nil, err
	}
	// OpenCode keeps its sessions and approvals under an id that it notes in the git directory.
	if id := readSettings(filepath.Join(launch.CommonDir, "opencode")); len(id) > 0 && launch.GitDir != "" {
		_ = os.WriteFile(filepath.Join(launch.GitDir, "opencode"), id, 0o600) // without it, the id is worked out again
	}
	r := &opencodeRun{run: newRun(opencode{}, launch, host), messages: make(chan string), counted: newDedupe()}
	r.argv, r.env = slices.Concat(argv, launch.Args), env
	if launch.wrapsCommands() {
		if err := r.installShell(shellSettings{CLI: "opencode"}, "", "bash", "zsh"); err != nil {
			r.end()
			return nil, err
		}
	}
	return r, nil
}

// opencodeUsage is one step's usage. Its counts are disjoint.
type opencodeUsage struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

func (u opencodeUsage) response(model string, turn bool) Response {
	t := u.Tokens
	response := Response{model, turn, t.Input, t.Cache.Read, t.Cache.Write, t.Output + t.Reasoning, nil}
	// It gives 0 for a model whose price it doesn't know.
	if u.Cost > 0 || response.Tokens() == 0 {
		response.USD = &u.Cost
	}
	return response
}

type opencodeHook struct {
	hookInput
	opencodeUsage
	ID, Model, Message string
	Turn, Failed       bool
	Status             int
}

func (r *opencodeRun) Hook(ctx context.Context, event string, payload []byte) ([]byte, error) {
	var in opencodeHook
	if err := json.Unmarshal(payload, &in); err != nil {
		return nil, fmt.Errorf("reading OpenCode's %s hook: %w", event, err)
	}
	switch event {
	case "loaded":
		if !r.launch.Fork {
			r.began(r.launch.Conversation)
		}
	case "session":
		r.began(in.Session)
	case "next":
		select {
		case text := <-r.messages:
			return encode(map[string]string{"text": text}), nil
		case <-ctx.Done():
		case <-r.ctx.Done():
		}
	case "prompt":
		r.began(in.Session)
		r.prompted(in.Prompt)
		r.doing(Working)
	case "working":
		r.doing(Working)
	case "idle":
		r.update(func() { r.dialogs = 0 })
		r.doing(Idle)
	case "blocked":
		r.update(func() { r.dialogs++ })
		r.doing(Blocked)
	case "answered":
		if r.locked(func() bool { r.dialogs--; return r.dialogs == 0 }) {
			r.doing(Working)
		}
	case "request":
		return nil, r.host.Proceed(ctx)
	case "spent":
		if r.locked(func() bool { return r.counted.first(in.ID, time.Now()) }) {
			r.host.Spent(in.response(in.Model, in.Turn))
		}
	case "tool":
		return block(r.checkTool(toolCall(in.Tool, in.Input, in.Dir)).Refusal), nil
	case "ended":
		r.toolEnded(toolCall(in.Tool, in.Input, in.Dir), in.Failed)
	case "permission":
		if permission := r.permit(ctx, toolCall(in.Tool, in.Input, in.Dir)); permission.Allow {
			return encode(map[string]string{"reply": "once"}), nil
		} else if permission.Refusal != "" {
			return encode(map[string]string{"reply": "reject", "message": permission.Refusal}), nil
		}
	case "failed":
		r.host.Failed(failure(in.Status, in.Message))
	case "stop":
		// A stop can't be refused, so the plugin submits the reason as a message.
		reason := r.host.Stopping(ctx, in.LastMessage)
		if reason == "" {
			r.doing(Idle)
		}
		return r.sendBack(reason), nil
	}
	return nil, nil
}

// began names the conversation. OpenCode ignores --prompt when it resumes one,
// so the first message then goes through the plugin.
func (r *opencodeRun) began(conversation string) {
	var first, same bool
	r.update(func() {
		first, same = !r.loaded, r.loaded && r.conversation == conversation
		r.loaded, r.conversation = true, conversation
	})
	if !same {
		r.host.Began(conversation)
	}
	switch {
	case !first:
	case r.launch.Prompt == "":
		r.doing(Idle)
	case r.launch.Conversation != "":
		r.doing(Working)
		safe.Go("resuming OpenCode", func() { _ = r.Send(r.ctx, r.launch.Prompt) })
	}
}

func (*opencodeRun) Signal(int, string) {}

func (r *opencodeRun) Send(ctx context.Context, text string) error {
	return r.deliver(ctx, text, func(message string) error {
		select {
		case r.messages <- message:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(sendLimit):
			return fault.Refuse("Sluice's plugin in %s isn't listening, so nothing was sent. Type in its pane, or stop and resume it.", r.launch.Task)
		}
	})
}

func (r *opencodeRun) Close() { r.end() }

func (opencode) invoke(call HeadlessCall) (Invocation, error) {
	// An agent's own rules come last, so no setting of the user's widens them.
	reader := `{"sluice-role":{"mode":"primary","permission":{"*":"deny","read":"allow","grep":"allow","glob":"allow","list":"allow",` +
		`"external_directory":{` + quote(filepath.Join(call.Scratch, "*")) + `:"allow"}}}}`
	env, err := withPlugin(call.Env, call.Scratch, opencodeSettings{}, map[string]json.RawMessage{
		"agent": json.RawMessage(reader), "snapshot": encode(false), "share": encode("disabled"),
	})
	// A title spares the request for one. It believes PWD over its working directory.
	argv := []string{"opencode", "run", "--format", "json", "--agent", "sluice-role", "--title", "role", "--dir", call.Dir}
	env = append(env, "OPENCODE_DB=:memory:", "OPENCODE_DISABLE_PROJECT_CONFIG=1")
	return Invocation{append(argv, option("--model", call.Model)...), env, call.Prompt, call.Sandbox}, err
}

func (opencode) answer(call HeadlessCall, stdout, _ []byte) (answer Answer) {
	type event struct {
		Type string
		Part struct {
			opencodeUsage
			Text string
		}
		Error struct {
			Data struct {
				Message    string
				StatusCode int
			}
		}
	}
	for e := range jsonLines[event](stdout) {
		switch e.Type {
		case "text":
			answer.Text = e.Part.Text
		case "step_finish":
			answer.Spent = append(answer.Spent, e.Part.response(call.Model, false))
		case "error":
			answer.Failure = new(failure(e.Error.Data.StatusCode, e.Error.Data.Message))
		}
	}
	return answer
}
