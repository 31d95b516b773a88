// Package forge reads and writes pull requests and issues: on GitHub through gh,
// and on GitLab through glab. GitLab's merge requests are pull requests here too.
//
// The clients hold the user's login and make the requests. Text goes to them on
// standard input. Text that comes back has every control character spelled out.
package forge

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sluice/worktree"
)

// Forge is where a repository's pull requests live. A pull request is named by its
// URL, which stays right when the remotes change. Calls are safe for concurrent use.
// On a forge of kind Unknown, only Create, Update and Template work; Find finds
// nothing, and the rest fail with Unsupported.
type Forge interface {
	// Route says where branches are pushed and where pull requests are opened.
	Route() Route
	// Issue reads an issue of the target repository.
	Issue(ctx context.Context, number int) (Issue, error)
	// PullRequest reads a pull request of the target repository.
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// Find looks for an open pull request from a branch of the source repository.
	Find(ctx context.Context, branch string) (pr PullRequest, found bool, err error)
	// Create opens a pull request for a pushed branch. If one is open already, it returns that one unchanged.
	Create(ctx context.Context, p Proposal) (pr PullRequest, adopted bool, err error)
	// Update changes a pull request.
	Update(ctx context.Context, url string, edit Edit) error
	// Status reads what changes while a pull request is followed.
	Status(ctx context.Context, url string) (Status, error)
	// Comments lists what reviewers wrote, oldest first.
	Comments(ctx context.Context, url string) ([]Comment, error)
	// Log returns the end of a check's log, at most LogLimit bytes. For a check that
	// ran outside the forge, or whose log has expired, it returns the check's summary.
	Log(ctx context.Context, check Check) (string, error)
	// Template returns the text that new pull requests start from, or "". It comes from
	// the commit or from the forge's settings.
	Template(ctx context.Context, base worktree.OID) (string, error)
}

// Kind is a make of forge.
type Kind string

// The kinds of forge.
const (
	Unknown Kind = ""
	GitHub  Kind = "GitHub"
	GitLab  Kind = "GitLab"
)

// Repository is a repository on a forge.
type Repository struct {
	Host string // as the client knows it
	Path string // OWNER/NAME, or GROUP/SUBGROUP/NAME
}

// Route is the way from a branch to a pull request. On an Unknown forge, its repositories are empty.
type Route struct {
	Kind         Kind
	Source       Repository // takes the pushes
	Target       Repository // has the issues and pull requests
	SourceRemote string
	TargetRemote string // the same as SourceRemote if a push URL is what leads to the fork

	targetURL string
}

// HeadRef is the ref of the target repository that has a pull request's head, also if that is in a fork.
func (r Route) HeadRef(number int) string {
	if r.Kind == GitLab {
		return fmt.Sprintf("refs/merge-requests/%d/head", number)
	}
	return fmt.Sprintf("refs/pull/%d/head", number)
}

// CloneURL is where git finds another repository of this forge, by the protocol and login that the target's remote uses.
func (r Route) CloneURL(repo Repository) string {
	if i := strings.LastIndex(r.targetURL, r.Target.Path); i >= 0 {
		return r.targetURL[:i] + repo.Path + ".git"
	}
	return "https://" + repo.Host + "/" + repo.Path + ".git"
}

// Fork reports whether pull requests come from another repository than their target.
func (r Route) Fork() bool { return !r.Source.Is(r.Target) }

// Issue is a ticket.
type Issue struct {
	Number           int
	URL, Title, Body string
	Closed           bool
}

// State is where a pull request is in its life.
type State string

// The states of a pull request.
const (
	Opened State = "open"
	Merged State = "merged"
	Closed State = "closed" // without a merge
)

// PullRequest is a pull request as the forge has it. On an Unknown forge, only URL and State are set.
type PullRequest struct {
	Number           int
	URL, Title, Body string // Title is without GitLab's "Draft:"
	State            State
	Draft            bool
	Base, Branch     string     // from the forge, so they are checked to be branch names that can't be read as flags
	Source           Repository // has Branch; empty if that fork was deleted
	Head             worktree.OID
	MergeCommit      worktree.OID // once Merged: the commit on Base that has the work
}

// Proposal is a pull request to open.
type Proposal struct {
	Base, Branch string
	Title, Body  string
	Draft        bool
	// Template is what Body was filled from. GitLab runs lines such as "/merge" in a
	// description as commands, so all are escaped but those that the template has.
	Template string
}

// Edit is a change to a pull request. What is left empty stays as it is.
type Edit struct {
	Title, Body string
	Template    string // as in Proposal
	Ready       bool   // it is no longer a draft
}

// Status is a pull request with its checks and reviews.
type Status struct {
	PullRequest
	Checks   []Check // those of Head
	Review   Review
	Conflict bool // the forge can't merge it into Base
	// Activity changes when Comments may have changed, so a poll can leave that call out.
	Activity string
}

// Result is how a check stands.
type Result string

// The results of a check. One that was skipped, or is allowed to fail, has Passed.
const (
	NoChecks Result = ""
	Running  Result = "running"
	Failed   Result = "failed"
	Passed   Result = "passed"
)

// Result sums up the checks: Failed as soon as one has, and Passed once all have.
func (s Status) Result() Result {
	sum := NoChecks
	for _, check := range s.Checks {
		if check.Result == Failed {
			return Failed
		}
		if sum != Running {
			sum = check.Result
		}
	}
	return sum
}

// Check is one job or status on a commit.
type Check struct {
	ID      string // differs for each run of the check
	Name    string
	Result  Result
	URL     string
	Summary string

	log string // the API path of its log, if the forge has one
}

// Review is what the reviewers have decided.
type Review string

// The decisions. A request for changes outweighs approvals.
const (
	Undecided        Review = ""
	ChangesRequested Review = "changes requested"
	Approved         Review = "approved"
)

// Comment is a remark on a line, a review's summary, or a remark on the whole pull request.
type Comment struct {
	ID       string
	Author   string
	Body     string
	URL      string
	At       time.Time
	Path     string // empty if it is on no file
	Line     int    // 0 if it is on no line
	Quote    string // the text of that line, if it is known
	Outdated bool   // Line counts in an earlier commit or in the base, not in Head
	Resolved bool
	Bot      bool
}
