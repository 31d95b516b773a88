package mergegate

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sluice/worktree"
)

// job is a command that must pass on the merged tree.
type job struct {
	name      string
	command   string
	timeout   time.Duration
	readsBase bool // its result depends on the base as well as on the tree

	argv   []string // only for a hook
	script string   // the hook's text
}

func (j job) isHook() bool { return j.argv != nil }

// passesKept bounds the record of passed checks.
const passesKept = 1000

// passFile is where a pass of j on tree is recorded.
func (t *trial) passFile(j job, tree worktree.OID) string {
	key := []string{string(tree), t.Setup, j.command, j.script}
	if j.readsBase || j.isHook() {
		key = append(key, string(t.verdict.Base))
	}
	return filepath.Join(t.gate.dir, "passed", digest(key...))
}

func (t *trial) recordPass(j job, tree worktree.OID, run Run) {
	file := t.passFile(j, tree)
	if entries, _ := os.ReadDir(filepath.Dir(file)); len(entries) >= passesKept {
		_ = os.RemoveAll(filepath.Dir(file))
	}
	run.Output = "" // it may hold secrets, and nobody needs it twice
	store(file, run)
}

// runAll runs each job that has not passed on this tree before, and then tries
// those that failed on the base.
func (t *trial) runAll(ctx context.Context, step *Step, jobs []job) error {
	if len(jobs) == 0 {
		return nil
	}
	v := t.verdict
	candidate, err := t.repo.Join(ctx, v.Tree, v.Base)
	if err != nil {
		return err
	}
	failed := map[int]job{}
	for _, j := range jobs {
		var run Run
		if load(t.passFile(j, v.Tree), &run) {
			run.Name, run.Cached = j.name, true
			step.Runs = append(step.Runs, run)
			continue
		}
		if run, err = t.runOn(ctx, candidate, j, t.shownIn(step)); err != nil {
			return err
		}
		if run.Status == Pass {
			t.recordPass(j, v.Tree, run)
		} else if !j.isHook() {
			failed[len(step.Runs)-1] = j
		}
		if t.bench.holds == "" { // setup failed
			break
		}
	}
	for at, j := range failed {
		if step.Runs[at].FailsOnBase, err = t.failsOnBase(ctx, j, step.Runs[at]); err != nil {
			return err
		}
	}
	return nil
}

// failsOnBase asks for the same exit status: a test script that the task itself
// adds is missing on the base, which says nothing about the base.
func (t *trial) failsOnBase(ctx context.Context, j job, failure Run) (bool, error) {
	tree, err := t.repo.TreeOf(ctx, t.verdict.Base)
	if err != nil || load(t.passFile(j, tree), &Run{}) {
		return false, err
	}
	run, err := t.runOn(ctx, t.verdict.Base, j, func(Run) {})
	if err == nil && run.Status == Pass {
		t.recordPass(j, tree, run)
	}
	return run.Status == Fail && run.Name == failure.Name && run.Detail == failure.Detail, err
}

// shownIn returns a function that keeps a step's latest run up to date.
func (t *trial) shownIn(step *Step) func(Run) {
	return func(run Run) {
		if last := len(step.Runs) - 1; last >= 0 && step.Runs[last].Status == Running {
			step.Runs[last] = run
		} else {
			step.Runs = append(step.Runs, run)
		}
		t.report()
	}
}

func (t *trial) env() []string { return environment(t.Env, "SLUICE_BASE="+string(t.verdict.Base)) }

// setUp readies the bench with commit. If it is not ready, the run is setup's, which failed.
func (t *trial) setUp(ctx context.Context, commit, head worktree.OID, show func(Run)) (run Run, ready bool, err error) {
	ready, err = t.bench.prepare(ctx, commit, head, t.Setup, func() bool {
		run = execute(ctx, job{name: "setup", command: t.Setup, timeout: setupTimeout}, t.bench.scratch.Dir, t.env(), show)
		return run.Status == Pass
	})
	return run, ready, err
}

// runOn runs j on commit. If setup fails first, the run returned is setup's.
func (t *trial) runOn(ctx context.Context, commit worktree.OID, j job, show func(Run)) (Run, error) {
	head := commit
	if j.isHook() {
		head = t.verdict.Base
	}
	run, ready, err := t.setUp(ctx, commit, head, show)
	if err != nil {
		return run, err
	}
	if !ready {
		return run, ctx.Err()
	}
	run = execute(ctx, j, t.bench.scratch.Dir, t.env(), func(now Run) {
		if now.Status == Running {
			show(now)
		}
	})
	if run.Status == Pass && j.isHook() {
		var altered []string
		// What it rewrote would not be in the tree that was checked.
		if altered, err = t.bench.scratch.Altered(ctx, commit); err != nil {
			run.Status, run.Detail = Fail, "its changes could not be read"
		} else if len(altered) > 0 {
			run.Status, run.Detail = Fail, "it rewrote "+some(altered)+", so make that change in the task's worktree"
		}
	}
	show(run)
	if err != nil {
		return run, err
	}
	return run, ctx.Err()
}

func environment(env []string, more ...string) []string {
	if env == nil {
		env = os.Environ()
	}
	return slices.Concat(worktree.Scrub(env), more)
}
