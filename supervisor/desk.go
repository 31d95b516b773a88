package supervisor

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plan/brief"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// What the person reads of a task, and says back.

// inspect returns a task and its work as it is now. It waits for a worktree that
// is coming or going: an undone task shows as ready before its own is back.
func (s *supervisor) inspect(ctx context.Context, name string) (t *task, now sight, err error) {
	if t, err = s.placed(name); err != nil {
		return nil, now, err
	}
	if !s.watched(t) {
		t.working.Lock()
		defer t.working.Unlock()
	}
	if now, err = s.look(ctx, t); err == nil {
		now.tree.Retain(now.scan)
	}
	return t, now, err
}

func (s *supervisor) watched(t *task) (watched bool) {
	s.locked(func() { watched = t.unwatch != nil })
	return watched
}

// span returns the two trees of a diff, and the work that it shows.
func (s *supervisor) span(c call, req api.DiffRequest) (t *task, now sight, from worktree.OID, err error) {
	if t, now, err = s.inspect(c, req.Task); err != nil {
		return nil, now, "", err
	}
	switch last := s.stored(t).LastLook; {
	case req.From != "":
		rival, theirs, err := s.inspect(c, req.From)
		if err == nil {
			err = s.publish(c, rival, theirs)
		}
		return t, now, theirs.Merged.Tree, err
	case req.SinceLook && last != "":
		return t, now, s.lastLook(c, last, now), nil
	}
	return t, now, now.Onto, nil
}

// lastLook puts what was read last onto today's base, so that only the agent's
// own changes differ. If git has collected that snapshot, everything is new.
func (s *supervisor) lastLook(c call, last worktree.OID, now sight) worktree.OID {
	if last == now.Snapshot.Commit {
		return now.Merged.Tree
	}
	objects, read := now.tree.Objects(), now.Snapshot
	read.Commit = last
	start, err := objects.Start(c, read, now.Onto, now.scan.Since)
	if err != nil {
		return now.Onto
	}
	then, err := objects.Merge(c, now.Onto, last, start)
	if err != nil || !then.Clean {
		return now.Onto
	}
	return then.Tree
}

func (s *supervisor) diff(c call, req api.DiffRequest) (api.Changes, error) {
	t, now, from, err := s.span(c, req)
	if err != nil {
		return api.Changes{}, err
	}
	changes := api.Changes{Snapshot: now.Snapshot.Commit, Work: now.Snapshot.Tree, Seen: []string{}}
	if changes.Files, err = now.tree.Objects().Diff(c, from, now.Merged.Tree); err != nil {
		return changes, err
	}
	changes.Files = list(changes.Files)
	if last := s.stored(t).LastLook; last != "" {
		if !req.SinceLook || req.From != "" {
			from = s.lastLook(c, last, now)
		}
		changes.Newer = from != now.Merged.Tree
	}
	s.locked(func() {
		changes.Marks, changes.Message = maps.Clone(t.Seen), t.commitMessage()
		for _, change := range now.Changes {
			if t.HasSeen(change) {
				changes.Seen = append(changes.Seen, change.Path)
			}
		}
	})
	return changes, nil
}

func (s *supervisor) patch(c call, req api.DiffRequest) ([]byte, error) {
	_, now, from, err := s.span(c, req)
	if err != nil {
		return nil, err
	}
	patch, err := now.tree.Objects().Patch(c, from, now.Merged.Tree)
	return []byte(patch), err
}

func (s *supervisor) markSeen(_ call, req api.SeenRequest) error {
	return s.with(req.Task, func(t *task) error {
		return s.commitLocked(t.name, &fleet.Seen{Paths: req.Paths, Seen: req.Seen})
	})
}

// blob reads a file of the base or of any task's work.
func (s *supervisor) blob(c call, oid worktree.OID) ([]byte, error) {
	var trees []*worktree.Tree
	s.locked(func() {
		for _, t := range s.tasks {
			if t.sight.tree != nil {
				trees = append(trees, t.sight.tree)
			}
		}
	})
	if len(trees) == 0 {
		return s.repo.Blob(c, oid)
	}
	return trees[0].Objects(trees[1:]...).Blob(c, oid)
}

func (s *supervisor) looked(_ call, req api.LookedRequest) error {
	var tree *worktree.Tree
	_ = s.with(req.Task, func(t *task) error { tree = t.sight.tree; return nil })
	if tree != nil {
		if err := tree.KeepRead(s.ctx, req.Snapshot); err != nil {
			return err
		}
	}
	return s.with(req.Task, func(t *task) error {
		if t.LastLook == req.Snapshot || t.Closed() || t.Since == req.Snapshot {
			return nil
		}
		return s.commitLocked(t.name, &fleet.Looked{Snapshot: req.Snapshot})
	})
}

func (s *supervisor) comment(c call, req api.CommentRequest) error {
	t, err := s.placed(req.Task)
	if err != nil {
		return err
	}
	if len(req.Comments) == 0 {
		return fault.Misuse("there is no comment to send")
	}
	var text strings.Builder
	text.WriteString("The person has reviewed your work. Deal with each comment, then hand off again.\n")
	for _, remark := range req.Comments {
		if strings.TrimSpace(remark.Text) == "" {
			return fault.Misuse("the comment on %s is empty", remark.Path)
		}
		text.WriteString("\n" + remark.Path)
		if remark.Line > 0 {
			fmt.Fprintf(&text, ":%d", remark.Line)
		}
		if remark.Removed {
			text.WriteString(" (a line that you removed)")
		}
		if remark.Quote != "" {
			text.WriteString("\n" + brief.Fence(clip(remark.Quote, 1000)))
		}
		text.WriteString("\n" + remark.Text + "\n")
	}
	if err := checkMessage(text.String()); err != nil {
		return err
	}
	return s.sendBackByHand(c, t, text.String())
}

func (s *supervisor) sendBackStep(c call, req api.SendBackRequest) error {
	t, err := s.placed(req.Task)
	if err != nil {
		return err
	}
	var steps []mergegate.Step
	s.locked(func() {
		if t.judged == nil {
			return
		}
		for _, step := range s.verdictLocked(t.judged).Steps {
			if step.Name == req.Step || req.Step == "" && step.Status == mergegate.Fail {
				steps = append(steps, step)
			}
		}
	})
	if len(steps) == 0 {
		return fault.Refuse(`no step of the gate has failed for %s. Run "sluice gate %[1]s" first`, t.name)
	}
	return s.sendBackByHand(c, t, describeSteps(steps)+"\nMend that, and hand off again.")
}
