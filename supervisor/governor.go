package supervisor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
)

// governor is the supervisor as one run's adapter sees it.
type governor struct {
	s *supervisor
	t *task
	l *life
}

// hear runs do under the lock, unless the run is over.
func (g *governor) hear(do func()) {
	g.s.locked(func() {
		if g.t.life == g.l {
			g.l.heard = time.Now()
			do()
		}
	})
}

func (g *governor) note(events ...fleet.Event) { g.s.recordLocked(g.t.name, events...) }

func (g *governor) Began(conversation string) {
	g.hear(func() {
		if !g.t.HooksUp || conversation != g.t.Conversation {
			g.note(&fleet.Began{Conversation: conversation})
		}
	})
}

func (g *governor) Doing(activity agent.Activity, detail string) {
	g.hear(func() {
		g.l.worked = g.l.worked || activity == agent.Working
		if detail = g.l.mask(detail); activity != g.t.Activity || detail != g.t.Detail {
			g.note(&fleet.Acting{Activity: activity, Detail: detail})
		}
	})
}

func (g *governor) Prompted(text string) {
	g.hear(func() {
		// A key in the pane may only have answered a dialog that stood before our message.
		opening, _, _ := strings.Cut(strings.TrimSpace(g.l.sent), "\n")
		ours := opening != "" && strings.Contains(text, opening)
		if ours {
			g.l.sent, g.l.typed = "", false
		}
		g.note(&fleet.Prompted{Typed: g.l.typed})
	})
}

// Spent counts even after the run is over: the money is gone either way.
func (g *governor) Spent(r agent.Response) {
	g.s.locked(func() {
		if g.l.heard = time.Now(); g.t.Hold != "" && r.Turn {
			g.l.overrun++
		}
		spent := &fleet.Spent{Usage: g.s.fleet.Price(r)}
		if r.Turn && g.t.Failure == nil {
			// A side request, or a late report of an earlier turn, doesn't show that the provider is back.
			spent.Provider = g.t.Provider
		}
		g.note(spent)
	})
}

func (g *governor) Failed(failure agent.Failure) {
	failure.Message = clip(g.l.mask(failure.Message), 500)
	g.hear(func() { g.note(&fleet.APIFailed{Provider: g.t.Provider, Failure: failure}) })
}

func (g *governor) Allowance(window agent.Window) {
	g.hear(func() {
		p := g.s.fleet.Providers[g.t.Provider]
		if p == nil || p.Window == nil || p.Window.UsedPercent != window.UsedPercent || !p.Window.ResetsAt.Equal(window.ResetsAt) {
			g.note(&fleet.Allowance{Provider: g.t.Provider, Window: window})
		}
	})
}

func (g *governor) Tool(call agent.ToolCall) string {
	level, rule := g.level(call)
	refusal := g.s.refuseWrites(g.l.ctx, g.t, call.Writes)
	if level == plan.Deny {
		refusal = denial(rule)
	}
	g.hear(func() {
		g.note(&fleet.ToolCalled{Name: call.Name, Refusal: refusal})
		if level == plan.Notify {
			g.note(&fleet.Noticed{Text: "ran " + clip(g.l.mask(call.Command), 200)})
		}
	})
	return refusal
}

func denial(rule string) string {
	return fmt.Sprintf("The plan denies this command (rule: %s). Don't work around it; if the task needs it, say so with `sluice ask`.", rule)
}

func (g *governor) level(call agent.ToolCall) (plan.Level, string) {
	var approved *plan.Plan
	var always []string
	g.s.locked(func() { approved, always = g.s.fleet.Plan, g.s.fleet.Allowed })
	if call.Command != "" {
		return approved.Level(call.Command, always...)
	}
	for _, action := range always {
		if action == fleet.Action(call) {
			return plan.Allow, action
		}
	}
	return plan.Ask, ""
}

func (g *governor) ToolEnded(call agent.ToolCall, failed bool) {
	var failing string
	if failed {
		failing = fmt.Sprintf("%.6x", sha256.Sum256([]byte(call.Name+call.Command+call.Summary)))
	}
	g.hear(func() {
		if failed || g.t.Failing != "" {
			g.note(&fleet.ToolEnded{Failing: failing})
		}
	})
}

func (g *governor) Permit(ctx context.Context, call agent.ToolCall) agent.Permission {
	item := fleet.Item{Kind: fleet.Permission, Text: clip(g.l.mask(call.Summary), 300), Choices: fleet.Choices()}
	if !call.InPane {
		switch level, rule := g.level(call); {
		case level == plan.Deny:
			return agent.Permission{Refusal: denial(rule)}
		case level != plan.Ask, g.s.allInOutbox(g.t, call.Writes):
			return agent.Permission{Allow: true}
		}
		item.Subject, item.Choices = g.l.mask(fleet.Action(call)), fleet.Choices(fleet.Allow, fleet.Always, fleet.Deny)
		if !strings.Contains(item.Text, item.Subject) {
			item.Context = item.Subject // nobody should approve a command by its first line
		}
	}
	id, answer := g.s.ask(g.t, item)
	select {
	case choice := <-answer:
		if choice.Verb == fleet.Deny {
			return agent.Permission{Refusal: "The person supervising you denied this."}
		}
		return agent.Permission{Allow: choice.Verb != ""}
	case <-ctx.Done():
	case <-g.l.ctx.Done():
	}
	g.s.record(g.t.name, &fleet.ItemClosed{ID: id})
	return agent.Permission{}
}

func (g *governor) Proceed(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.l.ctx, cancel)()
	var watching bool
	g.s.locked(func() { watching = g.s.fleet.Plan.OnStray == plan.StrayHold })
	if watching {
		// A write through the shell must be seen before the next request, not after.
		_, _ = g.s.look(ctx, g.t)
	}
	return g.s.until(ctx, func() bool {
		if cli, _ := cliOf(g.t.Spec); g.t.Hold != "" && cli.Impatient {
			g.l.parked = true
			g.t.enforceHold()
		}
		return g.t.Hold == ""
	})
}

func (g *governor) Stopping(ctx context.Context, lastMessage string) string {
	return g.s.stopping(ctx, g.t, lastMessage)
}

// clip cuts text to about that many bytes, at a character's end.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
