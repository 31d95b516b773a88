package review

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/supervisor/api"
	"sluice/testkit/fakesupervisor"
)

// A harness runs a Screen as the dashboard would, against a supervisor whose answers
// the test chooses. The real one is met in the end-to-end tests; this one can
// put replies in orders that are hard to bring about there.
type harness struct {
	testing.TB
	client        *api.Client
	subject       *Screen
	width, height int
	messages      chan tea.Msg
	closed        *ClosedMsg
	supervisor    *fakesupervisor.Supervisor
}

func newHarness(t testing.TB) *harness {
	supervisor := fakesupervisor.New(t, fakesupervisor.Replies(api.Reply{Done: true}))
	return &harness{
		TB: t, supervisor: supervisor, client: api.At(supervisor.Socket), width: 80, height: 24, messages: make(chan tea.Msg, 1000),
	}
}

func answerWith[P, R any](h *harness, method api.Method[P, R], answer func(P) (R, error)) {
	h.supervisor.Answer(method.Name, func(raw json.RawMessage) []api.Reply {
		var params P
		_ = json.Unmarshal(raw, &params)
		result, err := answer(params)
		data, _ := json.Marshal(result)
		return []api.Reply{{Result: data, Done: err != nil, Failure: api.FailureOf(err)}, {Done: true}}
	})
}

func always[P, R any](h *harness, method api.Method[P, R], result R) {
	answerWith(h, method, func(P) (R, error) { return result, nil })
}

func calls[P, R any](h *harness, method api.Method[P, R]) []P {
	return fakesupervisor.Received[P](h.supervisor, method.Name)
}

func (h *harness) begin(s *Screen) {
	h.subject, h.closed = s, nil
	h.run(s.Init())
}

func (h *harness) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { h.messages <- cmd() }()
	}
}

func (h *harness) deliver(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.BatchMsg:
		for _, cmd := range msg {
			h.run(cmd)
		}
	case ClosedMsg:
		h.closed = &msg
	default:
		h.run(h.subject.Update(msg))
	}
}

func (h *harness) screen() string { return ansi.Strip(h.subject.View(h.width, h.height)) }

func (h *harness) until(what string, done func() bool) {
	h.Helper()
	for deadline := time.After(time.Minute); !done(); {
		select {
		case msg := <-h.messages:
			h.deliver(msg)
		case <-deadline:
			h.Fatalf("waited for %s:\n%s", what, h.screen())
		}
	}
}

func (h *harness) see(texts ...string) {
	h.Helper()
	for _, text := range texts {
		h.until(text, func() bool { return strings.Contains(h.screen(), text) })
	}
}

func (h *harness) awaitClose() string {
	h.Helper()
	h.until("the screen to close", func() bool { return h.closed != nil })
	return h.closed.Notice
}

// press types text, in which \r is enter, \t is tab and \x1b is esc.
func (h *harness) press(text string) {
	for _, r := range text {
		h.screen()
		msg := tea.KeyPressMsg{Code: r}
		if r >= ' ' {
			msg.Text = string(r)
		}
		h.deliver(msg)
	}
}
