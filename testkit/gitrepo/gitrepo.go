// Package gitrepo makes real repositories for tests that call git in their own
// process, without the sluice binary.
package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sluice/worktree"
)

// Main runs a package's tests with none of the developer's git configuration.
func Main(m *testing.M) {
	path, tmp := os.Getenv("PATH"), os.TempDir()
	os.Clearenv()
	for name, value := range map[string]string{
		"PATH": path, "TMPDIR": tmp, "HOME": os.DevNull, "GORACE": "atexit_sleep_ms=0",
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.DevNull, "GIT_EDITOR": ":", "XDG_CONFIG_HOME": "/nonexistent",
	} {
		os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// Repo is a scratch repository on main.
type Repo struct {
	*worktree.Repo
	Top string // the directory that holds the repository and its worktrees

	tb testing.TB
}

// Prelude gives scripts two commands: put FILE LINE... writes a file, and save
// commits everything.
const Prelude = `set -e
put() { f=$1; shift; mkdir -p "$(dirname -- "$f")"; printf '%s\n' "$@" >"$f"; }
save() { git add -A; git commit -qnm "${1:-Save}"; }
`

// New makes a repository whose first commit holds what script writes.
func New(tb testing.TB, script string) *Repo {
	tb.Helper()
	top, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	r := &Repo{Top: top, tb: tb}
	r.In(top, `git init -q -b main --template= repo; cd repo
printf '[user]\nname = Test User\nemail = user@example.test\n[maintenance]\nauto = false\n' >>.git/config
`+script+"\nsave Start")
	r.Reopen("repo")
	return r
}

// Copy gives another test its own copy of a repository that has no worktrees, and of what is beside it.
func (r *Repo) Copy(tb testing.TB) *Repo {
	tb.Helper()
	c := &Repo{Top: Must(filepath.EvalSymlinks(tb.TempDir()))(tb), tb: tb}
	if err := os.CopyFS(c.Top, os.DirFS(r.Top)); err != nil {
		tb.Fatal(err)
	}
	c.Reopen("repo")
	return c
}

// Reopen opens the repository anew, at a path under Top.
func (r *Repo) Reopen(path string) {
	r.tb.Helper()
	r.Repo = Must(worktree.Open(r.tb.Context(), filepath.Join(r.Top, path)))(r.tb)
	r.UseStorage(filepath.Join(r.Top, "storage"))
}

// In runs a shell script, which must succeed, in dir and returns its output.
// $REPO is the main checkout.
func (r *Repo) In(dir, script string) string {
	r.tb.Helper()
	cmd := exec.Command("sh", "-c", Prelude+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "REPO="+filepath.Join(r.Top, "repo"))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.tb.Fatalf("%s\n%v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimRight(string(out), "\n")
}

// Sh runs a shell script in the main checkout.
func (r *Repo) Sh(script string) string {
	r.tb.Helper()
	return r.In(r.Root, script)
}

// Base returns the tip of main.
func (r *Repo) Base() worktree.OID {
	r.tb.Helper()
	return Must(r.Tip(r.tb.Context(), "main"))(r.tb)
}

// Spec is where Task puts a worktree.
func (r *Repo) Spec(name string) worktree.Spec {
	return worktree.Spec{Dir: filepath.Join(r.Top, "worktrees", name), Base: "main"}
}

// Follow marks where in a script for Task the worktree is shown the user's refs as they are then.
const Follow = "follow; "

// Task adds a worktree from main and runs script in it.
func (r *Repo) Task(name, script string) *worktree.Tree {
	r.tb.Helper()
	tree := Must(r.Add(r.tb.Context(), r.Spec(name), r.Base()))(r.tb)
	for part := range strings.SplitSeq(script, Follow) {
		Equal(r.tb, "following the user's refs", tree.Follow(r.tb.Context()), nil)
		r.In(tree.Dir, part)
	}
	return tree
}

// State describes a checkout's HEAD, index and files, ignored ones too.
func (r *Repo) State(dir string) string {
	r.tb.Helper()
	return r.In(dir, `git rev-parse HEAD; git ls-files --stage
find . -name .git -prune -o -type f -exec cksum {} + | sort; find . -name .git -prune -o -type l -print | sort`)
}

// Must unwraps a call that has to succeed: Must(call())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// Equal fails the test if got is not want.
func Equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// Refused fails the test unless err says the words.
func Refused(tb testing.TB, err error, words string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		tb.Errorf("got error %v, want one that says %q", err, words)
	}
}
