package agentio

import (
	"math"
	"strconv"
	"strings"

	"sluice/fault"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// report adds a custom agent's own figures to its counters.
func (h *Handler) report(task string, r api.Report) error {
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
	return h.Store.UpdateTask(task, func(tx *store.Tx, t *fleet.Task) error {
		if t.Hooked {
			return fault.Refuse("the counters of %s come from its CLI. This command is for custom agents", task)
		}
		var events []fleet.Event
		if len(spent.Reported) > 0 {
			events = append(events, spent)
		}
		if kind == "" {
			spent.Provider = t.Provider
		} else {
			events = append(events, &fleet.APIFailed{Provider: t.Provider, Failure: agent.Failure{Kind: kind, Message: string(r.Error)}})
		}
		if len(events) > 0 {
			tx.Record(task, events...)
		}
		return nil
	})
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
