// Package session runs a task's programs, one after another, each in a pty under
// a holder, and all on one screen that outlives them.
package session

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sluice/session/terminal"
)

// ErrNotRunning is the error for input to a pane in which nothing runs.
var ErrNotRunning = errors.New("nothing is running in the pane")

// Pane is a task's terminal. It is safe for concurrent use, and no method but
// Run waits for a program.
type Pane struct {
	// Screen is for Print, Text, History, Save, Load and SetColors. Feeding and
	// resizing it is the pane's business.
	*terminal.Screen

	process    atomic.Pointer[Process]
	lastOutput atomic.Pointer[time.Time]

	mu     sync.Mutex // orders runs and resizes
	views  []*View
	clock  int // counts what views do, to say which did it last
	closed bool
}

// NewPane returns an empty pane of the default size.
func NewPane() *Pane { return &Pane{Screen: terminal.NewScreen(terminal.DefaultSize)} }

// Write sends bytes to the running program as they are. It queues what the
// program isn't ready for.
func (p *Pane) Write(input []byte) (int, error) {
	process := p.process.Load()
	if process == nil {
		return 0, ErrNotRunning
	}
	return process.input.Write(input)
}

// Input sends a key, a paste or the like, encoded as the program asked.
func (p *Pane) Input(in terminal.Input) error {
	_, err := p.Write(p.Encode(in))
	return err
}

// LastOutput is when a program last wrote to the pane; zero if none has.
func (p *Pane) LastOutput() time.Time {
	if at := p.lastOutput.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

// Close tells the pane's views that its task is gone. It stops no program.
func (p *Pane) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, v := range p.views {
		signal(v.wake)
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
