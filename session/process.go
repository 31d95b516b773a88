package session

import (
	"errors"
	"fmt"
	"os"
	"time"

	"sluice/safe"
	"sluice/session/holder"
	"sluice/session/quickio"
	"sluice/session/spool"
)

// drainLimit bounds the wait for a pty that a process outside the tree holds open.
const drainLimit = 500 * time.Millisecond

// Process is a program running in a pane.
type Process struct {
	*holder.Tree

	pane   *Pane
	master *os.File
	input  *spool.Writer
	output chan struct{}
	done   chan struct{}
}

// Run starts a command in a new pty, below whatever the pane shows. It replaces
// the variables that describe the terminal. If signals isn't nil it gets the
// program's titles and status reports, in order; output waits while it runs.
func (p *Pane) Run(launcher holder.Launcher, c holder.Command, signals func(code int, payload string)) (*Process, error) {
	master, slave, err := openPty()
	if err != nil {
		return nil, fmt.Errorf("can't open a pty: %w", err)
	}
	defer slave.Close()
	process := &Process{
		pane: p, master: master, input: spool.New(master),
		output: make(chan struct{}, 1), done: make(chan struct{}),
	}

	p.mu.Lock()
	free := p.process.CompareAndSwap(nil, process)
	setSize(master, p.Size())
	p.mu.Unlock()
	if !free {
		master.Close()
		return nil, errors.New("a program is already running in the pane")
	}

	c.Terminal, c.Env = slave, TerminalEnv(c.Env)
	if process.Tree, err = launcher.Start(c); err != nil {
		p.process.Store(nil)
		master.Close()
		return nil, err
	}
	process.emulate(p.Begin)
	safe.Go("draining a pane", func() {
		process.Tree.Wait()
		_ = master.SetReadDeadline(time.Now().Add(drainLimit))
	})
	safe.Go("reading a pane", func() { process.pump(signals) })
	return process, nil
}

func (r *Process) pump(signals func(int, string)) {
	defer close(r.done)
	master, buffer := quickio.New(r.master), make([]byte, 16<<10)
	for {
		n, err := master.Read(buffer)
		if err != nil {
			break
		}
		r.pane.lastOutput.Store(new(time.Now()))
		r.emulate(func() { r.feed(buffer[:n], signals) })
		signal(r.output)
	}
	r.Tree.Wait()
	r.emulate(r.pane.End)
	r.pane.process.Store(nil)
	r.master.Close()
}

// emulate runs a step of the emulator. A panic costs that piece of output and no
// more: if nobody read the pty any longer, the program would hang on its next write.
func (r *Process) emulate(step func()) {
	_ = safe.Call("a pane's terminal", func() error { step(); return nil })
}

func (r *Process) feed(output []byte, signals func(int, string)) {
	effects := r.pane.Feed(output)
	if len(effects.Reply) > 0 {
		_, _ = r.input.Write(effects.Reply) // a program that doesn't read misses nothing
	}
	for _, s := range effects.Signals {
		if signals != nil {
			signals(s.Code, s.Payload)
		}
	}
}

// Output is signalled when the program has written since it was last received from.
func (r *Process) Output() <-chan struct{} { return r.output }

// Done is closed when Wait would return.
func (r *Process) Done() <-chan struct{} { return r.done }

// Wait returns once the whole tree is gone and its last output is on the screen.
// The pane is then free for the next program.
func (r *Process) Wait() holder.Exit {
	<-r.done
	return r.Tree.Wait()
}

// Stop ends the tree, without waiting, and keeps what it was showing.
func (r *Process) Stop() {
	if r.pane.process.Load() == r {
		r.emulate(r.pane.Pin)
	}
	r.Tree.Stop()
}
