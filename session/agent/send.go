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
	// JavaScript trims a byte order mark as it does a space.
	text = strings.TrimFunc(plain.Text(text), func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	if text != "" && strings.ContainsAny(text[:1], "!/#&?$-") {
		return "Message: " + text
	}
	return text
}

// Keys as the kitty protocol spells them, which the CLIs always understand. A busy
// CLI reads bare control characters together with what follows, and takes them for text.
const (
	keyEsc       = "\x1b[27u"
	keyBackspace = "\x1b[127u"
	keyCtrlK     = "\x1b[107;5u"
	keyCtrlS     = "\x1b[115;5u"
	keyCtrlU     = "\x1b[117;5u"
)

// cutDraft empties the prompt with Ctrl-K and Ctrl-U, which cut a line each, and
// leaves shell mode with Backspace. A draft would join the message, and make a
// command of it if it began with "!".
func cutDraft() string {
	return strings.Repeat(keyCtrlK, 12) + strings.Repeat(keyCtrlU, 12) + keyBackspace
}

// errQueued is from a submit whose message waits for the end of the turn, unconfirmed.
var errQueued = errors.New("queued")

// UnconfirmedError is about a message that the agent may have got all the same.
type UnconfirmedError struct{ error }

func (e UnconfirmedError) Unwrap() error { return e.error }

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
	if lost := asMessage(guarded(r, &r.lost)); lost != "" {
		message = lost + "\n\n" + message
	}
	// The space closes a completion menu, which would take the Enter.
	if err := submit(message + " "); errors.Is(err, errQueued) {
		return nil
	} else if err != nil {
		return err
	}
	if !r.await(ctx, sendLimit, func() bool { return r.prompts > before }) {
		return UnconfirmedError{fault.Refuse("%s didn't confirm the message within the limit of %s. Look at its pane before you send it again.",
			r.launch.Task, sendLimit)}
	}
	return nil
}

// submit types each group of keys, pausing so that the CLI reads them apart. It
// presses Enter only once the message shows, and outside shell mode: a menu would
// take it for a choice, and a shell would run the message.
func (r *run) submit(ctx context.Context, pause time.Duration, message string, groups ...string) error {
	refusal := fault.Refuse("A menu, a prompt or shell mode is open in %s, so the message wasn't submitted. Close it in the pane, then send again.", r.launch.Task)
	interrupted := func() bool {
		return r.await(ctx, pause, func() bool { return r.activity == Blocked }) || cmp.Or(ctx.Err(), r.ctx.Err()) != nil
	}
	earlier := timesShown(r.launch.Terminal.Text(), message)
	for _, keys := range groups {
		if _, err := io.WriteString(r.launch.Terminal, keys); err != nil {
			return err
		}
		if interrupted() {
			return refusal
		}
	}
	for began := time.Now(); ; {
		if time.Since(began) > sendLimit/6 {
			earlier = 0 // an earlier message that ends the same way may have left the screen
		}
		screen := r.launch.Terminal.Text()
		// The pause comes in any case: an Enter hard on a paste is taken for part of it.
		if interrupted() || time.Since(began) > sendLimit/2 {
			return refusal
		}
		if timesShown(screen, message) > earlier && !inShellMode(screen) {
			_, err := io.WriteString(r.launch.Terminal, "\r")
			return err
		}
	}
}

// timesShown counts the end of a message on the screen, however it is wrapped,
// and the marks that stand for long pastes.
func timesShown(screen, message string) int {
	letters := func(text string) []rune {
		return slices.DeleteFunc([]rune(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	end := letters(message)
	return strings.Count(screen, "[Pasted") + strings.Count(string(letters(screen)), string(end[max(0, len(end)-8):]))
}

// inShellMode looks for the line by which a CLI says that its prompt is a shell's.
func inShellMode(screen string) bool {
	for line := range strings.Lines(screen) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "! for shell mode") || strings.HasPrefix(line, "shell mode enabled (esc") || strings.HasSuffix("  "+line, "  Shell mode") ||
			strings.Contains(line, " · Shell · ") {
			return true
		}
	}
	return false
}

// answerDialog presses the keys that the user would, where no hook can carry
// the answer. It does so only while the CLI says that its dialog is open.
func (r *run) answerDialog(permission Permission, yes string, send func(context.Context, string) error) {
	// The dialog takes keys a moment after it is announced.
	const pause = 400 * time.Millisecond
	if permission == (Permission{}) ||
		!r.await(r.ctx, sendLimit, func() bool { return r.activity == Blocked }) ||
		r.await(r.ctx, pause, func() bool { return r.activity != Blocked }) {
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
