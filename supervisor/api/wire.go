// Package api is how clients talk to a repository's supervisor: the wire
// types, the client, and where the supervisor lives.
//
// A call is one connection. The client writes a [Request] as a line of JSON,
// and the supervisor answers with lines of [Reply]: an empty one to say that it
// has the request, one for each result, and a last one that is done. Closing
// the connection cancels the call.
package api

import (
	"context"
	"encoding/json"
	"errors"

	"sluice/fault"
	"sluice/safe"
	"sluice/worktree"
)

// Protocol changes when a client and a supervisor can no longer understand
// each other. Stop, Down and Hook work across every version.
const Protocol = 1

// The variables of an agent's terminal.
const (
	EnvTask   = "SLUICE_TASK"
	EnvBrief  = "SLUICE_BRIEF"
	EnvOutbox = "SLUICE_OUTBOX"
	EnvRepo   = "SLUICE_REPO"
	EnvPort   = "SLUICE_PORT"
	EnvSocket = "SLUICE_SOCKET"
	// EnvDemo is set only in the demo, to the length of a scripted turn.
	EnvDemo = "SLUICE_DEMO_PACE"
)

// MethodName names a method on the wire.
type MethodName string

// Request is a call.
type Request struct {
	Protocol int             `json:"protocol"`
	Method   MethodName      `json:"method"`
	Caller   Caller          `json:"caller"`
	Params   json.RawMessage `json:"params"`
}

// Caller is where a client stands. Agents that it starts inherit this.
type Caller struct {
	Env      []string `json:"env,omitempty"`
	Checkout string   `json:"checkout,omitempty"` // the top of its worktree
	Prefix   string   `json:"prefix,omitempty"`   // its subfolder of the repository
}

// Call is a request as the supervisor handles it. Its context ends when the client
// leaves, so work that must not be cut in half runs on the supervisor's context instead.
type Call struct {
	context.Context
	Caller
}

// Reply is one line of an answer.
type Reply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Done   bool            `json:"done,omitempty"`
	Failure
}

// Failure is an error on the wire.
type Failure struct {
	Error  string     `json:"error,omitempty"`
	Kind   fault.Kind `json:"kind,omitempty"`
	Config bool       `json:"config,omitempty"` // it is a worktree.ConfigError
}

// FailureOf prepares an error, or none, for the wire.
func FailureOf(err error) Failure {
	if err == nil {
		return Failure{}
	}
	return Failure{Error: err.Error(), Kind: fault.KindOf(err), Config: worktree.IsConfigError(err)}
}

func (f Failure) err() error {
	if f.Error == "" {
		return nil
	}
	err := fault.As(f.Kind, errors.New(f.Error))
	if f.Config {
		return worktree.ConfigError{Err: err}
	}
	return err
}

// Method is a call with one result.
type Method[Params, Result any] struct{ Name MethodName }

// Call makes the call.
func (m Method[Params, Result]) Call(ctx context.Context, c *Client, params Params) (Result, error) {
	var result Result
	err := Stream[Params, Result](m).Each(ctx, c, params, func(r Result) error {
		result = r
		return nil
	})
	return result, err
}

// Stream is a call with many results.
type Stream[Params, Result any] struct{ Name MethodName }

// Each makes the call and passes on each result, until the supervisor is done,
// the context ends or each returns an error.
func (s Stream[Params, Result]) Each(ctx context.Context, c *Client, params Params, each func(Result) error) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	conn, err := c.open(ctx, s.Name, encoded)
	if err != nil {
		return err
	}
	defer conn.Close()
	return readResults(ctx, conn, each)
}

func readResults[Result any](ctx context.Context, conn Conn, each func(Result) error) error {
	defer safe.OnDone(ctx, "closing a cancelled call", func() { _ = conn.Close() })()
	for {
		reply, err := conn.reply()
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return ErrGone
		case reply.Done:
			return reply.err()
		}
		var result Result
		if err := json.Unmarshal(reply.Result, &result); err != nil {
			return err
		}
		if err := each(result); err != nil {
			return err
		}
	}
}
