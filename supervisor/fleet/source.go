package fleet

import "sluice/worktree"

// Source ties a task to the team's branches, pull requests and issues. A task's own
// branch is always one that Sluice made, so the branch named here is never deleted.
type Source struct {
	// Branch is the name that the task's work is pushed to. If it is empty, that is the task's own branch.
	Branch string `json:"branch,omitempty"`
	// Remote has that branch: a remote's name, or the URL of a fork. If it is empty, the base's push remote counts.
	Remote string `json:"remote,omitempty"`
	// Head is the commit at which the task took up an existing branch. The remote may lack it.
	Head        worktree.OID `json:"head,omitempty"`
	PullRequest string       `json:"pull_request,omitempty"` // the URL of the one that it continues
	Issue       int          `json:"issue,omitempty"`        // the number of the one that it resolves
}

// Continues reports whether the task adds to a branch that existed before it.
func (s Source) Continues() bool { return s.Head != "" }
