package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sluice/forge"
	"sluice/mergegate"
	"sluice/worktree"
)

// Proposed is a task's branch on a remote and its pull request, as of Sluice's last push.
type Proposed struct {
	mergegate.Proposal
	Snapshot worktree.OID `json:"snapshot"`
	Work     worktree.OID `json:"work"`
	// Body is a digest of the description as Sluice last wrote it. One that differs is someone's edit, and stays.
	Body string `json:"body,omitempty"`
}

func (e *Proposed) apply(f *Fleet, t *Task, _ time.Time) {
	old, following := t.Proposal, &t.Following
	if old == nil || old.URL != "" && old.URL != e.URL {
		following.Status, following.Reported = PullRequestStatus{}, nil
		f.closeItems(t, FailedCheck, Comments)
	}
	if old != nil && old.Commit != "" && old.Commit != e.Commit {
		following.Earlier = append(slices.Clip(following.Earlier), *old)
	}
	if e.Commit != "" && (old == nil || old.Commit != e.Commit) {
		status := &following.Status
		status.Head, status.Tree, status.Checks, status.Incoming = e.Commit, "", forge.NoChecks, ""
		f.closeItems(t, FailedCheck)
	}
	t.Proposal, following.URL = new(*e), e.URL
}

func (e *Proposed) String() string {
	if e.URL == "" && e.Commit == "" {
		return ""
	} else if e.URL == "" {
		return "pushed " + e.Commit.Short() + " to " + e.Branch + " on " + e.Remote
	}
	return "pull request " + e.URL
}

// Following is what is known of a task's pull request besides its last push. The URL and the status outlast a merge.
type Following struct {
	URL      string            `json:"url,omitempty"`
	Status   PullRequestStatus `json:"status,omitzero"`
	Earlier  []Proposed        `json:"earlier,omitempty"`  // the pushes before the last, oldest first
	Reported []string          `json:"reported,omitempty"` // the IDs of the checks and comments that have been in the inbox
}

// PullRequestStatus is a pull request as it was last seen.
type PullRequestStatus struct {
	State    forge.State  `json:"state,omitempty"`
	Draft    bool         `json:"draft,omitempty"`
	Checks   forge.Result `json:"checks,omitempty"`
	Review   forge.Review `json:"review,omitempty"`
	Conflict bool         `json:"conflict,omitempty"`
	Head     worktree.OID `json:"head,omitempty"`
	Tree     worktree.OID `json:"tree,omitempty"`     // of Head, if someone else made that
	Incoming string       `json:"incoming,omitempty"` // who wrote the commits of Head that the task lacks
	// MergeCommit has the work, once it is merged.
	MergeCommit worktree.OID `json:"merge_commit,omitempty"`
	// Problem is why the forge can't be read or, after a merge, why the base can't take the work.
	Problem string `json:"problem,omitempty"`
}

// Pushes lists all that Sluice has pushed to a task's pull request, oldest first.
func (t *Task) Pushes() []Proposed {
	if t.Proposal == nil || t.Proposal.Commit == "" {
		return nil
	}
	return append(slices.Clip(t.Following.Earlier), *t.Proposal)
}

// PushedEarlier reports whether a commit is one of a task's pushes, and not the last.
func (t *Task) PushedEarlier(commit worktree.OID) bool {
	return t.Proposal != nil && commit != t.Proposal.Commit &&
		slices.ContainsFunc(t.Following.Earlier, func(push Proposed) bool { return push.Commit == commit })
}

// Awaited reports whether another open task comes after this one.
func (f *Fleet) Awaited(t *Task) bool {
	return slices.ContainsFunc(f.Open(), func(other *Task) bool { return other != t && slices.Contains(f.BuiltOn(other), t.Name()) })
}

// PullRequestSeen is a change in a pull request's status.
type PullRequestSeen struct {
	PullRequestStatus
}

func (e *PullRequestSeen) apply(f *Fleet, t *Task, at time.Time) {
	old := t.Following.Status
	t.Following.Status = e.PullRequestStatus
	if e.Checks != forge.Failed || e.Head != old.Head || e.State != forge.Opened {
		f.closeItems(t, FailedCheck)
	}
	switch {
	case e.State == forge.Merged:
	case e.Problem != "" && old.Problem == "":
		f.notice(at, t, e.Problem)
	case e.State == forge.Opened && e.Review == forge.Approved && old.Review != forge.Approved:
		f.notice(at, t, "its pull request is approved")
	}
}

func (e *PullRequestSeen) String() string {
	return "pull request: " + cmp.Or(e.Problem, strings.Join(e.Words(), ", "))
}

// Words says how a pull request stands.
func (s PullRequestStatus) Words() []string {
	if s.State == forge.Merged || s.State == forge.Closed {
		return []string{string(s.State)}
	}
	var words []string
	add := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	add(s.Draft, "draft")
	add(s.Checks == forge.Running, "checks running")
	add(s.Checks == forge.Failed, "checks failed")
	add(s.Checks == forge.Passed, "checks green")
	add(s.Review != forge.Undecided, string(s.Review))
	add(s.Conflict, "conflicts with its base")
	add(len(words) == 0, string(forge.Opened))
	return words
}

// FeedbackReported names the failed checks and the comments that have been dealt with, so that none comes twice.
type FeedbackReported struct {
	IDs []string `json:"ids"`
}

func (e *FeedbackReported) apply(_ *Fleet, t *Task, _ time.Time) {
	t.Following.Reported = append(slices.Clip(t.Following.Reported), e.IDs...)
}
func (*FeedbackReported) String() string { return "" }

// endProposal stops following a pull request whose work is on the base. merged says that it came through the forge.
func (f *Fleet) endProposal(t *Task, merged bool, at time.Time) {
	if t.Proposal == nil {
		return
	}
	url, seen := t.Proposal.URL, t.Following.Status
	t.Proposal, t.Following = nil, Following{}
	if merged {
		t.Following = Following{URL: url, Status: PullRequestStatus{State: forge.Merged, Head: seen.Head, MergeCommit: seen.MergeCommit}}
	} else if url != "" && seen.State != forge.Closed && seen.State != forge.Merged {
		f.notice(at, t, "its pull request is no longer followed, and may still be open: "+url)
	}
	f.closeItems(t, FailedCheck, Comments)
}

// pullRequestItem is the inbox's item for a pull request that can't go on without the user.
func (t *Task) pullRequestItem() (Item, bool) {
	item, status := Item{Kind: PullRequest, Choices: Choices(Dismiss)}, t.Following.Status
	switch {
	case t.Proposal == nil:
		return Item{}, false
	case status.State == forge.Merged && status.Problem != "":
		item.Text = "its pull request is merged, and " + t.Base + " lacks that work"
		item.Context = status.Problem + "\n\nThe task ends once " + t.Base + " has it."
	case status.State == forge.Closed:
		item.Text = "its pull request was closed without a merge"
		item.Context = t.Proposal.URL + "\n\nIts work is kept. Open a new pull request from the gate view, or discard the task."
	case status.State != forge.Merged && status.Incoming != "":
		item.Text = "its pull request has new commits by " + status.Incoming
		item.Context, item.Choices = "A sync merges them into the task's worktree.", Choices(Sync, Dismiss)
	default:
		return Item{}, false
	}
	item.Facts = FactsOf(string(status.State), status.Incoming)
	return item, true
}
