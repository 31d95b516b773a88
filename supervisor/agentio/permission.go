package agentio

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

func (h *host) Tool(call agent.ToolCall) string {
	level, rule := h.level(call)
	refusal := h.refuseWrites(h.run.Context(), h.task, call.Writes)
	if level == plan.Deny {
		refusal = denial(rule)
	}
	events := []fleet.Event{&fleet.ToolCalled{Name: call.Name, Refusal: refusal}}
	if level == plan.Notify {
		events = append(events, &fleet.Noticed{Text: "ran " + plain.Clip(h.mask(call.Command), 200)})
	}
	h.ifCurrent(func(tx *store.Tx, _ *fleet.Task) { tx.Record(h.task, events...) })
	return refusal
}

func denial(rule string) string {
	return fmt.Sprintf("The plan denies this command (rule: %s). Don't work around it; if the task needs it, say so with `sluice ask`.", rule)
}

func (h *host) level(call agent.ToolCall) (plan.Level, string) {
	var approved *plan.Plan
	var always []string
	h.Store.Do(func(tx *store.Tx) { approved, always = tx.Plan, tx.Allowed })
	if call.Command != "" {
		return approved.Level(call.Command, always...)
	}
	if action := fleet.Action(call); slices.Contains(always, action) {
		return plan.Allow, action
	}
	return plan.Ask, ""
}

func (h *host) Permit(ctx context.Context, call agent.ToolCall) agent.Permission {
	item := fleet.Item{Kind: fleet.Permission, Text: plain.Clip(h.mask(call.Summary), 300), Choices: fleet.Choices()}
	if !call.InPane {
		switch level, rule := h.level(call); {
		case level == plan.Deny:
			return agent.Permission{Refusal: denial(rule)}
		case level != plan.Ask, h.allInOutbox(h.task, call.Writes):
			return agent.Permission{Allow: true}
		}
		item.Subject, item.Choices = h.mask(fleet.Action(call)), fleet.Choices(fleet.Allow, fleet.Always, fleet.Deny)
		if !strings.Contains(item.Text, item.Subject) {
			item.Context = item.Subject // nobody should approve a command by its first line
		}
	}
	id, answer := h.Inbox.Ask(h.task, item)
	select {
	case choice := <-answer:
		if choice.Verb == fleet.Deny {
			return agent.Permission{Refusal: "The user who supervises you denied this."}
		}
		return agent.Permission{Allow: choice.Verb != ""}
	case <-ctx.Done():
	case <-h.run.Context().Done():
	}
	h.Store.Record(h.task, &fleet.ItemClosed{ID: id})
	return agent.Permission{}
}
