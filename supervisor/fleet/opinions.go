package fleet

import (
	"strconv"
	"strings"
	"time"

	"sluice/supervisor/role"
	"sluice/worktree"
)

// Opinions is what roles made of one tree of a task's work.
type Opinions struct {
	Work       worktree.OID     `json:"work,omitempty"`
	Note       *role.Note       `json:"note,omitempty"`
	Evaluation *role.Evaluation `json:"evaluation,omitempty"`
	Halt       string           `json:"halt,omitempty"` // why that work waits for the user
}

// On returns the opinions of a tree. Those of any other are stale.
func (t *Task) On(work worktree.OID) Opinions {
	if t.Opinions.Work != work {
		return Opinions{Work: work}
	}
	return t.Opinions
}

// Unattended reports whether the plan has yet to do something with the task's
// handoff without the user: ask a role, or land it.
func (f *Fleet) Unattended(t *Task) bool {
	h := t.Handoff
	if h == nil || h.Stale || h.Stage != Checking && h.Stage != Verified || t.Closed() || t.Spec.ReadOnly {
		return false
	}
	return t.halt() == "" && (t.Spec.AutoMerge || f.awaitsRoles(t))
}

// awaitsRoles reports whether a role that reads the task's handoff unasked has yet to answer.
func (f *Fleet) awaitsRoles(t *Task) bool {
	if t.Handoff == nil {
		return false
	}
	said, p := t.On(t.Handoff.Work), f.PlanOf(t)
	return p.Review.Auto && said.Note == nil || p.Evaluates(t.Spec) && said.Evaluation == nil
}

// AutoAdvances reports whether the task has a verified handoff that the plan acts
// on, and that is not left to the user.
func (f *Fleet) AutoAdvances(t *Task) bool {
	return t.Verified() && t.Handoff.Stage == Verified && !t.Closed() && !t.Spec.ReadOnly && t.halt() == "" &&
		(f.callsRoles(t) || t.Spec.AutoMerge)
}

// callsRoles reports whether a role reads the task's handoffs unasked.
func (f *Fleet) callsRoles(t *Task) bool {
	p := f.PlanOf(t)
	return p.Review.Auto || p.Evaluates(t.Spec)
}

// NextEvent returns what follows once the roles have spoken on a task that advances automatically:
// it goes back, or to the user. With nil, nothing stands against it.
func (f *Fleet) NextEvent(t *Task) Event {
	said := t.On(t.Handoff.Work)
	if e := said.Evaluation; e != nil && e.Status == role.Fail {
		if t.Rounds < t.Spec.Attempts {
			return &EvaluationRejected{Problem: e.Feedback() + "\n" + TryAgain}
		}
		return &HandoffJudged{Stage: Escalated, Problem: e.Summary() + "\n" + e.Feedback()}
	}
	reason := said.doubt()
	if objection := f.Objection(t, said.Work); t.Spec.AutoMerge && objection != "" {
		reason = wontMerge + objection
	}
	if reason == "" {
		return nil
	}
	return &Halted{Work: said.Work, Reason: reason}
}

func (o Opinions) doubt() string {
	switch {
	case o.Evaluation != nil && o.Evaluation.Status != role.Pass:
		return o.Evaluation.Summary()
	case o.Note != nil && (o.Note.Disputed || o.Note.With(role.Failed) != nil):
		return o.Note.Summary()
	}
	return ""
}

// haltItem is the inbox's item for a task that advances automatically that waits for the user.
func (t *Task) haltItem() (Item, bool) {
	if !t.Verified() || t.Handoff.Stage != Verified {
		return Item{}, false
	}
	said, halt := t.On(t.Handoff.Work), t.halt()
	item := Item{Kind: Review, Text: firstLine(halt), Choices: Choices(Retry, SendBack, Dismiss)}
	if halt == "" {
		return Item{}, false
	}
	if said.Halt == "" && t.Interventions.Stop == "" { // a retry would lift nothing
		item.Choices = Choices(SendBack, Dismiss)
	}
	item.Facts = FactsOf(string(t.Handoff.Work), strconv.FormatBool(said.Halt != ""))
	_, item.Context, _ = strings.Cut(halt, "\n")
	if e := said.Evaluation; e != nil && e.Reservation(len(t.Spec.Accept)) != "" {
		item.Context = strings.TrimSpace(item.Context + "\n" + e.Text())
	}
	if said.Note != nil {
		item.Context = strings.TrimSpace(item.Context + "\n" + said.Note.Text())
	}
	return item, true
}

// Reviewed is the reviewers' note on one tree.
type Reviewed struct {
	Work worktree.OID `json:"work"`
	Note role.Note    `json:"note"`
}

func (e *Reviewed) apply(f *Fleet, t *Task, at time.Time) {
	t.Opinions = t.On(e.Work)
	t.Opinions.Note, t.ReviewersObjected = new(e.Note), !e.Note.Passed() || e.Note.Reservation() != ""
	f.notice(at, t, e.String())
}
func (e *Reviewed) String() string { return "reviewed: " + e.Note.Summary() }

// Evaluated is the evaluator's grading of one tree.
type Evaluated struct {
	Work       worktree.OID    `json:"work"`
	Evaluation role.Evaluation `json:"evaluation"`
}

func (e *Evaluated) apply(_ *Fleet, t *Task, _ time.Time) {
	t.Opinions = t.On(e.Work)
	if t.Opinions.Evaluation = new(e.Evaluation); e.Evaluation.Status == role.Pass {
		t.Rounds = 0
	}
}
func (e *Evaluated) String() string { return e.Evaluation.Summary() }

// EvaluationRejected sends work that the evaluator failed back for another round.
type EvaluationRejected struct {
	Problem string `json:"problem"`
}

func (e *EvaluationRejected) apply(f *Fleet, t *Task, at time.Time) {
	t.moveHandoff(Returned, e.Problem)
	t.Rounds++
	f.notice(at, t, "sent back: "+t.Opinions.Evaluation.Summary())
}
func (e *EvaluationRejected) String() string { return "sent back: " + e.Problem }

// Halted leaves a task that advances automatically to the user.
type Halted struct {
	Work   worktree.OID `json:"work"`
	Reason string       `json:"reason"`
	// By is set in place of the others when the user has stepped in, whatever the work is.
	By Intervention `json:"by,omitempty"`
}

func (e *Halted) apply(_ *Fleet, t *Task, _ time.Time) {
	if e.By != "" {
		t.intervene(e.By)
		return
	}
	t.Opinions = t.On(e.Work)
	t.Opinions.Halt = e.Reason
}
func (*Halted) String() string { return "" }

// Reconsidered forgets what halted a task, so that roles that gave no clear answer are asked again.
type Reconsidered struct{}

func (*Reconsidered) apply(_ *Fleet, t *Task, _ time.Time) {
	o := &t.Opinions
	t.Interventions.Stop = ""
	if o.Halt = ""; t.ReviewersObjected {
		o.Note = nil
	}
	if o.Evaluation != nil && o.Evaluation.Reservation(len(t.Spec.Accept)) != "" {
		o.Evaluation = nil
	}
}
func (*Reconsidered) String() string { return "asking the roles again" }
