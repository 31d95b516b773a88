package paint

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"sluice/safe"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// How long the rest of a sequence, or of a paste, may take to arrive.
const (
	sequenceWait = 50 * time.Millisecond
	pasteWait    = 5 * time.Second
)

const readingInput = "reading the keyboard"

// ReadInput sends the events in r, in order, until r fails. It stands in for
// Bubble Tea's reader, which holds Esc back for 50 ms and takes escape
// sequences and invalid UTF-8 out of a paste.
// All decoding, also that on a timer, runs inside guard.
func ReadInput(r io.Reader, send func(tea.Msg), guard func(name string, work func())) {
	in := &input{send: send, guard: guard}
	chunk := make([]byte, 64<<10)
	for {
		n, err := r.Read(chunk)
		guard(readingInput, func() { in.feed(chunk[:n]) })
		if err != nil {
			return
		}
	}
}

type input struct {
	send    func(tea.Msg)
	guard   func(name string, work func())
	decoder uv.EventDecoder

	mu      sync.Mutex
	pending []byte
	pasting bool
	scanned int // how much of a paste is known not to hold its end
	reads   int
}

func (in *input) feed(chunk []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.reads++
	in.pending = append(in.pending, chunk...)
	// A terminal writes each sequence whole, so an escape that comes alone is the key.
	in.drain(!in.pasting && string(in.pending) == "\x1b")
	if len(in.pending) == 0 && !in.pasting {
		return
	}
	wait, reads := sequenceWait, in.reads
	if in.pasting {
		wait = pasteWait
	}
	safe.AfterFunc(wait, readingInput, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.reads == reads {
			in.guard(readingInput, func() { in.drain(true) })
		}
	})
}

// drain sends the complete events. If final, it takes what is there as complete.
func (in *input) drain(final bool) {
	for len(in.pending) > 0 || in.pasting {
		if in.pasting {
			if !in.endPaste(final) {
				return
			}
			continue
		}
		n, event := in.decoder.Decode(in.pending)
		if !final && unfinished(in.pending, n, event) {
			return
		}
		in.pending = in.pending[max(n, 1):]
		in.deliver(event)
	}
}

func unfinished(pending []byte, n int, event uv.Event) bool {
	if _, unknown := event.(uv.UnknownEvent); unknown {
		return n == len(pending) || pending[0] != ansi.ESC && len(pending) < 4
	}
	if pending[0] != ansi.ESC {
		return false
	}
	// Each of these is an Alt chord, or else the start of a longer sequence.
	return len(pending) == 1 || n <= 2 && strings.IndexByte("[O]P_^X", pending[1]) >= 0
}

func (in *input) endPaste(final bool) bool {
	const end = ansi.BracketedPasteEnd
	text, rest := in.pending, []byte(nil)
	if at := bytes.Index(in.pending[in.scanned:], []byte(end)); at >= 0 {
		text, rest = in.pending[:in.scanned+at], in.pending[in.scanned+at+len(end):]
	} else if !final {
		in.scanned = max(len(in.pending)-len(end), 0)
		return false
	}
	in.send(tea.PasteMsg{Content: string(text)})
	in.pending, in.pasting, in.scanned = bytes.Clone(rest), false, 0
	return true
}

func (in *input) deliver(event uv.Event) {
	switch event := event.(type) {
	case uv.PasteStartEvent:
		in.pasting = true
	case uv.MultiEvent:
		for _, each := range event {
			in.deliver(each)
		}
	case uv.KeyPressEvent, uv.MouseClickEvent, uv.MouseReleaseEvent, uv.MouseMotionEvent, uv.MouseWheelEvent,
		uv.FocusEvent, uv.BlurEvent, uv.BackgroundColorEvent, uv.ForegroundColorEvent:
		in.send(event) // Bubble Tea turns these into its own messages
	}
}
