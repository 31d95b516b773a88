package diff

import (
	"strings"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/mergegate/secrets"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
)

// messages returns the message that a merge would get and, if that is the user's, the draft.
func (d *Diffs) messages(c api.Call, t fleet.Task, scan workspace.Scan) (message, draft string, err error) {
	mask := func(text string) string { return d.Mask(t.Name(), text) }
	story, err := mergegate.ReadStory(c, scan.Tree.Objects().WithEnv(c.Env), t.Account(), scan.Scan, mask)
	if t.CommitMessage() == "" {
		return story.Draft(), "", err
	}
	return t.CommitMessage(), story.Draft(), err
}

// EditMessage keeps the commit message that the user wrote for a task.
func (d *Diffs) EditMessage(_ api.Call, req api.MessageRequest) error {
	const limit = 1 << 20
	if len(req.Text) > limit {
		return fault.Refuse("The commit message is past the limit of %s, so it was not kept. Shorten it.", plain.Size(limit))
	}
	text := secrets.Redact(d.Mask(req.Task, strings.TrimSpace(plain.Text(req.Text))), nil)
	return d.Store.UpdateTask(req.Task, func(tx *store.Tx, t *fleet.Task) error {
		// It is sent along with an approval, and must not be taken for the next merge's if that has won the race.
		if last := tx.LastLanding(); t.Closed() || last.Task == req.Task && last.Work == req.Work {
			return nil
		}
		return tx.Commit(req.Task, &fleet.MessageEdited{Text: text, Work: req.Work})
	})
}
