package runner

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sluice/plan"
	"sluice/sandbox"
	"sluice/session/agent"
)

// tempDir is a task's TMPDIR where the sandbox can't open the usual one.
func tempDir(launch agent.Launch) string { return filepath.Join(launch.Scratch, "tmp") }

// policy returns the sandbox for a task's programs, or nil if none is active.
func (r *Runner) policy(launch agent.Launch, readOnly bool) (*sandbox.Policy, error) {
	own := []string{launch.GitDir, launch.Outbox}
	if !readOnly {
		own = append(own, launch.Worktree)
	}
	return r.Sandbox.Policy(launch.Env, tempDir(launch), own...)
}

// addSandbox gives a launch its sandbox, and the tighter layer for the commands that go ahead because of it.
func (r *Runner) addSandbox(launch *agent.Launch, spec plan.Task) (err error) {
	_ = os.RemoveAll(tempDir(*launch)) // what the last run left
	if launch.Sandbox, err = r.policy(*launch, spec.ReadOnly); launch.Sandbox == nil {
		return err
	}
	launch.Env = launch.Sandbox.Environ(launch.Env)
	launch.Confinement = sandbox.Confinement{
		Keep:     slices.Concat(slices.Sorted(maps.Keys(spec.Env)), slices.Sorted(maps.Keys(spec.EnvFrom))),
		Sockets:  []string{r.Socket, launch.Worktree, tempDir(*launch)},
		Writable: launch.Sandbox.Write,
	}
	return nil
}
