// Package tasktest gives the supervisor's unit tests tasks with real worktrees, and no agents.
package tasktest

import (
	"context"
	"path/filepath"
	"testing"

	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/testkit/gitrepo"
	"sluice/testkit/storetest"
)

// Fixture is a repository with a store that is still recovering, so that nothing starts by itself.
type Fixture struct {
	*storetest.Fixture
	Repo       *gitrepo.Repo
	Home       api.Home
	Workspaces *workspace.Workspaces

	t *testing.T
}

// New makes the test parallel, and a repository whose first commit holds what script writes.
func New(t *testing.T, script string) *Fixture {
	t.Helper()
	t.Parallel()
	repo := gitrepo.New(t, script) // first, so that the watchers end before it is deleted
	f := &Fixture{Fixture: storetest.New(t), Repo: repo, Home: api.Home(filepath.Join(repo.Top, "storage")), t: t}
	f.Workspaces = workspace.New(f.Store, repo.Repo, f.Home)
	f.Workspaces.Scanned = func(context.Context, string, workspace.Scan) error { return nil }
	f.Workspaces.BaseMoved = func(*store.Tx, string) {}
	f.Hooks.OnEvent = append(f.Hooks.OnEvent, f.Workspaces.OnEvent)
	f.Hooks.Observe = append(f.Hooks.Observe, f.Workspaces.Observe)
	return f
}

// Start makes a running task on main, and then does as Edit.
func (f *Fixture) Start(spec plan.Task, script string) workspace.Scan {
	f.t.Helper()
	f.Record("", &fleet.Created{Spec: spec, Base: "main"})
	f.Record(spec.Name, &fleet.Launching{})
	gitrepo.Must(f.Workspaces.Ensure(f.t.Context(), spec.Name))(f.t)
	f.Record(spec.Name, &fleet.Started{Pid: 1})
	return f.Edit(spec.Name, script)
}

// Edit runs a script in a task's worktree, and scans it.
func (f *Fixture) Edit(task, script string) workspace.Scan {
	f.t.Helper()
	f.Repo.In(f.Task(task).Dir, script)
	return gitrepo.Must(f.Workspaces.Scan(f.t.Context(), task))(f.t)
}
