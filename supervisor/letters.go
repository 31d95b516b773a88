package supervisor

import (
	"context"
	"math"
	"strconv"
	"strings"

	"sluice/fault"
	"sluice/ownership"
	"sluice/plain"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

const (
	openQuestionsLimit = 20
	optionsLimit       = 9
	questionLimit      = 8 << 10
)

// takeLetter does at once what must happen in order, and returns the rest,
// which may wait. Its result is the receipt.
func (s *supervisor) takeLetter(t *task, letter api.Letter) (finish func() (string, error)) {
	var l *life
	s.locked(func() { l = t.life })
	var item fleet.Item
	var err error
	switch {
	case letter.Report != nil:
		if err = s.report(t, *letter.Report); err == nil && l != nil {
			// An agent that has reached its limit goes no further than this report.
			return func() (string, error) { return "", s.until(l.ctx, func() bool { return t.Hold == "" }) }
		}
		return func() (string, error) { return "", err }
	case letter.Handoff != nil:
		return func() (string, error) { return s.handOffByLetter(t, *letter.Handoff) }
	case letter.Request != nil:
		item, err = requestItem(*letter.Request)
	case letter.Ask != nil:
		item, err = questionItem(*letter.Ask)
	default:
		err = fault.Misuse("the letter is empty")
	}
	if err == nil {
		err = s.checkQuestion(t, item)
	}
	if err != nil {
		return func() (string, error) { return "", err }
	}
	item.Text, item.Context = l.mask(item.Text), l.mask(item.Context)
	for i, choice := range item.Choices {
		item.Choices[i].Label = l.mask(choice.Label)
	}
	if !letter.Wait || l == nil {
		s.record(t.name, &fleet.ItemOpened{Item: item})
		return func() (string, error) {
			return "The person has been asked. Their answer will come as a message: go on with other work, or end your turn.", nil
		}
	}
	id, answer := s.ask(t, item)
	return func() (string, error) { return s.awaitAnswer(l.ctx, t, item, id, answer) }
}

func (s *supervisor) awaitAnswer(ctx context.Context, t *task, item fleet.Item, id int, answer <-chan fleet.Choice) (string, error) {
	select {
	case choice := <-answer:
		switch choice.Verb {
		case fleet.Pick:
			return choice.Label, nil
		case fleet.Grant:
			return answerText(item, choice), nil
		default:
			return "", fault.Refuse("%s", answerText(item, choice))
		}
	case <-ctx.Done():
		// The question stays in the inbox, and its answer becomes a message.
		s.locked(func() { delete(t.askers, id) })
		return "", ctx.Err()
	}
}

func (s *supervisor) checkQuestion(t *task, item fleet.Item) error {
	size := len(item.Text) + len(item.Context)
	for _, choice := range item.Choices {
		size += len(choice.Label)
	}
	switch {
	case size > questionLimit:
		return fault.Refuse("that is over the limit of %s. Put the detail in a file in your outbox, and name it", plain.Size(questionLimit))
	case s.stored(t).Asking >= openQuestionsLimit:
		return fault.Refuse("you are at the limit of %d open questions. Wait for an answer", openQuestionsLimit)
	}
	return nil
}

func requestItem(r api.PathRequest) (fleet.Item, error) {
	if err := ownership.Validate(r.Pattern); err != nil {
		return fleet.Item{}, fault.Misuse("can't ask for %q: %w", clip(r.Pattern, 200), err)
	}
	return fleet.Item{
		Kind: fleet.Request, Text: "asks to touch " + r.Pattern, Context: r.Reason, Subject: r.Pattern,
		Choices: fleet.Choices(fleet.Grant, fleet.Deny),
	}, nil
}

func questionItem(q api.Question) (fleet.Item, error) {
	switch {
	case strings.TrimSpace(q.Text) == "":
		return fleet.Item{}, fault.Misuse("the question is empty")
	case len(q.Options) > optionsLimit:
		return fleet.Item{}, fault.Misuse("that is over the limit of %d options", optionsLimit)
	case q.Recommend < 0 || q.Recommend > len(q.Options):
		return fleet.Item{}, fault.Misuse("--recommend %d names no option; they count from 1", q.Recommend)
	case len(q.Options) == 0:
		q.Options = []string{"yes", "no"}
	}
	return fleet.Item{Kind: fleet.Question, Text: q.Text, Context: q.Context, Choices: fleet.Options(q.Options, q.Recommend)}, nil
}

// report adds a custom agent's own figures to its counters.
func (s *supervisor) report(t *task, r api.Report) error {
	const most = 1e12 // far above anything real, and far below an overflow
	spent, valid := &fleet.Spent{}, true
	for _, counter := range []struct {
		name     fleet.Limit
		given, n *int64
	}{{fleet.Turns, r.Turns, &spent.Turns}, {fleet.ToolCalls, r.ToolCalls, &spent.ToolCalls}, {fleet.Tokens, r.Tokens, &spent.Tokens}} {
		if counter.given != nil {
			*counter.n, spent.Reported = *counter.given, append(spent.Reported, counter.name)
			valid = valid && *counter.n >= 0 && *counter.n <= most
		}
	}
	if r.USD != nil {
		spent.USD, spent.Reported = *r.USD, append(spent.Reported, fleet.USD)
	}
	if !valid || spent.USD < 0 || spent.USD > most || math.IsNaN(spent.USD) {
		return fault.Misuse("a figure must lie between 0 and the limit of %.0f", float64(most))
	}
	kind, err := failureKind(r.Error)
	if err != nil {
		return err
	}
	s.locked(func() {
		if t.Hooked {
			err = fault.Refuse("the counters of %s come from its CLI. This command is for custom agents", t.name)
			return
		}
		var events []fleet.Event
		if len(spent.Reported) > 0 {
			events = append(events, spent)
		}
		if spent.Provider = t.Provider; kind != "" {
			spent.Provider = ""
			events = append(events, &fleet.APIFailed{Provider: t.Provider, Failure: agent.Failure{Kind: kind, Message: string(r.Error)}})
		}
		if len(events) > 0 {
			s.recordLocked(t.name, events...)
		}
	})
	return err
}

func failureKind(given agent.FailureKind) (agent.FailureKind, error) {
	switch kind := agent.FailureKind(strings.ToLower(string(given))); kind {
	case "", agent.RateLimit, agent.Server, agent.Timeout, agent.Login, agent.BadRequest, agent.UsageLimit:
		return kind, nil
	}
	if status, _ := strconv.Atoi(string(given)); status >= 400 && status < 600 {
		return agent.KindOf(status), nil
	}
	return "", fault.Misuse("%.40q is not a kind of error. Give rate_limit, server, timeout, login, bad_request, usage_limit, or an HTTP status", given)
}
