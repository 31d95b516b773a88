package fleet

import (
	"slices"
	"strings"
	"time"

	"sluice/mergegate"
	"sluice/worktree"
)

// GateState is what must be remembered of a task's verdicts across a restart.
type GateState struct {
	Shown    []ShownFinding `json:"shown,omitempty"`    // the unaccepted findings that the user was last shown
	Accepted []string       `json:"accepted,omitempty"` // fingerprints
	Last     Gated          `json:"last,omitzero"`
	Conflict string         `json:"conflict,omitempty"` // with the base, while its handoff is verified
	// ConflictFacts identifies the files of that conflict.
	ConflictFacts Facts `json:"conflict_facts,omitempty"`
}

// ShownFinding is a finding with the version of its file that it was about.
type ShownFinding struct {
	mergegate.Finding
	Version worktree.Version `json:"version,omitempty"`
}

// Obstacle says why a task with a verified handoff can't merge, or returns "".
func (t *Task) Obstacle() string {
	switch last := t.Gate.Last; {
	case !t.Verified():
		return ""
	case t.Stack.Gap.Upper != "":
		return t.Stack.Gap.Text(t.Name())
	case t.Gate.Conflict != "":
		return t.Gate.Conflict
	case len(t.Stale()) > 0:
		return "was briefed on an old contract: " + some(t.Stale())
	case last.Work == t.Handoff.Work && !t.Handoff.Overruled:
		return firstLine(last.Problem)
	}
	return ""
}

// obstacleItem is the inbox's item for a task that was ready. An old contract and a stack have items of their own.
func (t *Task) obstacleItem() (Item, bool) {
	item := Item{Kind: Unmergeable, Text: "can't merge: " + t.Obstacle()}
	cause := t.Gate.Last.Facts
	switch {
	case t.Obstacle() == "" || len(t.Stale()) > 0 || t.Stack.Gap.Upper != "":
		return Item{}, false
	case t.Gate.Conflict != "":
		item.Choices, cause = Choices(Sync, Dismiss), t.Gate.ConflictFacts
	default:
		_, item.Context, _ = strings.Cut(t.Gate.Last.Problem, "\n")
		item.Choices = Choices(SendBack, Retry, Dismiss)
	}
	item.Facts = FactsOf(string(t.Handoff.Work), string(cause))
	return item, true
}

// Gated is the outcome of a whole run of the gate.
type Gated struct {
	Work    worktree.OID `json:"work"`
	Base    worktree.OID `json:"base"`
	Problem string       `json:"problem,omitempty"` // empty if it passed
	Facts   Facts        `json:"facts,omitempty"`   // which steps and commands failed
}

func (e *Gated) apply(_ *Fleet, t *Task, _ time.Time) {
	if t.Gate.Last = *e; e.Problem == "" && t.Handoff != nil {
		t.Handoff.Overruled = false
	}
}
func (*Gated) String() string { return "" }

// Conflicted says how a task with a verified handoff conflicts with its base, or that it no longer does.
type Conflicted struct {
	Text  string `json:"text,omitempty"`
	Facts Facts  `json:"facts,omitempty"`
}

func (e *Conflicted) apply(_ *Fleet, t *Task, _ time.Time) {
	t.Gate.Conflict, t.Gate.ConflictFacts = e.Text, e.Facts
}
func (*Conflicted) String() string { return "" }

// FindingsShown lists the findings that a grant may now accept.
type FindingsShown struct {
	Findings []ShownFinding `json:"findings"`
}

func (e *FindingsShown) apply(_ *Fleet, t *Task, _ time.Time) { t.Gate.Shown = e.Findings }
func (*FindingsShown) String() string                         { return "" }

// FindingAccepted lets one finding land.
type FindingAccepted struct {
	Finding mergegate.Finding `json:"finding"`
}

func (e *FindingAccepted) apply(_ *Fleet, t *Task, _ time.Time) {
	t.Gate.Accepted = append(t.Gate.Accepted, e.Finding.Fingerprint)
	t.Gate.Shown = slices.DeleteFunc(slices.Clone(t.Gate.Shown), func(f ShownFinding) bool {
		return f.Fingerprint == e.Finding.Fingerprint
	})
}
func (e *FindingAccepted) String() string { return "accepted: " + e.Finding.String() }
