package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sluice/fault"
	"sluice/plain"
	"sluice/safe"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// messageLimit bounds a message to an agent.
const messageLimit = 64 << 10

const retryMessage = "Your last request failed with an API error. Please carry on with your task."

// message waits in a run's queue. They reach the agent one at a time, in order, whenever it isn't held.
type message struct {
	text   string
	first  bool         // it is the brief, or the word to carry on
	retry  bool         // it only has a failed turn tried again
	result chan<- error // nil if nobody waits
}

// CheckMessage refuses a message that can't be sent.
func CheckMessage(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.Misuse("the message is empty")
	case len(text) > messageLimit:
		return fault.Misuse("the message is over the limit of %d KB. Put it in a file, and send the path", messageLimit>>10)
	}
	return nil
}

// Tell queues a message for a task's agent, if that is running.
func (r *Runner) Tell(tx *store.Tx, name, text string) {
	if run := r.Current(tx, name); run != nil {
		run.enqueue(tx, message{text: text})
		if t := tx.Task(name); t.Hold.ByProvider() && !t.MessageWaits {
			tx.Record(name, &fleet.MessageHeld{})
		}
	}
}

func (run *Run) enqueue(tx *store.Tx, m message) {
	run.messages = append(run.messages, m)
	tx.Notify()
}

// Deliver queues a message and waits until the agent has it.
func (run *Run) Deliver(text string) error {
	return <-store.Read(run.runner.Store, func(tx *store.Tx) <-chan error { return run.enqueueAwaited(tx, text) })
}

func (run *Run) enqueueAwaited(tx *store.Tx, text string) <-chan error {
	result := make(chan error, 1)
	if run.IsCurrent(tx) {
		run.enqueue(tx, message{text: text, result: result})
	} else {
		result <- run.errEnded()
	}
	return result
}

func (run *Run) errEnded() error {
	return fault.Refuse("%s ended before it could take the message", run.Task)
}

// Send gives an agent a message from the user, and resumes it if need be. It
// doesn't wait for one that is held, or for a custom one that is not at its prompt.
func (r *Runner) Send(c api.Call, req api.SendRequest) error {
	if err := CheckMessage(req.Text); err != nil {
		return err
	}
	var held, accepted bool
	var handoffs int
	var answered *fleet.Item
	accept := func(tx *store.Tx) {
		t := tx.Task(req.Task)
		accepted, handoffs = true, t.Handoffs
		if answered = tx.ClosingQuestion(t); answered != nil {
			tx.Record(req.Task, &fleet.ItemClosed{ID: answered.ID})
		}
		tx.RecordIntervention(req.Task, fleet.ByMessage)
	}
	var delivered <-chan error
	err := r.Store.UpdateTask(req.Task, func(tx *store.Tx, t *fleet.Task) error {
		run := r.Current(tx, req.Task)
		if held = t.Hold != "" || run.awayFromPrompt(tx) && run.ctx.Err() == nil; held {
			accept(tx)
			r.Tell(tx, req.Task, req.Text)
		} else if run != nil && run.ctx.Err() == nil {
			accept(tx)
			delivered = run.enqueueAwaited(tx, req.Text)
		}
		return nil
	})
	switch {
	case err != nil || held:
		return err
	case delivered == nil:
		err = r.resume(c, req.Task, req.Text, accept)
	default:
		err = <-delivered
	}
	if accepted && fault.KindOf(err) != fault.Broken && !errors.As(err, new(agent.UnconfirmedError)) {
		r.Store.Do(func(tx *store.Tx) {
			t := tx.Task(req.Task)
			if t.Handoffs != handoffs { // the hold may be a later message's
				return
			}
			if tx.RecordIntervention(req.Task, fleet.ByRefusal); answered != nil && tx.MayAsk(t) {
				tx.Record(req.Task, &fleet.ItemOpened{Item: *answered})
			}
		})
	}
	return err
}

func (r *Runner) deliverMessages(run *Run) {
	for {
		var next message
		ended := r.Store.Wait(run.ctx, func(tx *store.Tx) bool {
			if len(run.messages) == 0 || tx.Task(run.Task).Hold != "" || run.awayFromPrompt(tx) || run.ctx.Err() != nil {
				return false
			}
			run.leavePrompt(tx)
			next, run.messages = run.messages[0], run.messages[1:]
			run.sent, run.typed, run.sentForUser = next.text, false, tx.Task(run.Task).Interventions.Unheard
			if run.sentForUser && len(run.messages) == 0 {
				tx.RecordIntervention(run.Task, fleet.ByDelivery)
			}
			return true
		})
		if ended != nil {
			return
		}
		err := safe.Call("sending a message", func() error { return r.deliver(run.ctx, run, next.text) })
		switch {
		case next.result != nil:
			next.result <- err
		case run.ctx.Err() == nil:
			r.Store.ReportError(run.Task, "sending a message", err)
		case err != nil:
			r.Store.Record(run.Task, r.lostMessage(run, next))
		}
	}
}

func (r *Runner) deliver(ctx context.Context, run *Run, text string) error {
	if err := run.adapter.Send(ctx, text); err != nil {
		return fmt.Errorf("%s did not take the message: %w", run.Task, err)
	}
	if !r.Store.Task(run.Task).Hooked {
		r.Store.Record(run.Task, &fleet.Prompted{})
	}
	return nil
}

// dropMessages accounts for those that were still waiting when the run ended.
func (r *Runner) dropMessages(tx *store.Tx, run *Run) {
	for _, m := range run.messages {
		if m.result != nil {
			m.result <- run.errEnded()
			continue
		}
		tx.Record(run.Task, r.lostMessage(run, m))
	}
	run.messages = nil
}

func (r *Runner) lostMessage(run *Run, m message) *fleet.Noticed {
	first, _, _ := strings.Cut(r.Environments.Hide(run.Task, m.text), "\n")
	return &fleet.Noticed{Text: "it ended before it could take this message: " + plain.Clip(first, 120)}
}

// Prompted notes a prompt that the agent has taken, and reports whether the user typed it.
func (run *Run) Prompted(tx *store.Tx, text string) (typed bool) {
	// A key in the pane may only have answered a dialog that stood before our message.
	if opening, _, _ := strings.Cut(strings.TrimSpace(run.sent), "\n"); opening != "" && strings.Contains(text, opening) {
		run.sent, run.typed = "", false
		if run.sentForUser { // a CLI keeps a message while it works, and may have handed off meanwhile
			tx.RecordIntervention(run.Task, fleet.ByPrompt)
		}
	}
	return run.typed
}
