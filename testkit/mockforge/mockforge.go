// Package mockforge is a GitHub or a GitLab on loopback, over real bare repositories.
//
// It is reached as an HTTPS proxy that answers every request itself. So remotes, git and
// the real clients use the forge's true address, and all go offline together.
// Its methods are what teammates, reviewers and CI do, and fail the test if they can't.
package mockforge

import (
	"slices"
	"sync"
	"testing"
	"time"

	"sluice/forge"
)

// Token is the dummy token that the mock takes.
const Token = "dummy-forge-token"

// Forge is one server with a repository, and a user's fork of it.
type Forge struct {
	Kind           forge.Kind
	Host           string
	Path, ForkPath string

	tb    testing.TB
	dir   string
	proxy string

	mu        sync.Mutex
	issues    []issue
	pulls     []*pull
	lastID    int
	template  string
	pageSize  int
	requests  []string
	offline   bool
	loggedOut bool
	limit     time.Duration
	failures  []failure
}

type issue struct {
	number      int
	title, body string
}

// Pull is a pull request at one moment.
type Pull struct {
	Number           int
	URL, Title, Body string // Title is without GitLab's "Draft: "
	State            forge.State
	Draft, FromFork  bool
	Base, Branch     string
	Head             string
	MergeCommit      string
	Commands         []string // the quick actions that GitLab found in its description
}

type pull struct {
	Pull
	squashed bool
	updated  time.Time
	checks   []check
	threads  []*thread
	review   forge.Review
}

type check struct {
	id                int
	commit, name, log string
	result            forge.Result
}

// thread is the comments on one line, or a single one on the whole pull request.
type thread struct {
	id                  int
	commit, path, quote string
	line                int
	verdict             forge.Review // if it is a review's summary
	outdated, resolved  bool
	comments            []comment
}

type comment struct {
	id   int
	body string
}

// New starts github.com or gitlab.com with an empty repository. It stops when the test ends.
func New(tb testing.TB, kind forge.Kind) *Forge {
	tb.Helper()
	return NewAt(tb, kind, map[forge.Kind]string{forge.GitHub: "github.com", forge.GitLab: "gitlab.com"}[kind])
}

// NewAt starts a self-hosted forge.
func NewAt(tb testing.TB, kind forge.Kind, host string) *Forge {
	tb.Helper()
	f := &Forge{Kind: kind, Host: host, Path: "acme/shop", ForkPath: "user/shop", tb: tb, dir: tb.TempDir(), lastID: 1000, pageSize: 100}
	if kind == forge.GitLab {
		f.Path = "acme/web/shop"
	}
	for _, path := range []string{f.Path, f.ForkPath} {
		f.must(f.git("", "", "init", "-q", "--bare", "--template=", "-b", "main", f.gitDir(path)))
	}
	f.listen()
	return f
}

// URL is the address of a repository, for a remote.
func (f *Forge) URL(path string) string { return "https://" + f.Host + "/" + path + ".git" }

func (f *Forge) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

func (f *Forge) must(out string, err error) string {
	f.tb.Helper()
	if err != nil {
		f.tb.Fatal(err)
	}
	return out
}

func (f *Forge) newID() int {
	f.lastID++
	return f.lastID
}

// timeOf gives each thing a time of its own, in the order of making.
func timeOf(id int) time.Time { return time.Date(2026, 1, 1, 0, 0, id, 0, time.UTC) }

func (f *Forge) touch(p *pull) { p.updated = timeOf(f.newID()) }

// nextNumber counts issues and pull requests together on GitHub, and apart on GitLab.
func (f *Forge) nextNumber(ofKind int) int {
	if f.Kind == forge.GitHub {
		return len(f.issues) + len(f.pulls) + 1
	}
	return ofKind + 1
}

func (f *Forge) findPull(number int) *pull {
	if i := slices.IndexFunc(f.pulls, func(p *pull) bool { return p.Number == number }); i >= 0 {
		return f.pulls[i]
	}
	return nil
}

func (f *Forge) pull(number int) *pull {
	f.tb.Helper()
	p := f.findPull(number)
	if p == nil {
		f.tb.Fatalf("the forge has no pull request %d", number)
	}
	return p
}

// Pull returns a pull request as it is now.
func (f *Forge) Pull(number int) Pull {
	f.tb.Helper()
	defer f.lock()()
	return f.pull(number).Pull
}

// Pulls returns every pull request, oldest first.
func (f *Forge) Pulls() (all []Pull) {
	defer f.lock()()
	for _, p := range f.pulls {
		all = append(all, p.Pull)
	}
	return all
}

// Requests lists the API requests so far, as "METHOD PATH". Git's are left out.
func (f *Forge) Requests() []string {
	defer f.lock()()
	return slices.Clone(f.requests)
}

// SetOffline drops every connection, git's too.
func (f *Forge) SetOffline(offline bool) {
	defer f.lock()()
	f.offline = offline
}

// SetLoggedOut makes the API refuse Token, as if it had been revoked.
func (f *Forge) SetLoggedOut(out bool) {
	defer f.lock()()
	f.loggedOut = out
}

// SetRateLimit makes the API refuse every request, and ask for that delay. 0 lifts the limit.
func (f *Forge) SetRateLimit(delay time.Duration) {
	defer f.lock()()
	f.limit = delay
}

// SetPageSize lowers the most items that a page has.
func (f *Forge) SetPageSize(size int) {
	defer f.lock()()
	f.pageSize = size
}

// SetTemplate sets the template that is in no commit: the owner's on GitHub, and the project's setting on GitLab.
func (f *Forge) SetTemplate(text string) {
	defer f.lock()()
	f.template = text
}

type failure struct {
	method, body string
	status       int
}

// FailNext answers the next API request of that method with a status and a body.
func (f *Forge) FailNext(method string, status int, body string) {
	defer f.lock()()
	f.failures = append(f.failures, failure{method, body, status})
}
