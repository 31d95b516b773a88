package review

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/supervisor/api"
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

	mu      sync.Mutex
	answers map[api.MethodName]func(json.RawMessage) api.Reply
	calls   map[api.MethodName][]json.RawMessage
}

func newHarness(t testing.TB) *harness {
	dir, err := os.MkdirTemp("", "review") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	h := &harness{
		TB: t, client: api.At(listener.Addr().String()), width: 80, height: 24, messages: make(chan tea.Msg, 1000),
		answers: map[api.MethodName]func(json.RawMessage) api.Reply{}, calls: map[api.MethodName][]json.RawMessage{},
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go h.serve(conn)
		}
	}()
	return h
}

func (h *harness) serve(conn net.Conn) {
	defer conn.Close()
	var request api.Request
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	h.mu.Lock()
	h.calls[request.Method] = append(h.calls[request.Method], request.Params)
	answer := h.answers[request.Method]
	h.mu.Unlock()
	replies := []api.Reply{{}}
	if answer != nil {
		replies = append(replies, answer(request.Params))
	}
	for _, reply := range append(replies, api.Reply{Done: true}) {
		_ = json.NewEncoder(conn).Encode(reply)
	}
}

func answerWith[P, R any](h *harness, method api.Method[P, R], answer func(P) (R, error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answers[method.Name] = func(raw json.RawMessage) api.Reply {
		var params P
		_ = json.Unmarshal(raw, &params)
		result, err := answer(params)
		data, _ := json.Marshal(result)
		return api.Reply{Result: data, Done: err != nil, Failure: api.FailureOf(err)}
	}
}

func always[P, R any](h *harness, method api.Method[P, R], result R) {
	answerWith(h, method, func(P) (R, error) { return result, nil })
}

func calls[P, R any](h *harness, method api.Method[P, R]) (all []P) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, raw := range h.calls[method.Name] {
		var params P
		_ = json.Unmarshal(raw, &params)
		all = append(all, params)
	}
	return all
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
