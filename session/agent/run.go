package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/safe"
	"sluice/sandbox"
	"sluice/session/agent/startup"
)

// run is what the runs of all hooked CLIs share: the agent's activity, its open
// permission prompts, and the means to wait for either to change.
type run struct {
	launch    Launch
	host      Host
	argv, env []string
	sandbox   *sandbox.Policy
	asks      askRules
	startup   *startup.Guard
	ctx       context.Context // ends with the run
	end       context.CancelFunc

	sending   sync.Mutex // one message at a time
	reporting sync.Mutex // keeps reports of activity in order

	mu           sync.Mutex
	changed      chan struct{} // closed and replaced at every change
	activity     Activity
	since        time.Time // when that began
	answered     time.Time // when a prompt last got an answer through us
	prompts      int
	turns        int // begun, where background work can begin one
	sentBack     bool
	pending      string // the latest message; a CLI that may lose it empties this at the first response
	pendingSince time.Time
	lost         string // what the next message has to repeat
	permits      []*openPermit
}

type openPermit struct {
	summary  string
	withdraw context.CancelFunc
}

func newRun(cli stateful, launch Launch, host Host) *run {
	ctx, end := context.WithCancel(context.Background())
	return &run{
		launch: launch, host: host, env: launch.Env, sandbox: launch.Sandbox.With(cli.stateDirs(launch.Env)...),
		ctx: ctx, end: end, changed: make(chan struct{}), startup: newStartupGuard(ctx, launch),
	}
}

func (r *run) Sandbox() *sandbox.Policy { return r.sandbox }

func (r *run) Command() (argv, env []string) { return r.argv, r.env }

// update changes guarded state and wakes those who wait for it.
func (r *run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	close(r.changed)
	r.changed = make(chan struct{})
}

// locked works on guarded state and, unlike update, wakes nobody.
func (r *run) locked(do func() bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return do()
}

// await waits for a condition on guarded state, and reports whether it came true in time.
func (r *run) await(ctx context.Context, limit time.Duration, condition func() bool) bool {
	timeout := time.After(limit)
	for {
		r.mu.Lock()
		met, changed := condition(), r.changed
		r.mu.Unlock()
		if met {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		case <-ctx.Done():
			return false
		case <-r.ctx.Done():
			return false
		}
	}
}

// doing follows a change of activity. A dialog that closes, or a turn that ends,
// has settled whatever was being asked.
func (r *run) doing(activity Activity) {
	var was Activity
	r.update(func() {
		if was, r.activity = r.activity, activity; was != activity {
			r.since = time.Now()
		}
	})
	if activity == Blocked {
		safe.AfterFunc(dialogDelay, "reporting an agent's activity", r.reportActivity)
		return
	}
	r.reportActivity()
	if activity == Idle || was == Blocked {
		r.withdraw("")
	}
}

// dialogDelay is how long a dialog goes unreported. One that a rule answers shows for a moment too, and must not ring the bell.
const dialogDelay = time.Second

// answerLimit is how long a dialog may outlast its answer before it needs the user again.
const answerLimit = 5 * time.Second

// reportActivity reports the present activity.
func (r *run) reportActivity() {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	r.mu.Lock()
	activity, detail := r.activity, ""
	answered, early := len(r.permits) == 0 && time.Since(r.answered) < answerLimit, time.Since(r.since) < dialogDelay
	r.mu.Unlock()
	switch {
	case activity != Blocked:
	case answered:
		activity = Working
	case early: // this call is for an earlier dialog
		return
	default:
		detail = "a prompt in its pane"
	}
	if r.ctx.Err() == nil {
		r.host.Doing(activity, detail)
	}
}

// guarded reads one guarded field.
func guarded[T any](r *run, field *T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *field
}

// idleUnlessTold follows a start without a prompt. The first hook comes a moment
// before the CLI reads keys as keys.
func (r *run) idleUnlessTold() {
	if !r.await(r.ctx, 2*time.Second, func() bool { return r.activity != "" }) && r.ctx.Err() == nil {
		r.doing(Idle)
	}
}

func (r *run) is(activity Activity) bool {
	return r.locked(func() bool { return r.activity == activity })
}

// prompted reports a submitted message, which also confirms a Send.
func (r *run) prompted(text string) {
	r.update(func() { r.pending, r.pendingSince, r.lost = text, time.Now(), "" })
	if r.locked(func() bool { echo := r.sentBack; r.sentBack = false; return echo }) {
		return
	}
	r.host.Prompted(text)
	r.update(func() { r.prompts++ })
}

// responded notes a response of the main loop. A log can be written so late that it still tells of the turn before the latest message.
func (r *run) responded(at time.Time) {
	r.update(func() {
		if !at.Before(r.pendingSince.Truncate(time.Millisecond)) {
			r.pending = ""
		}
	})
}

// sendPendingAgain is for a CLI that takes a message out of the conversation if its turn ends without a response.
func (r *run) sendPendingAgain() { r.update(func() { r.lost = r.pending }) }

// sendBack refuses a stop where the CLI will report the reason as a prompt, which it isn't.
func (r *run) sendBack(reason string) []byte {
	r.update(func() { r.sentBack = reason != "" })
	return block(reason)
}

// permit asks the host, until the prompt is withdrawn.
func (r *run) permit(ctx context.Context, call ToolCall) Permission {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer safe.OnDone(r.ctx, "withdrawing a prompt", cancel)()
	call.UserAsks = r.userAsks(call)
	open := &openPermit{call.Summary, cancel}
	r.update(func() { r.permits = append(r.permits, open) })
	permission := r.host.Permit(ctx, call)
	r.update(func() { r.permits = slices.DeleteFunc(r.permits, func(p *openPermit) bool { return p == open }) })
	if ctx.Err() != nil {
		return Permission{}
	}
	if permission != (Permission{}) {
		r.update(func() { r.answered = time.Now() })
		r.reportActivity()
		safe.AfterFunc(answerLimit, "reporting an agent's activity", r.reportActivity)
	}
	return permission
}

// withdraw ends the prompts about one call, or all of them if summary is empty.
func (r *run) withdraw(summary string) {
	r.update(func() {
		for _, open := range r.permits {
			if summary == "" || open.summary == summary {
				open.withdraw()
			}
		}
	})
}

func (r *run) toolEnded(call ToolCall, failed bool) {
	r.withdraw(call.Summary)
	r.host.ToolEnded(call, failed)
}

// stopping asks whether the turn may end. A reason to go on means another model
// request, so it is returned only once the agent may proceed.
func (r *run) stopping(ctx context.Context, lastMessage string) (string, error) {
	reason := r.host.Stopping(ctx, lastMessage)
	if reason == "" {
		return "", nil
	}
	return reason, r.host.Proceed(ctx)
}

// statusCode is the OSC by which Claude Code and Codex say what they are doing.
const statusCode = 7501

// status follows a report such as "state=blocked:app=codex:kind=permission".
// It is the only sign of Esc, which fires no hook.
func (r *run) status(payload string) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(payload, ":") {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = value
	}
	if fields["id"] != "" {
		return // about one part of the program, such as a subagent
	}
	switch fields["state"] {
	case "working":
		r.doing(Working)
	case "idle":
		if r.locked(func() bool { return r.launch.Prompt == "" || r.prompts > 0 }) {
			r.doing(Idle) // not in the moment before the first message is submitted
		}
	case "done", "error":
		r.doing(Idle)
	case "blocked":
		if fields["kind"] == "auth" && r.locked(func() bool { return r.prompts > 0 }) {
			r.doing(Idle) // a refused login ends the turn and opens no dialog
		} else {
			r.doing(Blocked)
		}
	}
}

// allowance reports the window that will run out first, if there is any.
func (r *run) allowance(windows []Window) {
	if len(windows) > 0 {
		r.host.Allowance(slices.MaxFunc(windows, func(a, b Window) int {
			return cmp.Or(cmp.Compare(a.UsedPercent, b.UsedPercent), a.ResetsAt.Compare(b.ResetsAt))
		}))
	}
}
