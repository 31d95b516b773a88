package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/forge"
	"sluice/plan"
	"sluice/worktree"
)

// LowerWork is, by task, the work that a chained task is built on.
type LowerWork map[Key]worktree.OID

// StackState is how a chained task stands to those below it.
type StackState struct {
	Lower LowerWork `json:"lower,omitempty"`
	Gap   StackGap  `json:"gap,omitzero"`
	// Superseded names a task below it that has merged with other work than it holds. A sync ends that.
	Superseded string `json:"superseded,omitempty"`
}

// StackGap is a place in a stack where a task no longer rests on the work below it.
type StackGap struct {
	Upper     string `json:"upper"`
	Lower     string `json:"lower"`
	Discarded bool   `json:"discarded,omitempty"` // otherwise it has changed
	// Conflicted names a task of the stack with a conflict from an earlier sync, which keeps the next one from it.
	Conflicted string `json:"conflicted,omitempty"`
}

// Text words the gap for a task at or above it, or is empty if there is none.
func (g StackGap) Text(task string) string {
	text := "built on an older " + g.Lower
	if g.Discarded {
		text = "built on " + g.Lower + ", which was discarded"
	}
	switch g.Upper {
	case "":
		return ""
	case task:
		return text
	}
	return g.Upper + " is " + text
}

// RestsOn returns the unlanded tasks whose work a task holds, or will once it starts.
func (f *Fleet) RestsOn(t *Task) []*Task {
	if t.Closed() || t.Dir != "" && t.Since == "" { // the latter was told to start without them
		return nil
	}
	return f.Stack(t)
}

// Below returns all that a task rests on, near and far, the lowest first.
func (f *Fleet) Below(t *Task) (below []*Task) {
	var visit func(*Task)
	visit = func(upper *Task) {
		for _, lower := range f.RestsOn(upper) {
			if !slices.Contains(below, lower) {
				visit(lower)
				below = append(below, lower)
			}
		}
	}
	visit(t)
	return below
}

// Above returns the tasks with a worktree that rest on a task, near and far.
func (f *Fleet) Above(t *Task) (above []*Task) {
	for _, other := range f.Tasks {
		if other.Spec.Chain && other.HasWorktree() && slices.Contains(f.Below(other), t) {
			above = append(above, other)
		}
	}
	return above
}

// Names lists the tasks' names.
func Names(tasks []*Task) (names []string) {
	for _, t := range tasks {
		names = append(names, t.Name())
	}
	return names
}

// FindGap returns the gap at or below a task: a discard before a change, and the lowest first.
// work gives a task's present work. Where that is unknown, ok is false.
func (f *Fleet) FindGap(t *Task, work func(*Task) worktree.Snapshot) (gap StackGap, ok bool) {
	conflicted, stack := "", append(f.Below(t), t)
	if i := slices.IndexFunc(stack, func(member *Task) bool { return len(work(member).Unmerged) > 0 }); i >= 0 {
		conflicted = stack[i].Name()
	}
	ok = true
	for _, upper := range stack {
		for _, lower := range f.RestsOn(upper) {
			switch held := upper.Stack.Lower[lower.Key()]; {
			case lower.Phase == Discarded:
				return StackGap{Upper: upper.Name(), Lower: lower.Name(), Discarded: true, Conflicted: conflicted}, true
			case held == "" || gap.Upper != "":
			case work(lower).Tree == "":
				ok = false
			case work(lower).Tree != held:
				gap = StackGap{Upper: upper.Name(), Lower: lower.Name(), Conflicted: conflicted}
			}
		}
	}
	return gap, ok
}

// stackItem asks about a gap once, at the task just above it. It waits while both agents are still at work, or one has a conflict to resolve.
func (f *Fleet) stackItem(t *Task) (Item, bool) {
	gap := t.Stack.Gap
	if gap.Upper != t.Name() {
		return Item{}, false
	}
	item := Item{Kind: Stacked, Text: "is " + gap.Text(t.Name()), Subject: gap.Lower, Choices: Choices(Sync, Unstack, Dismiss)}
	item.Facts, item.Choices[0].Label = FactsOf(strconv.FormatBool(gap.Discarded)), "sync the whole stack"
	if gap.Discarded {
		item.Choices = Choices(Unstack, Restore, Dismiss)
		item.Choices[1].Label += " " + gap.Lower
	}
	item.Context = fmt.Sprintf("A move to the base keeps its own changes, and takes those of %s out of its worktree.", gap.Lower)
	return item, gap.Discarded || gap.Conflicted == "" && (t.Verified() || f.Task(gap.Lower).Verified())
}

// StackAdvice says what has to happen before a task that rests on others can merge, with commands that will be accepted.
func (f *Fleet) StackAdvice(t *Task) string {
	return f.stackAdvice(t, f.Plan != nil && f.Plan.Deliver == plan.DeliverPR)
}

func (f *Fleet) stackAdvice(t *Task, byPullRequest bool) string {
	below := f.Below(t)
	if len(below) == 0 {
		return ""
	}
	command := func(words ...string) string { return `"sluice ` + plan.Quote(words) + `"` }
	switch gap := t.Stack.Gap; {
	case gap.Conflicted != "":
		return fmt.Sprintf("The agent of %s has a conflict to resolve first. See it with %s.", gap.Conflicted, command("diff", gap.Conflicted))
	case gap.Discarded:
		return fmt.Sprintf("Move %s to the base with %s, or bring %s back with %s.",
			gap.Upper, command("sync", gap.Upper, "--to-base", "--stack"), gap.Lower, command("restore", gap.Lower))
	case gap.Upper != "":
		return fmt.Sprintf("Sync the whole stack with %s, or move %s to the base with %s.",
			command("sync", t.Name(), "--stack"), gap.Upper, command("sync", gap.Upper, "--to-base", "--stack"))
	}
	for _, lower := range below {
		switch {
		case byPullRequest && lower.Proposal != nil && lower.Proposal.URL != "" && lower.Following.Status.State != forge.Closed:
			return fmt.Sprintf("The pull request of %s has to be merged first: %s", lower.Name(), lower.Proposal.URL)
		case byPullRequest && lower.State() == Ready:
			return fmt.Sprintf("Start with %s.", command("pr", lower.Name()))
		case lower.State() != Ready:
			return fmt.Sprintf("%s has to merge first, and is %s. See why with %s.", lower.Name(), lower.State(), command("show", lower.Name()))
		}
	}
	merge := append([]string{"merge"}, Names(below)...)
	if t.State() != Ready {
		return fmt.Sprintf("Merge what it is built on first, with %s.", command(merge...))
	}
	return fmt.Sprintf("Merge the stack with %s.", command(append(merge, t.Name())...))
}

// ProposalRefusal says why a task can't have a pull request yet, or is empty if it rests on no other.
func (f *Fleet) ProposalRefusal(t *Task) string {
	below := Names(f.Below(t))
	if len(below) == 0 {
		return ""
	}
	why := cmp.Or(t.Stack.Gap.Text(""), "it is built on "+strings.Join(below, " and "))
	return fmt.Sprintf("%s can't have a pull request yet: %s. %s", t.Name(), why, f.stackAdvice(t, true))
}

// StackRefusal says why a task that rests on others can't merge yet.
func (f *Fleet) StackRefusal(t *Task) string {
	text := fmt.Sprintf("%s can't merge before %s, which it is built on.", t.Name(), strings.Join(Names(f.Below(t)), " and "))
	if gap := t.Stack.Gap; gap.Upper != "" {
		text = fmt.Sprintf("%s can't merge: %s.", t.Name(), gap.Text(""))
	}
	return text + " " + f.stackAdvice(t, false)
}

// StackChanged names the gap at or below a task, or says that there is none any more.
type StackChanged struct {
	Gap StackGap `json:"gap,omitzero"`
}

func (e *StackChanged) apply(_ *Fleet, t *Task, _ time.Time) { t.Stack.Gap = e.Gap }
func (e *StackChanged) String() string                       { return e.Gap.Text("") }

// noteSuperseded marks the tasks that hold other work than a task is landing: an older state, a rival's, or work
// that itself rests on such. It comes before the task counts as landed, while they are still built on it.
func (f *Fleet) noteSuperseded(landing *Task, work worktree.OID) {
	for _, upper := range f.Tasks {
		if upper.Since == "" || upper.delivered() {
			continue
		}
		for _, lower := range f.Stack(upper) {
			switch {
			case lower != landing && !lower.Rival(landing):
			case upper.Stack.Lower[lower.Key()] != work:
				upper.Stack.Superseded = landing.Name()
			case landing.Stack.Superseded != "":
				upper.Stack.Superseded = landing.Stack.Superseded
			}
		}
	}
}

// unstack leaves a task to wait only for what has landed.
func (f *Fleet) unstack(t *Task) {
	t.Spec.After = slices.DeleteFunc(slices.Clone(t.Spec.After), func(name string) bool { return !f.standIn(name).delivered() })
	t.Spec.Chain, t.Stack = false, StackState{}
}
