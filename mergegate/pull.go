package mergegate

import (
	"cmp"
	"context"
	"slices"

	"sluice/mergegate/secrets"
	"sluice/plain"
	"sluice/worktree"
)

// CheckCommit runs the plan's checks, and its contracts', on a base that was rebased on s.Onto. It is no
// task's work, so no other step applies.
func (g *Gate) CheckCommit(ctx context.Context, s Submission, commit worktree.OID) (Step, error) {
	repo, release, err := g.repo.WithEnv(s.Env).Private()
	if err != nil {
		return Step{}, err
	}
	defer release()
	t := &evaluation{Submission: s, gate: g, repo: repo, checkWorktree: checkWorktree{gate: g, repo: repo}, found: secrets.Known{}}
	defer t.checkWorktree.release()
	t.verdict = Verdict{Task: s.Task, Branch: s.Base, Base: s.Onto, Steps: []Step{{Name: StepChecks, Status: Running, Paths: []string{}}}}
	if t.verdict.Tree, err = repo.TreeOf(ctx, commit); err != nil {
		return Step{}, err
	}
	if t.verdict.baseTree, err = repo.TreeOf(ctx, s.Onto); err != nil {
		return Step{}, err
	}
	step, jobs := &t.verdict.Steps[0], append(t.checkJobs(), t.contractJobs()...)
	if len(jobs) == 0 {
		step.note(Warn, "none declared")
	} else if err := t.runAll(ctx, step, jobs); err != nil {
		return Step{}, err
	}
	t.summarise(step, step.Runs)
	return t.masked().Steps[0], ctx.Err()
}

// RunPostMerge runs the hook that git runs after a pull. What goes wrong is only a notice for the user.
func (g *Gate) RunPostMerge(ctx context.Context, l Landing, env []string) (notices []string) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	repo := g.repo.WithEnv(env)
	hooks, err := repo.HooksOn(ctx, l.Branch)
	var skipped string
	if err == nil {
		skipped, err = runPostHook(ctx, repo, hooks, "post-merge", l)
	}
	switch {
	case err != nil:
		return []string{"The post-merge hook failed: " + plain.Line(err.Error())}
	case skipped != "":
		return []string{"The post-merge hook was skipped, because " + skipped + "."}
	}
	return nil
}

// warnIfBehind says that the base lacks commits of its upstream, and where the work would conflict with them.
func (t *evaluation) warnIfBehind(ctx context.Context, step *Step) error {
	up, err := t.gate.repo.Upstream(ctx, t.Base)
	if err != nil || up.Behind == 0 {
		return cmp.Or(ctx.Err(), err)
	}
	text := worktree.BehindText(t.Base, up.Behind, up.Name())
	var ahead worktree.Merged
	if t.merged.Clean {
		// A base that shares no history with its upstream is for the pull to explain.
		if work, err := t.repo.Join(ctx, t.verdict.Tree, t.verdict.Base); err == nil {
			ahead, _ = t.repo.Merge(ctx, up.Tip, work, "")
		}
	}
	// What only the base's unpushed commits have a conflict in is not this task's.
	conflicts := slices.DeleteFunc(ahead.Conflicts, func(path string) bool {
		return !slices.ContainsFunc(t.verdict.Files, func(f File) bool { return f.Path == path })
	})
	if len(conflicts) > 0 {
		text += ", which conflicts with this work in " + some(conflicts)
		t.verdict.UpstreamConflict = text
	}
	step.note(Warn, text, conflicts...)
	return ctx.Err()
}
