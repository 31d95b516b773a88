package supervisor

import (
	"bytes"
	"time"

	"sluice/supervisor/api"
	"sluice/supervisor/board"
	"sluice/supervisor/fleet"
)

// keepBoard keeps the status page and the checkpoint up to date, and the journal
// too once a full disk has room again.
func (s *supervisor) keepBoard() {
	const pace = 200 * time.Millisecond
	for s.ctx.Err() == nil {
		changed, behind := s.writeBoard(false)
		rested := time.After(pace)
		if !behind {
			select {
			case <-changed:
			case <-s.ctx.Done():
			}
		}
		select {
		case <-rested:
		case <-s.ctx.Done():
		}
	}
}

// writeBoard returns a channel that is closed at the next change, and whether the
// journal is still behind. The page and the checkpoint derive from the journal,
// so a failure to write them is only logged.
func (s *supervisor) writeBoard(last bool) (changed <-chan struct{}, behind bool) {
	var view api.View
	var checkpoint func() error
	s.locked(func() {
		behind = s.journal.Behind() && s.journal.Append() != nil
		view, changed = s.viewLocked(), s.changed
		checkpoint, s.milestone = s.journal.Checkpoint(s.fleet, last || s.milestone), false
	})
	var err error
	if page := board.Status(view); !bytes.Equal(page, s.page) {
		if err = board.WriteFile(s.home.Path(board.StatusName), page); err == nil {
			s.page = page
		}
	}
	if err == nil && checkpoint != nil {
		err = checkpoint()
	}
	if err != nil && !behind {
		s.log.Error("blackboard", "error", err)
	}
	return changed, behind
}

func (s *supervisor) readLog(c call, req api.LogRequest, yield func(api.Entry) error) error {
	if req.Task != "" {
		if err := s.with(req.Task, func(*task) error { return nil }); err != nil {
			return err
		}
	}
	for offset := int64(0); ; {
		var changed <-chan struct{}
		s.locked(func() { changed = s.changed })
		var err error
		offset, err = board.Read(string(s.home), offset, func(r fleet.Record) error {
			entry := api.Entry{At: r.At, Task: r.Task, Kind: r.Kind(), Text: r.Event.String()}
			if created, ok := r.Event.(*fleet.Created); ok {
				entry.Task = created.Spec.Name
			}
			if entry.Text == "" || req.Task != "" && req.Task != entry.Task {
				return nil
			}
			return yield(entry)
		})
		if err != nil || !req.Follow {
			return err
		}
		select {
		case <-changed:
		case <-c.Done():
			return c.Err()
		}
	}
}
