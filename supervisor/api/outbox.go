package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"sluice/fault"
	"sluice/session/agent"
)

// An agent puts each request into its outbox, because a sandbox may
// keep it from the socket. The supervisor removes the request and leaves a
// reply under the same name.
const (
	RequestSuffix = ".letter"
	ReplySuffix   = ".receipt"
	// HandoffFile is a handoff written straight into the outbox.
	HandoffFile = "handoff.md"
)

const pickUpLimit = time.Minute

var errNoRoom = errors.New("the supervisor has read this, but the disk has no room for its answer")

// OutboxRequest is one of an agent's verbs. Exactly one of the first five fields is set.
type OutboxRequest struct {
	Handoff *string      `json:"handoff,omitempty"`
	Request *PathRequest `json:"request,omitempty"`
	Ask     *Question    `json:"ask,omitempty"`
	Report  *Report      `json:"report,omitempty"`
	Run     *RunRequest  `json:"run,omitempty"`
	// Wait makes the reply of a request or a question hold the user's
	// answer. Otherwise the answer comes later, as a message.
	Wait bool `json:"wait,omitempty"`
}

// PathRequest asks for paths that the task doesn't own.
type PathRequest struct {
	Pattern string `json:"pattern"`
	Reason  string `json:"reason"`
}

// Question asks the user.
type Question struct {
	Text      string   `json:"text"`
	Context   string   `json:"context,omitempty"`
	Options   []string `json:"options,omitempty"`
	Recommend int      `json:"recommend,omitempty"` // counts from 1
}

// Report adds to a custom agent's counters. What is nil stays unknown.
type Report struct {
	Turns     *int64            `json:"turns,omitempty"`
	ToolCalls *int64            `json:"tool_calls,omitempty"`
	Tokens    *int64            `json:"tokens,omitempty"`
	USD       *float64          `json:"usd,omitempty"`
	Error     agent.FailureKind `json:"error,omitempty"` // a kind, or an HTTP status
}

// OutboxReply is the supervisor's answer to a request.
type OutboxReply struct {
	Text string    `json:"text,omitempty"`
	Run  RunResult `json:"run,omitzero"`
	Failure
}

// Count takes a report over the socket, which works on a full disk.
var Count = Method[CountRequest, None]{"count"}

// CountRequest is a report from the task with that outbox.
type CountRequest struct {
	Outbox string `json:"outbox"`
	Report Report `json:"report"`
}

// SendReport has a report counted exactly once: over the socket if a supervisor
// takes it there, or else through the outbox.
func SendReport(ctx context.Context, socket, outbox string, report Report) error {
	params, err := json.Marshal(CountRequest{Outbox: outbox, Report: report})
	if err != nil {
		return err
	}
	if conn, err := At(socket).open(ctx, Count.Name, params); err == nil {
		defer conn.Close()
		// What is refused is not counted, and a supervisor of another version refuses the method.
		if err := readResults(ctx, conn, func(None) error { return nil }); err == nil || fault.KindOf(err) != fault.Refused {
			return err
		}
	}
	_, err = Post(ctx, outbox, OutboxRequest{Report: &report})
	return err
}

// Post puts a request into the outbox and returns the text of its reply.
func Post(ctx context.Context, outbox string, request OutboxRequest) (string, error) {
	reply, err := post(ctx, outbox, request)
	return reply.Text, err
}

func post(ctx context.Context, outbox string, request OutboxRequest) (OutboxReply, error) {
	data, err := json.Marshal(request)
	if err != nil {
		return OutboxReply{}, err
	}
	name := filepath.Join(outbox, fmt.Sprintf("%d-%s", time.Now().UnixNano(), rand.Text()[:6]))
	if err := renameio.WriteFile(name+RequestSuffix, data, 0o600, renameio.WithTempDir(outbox)); err != nil {
		return OutboxReply{}, fmt.Errorf("can't write to the outbox: %w", err)
	}
	for pause, waited := time.Millisecond, time.Duration(0); ; pause, waited = min(pause*3/2, 200*time.Millisecond), waited+pause {
		if data, err := os.ReadFile(name + ReplySuffix); err == nil {
			if len(data) == 0 {
				return OutboxReply{}, errors.Join(errNoRoom, os.Remove(name+ReplySuffix))
			}
			var reply OutboxReply
			if err := errors.Join(json.Unmarshal(data, &reply), os.Remove(name+ReplySuffix)); err != nil {
				return OutboxReply{}, err
			}
			return reply, reply.err()
		}
		if waited > pickUpLimit && os.Remove(name+RequestSuffix) == nil {
			return OutboxReply{}, fmt.Errorf("no supervisor read the outbox within the limit of %s. Is this task still running?", pickUpLimit)
		}
		select {
		case <-ctx.Done():
			return OutboxReply{}, ctx.Err()
		case <-time.After(pause):
		}
	}
}
