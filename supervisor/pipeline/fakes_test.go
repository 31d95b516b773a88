package pipeline_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"sluice/mergegate"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/checks"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/mergequeue"
	"sluice/supervisor/pipeline"
	"sluice/supervisor/rolejob"
	"sluice/supervisor/runner"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/testkit/gitrepo"
	"sluice/testkit/storetest"
	"sluice/worktree"
)

func TestMain(m *testing.M) { gitrepo.Main(m) }

// fixture is the pipeline of one running task, api. Each run of the gate waits for a verdict from the test.
type fixture struct {
	*storetest.Fixture
	pipeline *pipeline.Pipeline
	verdicts chan mergegate.Verdict
	scan     func() (workspace.Scan, error)

	// The rest is guarded by the store's lock.
	outdated bool // the gate's inputs have changed during the present run
	told     []string
	queued   []worktree.OID
	finished int
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Fixture: storetest.New(t, "api").Serve(), verdicts: make(chan mergegate.Verdict)}
	f.pipeline = &pipeline.Pipeline{
		Store: f.Store, Home: api.Home(t.TempDir()), Environments: environment.New(f.Store, &worktree.Repo{Root: t.TempDir()}, holder.Launcher{}, t.TempDir()),
		Workspaces: worktrees{f: f}, Runner: agents{f: f}, Checks: gate{f: f}, Queue: queue{f: f}, Roles: &rolejob.Jobs{Store: f.Store},
	}
	f.Hooks.OnEvent = append(f.Hooks.OnEvent, f.pipeline.OnEvent)
	return f
}

func inBubble(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t)) })
}

// write makes work the content of the worktree, with that many changed files.
func (f *fixture) write(work worktree.OID, changes int) {
	f.scan = func() (scan workspace.Scan, _ error) {
		scan.Snapshot.Tree, scan.Changes = work, make([]worktree.Change, changes)
		return scan, nil
	}
}

// handOff records a handoff whose claims hold, and returns once the pipeline is waiting.
func (f *fixture) handOff(work worktree.OID) {
	f.Record("api", &fleet.HandedOff{Handoff: fleet.Handoff{Work: work, Stage: fleet.Checking}})
	synctest.Wait()
}

// judge ends the oldest run of the gate, with the steps that failed.
func (f *fixture) judge(failed ...mergegate.Step) {
	f.verdicts <- verdict(failed...)
	synctest.Wait()
}

func verdict(failed ...mergegate.Step) mergegate.Verdict {
	return mergegate.Verdict{Task: "api", Pass: len(failed) == 0, Steps: failed}
}

func (f *fixture) stage() fleet.Stage { return f.Task("api").Handoff.Stage }

func (f *fixture) messages() string {
	return store.Read(f.Store, func(*store.Tx) string { return strings.Join(f.told, "\n") })
}

// Each fake embeds its interface, so a call that no test expects panics.
type (
	worktrees struct {
		pipeline.Worktrees
		f *fixture
	}
	agents struct {
		pipeline.Agents
		f *fixture
	}
	gate struct {
		pipeline.Checks
		f *fixture
	}
	queue struct {
		pipeline.Queue
		f *fixture
	}
)

func (worktrees) Check(string) error                                     { return nil }
func (w worktrees) Scan(context.Context, string) (workspace.Scan, error) { return w.f.scan() }
func (agents) Current(_ *store.Tx, task string) *runner.Run              { return &runner.Run{Task: task} }

func (a agents) Tell(_ *store.Tx, _, text string)   { a.f.told = append(a.f.told, text) }
func (g gate) Outdated(*store.Tx, *checks.Run) bool { return g.f.outdated }

func (a agents) Send(_ api.Call, req api.SendRequest) error {
	a.f.Do(func(tx *store.Tx) { a.Tell(tx, req.Task, req.Text) })
	return nil
}

func (a agents) Finish(string, worktree.OID) ([]string, error) {
	a.f.Do(func(*store.Tx) { a.f.finished++ })
	return nil, nil
}

func (g gate) Start(string, workspace.Scan, checks.Options) *checks.Run {
	g.f.Do(func(*store.Tx) { g.f.outdated = false })
	return nil
}

func (g gate) Await(ctx context.Context, _ *checks.Run, _ func(mergegate.Verdict) error) (mergegate.Verdict, error) {
	select {
	case v := <-g.f.verdicts:
		return v, nil
	case <-ctx.Done():
		return mergegate.Verdict{}, ctx.Err()
	}
}

func (q queue) Add(_ *store.Tx, req mergequeue.Request) (*mergequeue.Entry, error) {
	q.f.queued = append(q.f.queued, req.Work)
	return nil, store.ErrShuttingDown // only a real queue has entries to wait for
}
