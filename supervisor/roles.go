package supervisor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/role"
	"sluice/worktree"
)

// The names of errands, as clients are shown them.
const (
	reviewers = "reviewers"
	evaluator = "evaluator"
	judge     = "judge"
	planner   = "planner"
)

// errand is roles at work. Stopping any of its tasks ends it.
type errand struct {
	name   string
	tasks  []*task
	work   worktree.OID
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error // set before done is closed
}

// errandLocked starts an errand, which also ends with parent.
func (s *supervisor) errandLocked(parent context.Context, e *errand, run func(context.Context) error) *errand {
	ctx, cancel := context.WithCancelCause(parent)
	e.cancel, e.done = cancel, make(chan struct{})
	if s.leaving {
		e.err = fault.Refuse("the supervisor is shutting down. Run the command again")
		close(e.done)
		return e
	}
	s.errands = append(s.errands, e)
	s.publishLocked()
	s.startLocked("", "asking the "+e.name, func() error {
		defer cancel(nil)
		if e.err = s.survive(func() error { return run(ctx) }); ctx.Err() != nil {
			e.err = fault.Refuse("the %s did not finish: %v", e.name, context.Cause(ctx))
		}
		s.locked(func() {
			s.errands = slices.DeleteFunc(s.errands, func(other *errand) bool { return other == e })
			s.publishLocked()
		})
		close(e.done)
		return nil
	})
	return e
}

func (e *errand) wait(ctx context.Context) error {
	select {
	case <-e.done:
		return e.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// recallLocked ends the errands of a task, or with nil all, and returns them.
func (s *supervisor) recallLocked(t *task, reason string) (ending []*errand) {
	for _, e := range s.errands {
		if t == nil || slices.Contains(e.tasks, t) {
			e.cancel(errors.New(reason))
			ending = append(ending, e)
		}
	}
	return ending
}

func (s *supervisor) underWayLocked(name string, t *task, work worktree.OID) *errand {
	for _, e := range s.errands {
		if e.name == name && e.work == work && e.tasks[0] == t {
			return e
		}
	}
	return nil
}

func (s *supervisor) opinionsLocked(t *task) api.Opinions {
	said := t.On(t.sight.Snapshot.Tree)
	opinions := api.Opinions{Review: said.Note, Evaluation: said.Evaluation}
	for _, e := range s.errands {
		if slices.Contains(e.tasks, t) && !slices.Contains(opinions.Asking, e.name) {
			opinions.Asking = append(opinions.Asking, e.name)
		}
	}
	return opinions
}

// reviewOf is what the person and the roles have made of some work, for the gate.
func (t *task) reviewOf(work worktree.OID) mergegate.Review {
	said, review := t.On(work), mergegate.Review{Seen: maps.Clone(t.Seen)}
	if said.Note != nil {
		review.Findings, review.Unanswered = len(said.Note.Findings()), said.Note.With(role.Failed)
	}
	switch e := said.Evaluation; {
	case e == nil:
	case e.Status == role.Failed, e.Status == role.Blocked:
		review.Unanswered = append(review.Unanswered, "the evaluator")
	case e.Status == role.Fail && (t.Handoff == nil || t.Handoff.Stage != fleet.Taken || t.Handoff.Work != work):
		review.Rejected = e.Objection()
	}
	return review
}

func (s *supervisor) subject(ctx context.Context, spec plan.Task, now sight) (role.Subject, error) {
	if len(now.Changes) == 0 {
		return role.Subject{}, fault.Refuse("%s has changed nothing, so there is nothing for a role to read", spec.Name)
	}
	if err := now.tree.PublishCandidate(ctx, now.scan); err != nil {
		return role.Subject{}, err
	}
	diff, err := s.repo.Patch(ctx, now.Onto, now.Merged.Tree)
	return role.Subject{Goal: spec.Goal, Accept: spec.Accept, Diff: diff, Paths: now.paths()}, err
}

// consultLocked has the reviewers or the evaluator read some work, or joins
// them if they are at it. What they say is recorded.
func (s *supervisor) consultLocked(name string, t *task, now sight, st *sitting) *errand {
	work, spec := now.Snapshot.Tree, t.Spec
	if e := s.underWayLocked(name, t, work); e != nil {
		return e
	}
	st.plan, st.task, st.tree = s.fleet.Plan, t, now.Merged.Tree
	return s.errandLocked(s.ctx, &errand{name: name, tasks: []*task{t}, work: work}, func(ctx context.Context) error {
		subject, err := s.subject(ctx, spec, now)
		if err != nil {
			return err
		}
		return s.sit(ctx, st, func(panel role.Panel) {
			var said fleet.Event
			if name == reviewers {
				said = &fleet.Reviewed{Work: work, Note: panel.Review(ctx, st.plan.Review, subject)}
			} else {
				said = &fleet.Evaluated{Work: work, Evaluation: panel.Evaluate(ctx, subject)}
			}
			s.locked(func() {
				// A late word on older work must not displace one on the present work.
				if present := t.sight.Snapshot.Tree; work == present || t.Opinions.Work != present {
					s.recordLocked(t.name, said)
				}
			})
		})
	})
}

func (s *supervisor) review(c call, req api.Named) (role.Note, error) {
	t, err := s.placed(req.Task)
	if err != nil {
		return role.Note{}, err
	}
	now, err := s.look(c, t)
	if err != nil {
		return role.Note{}, err
	}
	var e *errand
	s.locked(func() { e = s.consultLocked(reviewers, t, now, &sitting{env: c.Env}) })
	if err := e.wait(c); err != nil {
		return role.Note{}, err
	}
	state := s.stored(t)
	if note := state.On(e.work).Note; note != nil {
		return *note, nil
	}
	return role.Note{}, fault.Refuse("%s changed while it was reviewed. Ask again", t.name)
}

func (s *supervisor) judgeRivals(c call, names []string) (judgment role.Judgment, err error) {
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(names)))); distinct != len(names) || distinct < 2 || distinct > role.MaxRivals {
		return judgment, fault.Misuse("a judge needs two or more different tasks, up to the limit of %d", role.MaxRivals)
	}
	e, st := &errand{name: judge}, &sitting{env: c.Env}
	var rivals []role.Rival
	for _, name := range names {
		t, err := s.placed(name)
		if err != nil {
			return judgment, err
		}
		now, err := s.look(c, t)
		if err != nil {
			return judgment, err
		}
		state := s.stored(t)
		subject, err := s.subject(c, state.Spec, now)
		if err != nil {
			return judgment, err
		}
		e.tasks, st.tree = append(e.tasks, t), now.Onto
		rivals = append(rivals, role.Rival{Task: name, Subject: subject, Traces: traces(state)})
	}
	s.locked(func() {
		st.plan = s.fleet.Plan
		s.errandLocked(c, e, func(ctx context.Context) error {
			return s.sit(ctx, st, func(panel role.Panel) { judgment = panel.Judge(ctx, rivals) })
		})
	})
	<-e.done
	return judgment, e.err
}

// traces lists what could tell a judge who wrote a task's diff.
func traces(t fleet.Task) []string {
	found := []string{t.Dir, t.Branch, t.Spec.Model}
	if cli, ok := cliOf(t.Spec); ok {
		_, model, _ := strings.Cut(t.Spec.Model, "/")
		return append(found, cli.Title, cli.Name, t.Provider, model)
	} else if t.Spec.Agent != plan.CommandAgent {
		return append(found, t.Spec.Agent)
	}
	return found
}
