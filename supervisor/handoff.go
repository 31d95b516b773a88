package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plan/handoff"
	"sluice/supervisor/api"
	"sluice/supervisor/board"
	"sluice/supervisor/fleet"
)

const noHandoff = "You stopped with changed files and no handoff.\n" +
	"If the task is finished, or you can't go on, write the handoff that your brief describes and give it to `sluice handoff`."

func (s *supervisor) handoffFile(t *task) string {
	return filepath.Join(s.home.Outbox(t.name), api.HandoffFile)
}

// stamp tells one writing of the handoff file from another. It is 0 if there is none.
func (s *supervisor) stamp(t *task) int64 {
	info, err := os.Lstat(s.handoffFile(t))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano() + info.Size()
}

// handOffByLetter answers `sluice handoff`.
func (s *supervisor) handOffByLetter(t *task, text string) (string, error) {
	h, err := s.handOff(t, text)
	switch {
	case err != nil:
		return "", err
	case h.Stage == fleet.Rejected:
		return "", fault.Refuse("%s", h.Problem)
	case h.Stage == fleet.Escalated:
		return "The handoff has gone to the person. You can stop now.", nil
	}
	return "The handoff's claims hold. The checks now run, and you will be told if one fails. You can stop now.", nil
}

// handOff takes in a handoff that came as text, and puts a copy in the outbox.
func (s *supervisor) handOff(t *task, text string) (fleet.Handoff, error) {
	t.handing.Lock()
	defer t.handing.Unlock()
	s.locked(func() { text = t.life.mask(text) })
	if len(text) <= handoff.MaxSize {
		if err := board.WriteFile(s.handoffFile(t), []byte(text)); err != nil {
			s.log.Error("copying a handoff", "task", t.name, "error", err)
		}
	}
	return s.takeIn(t, text, nil, s.stamp(t))
}

// readHandoffFile takes in the handoff file, and reports whether it was new.
func (s *supervisor) readHandoffFile(t *task) bool {
	t.handing.Lock()
	defer t.handing.Unlock()
	stamp := s.stamp(t)
	if state := s.stored(t); stamp == 0 || stamp == state.Stamp || state.Closed() {
		return false
	}
	text, unreadable := handoff.ReadFile(s.handoffFile(t))
	s.locked(func() { text = t.life.mask(text) })
	_, err := s.takeIn(t, text, unreadable, stamp)
	s.complain(t.name, "reading the handoff", err)
	return err == nil
}

// takeHandoffFile is for a file that appears while the agent runs. One that is
// at work and has a stop hook is sent back from there.
func (s *supervisor) takeHandoffFile(t *task) {
	if s.ctx.Err() == nil && s.readHandoffFile(t) {
		s.locked(func() {
			if !t.HooksUp || t.State() == fleet.Idle {
				s.rebuffLocked(t)
			}
		})
	}
}

func (s *supervisor) takeIn(t *task, text string, unreadable error, stamp int64) (fleet.Handoff, error) {
	now, err := s.look(s.ctx, t)
	if err != nil {
		return fleet.Handoff{}, err
	}
	var words int
	s.locked(func() { words = s.fleet.Plan.HandoffWords })
	report, problems := handoff.Parse(text, words)
	if unreadable != nil {
		problems = []string{unreadable.Error()}
	}
	h := fleet.Handoff{Snapshot: now.Snapshot.Commit, Work: now.Snapshot.Tree, Stage: fleet.Checking}
	if len(problems) == 0 {
		h.Report, problems = &report, s.verify(t, report, now)
	}
	switch {
	case len(problems) > 0:
		h.Stage, h.Problem = fleet.Rejected, "The handoff was not accepted: "+strings.Join(problems, "\n")+"\n"+fleet.TryAgain
	case report.Status != handoff.Pass:
		h.Stage, h.Problem = fleet.Escalated, "handed off as "+string(report.Status)+": "+strings.Join(slices.Concat(report.Blockers, report.Completed), "\n")
	}
	// The journal names this snapshot from here on, so git must keep it.
	if err := s.keep(t, now); err != nil {
		return h, err
	}
	s.locked(func() {
		if old := t.Handoff; h.Stage == fleet.Checking && t.Verified() && old.Work == h.Work && reflect.DeepEqual(old.Report, h.Report) {
			h = *old // said twice
		}
		s.recordLocked(t.name, &fleet.HandedOff{Handoff: h, Stamp: stamp})
	})
	return h, nil
}

func (s *supervisor) verify(t *task, report handoff.Handoff, now sight) []string {
	if report.Status != handoff.Pass {
		return nil
	}
	facts := handoff.Facts{Outbox: s.home.Outbox(t.name), Changed: now.paths()}
	var readOnly bool
	s.locked(func() {
		facts.Worktree, facts.Dir, facts.Expects, readOnly = t.Dir, t.Prefix, t.Spec.Expects, t.Spec.ReadOnly
		facts.Judge = s.fleet.Rules(t.Task).Compile()
	})
	problems := handoff.Verify(report, facts)
	if len(problems) == 0 && len(now.Changes) == 0 && !readOnly {
		return []string{"No file has changed, so there is nothing to merge. Do the work, or say Status: blocked and why."}
	}
	return problems
}

// handoffStands reports whether the task's handoff is about its present work.
func (s *supervisor) handoffStands(t *task) (stands bool) {
	s.locked(func() { stands = t.Report() != nil && !t.Handoff.Stale && t.Handoff.Stage != fleet.OnBase })
	return stands
}

// recheck judges a handoff again after the person has mended the work. The
// agent isn't blamed for paths that were dropped.
func (s *supervisor) recheck(t *task, dropped []string) error {
	t.handing.Lock()
	defer t.handing.Unlock()
	now, err := s.look(s.ctx, t)
	if err != nil {
		return err
	}
	var h fleet.Handoff
	s.locked(func() { h = *t.Handoff })
	if h.Report == nil || h.Report.Status != handoff.Pass || h.Stage == fleet.OnBase {
		return nil
	}
	report := *h.Report
	report.Files = slices.DeleteFunc(slices.Clone(report.Files), func(file string) bool { return slices.Contains(dropped, file) })
	if len(s.verify(t, report, now)) > 0 {
		return nil
	}
	if err := s.keep(t, now); err != nil {
		return err
	}
	h = fleet.Handoff{Report: &report, Snapshot: now.Snapshot.Commit, Work: now.Snapshot.Tree, Stage: fleet.Checking}
	s.record(t.name, &fleet.HandedOff{Handoff: h, Stamp: s.stored(t).Stamp})
	return nil
}

// stopping is the stop hook. It verifies claims, and never waits for checks.
func (s *supervisor) stopping(ctx context.Context, t *task, lastMessage string) (sendBack string) {
	now, err := s.look(ctx, t)
	if !s.readHandoffFile(t) {
		s.complain(t.name, "reading the handoff", s.handOffAtStop(t, lastMessage))
	}
	s.locked(func() {
		switch {
		case t.life == nil || t.life.stopped != "":
		case t.Handoff != nil && t.Handoff.Stage == fleet.Rejected && !s.fleet.AwaitsAnswer(t.Task):
			sendBack = s.returnLocked(t, t.Handoff.Problem)
		case err == nil && (len(now.Changes) > 0 || t.Spec.ReadOnly && t.Spec.Goal != "") && s.fleet.OwesHandoff(t.Task):
			problem := noHandoff
			if len(now.Changes) == 0 {
				problem = strings.Replace(problem, "changed files and ", "", 1)
			}
			sendBack = s.returnLocked(t, problem)
		}
	})
	return sendBack
}

// handOffAtStop takes in what stands for a handoff when there is no new file.
func (s *supervisor) handOffAtStop(t *task, lastMessage string) (err error) {
	var accepted, mended bool
	s.locked(func() {
		if h := t.Handoff; h != nil {
			accepted, mended = t.Verified() || h.Stage == fleet.Checking && !h.Stale, h.Stage == fleet.Rejected && h.Stale
		}
	})
	switch {
	case accepted: // a closing summary must not replace it
	case handoff.Looks(lastMessage):
		_, err = s.handOff(t, lastMessage)
	case mended: // its claims may have come true since they were refused
		if text, unreadable := handoff.ReadFile(s.handoffFile(t)); unreadable == nil {
			_, err = s.handOff(t, text)
		}
	}
	return err
}

// returnLocked records what becomes of work with a problem, and returns the
// problem if it goes back to the agent.
func (s *supervisor) returnLocked(t *task, problem string) string {
	e := t.Rebuff(problem)
	s.recordLocked(t.name, e)
	if _, back := e.(*fleet.SentBack); back {
		return problem
	}
	return ""
}

// rebuffLocked sends a rejected handoff back by message.
func (s *supervisor) rebuffLocked(t *task) {
	if t.Handoff != nil && t.Handoff.Stage == fleet.Rejected {
		s.sendBackLocked(t, t.Handoff.Problem)
	}
}

func (s *supervisor) sendBackLocked(t *task, problem string) {
	if s.returnLocked(t, problem) != "" {
		s.tellLocked(t, problem)
	}
}
