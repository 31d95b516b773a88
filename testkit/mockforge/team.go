package mockforge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/forge"
)

// OpenIssue returns the new issue's number.
func (f *Forge) OpenIssue(title, body string) int {
	defer f.lock()()
	number := f.nextNumber(len(f.issues))
	f.issues = append(f.issues, issue{number, title, body})
	return number
}

// OpenPull opens a pull request for main from a branch, which is the fork's if only the fork has it. It returns the number.
func (f *Forge) OpenPull(branch, title string) int {
	f.tb.Helper()
	defer f.lock()()
	p, err := f.open(Pull{Title: title, Base: "main", Branch: branch, FromFork: f.holder(branch) == f.ForkPath})
	f.must("", err)
	return p.Number
}

var (
	errNoBranch  = errors.New("no such branch")
	errDuplicate = errors.New("a pull request for that branch is open")
)

// open returns the pull request that is in the way with errDuplicate.
func (f *Forge) open(fields Pull) (*pull, error) {
	p := &pull{Pull: fields}
	if f.tip(f.source(p), p.Branch) == "" || f.tip(f.Path, p.Base) == "" {
		return nil, errNoBranch
	}
	for _, other := range f.pulls {
		if other.State == forge.Opened && other.Branch == p.Branch && other.Base == p.Base && other.FromFork == p.FromFork {
			return other, errDuplicate
		}
	}
	p.Number, p.State = f.nextNumber(len(f.pulls)), forge.Opened
	p.URL = f.webURL("pull", "merge_requests", p.Number)
	f.pulls = append(f.pulls, p)
	return p, f.follow()
}

func (f *Forge) webURL(onGitHub, onGitLab string, number int) string {
	if f.Kind == forge.GitLab {
		onGitHub = "-/" + onGitLab
	}
	return fmt.Sprintf("https://%s/%s/%s/%d", f.Host, f.Path, onGitHub, number)
}

func (f *Forge) source(p *pull) string {
	if p.FromFork {
		return f.ForkPath
	}
	return f.Path
}

// change does something to a pull request that counts as activity.
func (f *Forge) change(number int, do func(*pull)) {
	f.tb.Helper()
	defer f.lock()()
	p := f.pull(number)
	do(p)
	f.touch(p)
}

// Describe replaces a pull request's text, as someone in a browser would.
func (f *Forge) Describe(number int, title, body string) {
	f.tb.Helper()
	f.change(number, func(p *pull) { p.Title, p.Body = title, body })
}

// SetCheck starts a new run of a check on a pull request's head commit.
func (f *Forge) SetCheck(number int, name string, result forge.Result, log string) {
	f.tb.Helper()
	defer f.lock()()
	p := f.pull(number)
	p.checks = append(p.checks, check{id: f.newID(), commit: p.Head, name: name, result: result, log: log})
}

// Comment adds a reviewer's comment on a line of the head commit, or on the whole pull request if path is
// empty. A second comment on a line is a reply to the first.
func (f *Forge) Comment(number int, path string, line int, body string) {
	f.tb.Helper()
	f.change(number, func(p *pull) {
		t := p.threadAt(path, line)
		if t == nil {
			t = &thread{id: f.newID(), commit: p.Head, path: path, line: line}
			if path != "" {
				t.quote = strings.Split(f.must(f.git(f.Path, "", "show", p.Head+":"+path)), "\n")[line-1]
			}
			p.threads = append(p.threads, t)
		}
		t.comments = append(t.comments, comment{f.newID(), body})
	})
}

func (p *pull) threadAt(path string, line int) *thread {
	for _, t := range p.threads {
		if path != "" && t.path == path && t.line == line && !t.outdated {
			return t
		}
	}
	return nil
}

// Resolve marks the comments on a line as dealt with.
func (f *Forge) Resolve(number int, path string, line int) {
	f.tb.Helper()
	f.change(number, func(p *pull) {
		for _, t := range p.threads {
			t.resolved = t.resolved || t.path == path && t.line == line
		}
	})
}

// RequestChanges submits such a review, with a summary.
func (f *Forge) RequestChanges(number int, body string) {
	f.tb.Helper()
	f.submitReview(number, forge.ChangesRequested, body)
}

// Approve submits an approval, which replaces the reviewer's request for changes.
func (f *Forge) Approve(number int) {
	f.tb.Helper()
	f.submitReview(number, forge.Approved, "")
}

func (f *Forge) submitReview(number int, verdict forge.Review, body string) {
	f.tb.Helper()
	f.change(number, func(p *pull) {
		p.review = verdict
		p.threads = append(p.threads, &thread{id: f.newID(), verdict: verdict, comments: []comment{{f.newID(), body}}})
	})
}

// Close closes a pull request without a merge.
func (f *Forge) Close(number int) {
	f.tb.Helper()
	f.change(number, func(p *pull) { p.State = forge.Closed })
}

// Reopen undoes Close.
func (f *Forge) Reopen(number int) {
	f.tb.Helper()
	f.change(number, func(p *pull) {
		p.State = forge.Opened
		f.must("", f.follow())
	})
}

// Merge merges a pull request with a merge commit, which it returns.
func (f *Forge) Merge(number int) string {
	f.tb.Helper()
	return f.merge(number, false, nil)
}

// Squash merges a pull request as one commit, which it returns. That has the reviewer's edits,
// from path to content, and only the title for a message.
func (f *Forge) Squash(number int, edits map[string]string) string {
	f.tb.Helper()
	return f.merge(number, true, edits)
}

func (f *Forge) merge(number int, squash bool, edits map[string]string) (commit string) {
	f.tb.Helper()
	f.change(number, func(p *pull) {
		if p.State != forge.Opened || p.Draft {
			f.tb.Fatalf("pull request %d can't be merged: it is %s, and draft is %v", number, p.State, p.Draft)
		}
		parents := []string{f.tip(f.Path, p.Base), p.Head}
		tree := f.must(f.git(f.Path, "", "merge-tree", "--write-tree", parents[0], p.Head))
		if squash {
			parents = parents[:1]
		}
		commit = f.commit(f.Path, p.Base, tree, edits, fmt.Sprintf("%s (#%d)", p.Title, number), parents...)
		p.State, p.MergeCommit, p.squashed = forge.Merged, commit, squash
	})
	return commit
}

// sum is Running for as long as one runs, even if another has failed.
func sum(runs []check) forge.Result {
	for _, result := range []forge.Result{forge.Running, forge.Failed} {
		if slices.ContainsFunc(runs, func(c check) bool { return c.result == result }) {
			return result
		}
	}
	return forge.Passed
}
