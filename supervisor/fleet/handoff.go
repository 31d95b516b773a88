package fleet

import (
	"time"

	"sluice/plan/handoff"
	"sluice/worktree"
)

// Stage is how far a handoff has come.
type Stage string

// The stages of a handoff.
const (
	Checking  Stage = "checking"  // its claims hold, and the checks run
	Rejected  Stage = "rejected"  // something is wrong, and the agent has yet to be sent back
	Returned  Stage = "returned"  // the agent was sent back
	Escalated Stage = "escalated" // it waits for the user
	Verified  Stage = "verified"
	Taken     Stage = "taken"  // the user took it as it is
	OnBase    Stage = "landed" // its work is on the base
)

// TryAgain ends what an agent is told when it is sent back.
const TryAgain = "Fix that, and hand off again."

// Handoff is an agent's last handoff, with what Sluice found.
type Handoff struct {
	// Report is nil when the agent stopped without one.
	Report   *handoff.Handoff `json:"report,omitempty"`
	Snapshot worktree.OID     `json:"snapshot,omitempty"`
	Work     worktree.OID     `json:"work,omitempty"`
	Stage    Stage            `json:"stage"`
	Problem  string           `json:"problem,omitempty"`
	Stale    bool             `json:"stale,omitempty"` // the work changed afterwards
	// ByGate says that only a failure of the gate has escalated it, so that a pass would settle the matter.
	ByGate bool `json:"by_gate,omitempty"`
	// NeedsFetch says that the gate could not tell its work from the upstream's, so it is checked again after a fetch.
	NeedsFetch bool `json:"needs_fetch,omitempty"`
	// Overruled says that the user took the work though the gate had failed it.
	Overruled bool `json:"overruled,omitempty"`
	// Void says that Report is no account of the work: its claims were false, or what it tells of is merged.
	Void bool `json:"void,omitempty"`
}

func (h *Handoff) escalated() bool { return h != nil && h.Stage == Escalated }

// AwaitsPass reports whether a pass of the gate on the present work would verify an escalated handoff.
func (h *Handoff) AwaitsPass() bool { return h.escalated() && h.ByGate && !h.Stale }

// Verified reports whether the task's handoff stands for its present work.
func (t *Task) Verified() bool {
	h := t.Handoff
	return h != nil && !h.Stale && (h.Stage == Verified || h.Stage == Taken)
}

// Report returns what the agent last wrote as a handoff, or nil.
func (t *Task) Report() *handoff.Handoff {
	if t.Handoff == nil {
		return nil
	}
	return t.Handoff.Report
}

// AwaitsAnswer reports whether the agent has asked the user something.
func (f *Fleet) AwaitsAnswer(t *Task) bool { return f.hasItem(t, Request, Question) }

// OwesHandoff reports whether an agent that stops now with changed files
// should be reminded. One that waits for an answer has reason to stop.
func (f *Fleet) OwesHandoff(t *Task) bool {
	if t.Typed || f.AwaitsAnswer(t) {
		return false
	}
	h := t.Handoff
	return h == nil || h.Stage == Returned || h.Stage == OnBase || h.Stale && !h.escalated()
}

// MayAsk reports whether a question with which an agent ends its turn needs an answer. One after a handoff is only an offer.
func (f *Fleet) MayAsk(t *Task) bool {
	return !f.AwaitsAnswer(t) && !t.Handoff.escalated() && (!t.JustHandedOff || t.Handoff.Stage == Returned)
}

// RejectEvent returns what becomes of work with something wrong: it goes back to a
// running agent while attempts are left, and to the user otherwise.
func (t *Task) RejectEvent(problem string) Event {
	if t.Running() && t.Attempts < t.Spec.Attempts {
		return &SentBack{Problem: problem}
	}
	return &HandoffJudged{Stage: Escalated, Problem: problem}
}

// HandedOff is a new handoff.
type HandedOff struct {
	Handoff
	Stamp int64 `json:"stamp,omitempty"`
	// Rechecked says that Sluice checks the last one again, and the agent has said nothing new.
	Rechecked bool `json:"rechecked,omitempty"`
}

func (e *HandedOff) apply(f *Fleet, t *Task, _ time.Time) {
	f.dropClosingQuestion(t)
	t.JustHandedOff = true
	t.endRound()
	t.Handoff, t.Stamp = new(e.Handoff), e.Stamp
	t.Handoff.Void = e.Stage == Rejected
	t.Handoffs++
	if !e.Rechecked {
		t.answerInterventions()
	}
}

func (e *HandedOff) String() string {
	if e.Problem != "" {
		return "handed off: " + e.Problem
	}
	return "handed off"
}

// HandoffJudged moves a handoff on.
type HandoffJudged struct {
	Stage      Stage  `json:"stage"`
	Problem    string `json:"problem,omitempty"`
	ByGate     bool   `json:"by_gate,omitempty"`
	NeedsFetch bool   `json:"needs_fetch,omitempty"`
	// Snapshot and Work are set when the judgment is of newer work than was handed off.
	Snapshot worktree.OID `json:"snapshot,omitempty"`
	Work     worktree.OID `json:"work,omitempty"`
}

func (e *HandoffJudged) apply(_ *Fleet, t *Task, _ time.Time) {
	h := t.moveHandoff(e.Stage, e.Problem)
	h.ByGate, h.NeedsFetch = e.ByGate, e.NeedsFetch
	if e.Work != "" {
		h.Snapshot, h.Work, h.Stale = e.Snapshot, e.Work, false
	}
	h.Overruled = e.Stage == Taken && t.Gate.Last.Work == h.Work && t.Gate.Last.Problem != ""
	if t.Verified() {
		t.Attempts = 0
	}
}

func (e *HandoffJudged) String() string {
	if e.Problem != "" {
		return "handoff " + string(e.Stage) + ": " + e.Problem
	}
	return "handoff " + string(e.Stage)
}

func (t *Task) moveHandoff(stage Stage, problem string) *Handoff {
	if t.Handoff == nil {
		t.Handoff = &Handoff{}
	}
	if t.Handoff.Stage == OnBase {
		t.endRound()
	}
	t.Handoff.Stage, t.Handoff.Problem = stage, problem
	return t.Handoff
}

// SentBack returns the work to its agent.
type SentBack struct {
	Problem string `json:"problem"`
	ByUser  bool   `json:"by_person,omitempty"`
}

func (e *SentBack) apply(f *Fleet, t *Task, at time.Time) {
	t.moveHandoff(Returned, e.Problem)
	if e.ByUser {
		t.Attempts, t.Rounds = 0, 0
		return
	}
	t.Attempts++
	f.notice(at, t, "sent back: "+firstLine(e.Problem))
}
func (e *SentBack) String() string { return "sent back: " + e.Problem }

// Outdated says whether the work still is what was handed off.
type Outdated struct {
	Stale bool `json:"stale"`
}

func (e *Outdated) apply(_ *Fleet, t *Task, _ time.Time) { t.Handoff.Stale = e.Stale }

func (e *Outdated) String() string {
	if e.Stale {
		return "edited after its handoff"
	}
	return "back at its handoff"
}

// AgentReplaced gives the kept work to a fresh agent, with a new conversation.
type AgentReplaced struct{}

func (*AgentReplaced) apply(_ *Fleet, t *Task, _ time.Time) {
	t.Conversation, t.Forking, t.Attempts, t.Rounds = "", false, 0, 0
	t.moveHandoff(Returned, t.Handoff.Problem)
}
func (*AgentReplaced) String() string { return "given to a fresh agent" }
