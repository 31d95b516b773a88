// Package fakesupervisor answers the real client on a socket, with what a test has told it to.
package fakesupervisor

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"sluice/supervisor/api"
)

// Answer returns the replies to one call. If the last is not Done, the call lasts until the client ends it, as a watch does.
type Answer func(params json.RawMessage) []api.Reply

// Supervisor lasts until the end of the test.
type Supervisor struct {
	Socket string

	tb       testing.TB
	fallback Answer

	mu         sync.Mutex
	answers    map[api.MethodName]Answer
	requests   []api.Request
	unexpected []api.Request // reported at the end, since a call may outlive the test
}

// New starts a supervisor. fallback answers the methods that have no answer; if it is nil, a call of one fails the test.
func New(tb testing.TB, fallback Answer) *Supervisor {
	dir, err := os.MkdirTemp("", "fake") //nolint:usetesting // a test's name would make the socket's path too long
	if err != nil {
		tb.Fatal(err)
	}
	s := &Supervisor{Socket: filepath.Join(dir, "socket"), tb: tb, fallback: fallback, answers: map[api.MethodName]Answer{}}
	listener, err := net.Listen("unix", s.Socket)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	tb.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, request := range s.unexpected {
			tb.Errorf("unexpected call of %s with %s", request.Method, request.Params)
		}
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

func (s *Supervisor) serve(conn net.Conn) {
	defer conn.Close()
	var request api.Request
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	answer := s.answers[request.Method]
	if answer == nil {
		answer = s.fallback
	}
	if answer == nil {
		s.unexpected, answer = append(s.unexpected, request), HangUp
	}
	s.mu.Unlock()
	replies := answer(request.Params)
	for _, reply := range append([]api.Reply{{}}, replies...) { // the first accepts the call
		_ = json.NewEncoder(conn).Encode(reply)
	}
	if len(replies) > 0 && !replies[len(replies)-1].Done {
		_, _ = io.Copy(io.Discard, conn)
	}
}

// HangUp is the answer of a supervisor that dies during a call.
func HangUp(json.RawMessage) []api.Reply { return nil }

// Replies is an answer that is always the same.
func Replies(replies ...api.Reply) Answer {
	return func(json.RawMessage) []api.Reply { return replies }
}

// Answer sets the answer to a method, and returns the one that it had.
func (s *Supervisor) Answer(method api.MethodName, answer Answer) (before Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, s.answers[method] = s.answers[method], answer
	return before
}

// Requests returns every call so far.
func (s *Supervisor) Requests() []api.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Received returns the parameters of each call of a method so far.
func Received[Params any](s *Supervisor, method api.MethodName) (all []Params) {
	s.tb.Helper()
	for _, request := range s.Requests() {
		if request.Method != method {
			continue
		}
		var params Params
		if err := json.Unmarshal(request.Params, &params); err != nil {
			s.tb.Fatalf("%v in %s", err, request.Params)
		}
		all = append(all, params)
	}
	return all
}
