package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/mergegate/secrets"
	"sluice/plan"
	"sluice/plan/handoff"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// terms are what the person adds to a judgment when they approve a landing.
type terms struct {
	message string
	waiver  string
	env     []string
}

func (a terms) none() bool { return a.message == "" && a.waiver == "" }

// judgment is one run of the gate. It is guarded by the supervisor's lock.
type judgment struct {
	t       *task
	of      sight
	grounds string
	shared  bool // it has no terms, so any caller can use it
	cancel  context.CancelFunc

	verdict  mergegate.Verdict
	revision int
	done     bool
	err      error
	outcome  fleet.Gated // set once a shared run has reached its end

	background bool // nobody waits for it
	gaveWay    bool // it was cancelled for another run's sake
}

// groundsLocked stands for all that a verdict depends on besides the work and the base.
func (s *supervisor) groundsLocked(t *task) string {
	return fmt.Sprintf("%p %d %d %q %v %s %v %p",
		s.fleet.Plan, len(t.Granted), len(t.Gate.Accepted), t.bad, t.sight.Snapshot.Skipped, t.BriefedOn, t.Reworded, t.Handoff)
}

// judge starts the gate on what was seen, or joins a run that is judging the same.
func (s *supervisor) judge(t *task, now sight, asked terms) *judgment {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, running := range t.judging {
		if asked.none() && running.shared && !running.gaveWay && running.of.same(now) && running.grounds == s.groundsLocked(t) {
			running.background = false
			return running
		}
	}
	for _, other := range s.tasks {
		for _, running := range other.judging {
			if running.background {
				running.giveWay()
			}
		}
	}
	return s.startJudgmentLocked(t, now, asked)
}

func (s *supervisor) startJudgmentLocked(t *task, now sight, asked terms) *judgment {
	j := &judgment{t: t, of: now, grounds: s.groundsLocked(t), shared: asked.none()}
	ctx, cancel := context.WithCancel(s.ctx)
	j.cancel, j.done, j.err = cancel, ctx.Err() != nil, ctx.Err()
	t.judging, t.judged = append(t.judging, j), j
	submission, before := s.submissionLocked(t, now, asked), t.checkout
	approved := s.fleet.Plan
	s.startLocked(t.name, "the gate", func() error {
		defer cancel()
		var verdict mergegate.Verdict
		err := s.survive(func() (err error) {
			if err := s.publish(ctx, t, now); err != nil {
				return err
			}
			if submission.Secrets, err = s.knownSecrets(ctx, t, approved, submission.Env); err != nil {
				submission.SecretsProblem = err.Error()
			}
			submission.Mask = submission.Secrets.Mask
			// Checks run the agent's code, so they don't get what env_drop keeps from it.
			if submission.Env, err = approved.Environment(ctx, plan.Task{}, submission.Env); err != nil {
				return err
			}
			// Both walk a whole tree, and without either the gate only lacks a warning.
			var walking sync.WaitGroup
			walking.Go(func() { submission.Special, _ = now.tree.SpecialFiles(ctx) })
			if checkout, err := s.repo.Fingerprint(ctx); err == nil && before != nil {
				submission.Outside = checkout.Since(before)
			}
			walking.Wait()
			verdict, err = s.gate.Judge(ctx, submission, func(v mergegate.Verdict) {
				s.locked(func() { s.reviseLocked(j, v) })
			})
			return err
		})
		s.locked(func() {
			if j.done, j.err = true, err; ctx.Err() != nil {
				j.err = fault.Refuse("the gate was cancelled")
			}
			t.judging = slices.DeleteFunc(t.judging, func(other *judgment) bool { return other == j })
			if j.shared && j.err == nil {
				j.outcome = outcome(verdict)
			}
			s.reviseLocked(j, verdict)
			s.settleLocked()
		})
		return nil
	})
	return j
}

func (s *supervisor) reviseLocked(j *judgment, v mergegate.Verdict) {
	j.verdict = v
	j.revision++
	s.publishLocked()
}

func (s *supervisor) submissionLocked(t *task, now sight, asked terms) mergegate.Submission {
	p := s.fleet.Plan
	if asked.env == nil {
		asked.env = t.envLocked()
	}
	submission := mergegate.Submission{
		Task: t.name, Base: t.Base, Snapshot: now.Snapshot, Since: now.Since, Rules: s.fleet.Rules(t.Task),
		Setup: p.Setup, Checks: p.Checks, Contracts: p.Contracts, Env: asked.env,
		Began: cmp.Or(t.Began, t.BriefedOn), Briefed: t.BriefedOn,
		StaleContracts: slices.Clone(t.Reworded), Review: t.reviewOf(now.Snapshot.Tree),
		Handoff: mergegate.Handoff{Missing: true, Rejected: t.Handoff != nil && t.Handoff.Stage == fleet.Rejected},
		Message: asked.message, Waiver: asked.waiver, BuiltOn: s.builtOnLocked(t.Task), Accepted: slices.Clone(t.Gate.Accepted),
	}
	if submission.Message == "" {
		submission.Message = t.commitMessage()
	}
	if now.stacked() {
		submission.Onto = now.Onto
	}
	if report := t.current(); report != nil {
		submission.Handoff = mergegate.Handoff{Stale: t.Handoff.Work != now.Snapshot.Tree, Blockers: report.Blockers, Risks: report.Risks}
	}
	for _, other := range s.siblingsLocked(t) {
		if len(t.clashes[other.name]) > 0 {
			submission.Siblings = append(submission.Siblings, mergegate.Sibling{Task: other.name, Conflicts: t.clashes[other.name]})
		}
	}
	return submission
}

// builtOnLocked names the tasks that a task comes after, near and far, with their rivals.
func (s *supervisor) builtOnLocked(t *fleet.Task) []string {
	names := slices.Clone(t.Spec.After)
	for i := 0; i < len(names); i++ {
		up := s.fleet.Task(names[i])
		for _, other := range s.fleet.Tasks {
			if name := other.Spec.Name; up != nil && !slices.Contains(names, name) && (up.Rival(other) || slices.Contains(up.Spec.After, name)) {
				names = append(names, name)
			}
		}
	}
	return names
}

// current returns the handoff for the work that has yet to land, or nil. One
// whose claims were found false is none.
func (t *task) current() *handoff.Handoff {
	if t.Handoff == nil || t.Handoff.Stage == fleet.OnBase || t.Handoff.Stage == fleet.Rejected {
		return nil
	}
	return t.Handoff.Report
}

func (t *task) commitMessage() string {
	var report handoff.Handoff
	if current := t.current(); current != nil {
		report = *current
	}
	return secrets.Redact(handoff.CommitMessage(t.name, t.Spec.Goal, report), nil)
}

// verdictLocked is a judgment's verdict with what has been reviewed since.
func (s *supervisor) verdictLocked(j *judgment) mergegate.Verdict {
	if !j.done || j.err != nil {
		return j.verdict
	}
	return j.verdict.Reviewed(j.t.reviewOf(j.of.Snapshot.Tree))
}

// await follows a judgment to its end. progress, if not nil, gets each verdict on the way.
func (s *supervisor) await(ctx context.Context, j *judgment, progress func(mergegate.Verdict) error) (verdict mergegate.Verdict, failure error) {
	for seen, done := 0, false; !done; {
		err := s.until(ctx, func() bool {
			if j.revision == seen && !j.done {
				return false
			}
			verdict, seen, done, failure = s.verdictLocked(j), j.revision, j.done, j.err
			return true
		})
		if err == nil && progress != nil && len(verdict.Steps) > 0 {
			err = progress(verdict)
		}
		if err != nil {
			return verdict, err
		}
	}
	return verdict, failure
}

func (s *supervisor) streamGate(c call, req api.Named, yield func(mergegate.Verdict) error) error {
	return s.streamJudgment(c, req.Task, yield, func(t *task, now sight) *judgment { return s.judge(t, now, terms{env: c.Env}) })
}

// streamVerdict spares whoever comes to read a failure the wait for it to happen again.
func (s *supervisor) streamVerdict(c call, req api.Named, yield func(mergegate.Verdict) error) error {
	failedRun := func(step mergegate.Step) bool { return len(step.Runs) > 0 }
	return s.streamJudgment(c, req.Task, yield, func(t *task, now sight) (j *judgment) {
		s.locked(func() {
			if last := t.judged; last != nil && last.of.same(now) && last.grounds == s.groundsLocked(t) && last.err == nil && !last.gaveWay &&
				slices.ContainsFunc(last.verdict.With(mergegate.Fail), failedRun) {
				j, last.background = last, false
			}
		})
		if j == nil {
			j = s.judge(t, now, terms{env: c.Env})
		}
		return j
	})
}

func (s *supervisor) streamJudgment(c call, name string, yield func(mergegate.Verdict) error, pick func(*task, sight) *judgment) error {
	t, now, err := s.inspect(c, name)
	if err != nil {
		return err
	}
	verdict, err := s.await(c, pick(t, now), func(v mergegate.Verdict) error {
		s.noteShown(v)
		return yield(v)
	})
	if fault.KindOf(err) == fault.Refused && len(verdict.Steps) > 0 {
		return nil // the verdict has failed, and says where it was cut off
	}
	return err
}

func (s *supervisor) cancelGate(_ call, req api.Named) error {
	return s.with(req.Task, func(t *task) error {
		t.cancelJudgments()
		return nil
	})
}

func (t *task) cancelJudgments() {
	for _, j := range t.judging {
		j.cancel()
	}
}

// gateSummaryLocked returns the task's verdict, without its bulk, while it holds.
func (s *supervisor) gateSummaryLocked(t *task) *mergegate.Verdict {
	j := t.judged
	if j == nil || len(j.verdict.Steps) == 0 || j.gaveWay || !j.of.same(t.sight) || j.grounds != s.groundsLocked(t) {
		return nil
	}
	v := s.verdictLocked(j)
	v.Files, v.Steps = nil, slices.Clone(v.Steps)
	for i := range v.Steps {
		v.Steps[i].Runs = slices.Clone(v.Steps[i].Runs)
		for k := range v.Steps[i].Runs {
			v.Steps[i].Runs[k].Output, v.Steps[i].Runs[k].Patch = "", ""
		}
	}
	return &v
}
