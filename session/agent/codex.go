package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/safe"
)

// codex is OpenAI's Codex CLI. Its hooks are given on the command line, and its
// usage and errors are read from its rollouts.
type codex struct{}

type codexRun struct {
	*run
	rollouts     tail
	counted      dedupe // only the tail touches it
	neverPrompts bool   // it has no sandbox of its own to ask about

	// Guarded.
	compacting  bool                // the next response is a summary
	main        string              // the conversation's rollout
	paths       []string            // it, and those before it and of its subagents
	subagents   map[string]bool     // the rollouts of those still running
	lastMessage *string             // of a turn that ended while they did
	calls       map[string]ToolCall // in progress, by id
}

func (codex) Start(launch Launch, host Host) (Run, error) {
	r := &codexRun{run: newRun(codex{}, launch, host), counted: newDedupe(), subagents: map[string]bool{}, calls: map[string]ToolCall{}}
	sandboxFlags, err := r.confine()
	if err != nil {
		r.end()
		return nil, err
	}
	r.argv = codexCommand(launch, sandboxFlags)
	r.rollouts.line = r.readRollout
	r.rollouts.find = func() []string { return guarded(r.run, &r.paths) }
	safe.Go("reading Codex's rollouts", func() { r.rollouts.follow(r.ctx) })
	return r, nil
}

func (r *codexRun) Hook(ctx context.Context, event string, payload []byte) ([]byte, error) {
	var in struct {
		hookInput
		Own  string `json:"agent_transcript_path"`
		Call string `json:"tool_use_id"`
	}
	if err := json.Unmarshal(payload, &in); err != nil {
		return nil, fmt.Errorf("reading Codex's %s hook: %w", event, err)
	}
	r.update(func() {
		if event == "SessionStart" {
			r.main = in.Transcript
		}
		if !slices.Contains(r.paths, in.Transcript) {
			r.paths = append(r.paths, in.Transcript)
		}
	})
	r.rollouts.read()
	switch event {
	case "SessionStart":
		r.host.Began(in.Session)
	case "UserPromptSubmit":
		if in.Subagent == "" {
			r.update(func() { r.lastMessage = nil })
			r.prompted(in.Prompt)
			r.doing(Working)
		}
		return nil, r.host.Proceed(ctx)
	case "PreToolUse":
		call := toolCall(in.Tool, in.Input, in.Dir)
		call.rewritten = call.Command != "" && r.launch.wrapsCommands() && !onlyPatches(call.Command)
		call.Unwrapped, call.NeverPrompts = !call.rewritten, r.neverPrompts
		refusal := r.checkTool(call).Refusal
		answer := refuseTool(refusal)
		if refusal == "" && call.rewritten {
			// Codex takes a new input only with an "allow", and still asks whatever it would have asked.
			answer = encode(hookOutput{Specific: eventOutput{Event: event, Permission: "allow", Input: newInput{r.wrap(call.Command)}}})
		}
		r.update(func() { r.calls[in.Call] = call })
		// No hook is sure to follow this one: a call that is refused or fails has none.
		return answer, r.host.Proceed(ctx)
	case "PermissionRequest":
		return answerPrompt(r.permitSoon(r.unwrap(toolCall(in.Tool, in.Input, in.Dir)))), nil
	case "SubagentStart":
		r.update(func() { r.subagents[in.Transcript] = true })
		return nil, r.host.Proceed(ctx)
	case "SubagentStop":
		r.subagentEnded(in.Own)
	case "PreCompact":
		r.update(func() { r.compacting = in.Subagent == "" })
		fallthrough
	case "PostToolUse":
		return nil, r.host.Proceed(ctx)
	case "Stop":
		if r.locked(func() bool {
			if len(r.subagents) > 0 {
				r.lastMessage = &in.LastMessage
			}
			return len(r.subagents) > 0
		}) {
			return nil, nil
		}
		reason, err := r.stopping(ctx, in.LastMessage)
		return block(reason), err
	}
	return nil, nil
}

// subagentEnded ends the agent's turn too if only subagents were still at work:
// their results don't wake it.
func (r *codexRun) subagentEnded(rollout string) {
	var lastMessage *string
	r.update(func() {
		if delete(r.subagents, rollout); len(r.subagents) == 0 {
			lastMessage, r.lastMessage = r.lastMessage, nil
		}
	})
	if lastMessage == nil {
		return
	}
	safe.Go("ending Codex's turn", func() {
		reason := r.host.Stopping(r.ctx, *lastMessage)
		if r.doing(Idle); reason != "" {
			_ = r.Send(r.ctx, reason)
		}
	})
}

// permitSoon returns an answer that a rule gives. For the user's it lets the
// dialog open, because Codex shows none while a hook waits, and goes back to
// the model after half a minute.
func (r *codexRun) permitSoon(call ToolCall) Permission {
	answer := make(chan Permission, 1)
	safe.Go("asking for permission", func() {
		defer close(answer)
		answer <- r.permit(r.ctx, call)
	})
	select {
	case permission := <-answer:
		return permission
	case <-time.After(time.Second):
		safe.Go("answering a dialog", func() { r.answerDialog(<-answer, "y", r.Send) })
		return Permission{}
	}
}

// codexUsage counts cached tokens within the input, and reasoning within the output.
type codexUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u codexUsage) response(model string, turn bool) Response {
	return Response{model, turn, u.Input - u.CacheRead - u.CacheWrite, u.CacheRead, u.CacheWrite, u.Output, nil}
}

type codexWindow struct {
	Used     float64 `json:"used_percent"`
	ResetsAt int64   `json:"resets_at"`
}

func (r *codexRun) readRollout(path string, line []byte) {
	var entry struct {
		Type      string
		Timestamp time.Time
		Payload   struct {
			Type, Model string
			ResponseID  string `json:"response_id"`
			Usage       codexUsage
			Item        struct{ ID, Status string }
			RateLimits  struct{ Primary, Secondary *codexWindow } `json:"rate_limits"`
			Error       *struct {
				Message string
				Info    json.RawMessage `json:"codex_error_info"`
			}
		}
	}
	if json.Unmarshal(line, &entry) != nil || entry.Timestamp.Before(r.counted.since) {
		return
	}
	main, payload := r.locked(func() bool { return path == r.main }), entry.Payload
	switch {
	case entry.Type == "token_usage_record" && r.counted.first(payload.ResponseID+entry.Timestamp.String(), entry.Timestamp):
		var turn bool
		r.update(func() { turn, r.compacting = main && !r.compacting, r.compacting && !main })
		r.host.Spent(payload.Usage.response(payload.Model, turn))
	case payload.Type == "item_completed":
		// PostToolUse doesn't say whether the call failed.
		var call ToolCall
		r.update(func() { call = r.calls[payload.Item.ID]; delete(r.calls, payload.Item.ID) })
		if call.Name != "" {
			r.toolEnded(call, payload.Item.Status == "failed")
		}
	case payload.Type == "token_count":
		var windows []Window
		for _, w := range []*codexWindow{payload.RateLimits.Primary, payload.RateLimits.Secondary} {
			if w != nil {
				windows = append(windows, Window{w.Used, time.Unix(w.ResetsAt, 0)})
			}
		}
		r.allowance(windows)
	case !main && (payload.Type == "turn_aborted" || payload.Error != nil):
		r.subagentEnded(path) // no hook says so
	case payload.Type == "task_complete" && payload.Error != nil:
		r.host.Failed(codexFailure(payload.Error.Message, string(payload.Error.Info)))
	}
}

func codexFailure(message, info string) Failure {
	f := failure(0, message)
	switch {
	case f.Kind != Server:
	case strings.Contains(info, "usage_limit_exceeded"), strings.Contains(info, "unauthorized"):
		f.Kind = Login // out of credit, which no reset fixes
	case strings.Contains(info, "context_window_exceeded"), strings.Contains(info, "bad_request"), strings.Contains(message, "invalid_request"):
		f.Kind = BadRequest
	}
	return f
}

func (r *codexRun) Signal(code int, payload string) {
	delegating := strings.Contains(payload, "state=done") && r.locked(func() bool { return r.lastMessage != nil })
	if code == statusCode && !delegating {
		r.status(payload)
	}
}

func (r *codexRun) Send(ctx context.Context, text string) error {
	return r.deliver(ctx, text, func(message string) error {
		busy := r.is(Working)
		err := r.submit(ctx, 50*time.Millisecond, message, cutDraft(), paste(message))
		if err == nil && busy {
			return errQueued
		}
		return err
	})
}

func (r *codexRun) Close() {
	r.rollouts.read()
	r.end()
}

func (codex) invoke(call HeadlessCall) (Invocation, error) {
	config := usersCodexConfig(call.Env)
	argv := slices.Concat(
		[]string{"codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "-c", "approval_policy=never"},
		[]string{"--disable", "hooks", "--disable", "apps", "--disable", "plugins", "--disable", "memories"},
		config.fewerRetries(), option("-m", call.Model))
	// The sandbox doesn't hold what an MCP server does.
	for name := range config.MCPServers {
		argv = append(argv, "-c", "mcp_servers."+name+".enabled=false")
	}
	return Invocation{append(argv, "-"), call.Env, call.Prompt, codexRoleSandbox(call)}, nil
}

func (codex) answer(call HeadlessCall, stdout, _ []byte) (answer Answer) {
	type event struct {
		Type  string
		Item  struct{ Type, Text string }
		Usage codexUsage
		Error struct{ Message string }
	}
	for e := range jsonLines[event](stdout) {
		switch {
		case e.Type == "item.completed" && e.Item.Type == "agent_message":
			answer.Text = e.Item.Text
		case e.Type == "turn.completed":
			answer.Spent = append(answer.Spent, e.Usage.response(cmp.Or(call.Model, usersCodexConfig(call.Env).Model), false))
		case e.Type == "turn.failed":
			answer.Failure = new(codexFailure(e.Error.Message, ""))
		}
	}
	return answer
}
