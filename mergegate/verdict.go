// Package mergegate judges a task merged with today's base, and moves the base
// to exactly the tree that passed.
package mergegate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/ownership"
	"sluice/plain"
	"sluice/session/holder"
	"sluice/worktree"
)

// StepName names a step of the gate.
type StepName string

// The steps, in the order that they are shown.
const (
	StepHandoff   StepName = "handoff"
	StepOwnership StepName = "ownership"
	StepContract  StepName = "contract"
	StepConflicts StepName = "conflicts"
	StepChecks    StepName = "checks"
	StepReview    StepName = "review"
)

// Status is how a step or a check went.
type Status string

// The statuses. Waiting and Running appear only while the gate runs.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Skipped Status = "skipped"
	Waiting Status = "waiting"
	Running Status = "running"
)

// Verdict is the gate's judgment of one snapshot on one commit of the base.
type Verdict struct {
	Task     string       `json:"task"`
	Pass     bool         `json:"pass"`
	Base     worktree.OID `json:"base"`
	Tree     worktree.OID `json:"tree"`
	Snapshot worktree.OID `json:"snapshot"`
	Work     worktree.OID `json:"work"` // the snapshot's tree: what an approval belongs to
	Steps    []Step       `json:"steps"`
	Files    []File       `json:"files"`

	Branch      string `json:"branch"`                // the base's name
	Waiver      string `json:"waiver,omitempty"`      // why the checks were not run
	Provisional bool   `json:"provisional,omitempty"` // judged on work that has not been merged, so it can't land

	Skipped []worktree.Skipped `json:"skipped,omitempty"` // in the worktree, but not in the snapshot
	Mixed   []string           `json:"mixed,omitempty"`   // files that hold the user's uncommitted settings too

	// UpstreamConflict says where the work conflicts with commits that the base has yet to pull.
	UpstreamConflict string `json:"-"`

	story        *Story
	keepsHistory bool
	setup        string // the plan's, which the message hooks may need
	hooked       *HookMemo
	baseTree     worktree.OID // a predicted base and the real one are two commits of this
}

// Step returns the named step, or a zero Step if the verdict is empty.
func (v Verdict) Step(name StepName) Step {
	for _, step := range v.Steps {
		if step.Name == name {
			return step
		}
	}
	return Step{}
}

// With returns the steps that have a status, such as the warnings for a confirmation.
func (v Verdict) With(status Status) []Step {
	return slices.DeleteFunc(slices.Clone(v.Steps), func(s Step) bool { return s.Status != status })
}

// Rewrites returns the runs that changed tracked files.
func (v Verdict) Rewrites() (runs []Run) {
	for _, step := range v.Steps {
		for _, run := range step.Runs {
			if run.Patch != "" {
				runs = append(runs, run)
			}
		}
	}
	return runs
}

// passes fails closed: only the checks may be skipped, and only by a waiver or by their paths.
func (v Verdict) passes() bool {
	for _, step := range v.Steps {
		waived := step.Name == StepChecks && step.Status == Skipped && (v.Waiver != "" || step.outsidePaths)
		if step.Status != Pass && step.Status != Warn && !waived {
			return false
		}
	}
	return len(v.Steps) > 0
}

// Step is the result of one step.
type Step struct {
	Name   StepName `json:"name"`
	Status Status   `json:"status"`
	Detail string   `json:"detail"`
	Paths  []string `json:"paths"`
	Runs   []Run    `json:"runs,omitempty"`

	Findings  []Finding `json:"findings,omitempty"`
	NeedsSync bool      `json:"needs_sync,omitempty"` // it conflicts with the base, and the conflict is not yet in its worktree
	Cancelled bool      `json:"cancelled,omitempty"`  // the gate was cut off during it

	NeedsFetch bool `json:"needs_fetch,omitempty"` // only a fetch tells the work from the upstream's
	NeedsPull  bool `json:"needs_pull,omitempty"`  // only an update of the base does

	outsidePaths bool // every check was skipped for its paths
}

// Run is one command that a step ran: setup, a check or a commit hook.
type Run struct {
	Name        string  `json:"name"`
	Command     string  `json:"command"`
	Status      Status  `json:"status"`
	Detail      string  `json:"detail,omitempty"`
	Seconds     float64 `json:"seconds"`
	Cached      bool    `json:"cached,omitempty"`
	FailsOnBase bool    `json:"fails_on_base,omitempty"`
	AgainAlone  string  `json:"again_alone,omitempty"` // why its first run didn't count
	Output      string  `json:"output,omitempty"`      // its end, as plain text
	Patch       string  `json:"patch,omitempty"`       // what it did to tracked files, as git apply reads it

	// These two are set only until the run ends.
	Started     time.Time `json:"started,omitzero"`       // zero while it waits
	LastSeconds float64   `json:"last_seconds,omitempty"` // how long it took last time

	overlapped    bool   // another command ran at the same time
	doubts        doubt  // why a failure may not be the tree's
	unmaskedPatch string // never leaves the supervisor
	ending        holder.Exit
}

// File is a path that would land, with its verdict.
type File struct {
	worktree.Change
	ownership.Ruling
	Note string `json:"note,omitempty"` // why it deserves a close look
}

// note adds a remark to the step, which takes the worst status of its remarks.
func (s *Step) note(status Status, detail string, paths ...string) {
	order := []Status{Pass, Warn, Fail}
	switch {
	case s.Detail == "":
		s.Detail = detail
	case slices.Index(order, status) > slices.Index(order, s.Status):
		s.Detail = detail + "; " + s.Detail
	default:
		s.Detail += "; " + detail
	}
	if slices.Index(order, status) > slices.Index(order, s.Status) {
		s.Status = status
	}
	s.Paths = append(s.Paths, paths...)
}

// some names the first few of a list, safe to print.
func some(names []string) string {
	const shown = 3
	text := plain.Line(strings.Join(names[:min(len(names), shown)], ", "))
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}
