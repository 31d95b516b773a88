package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Hooks are the user's git hooks, as the main checkout has them. In another
// worktree a relative core.hooksPath would name an agent's copy, or nothing.
type Hooks struct {
	Dir string

	git      runner
	commands map[string]string // of the hooks in git's config, by name
}

// Hook is one program that git runs for an event.
type Hook struct {
	Name   string // its name in git's config; empty for a hook file
	File   string // empty for a hook in git's config
	Script string // the file's text, or the configured command
}

// Hooks finds the user's hooks.
func (r *Repo) Hooks(ctx context.Context) (Hooks, error) { return findHooks(ctx, r.git) }

func findHooks(ctx context.Context, git runner) (h Hooks, err error) {
	h = Hooks{git: git.withHooks(), commands: map[string]string{}}
	if h.Dir, err = h.git.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks"); err != nil {
		return h, err
	}
	records, err := git.records(ctx, "config", "-z", "--get-regexp", `^hook\..*\.command$`)
	if isExit1(err) {
		return h, nil
	}
	for _, record := range records {
		key, command, _ := strings.Cut(record, "\n")
		h.commands[strings.TrimSuffix(strings.TrimPrefix(key, "hook."), ".command")] = command
	}
	return h, err
}

// For lists what git would run for an event, in git's order.
func (h Hooks) For(ctx context.Context, event string) ([]Hook, error) {
	var hooks []Hook
	if len(h.commands) > 0 {
		// Git knows which are enabled. Before 2.54 it has no such command, and runs none of them.
		names, err := h.git.records(ctx, "hook", "list", "-z", event)
		if err != nil && !isExit1(err) && !misused(err) {
			return nil, err
		}
		for _, name := range names {
			if command, ok := h.commands[name]; ok {
				hooks = append(hooks, Hook{Name: name, Script: command})
			}
		}
	}
	file := filepath.Join(h.Dir, event)
	if info, err := os.Stat(file); err == nil && info.Mode()&0o111 != 0 {
		hooks = append(hooks, Hook{File: file, Script: readLine(file)})
	}
	return hooks, nil
}

// misused reports whether git answered with its usage.
func misused(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 129
}

// Command returns the command that runs the hook in the current directory.
//
// It is not "git hook run": in a linked worktree that exports GIT_DIR, and a
// "git init" in the hook's tests would then rewrite the real repository.
func (h Hook) Command(args ...string) []string {
	if h.File != "" {
		return append([]string{"/bin/sh", "-c", `"$0" "$@"`, h.File}, args...)
	}
	script := h.Script
	if len(args) > 0 {
		script += ` "$@"`
	}
	return append([]string{"/bin/sh", "-c", script, h.Script}, args...)
}

// CheckoutHooks are the hooks of the checkout that has a branch.
type CheckoutHooks struct {
	Hooks
	Checkout string // empty if the branch is not checked out; the hooks are then the main checkout's
}

// HooksOn finds the checkout that has a branch, and its hooks.
func (r *Repo) HooksOn(ctx context.Context, branch string) (h CheckoutHooks, err error) {
	target, err := r.git.optional(ctx, "symbolic-ref", "--quiet", heads+branch)
	if err != nil {
		return h, err
	}
	if h.Checkout, err = r.holder(ctx, cmp.Or(strings.TrimPrefix(target, heads), branch)); err != nil {
		return h, err
	}
	h.Hooks, err = findHooks(ctx, r.git.in(cmp.Or(h.Checkout, r.Root)))
	return h, err
}

// RunAfter runs post-commit or post-merge in the checkout, as git does after a
// merge that was made there.
func (h CheckoutHooks) RunAfter(ctx context.Context, event string, move Move) error {
	args := []string{"hook", "run", "--ignore-missing", event}
	if event == "post-merge" {
		quiet := h.git
		quiet.hooks = false
		// Such hooks compare ORIG_HEAD with HEAD to see what came in.
		if err := quiet.run(ctx, "update-ref", "--no-deref", "ORIG_HEAD", string(move.From)); err != nil {
			return err
		}
		args = append(args, "--", "0")
	}
	return h.git.run(ctx, args...)
}
