package mergegate

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// messageHooks are in the order that git commit runs them.
func messageHooks(hooks worktree.Hooks) []string {
	return slices.DeleteFunc([]string{"prepare-commit-msg", "commit-msg"}, func(name string) bool {
		_, ok := hooks.Script(name)
		return !ok
	})
}

// stamp makes a landing's message from text that an agent may have written.
func stamp(ctx context.Context, repo *worktree.Repo, v Verdict, text string) (string, error) {
	trailers := []string{"Sluice-Task: " + plain.Line(v.Task)}
	if v.Waiver != "" {
		trailers = append(trailers, "Sluice-Waived: checks: "+plain.Line(v.Waiver))
	}
	return repo.WithTrailers(ctx, plain.Text(text), trailers...)
}

// hookMessage puts a message through the hooks, which may refuse or rewrite it.
// The run returned is the last one.
func (b *bench) hookMessage(ctx context.Context, v Verdict, hooks worktree.Hooks, message string, env []string, show func(Run)) (string, Run, error) {
	run, names := Run{Status: Pass}, messageHooks(hooks)
	if len(names) == 0 {
		return message, run, nil
	}
	if err := b.take(ctx, v.Base); err != nil {
		return "", run, err
	}
	if err := b.scratch.Checkout(ctx, v.Tree, v.Base); err != nil {
		return "", run, err
	}
	file := filepath.Join(b.gate.dir, "COMMIT_EDITMSG")
	if err := os.WriteFile(file, []byte(message), 0o600); err != nil {
		return "", run, err
	}
	defer os.Remove(file)
	for _, name := range names {
		argv := hooks.Command(name, file)
		if name == "prepare-commit-msg" {
			argv = append(argv, "message")
		}
		j := job{name: name + " hook", command: "git hook run " + name, argv: argv}
		if run = execute(ctx, j, b.scratch.Dir, environment(env, "GIT_EDITOR=:"), show); run.Status != Pass {
			return "", run, ctx.Err()
		}
	}
	rewritten, err := os.ReadFile(file)
	return string(rewritten), run, err
}

// tryMessage shows early what the hooks think of the draft. A refusal only
// warns, because the person can still edit the message; Commit asks again.
func (t *trial) tryMessage(ctx context.Context, step *Step, hooks worktree.Hooks) error {
	if strings.TrimSpace(t.Message) == "" || len(messageHooks(hooks)) == 0 {
		return nil
	}
	message, err := stamp(ctx, t.repo, t.verdict, t.Message)
	if err != nil {
		return err
	}
	show := t.shownIn(step)
	if t.Setup != "" && t.bench.scratch == nil { // no check has run, and a hook may need what setup installs
		candidate, err := t.repo.Join(ctx, t.verdict.Tree, t.verdict.Base)
		if err != nil {
			return err
		}
		if _, ready, err := t.setUp(ctx, candidate, t.verdict.Base, show); !ready {
			return cmp.Or(err, ctx.Err())
		}
	}
	_, _, err = t.bench.hookMessage(ctx, t.verdict, hooks, message, t.Env, func(run Run) {
		if run.Status == Fail && ctx.Err() == nil {
			run.Status, run.Detail = Warn, "it refuses the draft message, so edit that before landing"
		}
		show(run)
	})
	return err
}
