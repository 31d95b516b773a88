package mergegate

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"sluice/mergegate/secrets"
	"sluice/ownership"
	"sluice/plan"
	"sluice/safe"
	"sluice/session/holder"
	"sluice/worktree"
)

// Gate judges and lands the tasks of one repository. It is safe for concurrent use.
type Gate struct {
	// Launcher starts setup, checks, hooks and gh. Sandbox binds all but gh. Set both before the gate is shared.
	Launcher holder.Launcher
	Sandbox  *worktree.Sandbox

	repo    *worktree.Repo
	dir     string
	pool    *pool
	history *history
	shared  sharedRuns

	provisional provisionalData
	recovered   sync.Once // what the commands of an earlier process left
}

// New returns a gate that keeps its worktrees and its record of passed checks in dir.
func New(repo *worktree.Repo, dir string) *Gate {
	g := &Gate{repo: repo, dir: dir, pool: newPool(dir), history: newHistory(dir)}
	g.provisional.gate, g.provisional.unwanted = g, map[string]bool{}
	return g
}

// Submission is all that the gate knows about a task. Its commands and rules
// must come from the approved plan.
type Submission struct {
	Task     string
	Base     string         // the branch
	Tip      worktree.OID   // its tip, if that is known; a ref must hold it
	Onto     worktree.OID   // if set, stands in for the base's tip, and the verdict is provisional
	Objects  *worktree.Repo // has Onto, if the user's repository doesn't
	Snapshot worktree.Snapshot
	Since    worktree.OID // as for worktree.Repo.Merge

	Scan *worktree.Scan // if it is of this snapshot on this base, its merge is not made again

	Rules     ownership.Rules
	Setup     string
	Checks    []plan.Check
	Missed    []string // checks of sluice.toml that the task lacks, or has in an older form
	Contracts []plan.Contract
	Env       []string // for setup, checks and hooks; nil for this process's own
	Parallel  int      // the plan's gate_parallel
	Priority  *Priority

	// Speculative says that Onto is only predicted, until the rank becomes Awaited. The error may then be ErrWaitsForTurn.
	Speculative bool
	// Outdated may be nil. Its end cancels the judgment too, but lets a command that has something to clean up finish first.
	Outdated context.Context

	Mask             func(string) string // hides the secrets of the task's environment; may be nil
	Secrets          secrets.Known       // those secrets, which the task may not add to any file
	ForgottenSecrets secrets.Digests     // those that it was given before a restart
	SecretsProblem   string              // why some of them could not be read
	Accepted         []string            // the fingerprints of the findings that the user accepted

	Began          worktree.OID // the base when the task began; it may have been rewritten since
	BuiltOn        []string     // the tasks whose work it began with, before that had landed
	Briefed        worktree.OID // the base when the task was briefed or last synced
	StaleContracts []string     // contracts whose text has changed since then
	Siblings       []Sibling
	Handoff        Handoff
	Review         Review

	// Each of these walks a whole tree, so it is called while the merged tree is read. Either may be nil.
	Outside func() []string // paths written in the main checkout since launch
	Special func() []string // pipes and sockets in the worktree, which git does not see

	Message     string    // the draft commit message, for the commit-msg hook
	KeepHistory bool      // the task's commits land too
	Hooked      *HookMemo // may be nil; Commit uses it too
	Waiver      string    // if set, the checks and commit hooks are not run, for this reason
}

// Sibling is another unmerged task, with the paths in which the two conflict.
type Sibling struct {
	Task      string
	Conflicts []string
}

// steps are in the order that they are shown.
var steps = []struct {
	name  StepName
	judge func(*evaluation, context.Context, *Step) error
	runs  bool // it runs commands, so it comes after those that answer at once
}{
	{StepHandoff, (*evaluation).judgeHandoff, false},
	{StepOwnership, (*evaluation).judgeOwnership, false},
	{StepContract, (*evaluation).judgeContracts, true},
	{StepConflicts, (*evaluation).judgeConflicts, false},
	{StepChecks, (*evaluation).judgeChecks, true},
	{StepReview, (*evaluation).judgeReview, false},
}

// evaluation is one judgment in progress.
type evaluation struct {
	Submission
	gate          *Gate
	repo          *worktree.Repo
	verdict       Verdict
	merged        worktree.Merged
	unsettled     string // why a conflict in lock files still stands
	conversion    string // a digest of the settings that the trees' files are written under, once a job is to run
	checkWorktree checkWorktree
	definitions   definitions
	around        surroundings
	found         secrets.Known // in the task's work
	progress      func(Verdict)
}

// Judge merges the snapshot with the base as it is now and takes the result
// through every step. progress, which may be nil, gets the verdict so far
// whenever it changes, output included, on the caller's goroutine. Each judgment
// that has commands to run takes a worktree from the pool.
//
// A failed verdict is not an error. If ctx ends or git fails, the error comes
// with a verdict that has failed at the step that was cut off.
func (g *Gate) Judge(ctx context.Context, s Submission, progress func(Verdict)) (Verdict, error) {
	t := &evaluation{Submission: s, gate: g, found: secrets.Known{}, progress: progress}
	t.verdict = Verdict{
		Task: s.Task, Branch: s.Base, Snapshot: s.Snapshot.Commit, Work: s.Snapshot.Tree,
		Waiver: s.Waiver, Provisional: s.Onto != "", Files: []File{}, Skipped: s.Snapshot.Skipped, hooked: s.Hooked,
	}
	for _, step := range steps {
		t.verdict.Steps = append(t.verdict.Steps, Step{Name: step.name, Status: Waiting, Paths: []string{}})
	}
	t.report()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t.around.read(s.Special, s.Outside)
	defer t.around.Wait()
	// No ref holds the commits and trees that the checks run on, so they are kept from the user's gc.
	repo, release, err := cmp.Or(s.Objects, g.repo).WithEnv(s.Env).Private()
	if err == nil {
		defer release()
		t.repo, t.checkWorktree = repo, checkWorktree{gate: g, repo: repo, priority: s.Priority}
		if s.Speculative {
			t.checkWorktree.endSpeculation = cancel
		}
		if s.Outdated != nil {
			defer safe.OnDone(s.Outdated, "cancelling the gate", func() { t.checkWorktree.cleanup.then(func() { cancel(nil) }) })()
		}
		g.pool.setParallel(s.Parallel)
		defer t.checkWorktree.release()
		err = t.merge(ctx)
	}
	if err = explainFullDisk(err); err != nil {
		failInterrupted(ctx, &t.verdict.Steps[0], err)
	} else {
		err = t.takeSteps(ctx)
	}
	if errors.Is(context.Cause(ctx), ErrWaitsForTurn) {
		err = ErrWaitsForTurn
	}
	for i := range t.verdict.Steps {
		if step := &t.verdict.Steps[i]; step.Status == Waiting {
			step.Status, step.Detail = Skipped, "not run"
		}
	}
	t.verdict.Pass = err == nil && t.verdict.passes()
	return t.masked(), err
}

func (t *evaluation) merge(ctx context.Context) (err error) {
	v := &t.verdict
	if v.Base = cmp.Or(t.Onto, t.Tip); v.Base == "" {
		if v.Base, err = t.repo.Tip(ctx, t.Base); err != nil {
			return err
		}
	}
	var changes []worktree.Change
	if s := t.Scan; s != nil && s.Onto == v.Base && s.Snapshot.Commit == v.Snapshot && s.Start == t.Since && !OnlyLockFiles(s.Merged) {
		t.merged, changes = s.Merged, s.Changes
	} else if err = t.mergeAndSettle(ctx); err != nil {
		return err
	} else if changes, err = t.repo.Changes(ctx, v.Base, t.merged.Tree); err != nil {
		return err
	}
	v.Tree = t.merged.Tree
	if v.baseTree, err = t.repo.TreeOf(ctx, v.Base); err != nil {
		return err
	}
	rules := t.Rules.Compile()
	for _, c := range changes {
		v.Files = append(v.Files, File{Change: c, Ruling: rules.Judge(c.Path)})
	}
	return t.noteFiles(ctx)
}

// empty reports that landing would change nothing.
func (t *evaluation) empty() bool { return len(t.verdict.Files) == 0 && t.merged.Clean }

func (t *evaluation) takeSteps(ctx context.Context) error {
	for _, runs := range []bool{false, true} {
		for i, kind := range steps {
			if kind.runs != runs {
				continue
			}
			step := &t.verdict.Steps[i]
			step.Status = Running
			if err := explainFullDisk(kind.judge(t, ctx, step)); err != nil {
				failInterrupted(ctx, step, err)
				return err
			}
			if t.empty() {
				return nil
			}
			t.report()
		}
	}
	return nil
}

func failInterrupted(ctx context.Context, step *Step, err error) {
	if step.Cancelled = ctx.Err() != nil; step.Cancelled {
		step.note(Fail, cancelled)
	} else {
		step.note(Fail, "could not be judged: "+err.Error())
	}
}

func (t *evaluation) report() {
	if t.progress != nil {
		t.progress(t.masked())
	}
}
