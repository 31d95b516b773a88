package api

import (
	"fmt"
	"strings"
	"time"
)

// Checking is what the gate is doing for a task.
type Checking struct {
	Check       string    `json:"check"`                  // the check, hook or setup; empty between two of them
	Started     time.Time `json:"started,omitzero"`       // zero while it waits
	Waiting     string    `json:"waiting,omitempty"`      // what it waits for
	LastSeconds float64   `json:"last_seconds,omitempty"` // how long it took last time, if that is known
}

// Progress words a task's checks and its place in the merge queue, as in
// "checking tests 12s of ~40s · 2nd in queue". It is empty if there is neither.
func (t Task) Progress(now time.Time) string {
	if t.Checking == nil && t.QueuePlace > 0 {
		return ordinal(t.QueuePlace) + " in the merge queue"
	} else if t.Checking == nil {
		return ""
	}
	c := t.Checking
	if c.Check == "" && c.Waiting != "" && t.QueuePlace > 0 {
		return t.QueueText() + " · " + c.Waiting
	}
	text := strings.TrimSpace("checking " + c.Check)
	if !c.Started.IsZero() {
		text += " " + max(now.Sub(c.Started), 0).Truncate(time.Second).String()
		if c.LastSeconds > 0 {
			text += " of ~" + max(time.Duration(c.LastSeconds*float64(time.Second)).Round(time.Second), time.Second).String()
		}
	}
	if t.QueuePlace > 0 {
		text += " · " + t.QueueText()
	}
	if c.Waiting != "" { // last, since a narrow pane cuts the line
		text += " · " + c.Waiting
	}
	return text
}

// QueueText is a task's place in the merge queue in few words, as in "2nd in queue".
func (t Task) QueueText() string { return ordinal(t.QueuePlace) + " in queue" }

// ShortProgress is Progress for a few cells. The place in the queue is kept whole.
func (t Task) ShortProgress(now time.Time, width int) string {
	text := strings.TrimPrefix(t.Progress(now), "checking ")
	if t.QueuePlace > 0 && len(text) > width {
		return t.QueueText()
	}
	return text
}

func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return fmt.Sprint(n, suffix)
}
