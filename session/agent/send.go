package agent

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"sluice/fault"
	"sluice/plain"
)

// sendLimit bounds each wait of a Send: for the prompt to be free, and for the
// CLI to confirm.
const sendLimit = 30 * time.Second

// asMessage makes text mean only what it says when a CLI's prompt gets it:
// control characters would be keys, and some first characters start a command.
func asMessage(text string) string {
	text = strings.TrimSpace(plain.Text(text))
	if text != "" && strings.ContainsAny(text[:1], "!/#&?$-") {
		return "Message: " + text
	}
	return text
}

// cutDraft empties the prompt with Ctrl-K and Ctrl-U, which cut a line each, and
// leaves shell mode with Backspace. A draft would join the message, and make a
// command of it if it began with "!".
func cutDraft() string { return strings.Repeat("\x0b", 12) + strings.Repeat("\x15", 12) + "\x7f" }

// errQueued is from a submit whose message waits for the end of the turn, unconfirmed.
var errQueued = errors.New("queued")

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// deliver runs submit once no dialog would take the keys for an answer, and
// waits for the CLI to report a prompt.
func (r *run) deliver(ctx context.Context, text string, submit func(message string) error) error {
	message := asMessage(text)
	if message == "" {
		return fault.Misuse("The message is empty. Give the text to send.")
	}
	r.sending.Lock()
	defer r.sending.Unlock()
	var before int
	if !r.await(ctx, sendLimit, func() bool {
		before = r.prompts
		return r.activity == Working || r.activity == Idle
	}) {
		return fault.Refuse("%s isn't at its prompt, so nothing was sent. Answer what its pane asks, then send again.", r.launch.Task)
	}
	// The space closes a completion menu, which would take the Enter.
	if err := submit(message + " "); errors.Is(err, errQueued) {
		return nil
	} else if err != nil {
		return err
	}
	if !r.await(ctx, sendLimit, func() bool { return r.prompts > before }) {
		return fault.Refuse("%s didn't confirm the message within the limit of %s. Look at its pane before you send it again.", r.launch.Task, sendLimit)
	}
	return nil
}

// press types each group of keys, pausing between groups so that the CLI reads them apart.
func (r *run) press(ctx context.Context, pty io.Writer, pause time.Duration, groups ...string) error {
	for i, keys := range groups {
		if i > 0 && r.await(ctx, pause, func() bool { return r.activity == Blocked }) {
			return fault.Refuse("%s opened a prompt while the message was being typed. Answer it in the pane, then send again.", r.launch.Task)
		}
		if _, err := io.WriteString(pty, keys); err != nil {
			return err
		}
	}
	return nil
}
