package mergegate

import (
	"context"
	"path/filepath"
	"time"

	"sluice/depcache"
	"sluice/plain"
)

// runSetupCommand runs the plan's setup in the worktree as it is, with the installs
// that the dependency cache has. Its parts are shown as one run, all but its end.
func (t *evaluation) runSetupCommand(ctx context.Context, show func(Run)) Run {
	whole, began := Run{Name: "setup", Command: t.Setup, Status: Running}, time.Now()
	extended := func(part Run) Run {
		part.Command, part.Output, part.Seconds = whole.Command, whole.Output+part.Output, time.Since(began).Round(time.Millisecond).Seconds()
		return part
	}
	env, _, err := t.checkWorktree.environment(t.verdict, t.Env)
	passed := false
	if err == nil {
		passed, err = depcache.In(filepath.Dir(t.gate.dir)).SetUp(ctx, depcache.Setup{
			Command: t.Setup, Dir: t.checkWorktree.scratch.Dir, Env: env,
			Run: func(script string) int {
				part := t.start(ctx, job{name: whole.Name, command: script, timeout: setupTimeout}, func(now Run) { show(extended(now)) })
				if whole = extended(part); failed(part) && part.ending.Success() { // it never started, or was cut off
					return -1
				}
				return part.ending.Code
			},
			Say: func(text string) {
				whole = extended(Run{Name: whole.Name, Status: Running, Output: plain.Line(text) + "\n"})
				show(whole)
			},
		})
	}
	switch {
	case passed:
		whole = extended(Run{Name: whole.Name, Status: Pass})
	case ctx.Err() != nil:
		whole.Status, whole.Detail = Fail, cancelled
	case err != nil:
		whole.Status, whole.Detail = Fail, plain.Line(err.Error())
	default:
		whole.Status = Fail
	}
	return whole
}
