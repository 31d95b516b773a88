package depcache

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sluice/mergegate/ecosystem"
)

// Setup is the plan's setup command, for one worktree in which nothing else is running.
type Setup struct {
	Command string
	Dir     string
	Env     []string
	// Run runs a shell script in Dir with Env, and returns its exit status. That is
	// negative if it could not start or was cut off.
	Run func(script string) (status int)
	// Say tells the user something in place of the install's output.
	Say func(text string)
}

// SetUp does what s.Command does. If that has not passed and there is no error, the
// last call of s.Run failed. After a pass, no file in the worktree is a hard link.
func (c Cache) SetUp(ctx context.Context, s Setup) (passed bool, err error) {
	r := &setupRun{Setup: s, cache: c, cwd: "."}
	steps, rest := ecosystem.SplitSetup(s.Command)
	if len(steps) == 0 {
		rest.Command = s.Command
	}
	if r.follow(ctx, steps) && rest.Command != "" {
		if rest.And && r.status != 0 {
			rest.Command = fmt.Sprintf("(exit %d) && %s", r.status, rest.Command)
		}
		r.run(r.cwd, rest.Options+rest.Command)
	}
	if r.status != 0 || !r.mayHaveLinked || ctx.Err() != nil {
		return r.status == 0 && ctx.Err() == nil, ctx.Err()
	}
	if err := breakHardLinks(ctx, s.Dir); err != nil {
		return false, fmt.Errorf("can't give the worktree its own copy of what setup linked: %w", err)
	}
	return true, nil
}

type setupRun struct {
	Setup
	cache         Cache
	cwd           string // below Dir
	status        int
	mayHaveLinked bool
	installed     []string // the node_modules directories that its steps have made
}

// follow reports whether the setup goes on after the steps.
func (r *setupRun) follow(ctx context.Context, steps []ecosystem.SetupStep) bool {
	for _, step := range steps {
		switch {
		case step.And && r.status != 0:
			continue
		case step.Dir != "" && unix.Access(filepath.Join(r.Dir, r.cwd, step.Dir)+"/.", unix.X_OK) == nil:
			r.cwd, r.status = filepath.Join(r.cwd, step.Dir), 0
		case step.Install && filepath.IsLocal(r.cwd):
			r.install(ctx, step)
		default:
			r.run(r.cwd, step.Command)
		}
		if r.status < 0 || r.status > 0 && step.Fatal || ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (r *setupRun) run(dir, script string) {
	if dir != "." {
		script = "cd './" + strings.ReplaceAll(dir, "'", `'\''`) + "' || exit\n" + script
	}
	r.status, r.mayHaveLinked = r.Run(script), true
}

// install takes the packages from the cache, or else installs and keeps them.
func (r *setupRun) install(ctx context.Context, step ecosystem.SetupStep) {
	before, err := listProject(r.Dir)
	var inputs inputs
	if err == nil {
		inputs = r.inputsOf(step, before)
	}
	if inputs.key == "" {
		r.run(r.cwd, step.Command)
		return
	}
	done := r.cache.awaitTurn(ctx, inputs.key, func() { r.Say("waiting for the same install in another worktree") })
	defer done()
	if kept, ok := r.cache.restore(ctx, inputs.key, r.Dir); ok {
		r.Say(step.Command + ": copied from an earlier install with the same inputs")
		r.installed, r.status = append(r.installed, kept.Roots...), 0
		if linked := r.mayHaveLinked; kept.Husky { // it also writes to the git config
			r.run(".", `PATH="$PWD/node_modules/.bin:$PATH" `+inputs.Husky)
			r.mayHaveLinked = linked
		}
		return
	}
	if r.cache.refused(inputs.key) {
		r.run(r.cwd, step.Command)
		return
	}
	stamps := before.stamps(r.Dir)
	if r.run(r.cwd, step.Command); r.status != 0 {
		return
	}
	after, err := listProject(r.Dir)
	made, plain := after.madeSince(before, inputs.Husky != "")
	r.installed = append(r.installed, made.Roots...)
	plain = plain && !slices.ContainsFunc(made.Roots, func(root string) bool { return missesBinary(filepath.Join(r.Dir, root, "..")) })
	if err == nil && plain && before.unchanged(r.Dir, stamps, inputs.Files) && r.inputsOf(step, before).key == inputs.key {
		r.cache.keep(ctx, inputs.key, r.Dir, made, step.NoScripts)
	}
}
