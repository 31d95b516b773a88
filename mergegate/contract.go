package mergegate

import (
	"context"
	"slices"

	"sluice/ownership"
	"sluice/plain"
	"sluice/plan"
	"sluice/worktree"
)

func (t *evaluation) judgeContracts(ctx context.Context, step *Step) error {
	if len(t.Contracts) == 0 {
		step.note(Pass, "none declared")
		return nil
	}
	missed, err := Missed(ctx, t.repo, t.Briefed, t.verdict.Base, t.verdict.Snapshot)
	if err != nil {
		return err
	}
	jobs := t.contractJobs()
	if t.merged.Clean {
		if err := t.runAll(ctx, step, jobs); err != nil {
			return err
		}
	}
	for _, contract := range t.Contracts {
		t.judgeContract(step, contract, missed)
	}
	if len(jobs) > 0 && !t.merged.Clean && step.Status != Fail {
		step.Status, step.Detail = Skipped, step.Detail+"; not checked, because of the conflict"
	} else if len(jobs) > 0 {
		t.summarise(step, step.Runs)
	}
	return nil
}

func (t *evaluation) contractJobs() (jobs []job) {
	for _, contract := range t.Contracts {
		if contract.Check != "" {
			jobs = append(jobs, job{name: contract.Name, command: contract.Check, readsBase: true})
		}
	}
	return jobs
}

func (t *evaluation) judgeContract(step *Step, contract plan.Contract, missed []string) {
	name := plain.Line(contract.Name)
	var granted, forbidden []string
	for _, file := range t.verdict.Files {
		switch {
		case !ownership.Match(contract.Paths, file.Path):
		case file.Verdict == ownership.Granted:
			granted = append(granted, file.Path)
		default:
			forbidden = append(forbidden, file.Path)
		}
	}
	missed = slices.DeleteFunc(slices.Clone(missed), func(path string) bool { return !ownership.Match(contract.Paths, path) })
	stale := len(missed) > 0 || slices.Contains(t.StaleContracts, contract.Name)
	if stale {
		step.note(Fail, name+" has changed since the task was briefed: sync it", missed...)
	}
	switch {
	case len(forbidden) > 0:
		step.note(Fail, name+" was changed with no grant: "+some(forbidden), forbidden...)
	case len(granted) > 0:
		step.note(Warn, "a granted change to "+name+" will be merged", granted...)
	case !stale:
		step.note(Pass, name+" unchanged")
	}
}

// Missed lists what the base has changed since the briefing and the work
// doesn't have, by a sync, a merge of its own or its own landing.
func Missed(ctx context.Context, repo *worktree.Repo, briefed, base, snapshot worktree.OID) ([]string, error) {
	if briefed == "" || briefed == base {
		return nil, nil
	}
	if merged, err := repo.Contains(ctx, snapshot, base); merged || err != nil {
		return nil, err
	}
	changed, err := repo.ChangedPaths(ctx, briefed, base)
	if err != nil {
		return nil, err
	}
	differing, err := repo.ChangedPaths(ctx, base, snapshot)
	slices.Sort(differing)
	return slices.DeleteFunc(changed, func(path string) bool {
		_, differs := slices.BinarySearch(differing, path)
		return !differs
	}), err
}
