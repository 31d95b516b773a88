package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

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

// submit types each group of keys, pausing so that the CLI reads them apart. It
// presses Enter only once the message shows: a menu would take it for a choice.
func (r *run) submit(ctx context.Context, pause time.Duration, message string, groups ...string) error {
	blocked := func() bool { return r.activity == Blocked }
	refusal := fault.Refuse("A menu or a prompt is open in %s, so the message wasn't submitted. Close it in the pane, then send again.", r.launch.Task)
	for _, keys := range groups {
		if _, err := io.WriteString(r.launch.Terminal, keys); err != nil {
			return err
		}
		if r.await(ctx, pause, blocked) {
			return refusal
		}
	}
	for deadline := time.Now().Add(sendLimit / 2); !shows(r.launch.Terminal.Text(), message); {
		if r.await(ctx, pause, blocked) || time.Now().After(deadline) || cmp.Or(ctx.Err(), r.ctx.Err()) != nil {
			return refusal
		}
	}
	_, err := io.WriteString(r.launch.Terminal, "\r")
	return err
}

// shows reports whether the end of a message is on the screen, however it is
// wrapped, or else the mark that stands for a long paste.
func shows(screen, message string) bool {
	letters := func(text string) []rune {
		return slices.DeleteFunc([]rune(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	end := letters(message)
	return strings.Contains(screen, "[Pasted") || strings.Contains(string(letters(screen)), string(end[max(0, len(end)-8):]))
}

// answerDialog presses the keys that the person would, where no hook can carry
// the answer. It does so only while the CLI says that its dialog is open.
func (r *run) answerDialog(permission Permission, yes string, send func(context.Context, string) error) {
	// The dialog takes keys a moment after it is announced.
	const settle = 400 * time.Millisecond
	if permission == (Permission{}) ||
		!r.await(r.ctx, sendLimit, func() bool { return r.activity == Blocked }) ||
		r.await(r.ctx, settle, func() bool { return r.activity != Blocked }) {
		return
	}
	if permission.Allow {
		_, _ = io.WriteString(r.launch.Terminal, yes)
		return
	}
	// Esc ends the turn, so the reason follows as a message.
	if _, err := io.WriteString(r.launch.Terminal, "\x1b"); err == nil && r.await(r.ctx, sendLimit, func() bool { return r.activity == Idle }) {
		_ = send(r.ctx, permission.Refusal)
	}
}
