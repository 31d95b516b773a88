package fleet

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/session/agent"
)

// Facts tells a condition from others of its kind. It is a word, or a digest of values.
type Facts string

// FactsOf returns the digest of values.
func FactsOf(values ...string) Facts {
	return Facts(fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(values, "\x00")))))
}

// mirrors reports whether an open item stands for the same condition as wanted, however either is worded.
// One from older state has no facts, and takes those of wanted.
func (item *Item) mirrors(wanted Item) bool {
	return item.Task == wanted.Task && item.Kind == wanted.Kind && item.Subject == wanted.Subject &&
		(item.Facts == "" || item.Facts == wanted.Facts) &&
		slices.EqualFunc(item.Choices, wanted.Choices, func(a, b Choice) bool { return a.Verb == b.Verb })
}

// dueItems makes the inbox's derived items match the conditions that hold.
func (f *Fleet) dueItems(now time.Time) []Record {
	wanted := f.quotaItems(now)
	if len(f.stalledOnBudget(now)) > 0 {
		wanted = append(wanted, f.budgetItem(nil, now))
	}
	for _, t := range f.Open() {
		for _, item := range f.conditions(t, now) {
			item.Task = t.Spec.Name
			wanted = append(wanted, item)
		}
	}
	var due []Record
	for _, open := range f.Inbox {
		if !open.Derived {
			continue
		}
		var event Event = &ItemClosed{ID: open.ID}
		if at := slices.IndexFunc(wanted, open.mirrors); at >= 0 {
			event = open.Reword(wanted[at])
			wanted = slices.Delete(wanted, at, at+1)
		}
		if event != nil {
			due = append(due, Record{At: now, Task: open.Task, Event: event})
		}
	}
	for _, item := range wanted {
		item.Derived = true
		due = append(due, Record{At: now, Task: item.Task, Event: &ItemOpened{Item: item}})
	}
	return due
}

// stalledOnBudget says which tasks the common budget keeps from going on, and how.
func (f *Fleet) stalledOnBudget(now time.Time) (stalled []string) {
	if len(f.reached(nil, now)) == 0 {
		return nil
	}
	for _, t := range f.Tasks {
		if state := t.State(); state == Queued || state == Held {
			stalled = append(stalled, t.Name()+" is "+string(state))
		}
	}
	return stalled
}

func (f *Fleet) budgetItem(t *Task, now time.Time) Item {
	limit := f.reached(t, now)[0]
	item := Item{Kind: OverBudget, Facts: FactsOf(fmt.Sprint(limit.limit, limit.most, limit.daily)), Choices: Choices(Raise, Stop)}
	item.Choices[0].Label = "raise to " + strings.Join(f.Raise(t, now), " ")
	item.Text = "reached its " + limit.String()
	if t == nil {
		item.Text = f.Exhausted(nil, now) + ": " + some(f.stalledOnBudget(now))
	}
	if t == nil && f.Budget.Daily() {
		item.Choices[0].Label += " for today"
		item.Context = "The tasks resume at midnight."
	}
	return item
}

// conditions returns what about a task needs the user now.
func (f *Fleet) conditions(t *Task, now time.Time) []Item {
	var items []Item
	add := func(when bool, kind ItemKind, facts Facts, text, context string, verbs ...Verb) {
		if when {
			items = append(items, Item{Kind: kind, Facts: facts, Text: text, Context: context, Choices: Choices(verbs...)})
		}
	}
	if t.State() == Held && len(f.reached(t, now)) > 0 {
		items = append(items, f.budgetItem(t, now))
	}
	add(t.Activity == agent.Blocked && !f.hasItem(t, Permission), Dialog, "blocked", "waits for you in its pane", t.Detail)
	add(t.Activity == agent.Unknown, Dialog, "unknown", "may wait for you in its pane", t.Detail)
	add(t.Hold == HoldOwnership, Stray, FactsOf(t.Strays...), "touched "+some(t.Strays)+" outside its owned paths", "", Grant, Drop, Resume, Stop)
	add(t.Crashed && !t.Verified(), Crash, "crash", t.Reason, "Its work is kept.", Resume, Dismiss)
	add(t.Silent, Stall, "silence", fmt.Sprintf("no output and no events for %s", f.Plan.Watchdog.Silence), "", Nudge, Stop, Dismiss)
	add(t.Repeats >= f.Plan.Watchdog.Repeats, Stall, "repeats", "keeps repeating a call that fails", "", Nudge, Stop, Dismiss)
	add(len(t.Stale()) > 0, OldContract, FactsOf(t.Stale()...), "was briefed on an old contract: "+some(t.Stale()),
		"It fails the gate until it has synced.", Sync, Dismiss)
	if t.Failure.needsUser() {
		text := "API error: "
		switch t.Failure.Kind {
		case agent.Login:
			text = "can't log in: "
		case agent.Refused:
			text = "refused by " + t.Provider + ": "
		}
		add(true, APIError, FactsOf(t.Provider, string(t.Failure.Kind)), text+firstLine(t.Failure.Message), "", Retry, Stop, Change)
	}
	if item, held := f.providerItem(t, now); held {
		items = append(items, item)
	}
	if t.Handoff.escalated() {
		text, context, _ := strings.Cut(t.Handoff.Problem, "\n")
		verbs := []Verb{SendBack, Fresh, Take}
		if t.Handoff.AwaitsPass() {
			verbs = append(verbs, Retry)
		}
		add(true, BadHandoff, FactsOf(strconv.Itoa(t.Handoffs)), text, context, verbs...)
	}
	if item, stuck := f.stackItem(t); stuck {
		items = append(items, item)
	}
	if item, stuck := t.obstacleItem(); stuck {
		items = append(items, item)
	}
	if item, stuck := t.pullRequestItem(); stuck {
		items = append(items, item)
	}
	if item, halted := t.haltItem(); halted {
		items = append(items, item)
	}
	if t.Phase == Queued {
		switch w := f.Waiting(t); w.Stuck {
		case Upstream:
			add(true, Upstream, FactsOf(w.For[0], string(f.standIn(w.For[0]).State())), "won't start: "+w.Why, "", Start, Dismiss)
		case Decision:
			clash := f.clashes(f.Upstream(t))[0]
			items = append(items, Item{
				Kind: Decision, Facts: FactsOf(clash.Values[:]...), Text: "won't start: " + w.Why, Subject: clash.Key, Choices: Options(clash.Values[:], 0),
			})
		}
	}
	return items
}
