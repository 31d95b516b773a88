package cli

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"sluice/fault"
	"sluice/supervisor/api"
	"sluice/ui"
)

// fakeSupervisor answers the real client on a socket, with what a test has told it to.
type fakeSupervisor struct {
	t      *testing.T
	socket string
	// What the next command gets.
	stdin   io.Reader
	stdout  io.Writer // in place of the result's
	env     []string
	problem error

	dashboards []ui.Options

	mu       sync.Mutex
	replies  map[api.MethodName][]api.Reply
	requests []api.Request
}

func newSupervisor(t *testing.T, tasks ...api.Task) *fakeSupervisor {
	t.Parallel()
	dir, err := os.MkdirTemp("", "cli") //nolint:usetesting // a test's name would make the socket's path too long
	if err != nil {
		t.Fatal(err)
	}
	s := &fakeSupervisor{t: t, socket: filepath.Join(dir, "socket"), stdin: strings.NewReader(""), replies: map[api.MethodName][]api.Reply{}}
	listener, err := net.Listen("unix", s.socket)
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { s.serve(conn) })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); serving.Wait(); _ = os.RemoveAll(dir) })
	for _, method := range []api.MethodName{api.Look.Name, api.List.Name, api.Watch.Name} {
		answers(s, method, api.View{Tasks: tasks})
	}
	return s
}

func (s *fakeSupervisor) serve(conn net.Conn) {
	defer conn.Close()
	var request api.Request
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	replies, expected := s.replies[request.Method]
	s.mu.Unlock()
	if !expected {
		s.t.Errorf("unexpected call of %s with %s", request.Method, request.Params)
	}
	for _, reply := range append([]api.Reply{{}}, replies...) {
		if reply.Done && request.Method == api.Watch.Name {
			_, _ = io.Copy(io.Discard, conn) // a watch lasts until the client ends it
			return
		}
		_ = json.NewEncoder(conn).Encode(reply)
	}
}

func (s *fakeSupervisor) reply(method api.MethodName, replies ...api.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies[method] = replies
}

func answers[Result any](s *fakeSupervisor, method api.MethodName, results ...Result) {
	var replies []api.Reply
	for _, result := range results {
		encoded, err := json.Marshal(result)
		if err != nil {
			s.t.Fatal(err)
		}
		replies = append(replies, api.Reply{Result: encoded})
	}
	s.reply(method, append(replies, api.Reply{Done: true})...)
}

func (s *fakeSupervisor) fails(method api.MethodName, kind fault.Kind, text string) {
	s.reply(method, api.Reply{Done: true, Failure: api.Failure{Error: text, Kind: kind}})
}

// received returns the parameters of each call of a method so far.
func received[Params any](s *fakeSupervisor, method api.MethodName) (all []Params) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if request.Method == method {
			all = append(all, decode[Params](s.t, string(request.Params)))
		}
	}
	return all
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// types makes the next command's input a terminal, on which text has been typed.
func (s *fakeSupervisor) types(text string) *os.File {
	master, tty, err := pty.Open()
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = master.Close(); _ = tty.Close() })
	if _, err := master.WriteString(text); err != nil {
		s.t.Fatal(err)
	}
	s.stdin = tty
	return tty
}

type result struct{ stdout, stderr string }

// run runs a command line that must end with the given status.
func (s *fakeSupervisor) run(status int, args ...string) result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	p := Process{
		Stdin: s.stdin, Stdout: &stdout, Stderr: &stderr, Env: s.env,
		Connect: func(context.Context) (*api.Client, error) {
			c := api.At(s.socket)
			c.Problem = s.problem
			return c, nil
		},
		Dashboard: func(_ context.Context, _ *api.Client, options ui.Options) error {
			s.dashboards = append(s.dashboards, options)
			return nil
		},
	}
	if s.stdout != nil {
		p.Stdout = s.stdout
	}
	if got := Main(s.t.Context(), p, append([]string{}, args...)); got != status {
		s.t.Errorf("%q exits %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
	}
	return result{stdout.String(), stderr.String()}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
