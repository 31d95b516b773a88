package desk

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

// A visit runs a desk as the dashboard would, against a supervisor whose answers
// the test chooses. The real one is met in the end-to-end tests; this one can
// put replies in orders that are hard to bring about there.
type visit struct {
	testing.TB
	client        *api.Client
	desk          *Desk
	width, height int
	messages      chan tea.Msg
	closed        *Closed

	mu      sync.Mutex
	answers map[api.MethodName]func(json.RawMessage) api.Reply
	calls   map[api.MethodName][]json.RawMessage
}

func newVisit(t testing.TB) *visit {
	dir, err := os.MkdirTemp("", "desk") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	v := &visit{
		TB: t, client: api.At(listener.Addr().String()), width: 80, height: 24, messages: make(chan tea.Msg, 1000),
		answers: map[api.MethodName]func(json.RawMessage) api.Reply{}, calls: map[api.MethodName][]json.RawMessage{},
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go v.serve(conn)
		}
	}()
	return v
}

func (v *visit) serve(conn net.Conn) {
	defer conn.Close()
	var request api.Request
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	v.mu.Lock()
	v.calls[request.Method] = append(v.calls[request.Method], request.Params)
	answer := v.answers[request.Method]
	v.mu.Unlock()
	replies := []api.Reply{{}}
	if answer != nil {
		replies = append(replies, answer(request.Params))
	}
	for _, reply := range append(replies, api.Reply{Done: true}) {
		_ = json.NewEncoder(conn).Encode(reply)
	}
}

func answerWith[P, R any](v *visit, method api.Method[P, R], answer func(P) (R, error)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answers[method.Name] = func(raw json.RawMessage) api.Reply {
		var params P
		_ = json.Unmarshal(raw, &params)
		result, err := answer(params)
		data, _ := json.Marshal(result)
		return api.Reply{Result: data, Done: err != nil, Failure: api.FailureOf(err)}
	}
}

func always[P, R any](v *visit, method api.Method[P, R], result R) {
	answerWith(v, method, func(P) (R, error) { return result, nil })
}

func calls[P, R any](v *visit, method api.Method[P, R]) (all []P) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, raw := range v.calls[method.Name] {
		var params P
		_ = json.Unmarshal(raw, &params)
		all = append(all, params)
	}
	return all
}

func (v *visit) begin(d *Desk) {
	v.desk, v.closed = d, nil
	v.run(d.Init())
}

func (v *visit) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { v.messages <- cmd() }()
	}
}

func (v *visit) deliver(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.BatchMsg:
		for _, cmd := range msg {
			v.run(cmd)
		}
	case Closed:
		v.closed = &msg
	default:
		v.run(v.desk.Update(msg))
	}
}

func (v *visit) screen() string { return ansi.Strip(v.desk.View(v.width, v.height)) }

func (v *visit) until(what string, done func() bool) {
	v.Helper()
	for deadline := time.After(time.Minute); !done(); {
		select {
		case msg := <-v.messages:
			v.deliver(msg)
		case <-deadline:
			v.Fatalf("waited for %s:\n%s", what, v.screen())
		}
	}
}

func (v *visit) see(texts ...string) {
	v.Helper()
	for _, text := range texts {
		v.until(text, func() bool { return strings.Contains(v.screen(), text) })
	}
}

func (v *visit) awaitClose() string {
	v.Helper()
	v.until("the desk to close", func() bool { return v.closed != nil })
	return v.closed.Notice
}

// press types text, in which \r is enter, \t is tab and \x1b is esc.
func (v *visit) press(text string) {
	for _, r := range text {
		v.screen()
		msg := tea.KeyPressMsg{Code: r}
		if r >= ' ' {
			msg.Text = string(r)
		}
		v.deliver(msg)
	}
}
