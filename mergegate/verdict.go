// Package mergegate judges a task merged with today's base, and moves the base
// to exactly the tree that passed.
package mergegate

import (
	"sluice/ownership"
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
}

// Step is the result of one step.
type Step struct {
	Name   StepName `json:"name"`
	Status Status   `json:"status"`
	Detail string   `json:"detail"`
	Paths  []string `json:"paths"`
	Runs   []Run    `json:"runs,omitempty"`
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
	Output      string  `json:"output,omitempty"` // its end, as plain text
}

// File is a path that would land, with its verdict.
type File struct {
	worktree.Change
	ownership.Ruling
	Note string `json:"note,omitempty"` // why it deserves a close look
}
