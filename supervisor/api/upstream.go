package api

import (
	"fmt"
	"time"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/worktree"
)

// Keeping a base in step with its upstream.
var (
	// Fetch starts a fetch of some bases, and says how each stands once that has ended or the wait is over.
	Fetch = Method[FetchRequest, []Upstream]{"fetch"}
	// Pull brings the named base up to date with the last fetch.
	Pull = Method[string, Pulled]{"pull"}
	// PushTarget says where PushBase would take the named base, such as origin/main.
	PushTarget = Method[string, string]{"push_target"}
	// PushBase pushes a base up to one of its commits. It never forces.
	PushBase = Method[PushBaseRequest, None]{"push_base"}
)

// FetchWait is how long a command that is not about fetching waits for a remote.
const FetchWait = 3 * time.Second

// FetchRequest names the bases of some tasks, or else one base, or else the one that a new task would get.
type FetchRequest struct {
	Tasks []string      `json:"tasks,omitempty"`
	Base  string        `json:"base,omitempty"`
	Wait  time.Duration `json:"wait,omitempty"`
}

// Upstream is how a base stood to its upstream at the last fetch.
type Upstream struct {
	Base    string       `json:"base"`
	Commit  worktree.OID `json:"commit"`   // the base's tip
	Name    string       `json:"upstream"` // such as origin/main; empty if the base has none
	Ahead   int          `json:"ahead"`
	Behind  int          `json:"behind"`
	Problem string       `json:"problem,omitempty"` // why the latest fetch failed
	Gone    bool         `json:"gone,omitempty"`    // it failed because the remote has deleted the branch
}

// BehindText says how far behind the base is.
func (u Upstream) BehindText() string { return worktree.BehindText(u.Base, u.Behind, u.Name) }

// ProblemText says why the figures may be old.
func (u Upstream) ProblemText() string {
	if u.Gone {
		return u.Name + " has been deleted on the remote."
	}
	return "offline: " + u.Problem + ". Going by the last fetch."
}

// Upstream returns how a base stands. Its Name is empty if it has no upstream.
func (v View) Upstream(base string) Upstream {
	for _, up := range v.Upstreams {
		if up.Base == base {
			return up
		}
	}
	return Upstream{Base: base}
}

// Pulled is how a pull went.
type Pulled struct {
	Base     string       `json:"base"`
	Upstream string       `json:"upstream"`
	From     worktree.OID `json:"from"`
	To       worktree.OID `json:"to"`      // the same as From if the base did not move
	Commits  int          `json:"commits"` // that came in
	Rebased  int          `json:"rebased"` // unpushed commits that were made again on top of them
	// Checks is the run of the checks on a rebased tip.
	Checks  *mergegate.Step `json:"checks,omitempty"`
	Refusal string          `json:"refusal,omitempty"` // set if they failed
	// Conflicts names the open tasks that now conflict with the base.
	Conflicts []string `json:"conflicts"`
	Notices   []string `json:"notices,omitempty"`
	// Problem says why the fetch before it failed. The client, which asked for that, fills it in.
	Problem string `json:"problem,omitempty"`
}

// Summary says what a pull that was not refused has done.
func (p Pulled) Summary() string {
	if p.Problem != "" {
		p.Upstream = "the last fetch of " + p.Upstream
	}
	if p.From == p.To {
		return fmt.Sprintf("%s is up to date with %s.", p.Base, p.Upstream)
	}
	text := fmt.Sprintf("Updated %s with %s from %s.", p.Base, plain.Count(p.Commits, "commit"), p.Upstream)
	if p.Rebased > 0 {
		text += fmt.Sprintf(" Rebased %s.", plain.Count(p.Rebased, "unpushed commit"))
	}
	return text
}

// PushBaseRequest names the newest commit to push.
type PushBaseRequest struct {
	Base   string       `json:"base"`
	Commit worktree.OID `json:"commit"`
}
