package api

import "sluice/mergegate"

// Grant widens a task's owned paths. Use ownership.Literal for a path.
var Grant = Method[GrantRequest, None]{"grant"}

// GrantRequest widens a task's owned paths.
type GrantRequest struct {
	Task     string   `json:"task"`
	Patterns []string `json:"patterns"`
}

var (
	// Accept lets one finding land, which a verdict has shown.
	Accept = Method[AcceptRequest, None]{"accept"}
	// GrantOrAccept accepts the findings that were shown at the exact paths among
	// the patterns, and widens the owned paths by the rest and by those that need it too.
	GrantOrAccept = Method[GrantRequest, GrantResult]{"grant_or_accept"}
)

// AcceptRequest names a finding.
type AcceptRequest struct {
	Task        string `json:"task"`
	Fingerprint string `json:"fingerprint"`
}

// GrantResult is what a grant did.
type GrantResult struct {
	Patterns []string            `json:"patterns"` // added to the map
	Accepted []mergegate.Finding `json:"accepted"`
	// Unaccepted lists the paths under the patterns whose findings still fail the gate.
	Unaccepted []string `json:"unaccepted"`
}
