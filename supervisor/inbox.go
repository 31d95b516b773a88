package supervisor

import (
	"fmt"

	"sluice/ownership"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// ask opens an item whose answer someone waits for. The channel is closed if
// the item goes without one.
func (s *supervisor) ask(t *task, item fleet.Item) (id int, answer <-chan fleet.Choice) {
	answers := make(chan fleet.Choice, 1)
	s.locked(func() {
		id = s.fleet.LastItem + 1
		t.askers[id] = answers
		s.recordLocked(t.name, &fleet.ItemOpened{Item: item})
	})
	return id, answers
}

func (s *supervisor) releaseAskerLocked(t *task, id int) {
	if t != nil && t.askers[id] != nil {
		close(t.askers[id])
		delete(t.askers, id)
	}
}

func (s *supervisor) answerItem(c call, req api.AnswerRequest) (fleet.Choice, error) {
	s.answering.Lock()
	var item fleet.Item
	var err error
	s.locked(func() { item, err = s.fleet.Item(req.ID) })
	var choice fleet.Choice
	if err == nil {
		choice, err = item.Choose(req.Choice)
	}
	var rest func() error
	if err == nil {
		rest, err = s.decide(c, item, choice)
	}
	s.answering.Unlock()
	if err == nil && rest != nil {
		err = rest()
	}
	return choice, err
}

// decide does the quick part of an answer, and returns any slow part. An item
// that mirrors a condition leaves the inbox when the answer has ended that.
func (s *supervisor) decide(c call, item fleet.Item, choice fleet.Choice) (rest func() error, err error) {
	name := item.Task
	closed := &fleet.ItemClosed{ID: item.ID, Answer: choice.Label}
	if item.Kind == fleet.Review && choice.Verb != fleet.Dismiss {
		return func() error { return s.settleReview(c, item, choice.Verb) }, nil
	}
	if item.Kind == fleet.Unmergeable && (choice.Verb == fleet.SendBack || choice.Verb == fleet.Retry) {
		return func() error { return s.settleObstacle(c, item, choice.Verb) }, nil
	}
	if !item.Standing {
		return s.reply(c, item, choice, closed)
	}
	var state fleet.Task
	var raise []string
	s.locked(func() {
		t := s.fleet.Task(name)
		if raise = s.fleet.Raise(t, s.nowLocked()); t != nil {
			state = *t
		}
	})
	switch choice.Verb {
	case fleet.Raise:
		_, err = s.setBudget(api.BudgetRequest{Task: name, Limits: raise})
	case fleet.Stop:
		req := api.StopRequest{All: name == ""}
		if !req.All {
			req.Tasks = []string{name}
		}
		rest = func() error { return s.stop(req) }
	case fleet.Grant:
		var patterns []string
		for _, path := range state.Strays {
			patterns = append(patterns, ownership.Literal(path))
		}
		err = s.grant(name, patterns)
	case fleet.Drop:
		rest = func() error { return s.drop(name, state.Strays) }
	case fleet.Resume:
		rest = func() error { return s.resume(c, name, "") }
	case fleet.Retry:
		err = s.commit(name, &fleet.Retried{})
	case fleet.Nudge:
		err = s.commit(name, closed)
		rest = func() error {
			return s.send(c, name, "You seem to be stuck. Stop, work out why, and try another way; if you can't go on, hand off with Status: blocked.")
		}
	case fleet.Sync:
		rest = func() error { _, err := s.sync(c, name); return err }
	case fleet.Start:
		err = s.commit(name, &fleet.Unblocked{})
	case fleet.Pick:
		err = s.commit("", &fleet.Settled{Key: item.Subject, Value: choice.Label})
	case fleet.SendBack, fleet.Fresh, fleet.Take:
		rest = func() error { return s.settleHandoff(c, name, choice.Verb) }
	default:
		err = s.commit(name, closed)
	}
	return rest, err
}

// reply answers what an agent asked: to whoever waits for it, or else as a message.
func (s *supervisor) reply(c call, item fleet.Item, choice fleet.Choice, closed *fleet.ItemClosed) (rest func() error, err error) {
	switch choice.Verb {
	case fleet.Grant:
		err = s.grant(item.Task, []string{item.Subject})
	case fleet.Always:
		err = s.commit(item.Task, &fleet.AlwaysAllowed{Action: item.Subject})
	}
	if err != nil {
		return nil, err
	}
	err = s.with(item.Task, func(t *task) error {
		switch {
		case t.askers[item.ID] != nil:
			t.askers[item.ID] <- choice
			if item.Kind == fleet.Permission && t.Activity == agent.Blocked {
				// Its dialog is about to close, and must not come back as an item meanwhile.
				s.recordLocked(item.Task, &fleet.Acting{Activity: agent.Working})
			}
		case t.life == nil && t.Hooked:
			rest = func() error { return s.resume(c, item.Task, answerText(item, choice)) }
		default:
			s.tellLocked(t, answerText(item, choice))
		}
		s.recordLocked(item.Task, closed)
		return nil
	})
	return rest, err
}

func answerText(item fleet.Item, choice fleet.Choice) string {
	switch {
	case item.Kind == fleet.Question:
		return fmt.Sprintf("The answer to your question (%s): %s", clip(item.Text, 120), choice.Label)
	case choice.Verb == fleet.Grant:
		return fmt.Sprintf("Your request was granted: you may now touch %s.", item.Subject)
	}
	return fmt.Sprintf("Your request for %s was denied. Leave it as it is; if you can't finish without it, hand off with Status: blocked.", item.Subject)
}
