package view

import (
	"cmp"

	"sluice/forge"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/workspace"
)

// pullRequest returns the address and the status of a task's pull request, if it has or has had one.
func pullRequest(t *fleet.Task, scan workspace.Scan) (string, *api.PullRequestStatus) {
	url, seen := t.Following.URL, t.Following.Status
	if t.Proposal != nil {
		url = t.Proposal.URL
	}
	if url == "" {
		return "", nil
	}
	status := &api.PullRequestStatus{
		State: cmp.Or(seen.State, forge.Opened), Draft: seen.Draft, Checks: seen.Checks, Review: seen.Review, Conflict: seen.Conflict,
		Incoming: seen.Incoming != "", Problem: seen.Problem,
	}
	if work := scan.Work(); t.Proposal != nil && work != "" && status.State == forge.Opened {
		pushed := work == t.Proposal.Work && !t.PushedEarlier(seen.Head) // someone may have forced the branch back
		status.Behind = !pushed && work != seen.Tree && scan.Merged.Tree != seen.Tree
	}
	return url, status
}
