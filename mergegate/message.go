package mergegate

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/mergegate/message"
	"sluice/plain"
	"sluice/worktree"
)

// hookJobs lists what git would run for an event.
func hookJobs(ctx context.Context, hooks worktree.Hooks, event string) ([]job, error) {
	list, err := hooks.For(ctx, event)
	var jobs []job
	for _, hook := range list {
		j := job{name: event + " hook", command: "git hook run " + event, event: event, hook: hook}
		if hook.Name != "" {
			j.name, j.command = event+" hook "+hook.Name, hook.Script
		}
		jobs = append(jobs, j)
	}
	return jobs, err
}

// messageHooks are in the order that git commit runs them.
func messageHooks(ctx context.Context, hooks worktree.Hooks) ([]job, error) {
	first, err := hookJobs(ctx, hooks, "prepare-commit-msg")
	if err != nil {
		return nil, err
	}
	second, err := hookJobs(ctx, hooks, "commit-msg")
	return append(first, second...), err
}

func taskTrailer(task string) string { return "Sluice-Task: " + plain.Line(task) }

// stamp makes a landing's message from text that an agent may have written, or from the draft if that is empty.
func stamp(ctx context.Context, repo *worktree.Repo, v Verdict, text string) (string, error) {
	if text = v.text(text); text == "" {
		return "", fault.Refuse("The commit message is empty. Write one and try again.")
	}
	trailers := []string{taskTrailer(v.Task)}
	if v.Waiver != "" {
		trailers = append(trailers, "Sluice-Waived: checks: "+plain.Line(v.Waiver))
	}
	return repo.WithTrailers(ctx, text, trailers...)
}

// finalMessage stamps text and, unless the checks are waived, puts it through the message hooks.
func (g *Gate) finalMessage(ctx context.Context, repo *worktree.Repo, v Verdict, text string, env []string) (string, error) {
	stamped, err := stamp(ctx, repo, v, text)
	if err != nil || v.Waiver != "" {
		return stamped, err
	}
	all, err := repo.Hooks(ctx)
	if err != nil {
		return "", err
	}
	hooks, err := messageHooks(ctx, all)
	if err != nil {
		return "", err
	}
	earlier, known := v.hooked.recall(v, hooks, stamped)
	text, run := earlier.message, Run{Status: Pass}
	if !known {
		text, run, err = g.hookFinalMessage(ctx, repo, v, hooks, stamped, env)
	}
	switch {
	case err != nil:
		return "", err
	case run.Status != Pass:
		return "", fault.Refuse("The %s refused the commit message (%s). Edit the message and try again.\n%s",
			run.Name, run.Detail, strings.TrimSpace(run.Output))
	case text != stamped && !slices.Equal(message.Reserved(text), message.Reserved(stamped)):
		return stamp(ctx, repo, v, text) // a hook runs the task's code
	}
	return text, nil
}

// hookMessage puts a message through the hooks, which may refuse or rewrite it.
// The run returned is the last one.
func (b *checkWorktree) hookMessage(
	ctx context.Context, v Verdict, hooks []job, message string, env []string, show func(Run),
) (string, Run, error) {
	run := Run{Status: Pass}
	if len(hooks) == 0 {
		return message, run, nil
	}
	if err := b.acquire(ctx, v.Base); err != nil {
		return "", run, err
	}
	if b.rewritten != "" {
		b.holds = ""
	}
	if err := b.scratch.Checkout(ctx, v.Tree, v.Base); err != nil {
		return "", run, err
	}
	env, _, err := b.environment(v, env)
	if err != nil {
		return "", run, err
	}
	file := filepath.Join(b.scratch.GitDir(), "COMMIT_EDITMSG")
	if err := os.WriteFile(file, []byte(message), 0o600); err != nil {
		return "", run, err
	}
	defer os.Remove(file)
	for _, j := range hooks {
		if j.args = []string{file}; j.event == "prepare-commit-msg" {
			j.args = append(j.args, "message")
		}
		if run, err = b.runMessageHook(ctx, j, file, env, show); err != nil || run.Status != Pass {
			return "", run, cmp.Or(err, ctx.Err())
		}
	}
	rewritten, err := os.ReadFile(file)
	return string(rewritten), run, err
}

// runMessageHook repeats a run that is in doubt, as a sequence does for other jobs, with the message as it was before.
func (b *checkWorktree) runMessageHook(ctx context.Context, j job, file string, env []string, show func(Run)) (run Run, err error) {
	defer func() { show(run) }()
	text, err := os.ReadFile(file)
	for ; err == nil; err = os.WriteFile(file, text, 0o600) {
		run = b.execute(ctx, j, env, func(now Run) {
			if now.inProgress() {
				show(now)
			}
		})
		switch {
		case b.metProvisional != "" && ctx.Err() == nil:
			if err := b.takeBackUsed(ctx); err != nil {
				return run, err
			}
		case failed(run) && run.doubts&interrupted != 0:
			b.removed |= interrupted
		case !failed(run) || run.doubts&(besideOthers|besideFixedPort) == 0 || b.alone:
			run.doubts = 0
			return run, nil
		}
		b.alone = true
	}
	return run, err
}

// tryMessage shows early what the hooks think of the draft. A refusal only
// warns, because the user can still edit the message; Commit asks again.
func (t *evaluation) tryMessage(ctx context.Context, step *Step, all worktree.Hooks) error {
	hooks, err := messageHooks(ctx, all)
	if err != nil || len(hooks) == 0 || t.verdict.text(t.Message) == "" {
		return err
	}
	message, err := stamp(ctx, t.repo, t.verdict, t.Message)
	if err != nil {
		return err
	}
	show := t.shownIn(step)
	if earlier, known := t.Hooked.recall(t.verdict, hooks, message); known {
		for _, run := range earlier.runs {
			run.Cached = true
			show(run)
		}
		return nil
	}
	if _, ready, err := t.setUpForHooks(ctx, show); !ready || err != nil {
		return err
	}
	var passed []Run
	rewritten, last, err := t.checkWorktree.hookMessage(ctx, t.verdict, hooks, message, t.Env, func(run Run) {
		if run.Status == Pass {
			passed = append(passed, run)
		}
		if run.Status == Fail && ctx.Err() == nil {
			run.Status, run.Detail = Warn, "it refuses the draft message, so edit that before merging"
		}
		show(run)
	})
	if err == nil && last.Status == Pass {
		t.Hooked.remember(t.verdict, hooks, message, hookResult{rewritten, passed})
	}
	return err
}
