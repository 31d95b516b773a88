package mergegate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/mergegate/ecosystem"
	"sluice/plain"
	"sluice/worktree"
)

// RunPostHooks runs post-commit and post-merge after a landing. They can't take
// it back, so whatever goes wrong is only a notice for the user.
func (g *Gate) RunPostHooks(ctx context.Context, l Landing, env []string) (notices []string) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	repo := g.repo.WithEnv(env)
	// A stop must not be reported for hooks that don't exist, so they are looked up regardless.
	hooks, err := repo.HooksOn(context.WithoutCancel(ctx), l.Branch)
	if err != nil {
		return []string{"The post-commit and post-merge hooks could not be looked up: " + plain.Line(err.Error())}
	}
	for _, event := range []string{"post-commit", "post-merge"} {
		if notice, err := runPostHook(ctx, repo, hooks, event, l); err != nil && errors.Is(ctx.Err(), context.Canceled) {
			return append(notices, fmt.Sprintf("The %s hook was ended, because you stopped everything. The merge stands.", event))
		} else if err != nil {
			notices = append(notices, fmt.Sprintf("The %s hook failed: %s", event, plain.Line(err.Error())))
		} else if notice != "" {
			notices = append(notices, fmt.Sprintf("The %s hook was skipped, because %s.", event, notice))
		}
	}
	return notices
}

func runPostHook(
	ctx context.Context, repo *worktree.Repo, hooks worktree.CheckoutHooks, event string, l Landing,
) (skipped string, err error) {
	list, err := hooks.For(context.WithoutCancel(ctx), event)
	if err != nil || len(list) == 0 {
		return "", err
	}
	if hooks.Checkout == "" {
		return plain.Line(l.Branch) + " is not checked out", nil
	}
	changes, err := repo.Changes(ctx, l.From, l.To)
	if err != nil {
		return "", err
	}
	tree, err := readTree(ctx, repo, l.To)
	if err != nil {
		return "", err
	}
	task := taskOf(tree.Tree, changes)
	for _, hook := range list {
		task.Commands = append(task.Commands, hookCommands(hook, event, task.Merged)...)
	}
	changed := ecosystem.ChangedPrograms(task)
	if tree.err != nil {
		return "", tree.err
	}
	for _, c := range changes {
		if !slices.Contains(changed, c.Path) &&
			slices.ContainsFunc(list, func(hook worktree.Hook) bool { return partOfHook(hooks.Checkout, hook, event, c.Path) }) {
			changed = append(changed, c.Path)
		}
	}
	if len(changed) > 0 {
		return plain.Line(l.Task) + " changed " + some(changed), nil
	}
	return "", hooks.RunAfter(ctx, event, l.Move)
}

// partOfHook reports whether a file of the checkout is the hook, or is where a
// hook manager keeps what the hook does.
func partOfHook(checkout string, hook worktree.Hook, event, file string) bool {
	name, inCheckout := path.Base(file), filepath.Join(checkout, file)
	target, _ := filepath.EvalSymlinks(hook.File)
	switch {
	case name == event || inCheckout == target || slices.Contains(strings.Split(path.Dir(file), "/"), event+".d"):
		return true
	case strings.Contains(name, "lefthook"):
		return strings.Contains(hook.Script, "lefthook")
	case name == ".pre-commit-config.yaml":
		return strings.Contains(hook.Script, "pre-commit")
	}
	// A helper beside a tracked hook, which the hook finds by its own directory.
	return target != "" && filepath.Dir(inCheckout) == filepath.Dir(target) && strings.Contains(hook.Script, name)
}
