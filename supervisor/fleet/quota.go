package fleet

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"sluice/plan"
	"sluice/session/agent"
)

const (
	// recheckAfter is how long a usage limit holds when nothing says when it ends.
	recheckAfter = 30 * time.Minute
	// nearlyFull is the share of a window, in percent, from which a refusal is put down to it. The last report lags.
	nearlyFull = 90
)

// SpentQuota is a usage limit for which a provider has refused a request.
// A full window alone holds nobody: credits may pay for what goes beyond it.
type SpentQuota struct {
	Agent   string    `json:"agent,omitempty"` // the CLI that was refused; empty, as in older state, covers all
	Model   string    `json:"model,omitempty"` // the provider's name for the model or the family; empty covers all
	Until   time.Time `json:"until"`           // zero if a task's CLI doesn't say
	Message string    `json:"message"`

	// Asked has the models of those who were refused, which may be aliases of Model.
	Asked     []string `json:"asked,omitempty"`
	OnlyAsked bool     `json:"only_asked,omitempty"` // the provider named no model, so Model is no family
}

func (q SpentQuota) String() string {
	if q.Model == "" {
		return "usage limit"
	}
	return "usage limit for " + q.Model
}

// ofAgent reports whether the limit is on a CLI's login. Another CLI may reach the same provider with another, such as an API key.
func (q SpentQuota) ofAgent(name string) bool { return q.Agent == "" || q.Agent == name }

func (q SpentQuota) covers(c Caller) bool {
	asked := slices.ContainsFunc(q.Asked, func(model string) bool { return agent.SameModel(model, c.Model) })
	return q.ofAgent(c.Agent) && (asked || !q.OnlyAsked && agent.LimitCovers(q.Model, c.Model))
}

// Caller is who makes a request: a CLI or a custom agent, and the model as the user named it.
type Caller struct {
	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"` // empty is the CLI's default
}

func callerOf(spec plan.Task) Caller { return Caller{spec.Agent, spec.Model} }

func (f *Fleet) roleCaller() (c Caller) {
	if f.Plan != nil {
		c.Agent, c.Model = f.Plan.RoleAgent()
	}
	return c
}

// spend notes a refusal, and returns when its limit ends.
func (p *Provider) spend(e agent.Failure, by Caller, at time.Time) time.Time {
	q := SpentQuota{Agent: by.Agent, Model: e.Model, Until: e.Until, Message: e.Message}
	ownWindow := p.Window != nil && (p.WindowAgent == "" || q.ofAgent(p.WindowAgent))
	switch w := p.Window; {
	case q.Until.After(at):
	case e.Model == "" && ownWindow && w.UsedPercent >= nearlyFull && w.ResetsAt.After(at):
		q.Until = w.ResetsAt
	default:
		q.Until = at.Add(recheckAfter)
	}
	if e.Model != "" && e.Model != agent.FastMode {
		q.Asked = []string{by.Model}
	}
	p.keep(q, at)
	return q.Until
}

// keep stores a limit in place of the earlier reports of it, and forgets those that have ended.
func (p *Provider) keep(q SpentQuota, at time.Time) {
	var kept []SpentQuota
	for _, old := range p.Quotas {
		switch {
		case !old.Until.After(at):
		case old.Agent == q.Agent && old.Model == q.Model && old.OnlyAsked == q.OnlyAsked:
			q.Asked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Asked, q.Asked))))
		default:
			kept = append(kept, old)
		}
	}
	p.Quotas = slices.Concat(kept, []SpentQuota{q})
}

// spent returns the limit that keeps a caller from asking.
func (p *Provider) spent(c Caller, now time.Time) (SpentQuota, bool) {
	if p != nil {
		for _, q := range p.Quotas {
			if now.Before(q.Until) && q.covers(c) {
				return q, true
			}
		}
	}
	return SpentQuota{}, false
}

// spentFor is spent for a task. Its own refusal counts whatever its model is called: it may run an alias or the CLI's default.
func (f *Fleet) spentFor(t *Task, now time.Time) (SpentQuota, bool) {
	switch e := t.Failure; {
	case e == nil:
	case e.Untold:
		return SpentQuota{Message: e.Message}, true
	case e.Kind == agent.UsageLimit && now.Before(e.RetryAt):
		return SpentQuota{Model: e.Model, Until: e.RetryAt, Message: e.Message}, true
	}
	return f.Providers[t.Provider].spent(callerOf(t.Spec), now)
}

func (q SpentQuota) item(provider string, verbs ...Verb) Item {
	text := fmt.Sprintf("%s is at its %s; work goes on %s", provider, q, q.Until.Local().Format("Mon 2 Jan 15:04"))
	if q.Until.IsZero() {
		text = provider + " limits its requests and the agent doesn't say for how long; work goes on when you choose"
	}
	return Item{Kind: Unavailable, Subject: provider, Facts: FactsOf(q.Model, strconv.FormatInt(q.Until.Unix(), 10)), Choices: Choices(verbs...), Context: q.Message, Text: text}
}

// providerItem says why a task waits for its provider. One that is ready waits only if a turn has failed or a later one has begun.
func (f *Fleet) providerItem(t *Task, now time.Time) (Item, bool) {
	switch {
	case t.State() != Held && t.Failure == nil && !f.MidTurn(t), f.NextFallback(t, now) != "":
	case t.Hold == HoldUsageLimit:
		q, spent := f.spentFor(t, now)
		return q.item(t.Provider, TryNow, Change, Stop), spent
	case t.Hold == HoldBreaker:
		return Item{
			Kind: Unavailable, Subject: t.Provider, Choices: Choices(TryNow, Change, Stop), Context: f.Providers[t.Provider].Last.Message,
			Text: t.Provider + " keeps failing; work goes on when it answers again", Facts: "breaker",
		}, true
	}
	return Item{}, false
}

// quotaItems shows the limits and the open breaker that hold no agent, since they may keep a role waiting.
func (f *Fleet) quotaItems(now time.Time) (items []Item) {
	role := f.roleCaller()
	name := role.Agent
	if cli, known := agent.Lookup(name); known && len(f.Plan.Agents[name].Headless) == 0 {
		name = cli.Provider(role.Model)
	}
	q, spent := f.Providers[name].spent(role, now)
	shown := func(t *Task) bool {
		return t.Provider == name && t.Spec.Agent == role.Agent && t.Hold == HoldUsageLimit && t.State() == Held
	}
	if f.fallsBackWithoutRoles() {
		return nil
	}
	awaited := slices.ContainsFunc(f.Open(), (*Task).Verified)
	if p := f.Providers[name]; p.delaysRoles(now) && p.Roles.Long || awaited && f.RolesAwaitUser(name) {
		q, spent, awaited = SpentQuota{Model: q.Model, Until: p.Roles.Until, Message: p.Roles.Message}, true, true
	}
	if spent && awaited && !slices.ContainsFunc(f.Tasks, shown) {
		items = append(items, q.item(name, TryNow, Dismiss))
	}
	onIt := func(t *Task) bool { return t.Provider == name && t.State() == Held && t.Hold == HoldBreaker }
	if p := f.Providers[name]; p.Open() && now.Before(p.ProbeAt) && !slices.ContainsFunc(f.Tasks, onIt) {
		items = append(items, Item{
			Kind: Unavailable, Subject: name, Choices: Choices(TryNow, Dismiss), Context: p.Last.Message,
			Text:  fmt.Sprintf("%s keeps failing; no role is asked before %s", name, p.ProbeAt.Local().Format("15:04")),
			Facts: FactsOf("breaker", strconv.FormatInt(p.ProbeAt.Unix(), 10)),
		})
	}
	return items
}

func (f *Fleet) quotaDeadlines() (deadlines []time.Time) {
	for _, p := range f.Providers {
		for _, q := range p.Quotas {
			deadlines = append(deadlines, q.Until)
		}
		if p.Roles != nil {
			deadlines = append(deadlines, p.Roles.Until)
		}
	}
	for _, t := range f.Tasks {
		for _, d := range t.Departures {
			deadlines = append(deadlines, d.Until)
		}
	}
	return deadlines
}

// TriedNow is the user's word that a provider may answer again, as after buying credits.
// Its limits are forgotten, and an open breaker sends its probe. For a task that is held at a limit, only those of its CLI are.
type TriedNow struct {
	Provider string `json:"provider"`
}

func (e *TriedNow) apply(f *Fleet, chosen *Task, at time.Time) {
	p := f.provider(e.Provider)
	lifts := func(name string) bool {
		return chosen == nil || chosen.Hold != HoldUsageLimit || name == "" || name == chosen.Spec.Agent
	}
	p.Quotas = slices.DeleteFunc(slices.Clone(p.Quotas), func(q SpentQuota) bool { return lifts(q.Agent) })
	if p.Roles = nil; p.Open() {
		if p.ProbeAt = at; chosen != nil && chosen.Hold == HoldBreaker {
			p.startProbe(chosen.Name(), at)
		}
	}
	for _, t := range f.Tasks {
		t.forgetDepartures(func(d Departure) bool {
			return d.Provider == e.Provider && lifts(d.Agent) || t == chosen && !at.Before(d.Until)
		})
		if t.Provider == e.Provider && lifts(t.Spec.Agent) && t.Failure != nil && !t.Failure.needsUser() {
			t.Failure.RetryAt, t.Failure.Until, t.Failure.Untold = at, time.Time{}, false
		}
	}
}
func (e *TriedNow) String() string { return "trying " + e.Provider + " now" }
