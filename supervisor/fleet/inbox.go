package fleet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/fault"
	"sluice/plan"
)

// ItemKind says why an item needs the user.
type ItemKind string

// The kinds of item, most pressing first.
const (
	Permission  ItemKind = "permission"
	Dialog      ItemKind = "dialog" // to be answered in the pane
	Request     ItemKind = "request"
	Question    ItemKind = "ask"
	APIError    ItemKind = "error"
	OverBudget  ItemKind = "budget"
	Unavailable ItemKind = "provider"
	Stray       ItemKind = "ownership"
	Crash       ItemKind = "crash"
	BadHandoff  ItemKind = "handoff"
	Unmergeable ItemKind = "unmergeable"
	Stacked     ItemKind = "stack"
	Review      ItemKind = "review"
	FailedCheck ItemKind = "check"    // on its pull request
	Comments    ItemKind = "comments" // on its pull request
	PullRequest ItemKind = "pr"
	OldContract ItemKind = "contract"
	Decision    ItemKind = "decision"
	Upstream    ItemKind = "upstream"
	Stall       ItemKind = "stall"
)

func (k ItemKind) rank() int {
	return slices.Index([]ItemKind{
		Permission, Dialog, Request, Question, APIError, OverBudget, Unavailable, Stray, Crash, BadHandoff, Unmergeable, Stacked, Review,
		FailedCheck, Comments, PullRequest, OldContract, Decision, Upstream, Stall,
	}, k)
}

// Item is one thing in the inbox.
type Item struct {
	ID      int       `json:"id"`
	Task    string    `json:"task"` // empty if it concerns all
	Kind    ItemKind  `json:"kind"`
	At      time.Time `json:"at"`
	Text    string    `json:"text"`
	Context string    `json:"context"`
	Choices []Choice  `json:"choices"`
	// Subject is what a choice acts on: a pattern, an action or a decision's key.
	Subject string `json:"subject,omitempty"`
	// Rule is what "always" would save.
	Rule *plan.SavedRule `json:"rule,omitempty"`
	// AtTurnEnd marks a question that was the end of an agent's message, and not a request to Sluice.
	AtTurnEnd bool `json:"at_turn_end,omitempty"`
	// Derived items mirror a condition, and leave when it ends.
	Derived   bool `json:"standing,omitempty"`
	Dismissed bool `json:"dismissed,omitempty"`
	// Facts identifies a derived item's condition. Clients don't get it.
	Facts Facts `json:"facts,omitempty"`
}

// Verb is what a choice does.
type Verb string

// The verbs of choices.
const (
	Allow    Verb = "allow"
	Always   Verb = "always"
	Deny     Verb = "deny"
	Grant    Verb = "grant"
	Drop     Verb = "drop"
	Pick     Verb = "pick" // one of several options, or the user's own words
	Raise    Verb = "raise"
	Retry    Verb = "retry"
	TryNow   Verb = "now"
	Resume   Verb = "resume"
	Nudge    Verb = "nudge"
	Stop     Verb = "stop"
	SendBack Verb = "back"
	Fresh    Verb = "fresh"
	Change   Verb = "agent"
	Take     Verb = "take"
	Sync     Verb = "sync"
	Unstack  Verb = "base"
	Restore  Verb = "restore"
	Start    Verb = "start"
	Dismiss  Verb = "dismiss"
)

// Choice is one answer to an item.
type Choice struct {
	Key         string `json:"key"`
	Verb        Verb   `json:"name"`
	Label       string `json:"label"`
	Recommended bool   `json:"recommended,omitempty"`
}

// Choices returns the stock choice for each verb.
func Choices(verbs ...Verb) []Choice {
	stock := map[Verb][2]string{
		Allow: {"y", "allow"}, Always: {"a", "always allow this"}, Deny: {"n", "deny"},
		Grant: {"y", "grant"}, Drop: {"d", "drop the changes"}, Raise: {"b", "raise"},
		Retry: {"r", "try again"}, Resume: {"r", "resume"}, Nudge: {"s", "tell it"}, Stop: {"x", "stop"},
		SendBack: {"s", "send back"}, Fresh: {"f", "fresh agent on the kept work"}, Take: {"t", "take as it is"},
		Unstack: {"o", "move it to the base"}, Restore: {"r", "restore"},
		Change: {"E", "change agent"},
		TryNow: {"r", "try now"}, Sync: {"y", "sync"}, Start: {"r", "start anyway"}, Dismiss: {"d", "dismiss"},
	}
	choices := []Choice{}
	for _, verb := range verbs {
		choices = append(choices, Choice{Key: stock[verb][0], Verb: verb, Label: stock[verb][1]})
	}
	return choices
}

// Options returns numbered choices. recommend counts from 1; 0 is none.
func Options(labels []string, recommend int) []Choice {
	choices := []Choice{}
	for i, label := range labels {
		choices = append(choices, Choice{Key: strconv.Itoa(i + 1), Verb: Pick, Label: label, Recommended: i+1 == recommend})
	}
	return choices
}

// Choose reads an answer: a choice's key, name, label or number. A question
// takes any other text as the user's own words.
func (item Item) Choose(answer string) (Choice, error) {
	answer = strings.TrimSpace(answer)
	var names []string
	for i, c := range item.Choices {
		name := string(c.Verb)
		if c.Verb == Pick {
			name = c.Key
		}
		if slices.ContainsFunc([]string{c.Key, name, c.Label, strconv.Itoa(i + 1)}, func(s string) bool { return strings.EqualFold(s, answer) }) {
			return c, nil
		}
		names = append(names, name)
	}
	switch {
	case item.Kind == Question && answer != "":
		return Choice{Verb: Pick, Label: answer}, nil
	case len(names) == 0:
		return Choice{}, fault.Refuse(`item %d can only be answered in the pane of %s. Run "sluice" and press enter on it`, item.ID, item.Task)
	}
	return Choice{}, fault.Misuse("%q is not an answer to item %d. Choose one of: %s", answer, item.ID, strings.Join(names, ", "))
}

// Item returns the open item with that number.
func (f *Fleet) Item(id int) (Item, error) {
	for _, item := range f.Inbox {
		if item.ID == id && !item.Dismissed {
			return *item, nil
		}
	}
	return Item{}, fault.Refuse(`item %d is not in the inbox; it may have been answered. List the items with "sluice inbox"`, id)
}

// Pending returns the items that wait, most pressing first and then oldest first.
func (f *Fleet) Pending() []Item {
	items := []Item{}
	for _, item := range f.Inbox {
		if !item.Dismissed {
			shown := *item
			shown.Facts = ""
			items = append(items, shown)
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return a.Kind.rank() - b.Kind.rank() })
	return items
}

func (f *Fleet) hasItem(t *Task, kinds ...ItemKind) bool {
	return slices.ContainsFunc(f.Inbox, func(item *Item) bool { return item.of(t, kinds) })
}

func (f *Fleet) closeItems(t *Task, kinds ...ItemKind) {
	f.Inbox = slices.DeleteFunc(f.Inbox, func(item *Item) bool { return item.of(t, kinds) })
	f.countAsking(t)
}

// ClosingQuestion returns the question with which a task's agent ended its turn, or nil.
func (f *Fleet) ClosingQuestion(t *Task) *Item {
	if at := slices.IndexFunc(f.Inbox, func(item *Item) bool { return item.AtTurnEnd && item.Task == t.Spec.Name }); at >= 0 {
		return f.Inbox[at]
	}
	return nil
}

// dropClosingQuestion is for when the conversation has gone on.
func (f *Fleet) dropClosingQuestion(t *Task) {
	if question := f.ClosingQuestion(t); question != nil {
		f.Inbox = slices.DeleteFunc(f.Inbox, func(item *Item) bool { return item == question })
		f.countAsking(t)
	}
}

func (item *Item) of(t *Task, kinds []ItemKind) bool {
	return item.Task == t.Spec.Name && slices.Contains(kinds, item.Kind)
}

func (f *Fleet) countAsking(t *Task) {
	t.Asking = 0
	for _, item := range f.Inbox {
		if item.of(t, []ItemKind{Permission, Request, Question}) {
			t.Asking++
		}
	}
}

// ItemOpened puts an item in the inbox, and numbers it.
type ItemOpened struct {
	Item Item `json:"item"`
	// Rewords names an open item that takes this one's words instead, and keeps its number.
	Rewords int `json:"rewords,omitempty"`
}

// Reword returns the event that has an item say what another does, or nil if nothing would change.
func (item *Item) Reword(as Item) Event {
	saysSame := item.Text == as.Text && item.Context == as.Context && slices.Equal(item.Choices, as.Choices)
	if item.Facts == as.Facts && (item.Dismissed || saysSame) {
		return nil
	}
	return &ItemOpened{Item: as, Rewords: item.ID}
}

func (e *ItemOpened) apply(f *Fleet, t *Task, at time.Time) {
	if at := slices.IndexFunc(f.Inbox, func(item *Item) bool { return item.ID == e.Rewords }); at >= 0 {
		open := f.Inbox[at]
		open.Facts, open.Text, open.Context, open.Choices = e.Item.Facts, e.Item.Text, e.Item.Context, e.Item.Choices
		return
	}
	f.LastItem++
	item := e.Item
	item.ID, item.At = f.LastItem, at
	f.Inbox = append(f.Inbox, &item)
	if t != nil {
		item.Task = t.Spec.Name
		f.countAsking(t)
	}
	if item.Kind == Permission {
		f.Actions.Asked++
	}
}
func (e *ItemOpened) String() string { return "needs you: " + e.Item.Text }

// ItemClosed takes an item out of the inbox.
type ItemClosed struct {
	ID     int    `json:"id"`
	Answer string `json:"answer,omitempty"` // empty if it was settled elsewhere
}

func (e *ItemClosed) apply(f *Fleet, t *Task, _ time.Time) {
	f.Inbox = slices.DeleteFunc(f.Inbox, func(item *Item) bool {
		if item.ID == e.ID && item.Derived && e.Answer != "" {
			// It stays out of sight until its condition ends, or it would come straight back.
			item.Dismissed = true
			return false
		}
		return item.ID == e.ID
	})
	if t != nil {
		f.countAsking(t)
	}
}

func (e *ItemClosed) String() string {
	if e.Answer == "" {
		return ""
	}
	return fmt.Sprintf("item %d answered: %s", e.ID, e.Answer)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
