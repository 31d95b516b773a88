// Package worktree makes every git call of Sluice, through one runner.
//
// Open finds the Repo. Repo.Add makes a task's Tree, with a git directory of its
// own, and Tree.Snapshot turns whatever is in it into a commit without disturbing
// the agent. Everything else (merging, diffing, keeping, restoring) works on
// snapshots, never on live files. All calls are safe for concurrent use.
//
// Objects live in three places. The user's repository gets only those that a ref
// of Sluice's leads to, and tasks read it through a mirror. A task's git directory has what
// its agent wrote. Its scan store has what watching wrote, and is emptied as that goes out of date.
package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/fault"
	"sluice/plain"
	"sluice/priority"
	"sluice/safe"
)

// redirects are the variables that aim git at another repository or index, or
// change how it reads arguments. Git sets several of them for its hooks.
var redirects = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_IMPLICIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
	"GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_CONFIG", "GIT_ATTR_SOURCE",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
	"GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF",
}

// Scrub returns env without the variables that would aim git at another
// repository. Anything started inside a worktree should get a scrubbed one.
func Scrub(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(redirects, name)
	})
}

// settings neutralise configuration that would start daemons, hide edits or
// change the output that this package parses.
var settings = []string{
	"gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false", "core.ignoreStat=false",
	"core.safecrlf=false", "core.quotePath=false", "core.splitIndex=false", "color.ui=false",
	"submodule.recurse=false", "diff.suppressBlankEmpty=false", "rerere.enabled=false",
	"merge.renames=true", "merge.directoryRenames=conflict", "i18n.commitEncoding=UTF-8",
	"i18n.logOutputEncoding=UTF-8", "core.bigFileThreshold=64m",
}

// runner is a way to call git. Its methods return changed copies.
type runner struct {
	dir           string
	root          string   // the repository's, without which no git works in its worktrees either
	base          []string // the environment; nil for this process's own
	env           []string
	flags         []string
	needs         []*lifetime // of the worktrees whose files or objects it reads
	stdin         []byte
	hooks         bool
	lowPriority   bool
	sandbox       *Sandbox
	from          io.Reader             // in place of stdin
	to            io.Writer             // gets the output, in place of the result
	warnings      *string               // gets what git printed on standard error
	beside        func(context.Context) // runs for as long as git does
	dirLock       *os.File              // a lock that git inherits, so that it is held for as long as git lives
	inheritedLock *os.File              // another, from InheritLock
}

func (g runner) in(dir string) runner { g.dir = dir; return g }

func (g runner) with(env ...string) runner { g.env = slices.Concat(g.env, env); return g }

func (g runner) set(setting string) runner {
	g.flags = slices.Concat(g.flags, []string{"-c", setting})
	return g
}

func (g runner) index(file string) runner { return g.with("GIT_INDEX_FILE=" + file) }

func (g runner) input(text string) runner { g.stdin = []byte(text); return g }

func (g runner) paths(paths []string) runner { return g.input(strings.Join(paths, "\x00") + "\x00") }

func (g runner) withHooks() runner { g.hooks = true; return g }

// asSluice signs internal commits, which must work with no identity configured.
func (g runner) asSluice() runner {
	return g.with("GIT_AUTHOR_NAME=Sluice", "GIT_AUTHOR_EMAIL=sluice@localhost",
		"GIT_COMMITTER_NAME=Sluice", "GIT_COMMITTER_EMAIL=sluice@localhost")
}

// gitError is a git call that failed.
type gitError struct {
	verb   string
	stderr string
	cause  error
	full   bool // the disk is
}

func (e *gitError) Error() string {
	if e.full {
		return fmt.Sprintf("the disk is full, so %s could not finish (%v). Free some space and try again", e.verb, syscall.ENOSPC)
	}
	if e.stderr == "" {
		return fmt.Sprintf("%s: %v", e.verb, e.cause)
	}
	return fmt.Sprintf("%s: %s", e.verb, e.stderr)
}

func (e *gitError) Unwrap() error { return e.cause }

// isExit1 reports whether git exited with 1, which for many commands is an answer.
func isExit1(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// wasKilled reports whether a signal ended git, so that it may have left locks.
func wasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && !exit.Exited()
}

// retryIfKilled runs a step that is safe to repeat, once more if its git was killed.
func retryIfKilled[T any](step func() (T, error)) (T, error) {
	if result, err := step(); !wasKilled(err) {
		return result, err
	}
	return step()
}

func (g runner) output(ctx context.Context, args ...string) (string, error) {
	var argv []string
	for _, setting := range settings {
		argv = append(argv, "-c", setting)
	}
	if !g.hooks {
		argv = append(argv, "-c", "core.hooksPath="+os.DevNull)
	}
	return g.execute(ctx, "git "+args[0], slices.Concat([]string{"git"}, argv, g.flags, args))
}

// program runs something other than git, such as a hook, as git would be run.
func (g runner) program(ctx context.Context, argv []string) error {
	_, err := g.execute(ctx, "it said", argv)
	return err
}

func (g runner) execute(ctx context.Context, what string, argv []string) (string, error) {
	env := g.base
	if env == nil {
		env = os.Environ()
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = g.dir
	cmd.Env = slices.Concat(Scrub(env), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LANGUAGE=en"}, g.env)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = g.from, &stdout, &stderr
	if g.to != nil {
		cmd.Stdout = g.to
	}
	if g.stdin != nil {
		cmd.Stdin = bytes.NewReader(g.stdin)
	}
	if g.dirLock != nil {
		cmd.ExtraFiles = []*os.File{g.dirLock}
	}
	if g.inheritedLock != nil && !g.hooks { // a hook may start a daemon
		cmd.ExtraFiles = append(cmd.ExtraFiles, g.inheritedLock)
	}
	// In a session of its own, git is out of reach of the terminal's Ctrl+C and
	// can't stop to prompt. TERM, unlike KILL, lets it remove its locks.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	if g.beside != nil {
		running, ended := context.WithCancel(context.WithoutCancel(ctx))
		defer ended()
		safe.Go("pipe unblocker", func() { g.beside(running) })
	}
	err := g.sandbox.start(cmd, g.hooks)
	if err == nil {
		if g.lowPriority {
			priority.LowerSession(cmd.Process.Pid)
		}
		err = cmd.Wait()
	}
	if g.warnings != nil {
		*g.warnings = stderr.String()
	}
	switch removed := checkAlive(g.needs...); {
	case removed != nil: // even a success may have read half of what there was
		return "", removed
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a hook's background job kept the pipe
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case g.root != "" && !exists(g.root):
		return "", goneError(g.root)
	case cmd.Process == nil && g.dir != "" && !exists(g.dir):
		return "", goneError(g.dir)
	}
	const shown = 2000
	said := strings.TrimSpace(stderr.String())
	said = plain.Text(said[max(0, len(said)-shown):])
	full := argv[0] == "git" && g.ranOutOfRoom(said, err)
	return stdout.String(), &gitError{verb: what, stderr: strings.TrimPrefix(said, "fatal: "), cause: err, full: full}
}

func goneError(dir string) error {
	return fault.Refuse(`%s is gone. If you moved the repository, run "sluice down" in its new place, and go on there.`, plain.Line(dir))
}

func (g runner) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

func (g runner) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

func (g runner) oid(ctx context.Context, args ...string) (OID, error) {
	out, err := g.line(ctx, args...)
	return OID(out), err
}

// oids runs a command that prints hashes.
func (g runner) oids(ctx context.Context, args ...string) ([]OID, error) {
	out, err := g.output(ctx, args...)
	var list []OID
	for word := range strings.FieldsSeq(out) {
		list = append(list, OID(word))
	}
	return list, err
}

// oidArgs spells hashes as arguments, without empty and repeated ones.
func oidArgs(oids ...OID) []string {
	var list []string
	seen := map[OID]bool{"": true}
	for _, oid := range oids {
		if !seen[oid] {
			seen[oid], list = true, append(list, string(oid))
		}
	}
	return list
}

// records runs a command whose output is NUL-terminated.
func (g runner) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// optional runs a query that exits with 1 when there is no such thing.
func (g runner) optional(ctx context.Context, args ...string) (string, error) {
	out, err := g.line(ctx, args...)
	if isExit1(err) {
		return "", nil
	}
	return out, err
}

func literal(paths []string) []string {
	specs := make([]string, len(paths))
	for i, path := range paths {
		specs[i] = ":(top,literal)" + path
	}
	return specs
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readLine returns the text of one of git's one-line files, or "" if there is none.
func readLine(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimRight(string(text), "\r\n")
}
