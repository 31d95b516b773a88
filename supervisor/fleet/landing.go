package fleet

import (
	"cmp"
	"slices"
	"time"

	"sluice/mergegate"
	"sluice/worktree"
)

// Landing is one task's work arriving on the base, with what an undo needs.
type Landing struct {
	Task     string       `json:"task"`
	Base     string       `json:"base"`
	From     worktree.OID `json:"from"`
	To       worktree.OID `json:"to"`
	Snapshot worktree.OID `json:"snapshot"` // the work that was judged
	Work     worktree.OID `json:"work"`
	Since    worktree.OID `json:"since,omitempty"` // the task's, before
	Keep     bool         `json:"keep,omitempty"`
	Auto     bool         `json:"auto,omitempty"` // by auto_merge, not by the user
	// GatedOn is what From was before a pull rebased the landing. The task knows nothing newer.
	GatedOn worktree.OID `json:"gated_on,omitempty"`
}

// Landings lists what a task has on the base, oldest first.
func (t *Task) Landings() (landings []worktree.Landed) {
	for _, l := range t.Merges {
		landings = append(landings, worktree.Landed{From: l.From, To: l.To, Snapshot: l.Snapshot, Since: l.Since})
	}
	return landings
}

// LandingsUpTo lists the landings of the task that has landed a snapshot, up to that one.
func (f *Fleet) LandingsUpTo(snapshot worktree.OID) []worktree.Landed {
	for _, t := range f.Tasks {
		if i := slices.IndexFunc(t.Merges, func(l Landing) bool { return l.Snapshot == snapshot }); i >= 0 {
			return t.Landings()[:i+1]
		}
	}
	return nil
}

// Move is a change of the base that has begun. If the supervisor dies, the next
// one finishes it or finds that it never happened.
type Move struct {
	Step    mergegate.Landing `json:"step"`
	Landing Landing           `json:"landing"` // the one that it makes or takes back
	// Since and Heirs are as in Undone.
	Since worktree.OID `json:"since,omitempty"`
	Heirs []string     `json:"heirs,omitempty"`
	Pull  *Pulled      `json:"pull,omitempty"` // set in place of Landing, for a move that is no task's
}

// Made returns the event of a move that has happened.
func (m Move) Made() Event {
	switch {
	case m.Pull != nil:
		return m.Pull
	case m.Step.Reverted:
		return &Undone{Revert: m.Step.To, Since: m.Since}
	case m.Step.Undo:
		return &Undone{Heirs: m.Heirs, Since: m.Since}
	}
	return &Landed{Landing: m.Landing}
}

// Moving announces a move.
type Moving struct {
	Move
}

func (e *Moving) apply(f *Fleet, _ *Task, _ time.Time) { f.Move = new(e.Move) }
func (*Moving) String() string                         { return "" }

// MoveAbandoned says that the base did not move.
type MoveAbandoned struct{}

func (*MoveAbandoned) apply(f *Fleet, _ *Task, _ time.Time) { f.Move = nil }
func (*MoveAbandoned) String() string                       { return "the base did not move" }

// Landed says that a task's work is on the base. A landing with no From arrived
// through a pull request, and isn't ours to undo.
type Landed struct {
	Landing
}

func (e *Landed) apply(f *Fleet, t *Task, at time.Time) {
	if e.From != "" {
		f.Move = nil
		f.addLanding(e.Landing)
		// It passed the contract step, so any change of a contract up to here is its own.
		t.BriefedOn = e.To
	}
	f.noteSuperseded(t, e.Work)
	f.endProposal(t, e.From == "", at)
	merge := Landing{From: e.From, To: e.To, Snapshot: e.Snapshot}
	if e.From == "" {
		merge.Since = t.Since
	}
	t.Merges = append(slices.Clip(t.Merges), merge)
	t.Landed, t.Since, t.Attempts = true, e.Snapshot, 0
	t.Seen, t.LastViewed, t.Closing = nil, "", !e.Keep && !t.Closed()
	if t.Undone != "" && t.Phase == Stopped && !t.Crashed { // Undone itself stays, so it never lands unasked again
		t.Reason = "merged again"
	}
	// A pull request may be merged without the round that was handed off last.
	if h := t.Handoff; h != nil && (e.From != "" || !e.Keep || h.Stale || h.Work == e.Work) {
		t.Handoff.Stage, t.Handoff.Problem = OnBase, ""
	}
	t.dropComments(func(c Comment) bool { return c.Sent != nil })
	t.landEdit(e.To)
	f.adoptConstraints(t, e.To)
	f.notice(at, t, e.String())
}

func (e *Landed) String() string {
	if e.Auto {
		return "merged automatically into " + e.Base + " as " + e.To.Short() + "; undo takes it back"
	}
	return "merged into " + e.Base + " as " + e.To.Short()
}

// Finished ends the clean-up after a landing, or a read-only task.
type Finished struct {
	// Kept says that the task stays open: newer work was found, or InUse says what the user is doing there.
	Kept  bool   `json:"kept,omitempty"`
	InUse string `json:"in_use,omitempty"`
}

// Reason says why a task was kept.
func (e *Finished) Reason() string {
	if e.InUse != "" {
		return "it stays until you leave the shell: " + e.InUse
	}
	return "merged; newer work is kept"
}

func (e *Finished) apply(f *Fleet, t *Task, at time.Time) {
	t.Closing, t.Crashed = false, false
	switch {
	case e.Kept:
		t.Reason = e.Reason()
		f.notice(at, t, t.Reason)
		return
	case t.Landed:
		t.Phase = Merged
	default:
		t.Phase = Done
	}
	f.closeItems(t, Request, Question, Review)
}
func (*Finished) String() string { return "cleaned up" }

// Undone takes back the last landing. The task has its work again.
type Undone struct {
	Revert worktree.OID `json:"revert,omitempty"`
	// Since, if set, is where the task's own work now begins.
	Since worktree.OID `json:"since,omitempty"`
	// Heirs is in format 1 only: the tasks whose history holds the commit that left the base.
	Heirs []string `json:"heirs,omitempty"`
}

func (e *Undone) apply(f *Fleet, t *Task, at time.Time) {
	last := f.takeLanding()
	f.Move = nil
	f.Constraints = slices.DeleteFunc(f.Constraints, func(c Constraint) bool { return c.Commit == last.To })
	t.Since, t.BriefedOn, t.Closing, t.Undone = cmp.Or(e.Since, last.Since), cmp.Or(last.GatedOn, last.From), false, last.Work
	for _, heir := range e.Heirs {
		f.recall(heir).Since = last.To // or the undone work would count as its own
	}
	t.Merges = slices.DeleteFunc(slices.Clone(t.Merges), func(l Landing) bool { return l.To == last.To })
	t.Landed = len(t.Merges) > 0
	if !t.Active() {
		t.Phase, t.Reason = Stopped, "its merge was undone"
	}
	t.reopenRounds(last.To)
	if t.Report() != nil && t.Handoff.Stage == OnBase {
		t.Handoff.Stage = Taken
	}
	f.notice(at, t, e.String())
}

func (e *Undone) String() string {
	if e.Revert != "" {
		return "merge reverted by " + e.Revert.Short()
	}
	return "merge undone"
}

// Seen marks paths as read, each at one version, or drops their marks.
type Seen struct {
	Paths map[string]worktree.Version `json:"paths"`
	Seen  bool                        `json:"seen"`
}

func (e *Seen) apply(_ *Fleet, t *Task, _ time.Time) {
	if t.Seen == nil {
		t.Seen = map[string]worktree.Version{}
	}
	for path, version := range e.Paths {
		if t.Seen[path] = version; !e.Seen {
			delete(t.Seen, path)
		}
	}
}
func (*Seen) String() string { return "" }

// HasSeen reports whether the user marked a file as it is now.
func (t *Task) HasSeen(c worktree.Change) bool {
	version, marked := t.Seen[c.Path]
	return marked && version == c.Is()
}

// Viewed names the snapshot that the user last read.
type Viewed struct {
	Snapshot worktree.OID `json:"snapshot"`
}

func (e *Viewed) apply(_ *Fleet, t *Task, _ time.Time) { t.LastViewed = e.Snapshot }
func (*Viewed) String() string                         { return "" }
