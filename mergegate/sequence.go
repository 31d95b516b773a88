package mergegate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sluice/worktree"
)

// errGaveWay ends an attempt whose worktree or cores are needed for something more urgent.
var errGaveWay = errors.New("it gave way to other work")

// sequence is some jobs run in order on one tree, as often as it takes to get a result that the tree alone decided.
type sequence struct {
	*evaluation
	tree   worktree.OID
	commit func() (revision, error)
	jobs   []job
	show   func([]Run)

	remembered []*Run
	shown      []Run // with setup's
	suspect    int   // the job that runs again alone
	inSetup    bool  // it was the setup before it that failed
	suspicion  doubt // why it does
	reason     string
}

// runRevision returns a run for each job, or fewer if setup failed: the last is then setup's. show gets
// all the runs so far, setup's among them. A failure is shown only once it counts.
func (t *evaluation) runRevision(
	ctx context.Context, tree worktree.OID, commit func() (revision, error), jobs []job, show func([]Run),
) (_ []Run, err error) {
	if t.conversion == "" && len(jobs) > 0 {
		if t.conversion, err = t.repo.ConversionSettings(ctx); err != nil {
			return nil, err
		}
	}
	t.gate.recoverLeftovers()
	jobs = slices.Clone(jobs)
	s := &sequence{evaluation: t, tree: tree, commit: commit, jobs: jobs, show: show}
	keys := make([]string, len(jobs))
	for i, j := range jobs {
		jobs[i].unseen = !t.gate.trusts(j) && t.gate.blindTo(j) != ""
		keys[i] = t.passFile(j, tree)
	}
	for {
		var wanted []string
		s.remembered = t.rememberedPasses(jobs, tree)
		for i, remembered := range s.remembered {
			if remembered == nil {
				wanted = append(wanted, keys[i])
			}
		}
		if len(wanted) == 0 || t.checkWorktree.pinned {
			return s.runUntilCertain(ctx)
		}
		shared, leads := t.gate.shared.join(keys, wanted, t.checkWorktree.lentPriority())
		if leads {
			return s.lead(ctx, shared)
		}
		t.checkWorktree.release() // the leader may be waiting for it
		runs, err := shared.follow(ctx, keys, t.checkWorktree.rank, show)
		if err != nil {
			show(nil)
			return nil, err
		}
		if slices.ContainsFunc(runs, failed) {
			for i := range runs {
				if runs[i].Command == jobs[i].command {
					runs[i].Name = jobs[i].name
				}
			}
			show(runs)
			return runs, nil
		}
	}
}

func (s *sequence) lead(ctx context.Context, shared *sharedRun) ([]Run, error) {
	defer s.gate.shared.finish(shared)
	masked := func(runs []Run) []Run {
		runs = slices.Clone(runs)
		for i := range runs {
			runs[i].Output, runs[i].Detail = s.mask(runs[i].Output), s.mask(runs[i].Detail)
		}
		return runs
	}
	show := s.show
	s.show = func(runs []Run) {
		shared.publish(masked(runs[max(0, len(runs)-1):]), false)
		show(runs)
	}
	s.remembered = s.rememberedPasses(s.jobs, s.tree) // another leader may have finished since the last look
	runs, err := s.runUntilCertain(ctx)
	// A patch can't be masked and still apply, so a follower gets its own.
	shared.publish(masked(runs), err == nil && !slices.ContainsFunc(runs, func(run Run) bool { return run.Patch != "" }))
	return runs, err
}

// runUntilCertain makes attempts until one ends without a doubt. Each doubt is removed once, so there is an end.
// Every attempt starts from the first job and a clean worktree, as on a fresh clone.
func (s *sequence) runUntilCertain(ctx context.Context) (runs []Run, err error) {
	b := &s.checkWorktree
	for {
		// Setup or an earlier job may prepare what such a job reads, so nothing may come between them.
		b.alone = b.alone || b.removed&interrupted != 0 || slices.ContainsFunc(s.jobs, s.gate.history.sharesState)
		attempt, giveWay := context.WithCancelCause(ctx)
		b.beginAttempt(s.tree, func() bool {
			if !b.cleanup.pending() {
				giveWay(errGaveWay)
			}
			return attempt.Err() != nil
		})
		runs, err = s.attempt(attempt)
		b.endAttempt()
		gaveWay := errors.Is(context.Cause(attempt), errGaveWay)
		giveWay(nil)
		if inDoubt := slices.ContainsFunc(runs, Run.inDoubt); err != nil || inDoubt {
			b.abandonLeftovers(err != nil || len(runs) < len(s.jobs))
		} else {
			b.keepLeftovers()
		}
		var doubts doubt
		switch last := len(runs) - 1; {
		case ctx.Err() != nil:
			err = cmp.Or(err, ctx.Err())
		case gaveWay && err != nil:
			b.release()
			s.remembered = s.rememberedPasses(s.jobs, s.tree)
			continue
		case err != nil:
			doubts = b.doubtsOfError(err)
		case last >= 0 && runs[last].inDoubt():
			if doubts = runs[last].doubts; doubts&(besideOthers|besideFixedPort) != 0 {
				s.suspect, s.suspicion, s.inSetup = last, doubts, runs[last].Command != s.jobs[last].command
				if s.reason = "it failed beside other checks"; doubts&besideFixedPort != 0 {
					s.reason = runs[last].Detail
				}
			}
		}
		if doubts == 0 {
			// After a failure the base is tried next, and should not have to wait for a turn alone again.
			if !slices.ContainsFunc(runs, failed) {
				b.stopRunningAlone()
			}
			return runs, err
		}
		if err := b.remove(ctx, doubts); err != nil {
			s.show(slices.DeleteFunc(s.shown, Run.inProgress))
			return nil, err
		}
	}
}

// attempt ends early at a failure that is in doubt.
func (s *sequence) attempt(ctx context.Context) (runs []Run, err error) {
	s.shown = nil
	show := func(run Run) {
		if run.inDoubt() || failed(run) && (errors.Is(context.Cause(ctx), errGaveWay) || errors.Is(context.Cause(ctx), ErrWaitsForTurn)) {
			return
		}
		s.shown = withRun(s.shown, s.explained(run))
		s.show(s.shown)
	}
	for i, j := range s.jobs {
		if remembered := s.remembered[i]; remembered != nil {
			runs = append(runs, *remembered)
			show(*remembered)
			continue
		}
		if b := &s.checkWorktree; b.speculating() && slices.ContainsFunc(s.jobs[i:], b.waitsForTurn) {
			b.endSpeculation(ErrWaitsForTurn)
			return runs, ctx.Err()
		}
		s.checkWorktree.lastJob = s.jobs[len(s.jobs)-1]
		s.checkWorktree.expect(s.jobs[i:])
		on, err := s.commit()
		waiting := func(obstacle string) { show(s.gate.waiting(j, obstacle)) }
		if err == nil {
			err = s.checkWorktree.reserve(ctx, s.gate.history.demandOf(s.jobs[i:]), waiting)
		}
		if err == nil && !slices.Contains(s.remembered[:i], nil) {
			_, err = s.checkWorktree.takeBackUnwanted(ctx, waiting)
		}
		if err != nil {
			s.show(slices.DeleteFunc(s.shown, Run.inProgress))
			return runs, err
		}
		run, ready, err := s.runOn(ctx, on, j, show)
		run = s.explained(run)
		if runs = append(runs, run); err != nil || !ready || run.inDoubt() {
			return runs, err
		}
		if s.suspicion != 0 && s.suspect == i && (s.inSetup || run.Status == Pass) {
			s.passedAlone(!slices.ContainsFunc(runs, failed))
		}
		if run.Status != Pass {
			continue
		}
		record := pass{Run: run, Overlapped: run.overlapped, LeftFiles: s.gate.history.usesData(j)}
		if i+1 < len(s.jobs) && !record.LeftFiles {
			if record.LeftFiles, err = s.checkWorktree.hasLeftovers(ctx); err != nil {
				return runs, err
			}
		}
		s.recordPass(j, s.tree, record)
	}
	return runs, nil
}

func (s *sequence) suspectCommand() string {
	if s.inSetup {
		return s.Setup
	}
	return s.jobs[s.suspect].command
}

// explained adds to the suspect's run why it is made again.
func (s *sequence) explained(run Run) Run {
	if s.suspicion != 0 && run.Command == s.suspectCommand() {
		run.AgainAlone = s.reason
	}
	return run
}

// passedAlone remembers that the suspect can't run beside others, unless something else may have been the cause.
func (s *sequence) passedAlone(allPassed bool) {
	culprits := []job{s.setupCommand()}
	if !s.inSetup {
		culprits = s.jobs[s.suspect : s.suspect+1]
		if s.suspicion&betweenOthers != 0 { // then what it lost was something that an earlier job had prepared
			culprits = s.jobs[:s.suspect+1]
		}
	}
	if s.suspicion&(besideFixedPort|fullDisk|outOfRoom|damaged|interrupted) == 0 {
		for _, j := range culprits {
			s.gate.history.update(j, func(r *commandRecord) { r.FailedBeside = true })
		}
	}
	s.suspicion, s.checkWorktree.alone = 0, !allPassed
}
