package fleet

import (
	"reflect"
	"slices"
	"time"

	"sluice/mergegate/message"
	"sluice/plan/handoff"
	"sluice/worktree"
)

// Round is a handoff that a later one has followed.
type Round struct {
	Report handoff.Handoff `json:"report"`
	// Merge counts from 1 which of the task's merges took its work. It is 0 for work that has yet to merge.
	Merge int `json:"merge,omitempty"`
}

func (t *Task) lastMerge() (last int) {
	for _, round := range t.Earlier {
		last = max(last, round.Merge)
	}
	return last
}

// endRound moves the handoff's report to the earlier rounds. Copies of the task share that list, so it is replaced.
func (t *Task) endRound() {
	h := t.Handoff
	if h == nil {
		return
	}
	t.Earlier = slices.Clone(t.Earlier)
	if h.Report != nil && !h.Void {
		round := Round{Report: *h.Report}
		if !slices.ContainsFunc(t.Earlier, func(other Round) bool { return reflect.DeepEqual(other, round) }) {
			t.Earlier = append(t.Earlier, round)
		}
	}
	if h.Void = true; h.Stage == OnBase {
		t.renumberRounds(0, t.lastMerge()+1)
	}
}

func (t *Task) renumberRounds(from, to int) {
	t.Earlier = slices.Clone(t.Earlier)
	for i := range t.Earlier {
		if t.Earlier[i].Merge == from {
			t.Earlier[i].Merge = to
		}
	}
}

// landEdit sets the user's message aside once it has been used.
func (t *Task) landEdit(commit worktree.OID) {
	if t.Edit.Text != "" && t.Edit.Landed == "" {
		t.Edit.Landed = commit
	}
}

// reopenRounds gives a task back what was said of a merge that is undone. It comes before the handoff's stage changes.
func (t *Task) reopenRounds(commit worktree.OID) {
	if t.Edit.Landed == commit {
		t.Edit.Landed = ""
	}
	if t.Handoff != nil && t.Handoff.Stage != OnBase {
		t.renumberRounds(t.lastMerge(), 0)
	}
}

func (t *Task) reports(merged bool) (reports []handoff.Handoff) {
	if t.Handoff == nil || t.Handoff.Stage == OnBase && !merged {
		return nil
	}
	for _, round := range t.Earlier {
		if round.Merge == 0 || merged {
			reports = append(reports, round.Report)
		}
	}
	if h := t.Handoff; h.Report != nil && !h.Void {
		reports = append(reports, *h.Report)
	}
	return reports
}

// WholeReport is what the agent has said, in every round, of the work that has yet to merge.
func (t *Task) WholeReport() handoff.Handoff { return handoff.Combine(t.reports(false)) }

// EarlierReport is what WholeReport has that the last handoff doesn't repeat, or nil.
func (t *Task) EarlierReport() *handoff.Handoff {
	var last handoff.Handoff
	if len(t.Earlier) == 0 {
		return nil
	} else if t.Report() != nil {
		last = *t.Report()
	}
	if earlier := t.WholeReport().Beyond(last); len(earlier.Sections()) > 0 {
		return &earlier
	}
	return nil
}

// Account is what the task's commit message is drafted from, beside its commits.
func (t *Task) Account() message.Account {
	return message.Account{Task: t.Name(), Goal: t.Spec.Goal, Issue: t.Source.Issue, Reports: t.reports(false)}
}

// Edit is a commit message that the user wrote.
type Edit struct {
	Text   string       `json:"text,omitempty"`
	Work   worktree.OID `json:"work,omitempty"`   // what they wrote it for
	Landed worktree.OID `json:"landed,omitempty"` // the commit that used it
}

// CommitMessage returns the message that the user wrote for the task's next commit. If it is empty, the gate drafts one.
func (t *Task) CommitMessage() string {
	if t.Edit.Landed != "" {
		return ""
	}
	return t.Edit.Text
}

// MessageIsStale reports whether the user wrote the task's message for other work than this.
func (t *Task) MessageIsStale(work worktree.OID) bool {
	return t.CommitMessage() != "" && t.Edit.Work != work
}

// MessageEdited keeps the user's commit message, or with no text goes back to the draft.
type MessageEdited struct {
	Text string       `json:"text,omitempty"`
	Work worktree.OID `json:"work,omitempty"`
}

func (e *MessageEdited) apply(_ *Fleet, t *Task, _ time.Time) {
	t.Edit = Edit{Text: e.Text, Work: e.Work}
}
func (*MessageEdited) String() string { return "" }
