package mergegate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sluice/depcache"
	"sluice/plain"
	"sluice/worktree"
)

// job is a command that must pass on the merged tree.
type job struct {
	name         string
	command      string
	timeout      time.Duration
	readsBase    bool // its result depends on the base as well as on the tree
	readsHistory bool // and on the base's commit
	unsandboxed  bool
	exclusive    bool
	isolated     bool // the user says that its runs don't meet in a server or a file
	unseen       bool // the gate won't see what it shares, and the plan doesn't vouch for it
	paths        []string

	event string // only for a hook
	hook  worktree.Hook
	args  []string
}

func (j job) isHook() bool { return j.event != "" }

func (j job) equal(other job) bool { return j.name == other.name && j.command == other.command }

// revision is a tree to run jobs on, with a commit of it.
type revision struct{ tree, commit worktree.OID }

// candidate returns tree as a commit on the base.
func (t *evaluation) candidate(ctx context.Context, tree worktree.OID) (revision, error) {
	if t.checkWorktree.last.tree == tree { // a second commit of it would cost a second setup
		return t.checkWorktree.last, nil
	}
	if err := t.repo.Hold(ctx, tree, t.verdict.Base); err != nil {
		return revision{}, err
	}
	commit, err := t.repo.Join(ctx, tree, t.verdict.Base)
	return revision{tree, commit}, err
}

// runAll runs the jobs on the merged tree, and then tries those that failed on the base.
func (t *evaluation) runAll(ctx context.Context, step *Step, jobs []job) error {
	defer t.checkWorktree.stopRunningAlone()
	runs, err := t.runEach(ctx, t.verdict.Tree, jobs, t.listedIn(step))
	if err != nil || !slices.ContainsFunc(runs, failed) {
		return err
	}
	tree, err := t.repo.TreeOf(ctx, t.verdict.Base)
	if err != nil {
		return err
	}
	again := t.withBuilds(jobs, func(i int) bool { return i < len(runs) && failed(runs[i]) && !jobs[i].isHook() })
	if t.Objects != nil {
		// The predicted commit itself may be the cause, which a pass of its tree would hide. The tasks behind needn't wait for the answer.
		t.checkWorktree.stopRunningAlone()
		for i := range again {
			again[i].readsHistory = true
		}
	}
	base := func() (revision, error) { return revision{tree, t.verdict.Base}, nil }
	onBase, err := t.runRevision(ctx, tree, base, again, t.showProgress(step, " on "+plain.Line(t.Base)))
	step.hideProgress()
	for i := range step.Runs {
		// The exit status must be the same: a script that the task itself adds is
		// missing on the base, which says nothing about the base.
		run := &step.Runs[i]
		run.FailsOnBase = failed(*run) && slices.ContainsFunc(onBase, func(there Run) bool {
			return failed(there) && there.Name == run.Name && there.Command == run.Command && there.ending == run.ending &&
				(!run.ending.Success() || slices.Equal(there.rewrittenFiles(), run.rewrittenFiles()))
		})
	}
	return err
}

// rewrittenFiles returns git's heading for each file in the run's patch. That is why a command that exited with 0 has failed.
func (r Run) rewrittenFiles() (headings []string) {
	for line := range strings.Lines(r.Patch) {
		if strings.HasPrefix(line, "diff --git ") {
			headings = append(headings, line)
		}
	}
	return headings
}

func failed(run Run) bool { return run.Status == Fail }

// runEach runs, in order, each job that has not passed on tree before. It
// returns a run for each job, or fewer if setup failed: the last is then setup's.
func (t *evaluation) runEach(ctx context.Context, tree worktree.OID, jobs []job, show func([]Run)) ([]Run, error) {
	return t.runRevision(ctx, tree, func() (revision, error) { return t.candidate(ctx, tree) }, jobs, show)
}

// listedIn returns a function that keeps the runs after those that a step has now up to date.
func (t *evaluation) listedIn(step *Step) func([]Run) {
	before := slices.Clone(step.Runs)
	return func(runs []Run) {
		step.Runs = slices.Concat(before, runs)
		t.report()
	}
}

// shownIn returns a function that keeps a step's latest run up to date.
func (t *evaluation) shownIn(step *Step) func(Run) {
	return func(run Run) {
		step.Runs = withRun(step.Runs, run)
		t.report()
	}
}

// showProgress returns a function that shows runs which are no part of the verdict, for as long as they last.
func (t *evaluation) showProgress(step *Step, suffix string) func([]Run) {
	return func(runs []Run) {
		if len(runs) == 0 {
			return
		}
		if run := runs[len(runs)-1]; run.inProgress() {
			run.Name += suffix
			t.shownIn(step)(run)
		}
	}
}

func (s *Step) hideProgress() { s.Runs = slices.DeleteFunc(s.Runs, Run.inProgress) }

func (r Run) inProgress() bool { return r.Status == Running || r.Status == Waiting }

// withRun puts run in the place of the last of the runs, or after it if that has ended.
func withRun(runs []Run, run Run) []Run {
	if last := len(runs) - 1; last >= 0 && runs[last].inProgress() {
		runs = runs[:last]
	}
	return append(runs, run)
}

func (t *evaluation) setupCommand() job { return job{name: "setup", command: t.Setup} }

// runSetupWithAccess keeps its access from the first part of setup to the last. The dependency cache holds locks in
// between, and to wait for access with one of those would be a deadlock with a judgment that runs alone.
func (t *evaluation) runSetupWithAccess(ctx context.Context, show func(Run)) Run {
	b, whole := &t.checkWorktree, t.setupCommand()
	if b.awaitAccess(ctx, whole, show) != nil {
		return Run{Name: whole.name, Command: whole.command, Status: Fail, Detail: cancelled}
	}
	b.inSetup = &whole
	run := t.runSetupCommand(ctx, show)
	b.inSetup = nil
	t.gate.pool.yieldShared(b.lease)
	if failed(run) && (diskIsLow(t.gate.dir) || saysNoSpace(run.Detail)) { // the cache's own copying can fail too
		run.doubts |= b.remediable(fullDisk)
	}
	if t.gate.ranOutOfRoom(run, t.Env, false) {
		run.doubts |= outOfRoom
	}
	return run
}

// start runs a job in the worktree as it is. It shows all but the job's end.
func (t *evaluation) start(ctx context.Context, j job, show func(Run)) Run {
	env, redirected, err := t.checkWorktree.environment(t.verdict, t.Env)
	if err != nil {
		return Run{Name: j.name, Command: j.command, Status: Fail, Detail: "could not start: " + plain.Line(err.Error())}
	}
	run := t.checkWorktree.execute(ctx, j, env, func(now Run) {
		if now.inProgress() {
			show(now)
		}
	})
	if failed(run) && len(redirected) > 0 {
		run.Detail += ", with your " + some(redirected) + " kept from pointing at other code"
	}
	return run
}

// setUp readies the worktree. If it is not ready, the run is setup's, which failed.
func (t *evaluation) setUp(ctx context.Context, on revision, head worktree.OID, show func(Run)) (run Run, ready bool, err error) {
	setup := setupJob{command: t.Setup, identity: t.Setup, tree: on.tree, run: func() bool {
		run = t.runSetupWithAccess(ctx, show)
		return run.Status == Pass
	}}
	setup.storesData = t.checkWorktree.alone || slices.ContainsFunc(append(t.checkJobs(), t.setupCommand()), t.gate.history.usesData)
	if t.Setup != "" {
		setup.identity += depcache.Toolchain(environment(t.Env))
	}
	if dependsOnBase(t.Setup) {
		setup.identity += string(t.verdict.baseTree)
	}
	if t.dependsOnHistory(t.Setup) {
		setup.identity += string(t.verdict.Base)
	}
	t.checkWorktree.last = on
	ready, err = t.checkWorktree.prepare(ctx, on.commit, head, setup)
	if run.Name == "" {
		return run, ready, err
	}
	if ready && err == nil && t.checkWorktree.rewritten != "" {
		ready, err = t.checkSetupRewrites(ctx, on, &run)
	}
	show(run)
	return run, ready, err
}

// runOn runs j. If it is not ready, setup failed first, and the run is setup's.
func (t *evaluation) runOn(ctx context.Context, on revision, j job, show func(Run)) (run Run, ready bool, err error) {
	head := on.commit
	if j.isHook() {
		head = t.verdict.Base
	}
	if run, ready, err = t.setUp(ctx, on, head, show); err != nil || !ready {
		return run, false, cmp.Or(err, ctx.Err())
	}
	run = t.start(ctx, j, show)
	if ctx.Err() == nil {
		if err = t.failIfRewrote(ctx, on, j, &run); err != nil {
			run.Status, run.Detail, run.doubts = Fail, "its changes could not be read", t.checkWorktree.doubtsOfError(err)
		}
	}
	show(run)
	return run, true, cmp.Or(err, ctx.Err())
}
