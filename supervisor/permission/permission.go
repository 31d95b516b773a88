// Package permission decides what becomes of an agent's commands and permission prompts:
// by the rules, by the sandbox, or by asking the user. It runs the commands that leave the sandbox.
package permission

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sluice/plan"
	"sluice/plan/asklist"
	"sluice/sandbox"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/fleet"
	"sluice/supervisor/inbox"
	"sluice/supervisor/store"
)

// Checker serves one run of one agent. Set its exported fields before it is shared.
type Checker struct {
	Store    *store.Store
	Inbox    *inbox.Inbox
	Launcher holder.Launcher
	Launch   agent.Launch
	// Context ends with the run.
	Context context.Context
	// Hide blots out the task's secrets.
	Hide func(string) string
	// Remotes is asklist.Surroundings.Remotes.
	Remotes func() (map[string]string, bool)
	// LastKey returns when the user last typed in the agent's pane.
	LastKey func() time.Time

	running sync.RWMutex // read-locked by each command that it runs

	mu      sync.Mutex
	pending map[string]*pending // by command
}

// pending is a supervised command between its hook and its start.
type pending struct {
	dir      string
	mustAsk  bool      // the CLI's own leave to run it is not enough
	prompted time.Time // when the CLI's dialog opened, unless the inbox has answered since
	allowed  int       // how many starts the inbox has said yes to
}

// Decide says what the rules make of a call.
func (c *Checker) Decide(call agent.ToolCall) plan.Ruling {
	var approved *plan.Plan
	var saved []plan.SavedRule
	c.Store.Do(func(tx *store.Tx) { approved, saved = tx.PlanOf(tx.Task(c.Launch.Task)), tx.SavedRules() })
	if call.Command == "" {
		if slices.ContainsFunc(saved, func(rule plan.SavedRule) bool { return rule.Text == call.Summary && !rule.Pattern && !rule.Outside }) {
			return plan.Ruling{Decision: plan.Allow, Rule: call.Title()}
		}
		return plan.Ruling{Decision: plan.Ask}
	}
	decision, rule := approved.CheckCommand(call.Command, saved...)
	byRules := plan.Ruling{Decision: decision, Rule: rule}
	if c.Launch.Sandbox == nil || c.Launch.Mode == agent.ModeBypass || call.Unwrapped {
		return byRules
	}
	ruling := approved.CheckSandboxed(call.Command, saved, c.surroundings(call.Dir))
	if c.Launch.Mode == agent.ModeAsk && ruling.Listed == nil && !ruling.Outside {
		return byRules
	}
	return ruling
}

func (c *Checker) surroundings(dir string) asklist.Surroundings {
	launch := c.Launch
	return asklist.Surroundings{
		Dir: dir, Worktree: launch.Worktree, Env: launch.Env, Remotes: c.Remotes,
		Writable: launch.Sandbox.Allows, Withheld: launch.Confinement.Withholds, SignalsScoped: sandbox.Probe().Signals,
		HoldsLogin: sandbox.HoldsLogin,
		MissesSettings: func(program string) bool {
			return launch.Confinement.MissesSettings(launch.Env, program)
		},
	}
}

// Announce turns the ruling on a call that is about to be made into the adapter's terms.
func (c *Checker) Announce(call agent.ToolCall, ruling plan.Ruling) agent.Verdict {
	switch {
	case ruling.Decision == plan.Deny:
		return agent.Verdict{Refusal: denial(ruling.Rule)}
	case ruling.Decision == plan.Confine:
		return agent.Verdict{Access: agent.AccessConfined}
	case ruling.Listed == nil && !ruling.Outside:
		return agent.Verdict{}
	}
	verdict, mustAsk := agent.Verdict{Access: agent.AccessSupervised}, c.Launch.Mode == agent.ModeEdits || call.NeverPrompts
	if ruling.Listed != nil && mustAsk {
		verdict.Prompt = reason(ruling)
	}
	c.update(call.Command, func(p *pending) { *p = pending{dir: call.Dir, mustAsk: mustAsk} })
	return verdict
}

func (c *Checker) update(command string, change func(*pending)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		c.pending = map[string]*pending{}
	}
	if c.pending[command] == nil {
		c.pending[command] = &pending{mustAsk: true}
	}
	change(c.pending[command])
}

func denial(rule string) string {
	return fmt.Sprintf("The plan denies this command (rule: %s). Don't work around it; if the task needs it, say so with `sluice ask`.", rule)
}

// Permit answers a CLI's permission prompt, and asks the user if nothing else decides.
// It ends with ctx; if that has ended already, only the rules answer.
func (c *Checker) Permit(ctx context.Context, call agent.ToolCall) agent.Permission {
	item, supervised := fleet.Item{Kind: fleet.Permission, Text: c.headline(call.Title()), Choices: fleet.Choices()}, false
	if !call.InPane {
		ruling := c.Decide(call)
		switch {
		case ruling.Decision == plan.Deny:
			return agent.Permission{Refusal: denial(ruling.Rule)}
		case ruling.Decision == plan.Confine && call.UserAsks:
		case c.unconfined(call) && !c.inWorktree(call.Dir): // a rule is about the command, and says nothing of where
		case ruling.Decision != plan.Ask:
			return agent.Permission{Allow: true}
		}
		if call.Reviewed {
			return agent.Permission{}
		}
		item, supervised = c.item(call, ruling), ruling.Listed != nil
	}
	if supervised {
		c.update(call.Command, func(p *pending) { p.prompted = time.Now() })
	}
	if ctx.Err() != nil { // its dialog did open, and may have had a yes in the pane
		return agent.Permission{}
	}
	allowed, err := c.ask(ctx, item)
	if err != nil {
		return agent.Permission{}
	}
	if supervised {
		c.update(call.Command, func(p *pending) {
			if p.prompted = (time.Time{}); allowed {
				p.allowed++
			}
		})
	}
	if !allowed {
		return agent.Permission{Refusal: deniedByUser}
	}
	return agent.Permission{Allow: true}
}

const deniedByUser = "The user who supervises you denied this."

// ask waits for a yes or a no. An item that gets neither leaves the inbox.
func (c *Checker) ask(ctx context.Context, item fleet.Item) (allowed bool, err error) {
	id, answer := c.Inbox.Ask(c.Launch.Task, item)
	select {
	case choice, answered := <-answer:
		if answered {
			return choice.Verb != fleet.Deny, nil
		}
	case <-ctx.Done():
	case <-c.Context.Done():
	}
	c.Store.Record(c.Launch.Task, &fleet.ItemClosed{ID: id})
	return false, context.Canceled
}
