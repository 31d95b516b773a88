// Package holder runs a command so that its whole process tree can be ended.
//
// Between the caller and the command stands a holder: this same binary, started
// again. It adopts every orphan of the tree and ends the tree when it is told
// to, when the command exits, or when the caller dies and its control pipe closes.
package holder

import (
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"sluice/safe"
	"sluice/sandbox"
)

// Command is a program to run.
type Command struct {
	Argv           []string // Argv[0] is found by LookPath
	Dir            string
	Env            []string // the whole environment; of two entries with one name the later counts
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal is a pty's slave. It replaces the three streams and becomes the
	// controlling terminal. The caller may close it once Start returns.
	Terminal *os.File
	// Sandbox, if not nil, binds the command and all that it starts. The holder stays outside, so it can still end them.
	Sandbox *sandbox.Policy
	// LowPriority has the whole tree yield the cores and the disk to other work, until Tree.RaisePriority.
	LowPriority bool
	// Batch says that nobody types to it. It keeps its share of the cores, but lets a key through first.
	Batch bool
	// Watch says what Tree.Sockets and Tree.Files list.
	Watch Watch
	// Ask, if not nil, decides each watched change before it is made. It is not called twice at once, or after Tree.Done.
	Ask func(Change) Answer
}

// Exit is how a command ended.
type Exit struct {
	Code      int            // -1 if a signal ended it
	Signal    syscall.Signal // 0 if it exited by itself
	Survivors int            // processes that could not be ended, such as another user's
}

// Success reports an exit with status 0.
func (e Exit) Success() bool { return e.Code == 0 }

func (e Exit) String() string {
	text := fmt.Sprintf("exit status %d", e.Code)
	if e.Signal != 0 {
		text = fmt.Sprintf("signal %d (%s)", int(e.Signal), e.Signal)
	}
	if e.Survivors > 0 {
		text += fmt.Sprintf("; %d of its processes could not be ended", e.Survivors)
	}
	return text
}

// Tree is a running command with all its descendants. Its methods may be called
// concurrently, and after it has ended.
type Tree struct {
	holder  *exec.Cmd
	pid     int
	done    chan struct{}
	exit    Exit
	answers chan bool // to Suspend

	sessionNice atomic.Int32 // as last asked for

	seen    sightings
	echoing sync.Mutex
	echoes  chan struct{}

	mu          sync.Mutex
	controlPipe *os.File
	messages    *gob.Encoder
}

// Start runs the command in a session of its own, under a new holder.
func (l Launcher) Start(c Command) (*Tree, error) {
	job, err := c.job()
	if err != nil {
		return nil, err
	}
	job.Survivors = l.Survivors
	t := &Tree{done: make(chan struct{}), answers: make(chan bool, 1), echoes: make(chan struct{}, 1)}
	pipe, err := t.startHolder(c, l.Lock)
	if err != nil {
		return nil, fmt.Errorf("can't start a holder for %s: %w", c.Argv[0], err)
	}

	reports := gob.NewDecoder(pipe)
	var began started
	if err = t.messages.Encode(job); err == nil {
		err = reports.Decode(&began)
	}
	if began.Errno != 0 {
		err = began.Errno
	} else if began.Failure != "" {
		err = errors.New(began.Failure)
	}
	t.pid, t.seen.missed = began.Pid, !began.Watched
	safe.Go("the holder of "+c.Argv[0], func() {
		defer close(t.done)
		defer func() {
			pipe.Close()
			t.controlPipe.Close()
			_ = t.holder.Wait() // the holder's own status says nothing about the command
		}()
		t.exit.Code = -1 // a panic here must not read as success
		if t.readReports(reports, c.Ask) != nil {
			// The holder was killed, so its orphans are nobody's children now.
			t.exit = Exit{Code: -1, Signal: syscall.SIGKILL, Survivors: job.noteSurvivors(sweep(job.Marker, began))}
		}
	})
	if err != nil {
		t.Stop()
		t.Wait()
		return nil, fmt.Errorf("can't run %s: %w", c.Argv[0], err)
	}
	if c.LowPriority {
		t.lowerCommand()
	}
	return t, nil
}

func (t *Tree) readReports(reports *gob.Decoder, ask func(Change) Answer) error {
	for {
		var r report
		switch err := reports.Decode(&r); {
		case err == nil && r.Seen != nil:
			t.seen.add(*r.Seen)
		case err == nil && r.Change != nil:
			t.send(ask(*r.Change).message())
		case err == nil && r.Echo:
			t.echoes <- struct{}{}
		case err == nil && r.Answer:
			t.answers <- r.Stopped
		default:
			t.exit = r.Exit
			return err
		}
	}
}

func (c Command) job() (job, error) {
	if len(c.Argv) == 0 {
		return job{}, errors.New("the command is empty")
	}
	dir := c.Dir
	if dir == "" {
		dir, _ = os.Getwd()
	}
	// A missing directory would otherwise be reported as a missing program.
	if _, err := os.Stat(dir); err != nil {
		return job{}, fmt.Errorf("can't run %s: %w", c.Argv[0], err)
	}
	path, err := LookPath(c.Argv[0], dir, c.Env)
	if err != nil {
		return job{}, err
	}
	// The name is unique so that a tree inside a tree carries both markers.
	marker := "SLUICE_TREE_" + rand.Text() + "=1"
	env := (&exec.Cmd{Env: append(slices.Clone(c.Sandbox.Environ(c.Env)), "PWD="+dir, marker)}).Environ()
	return job{
		Path: path, Argv: c.Argv, Dir: dir, Env: env, Marker: marker, Terminal: c.Terminal != nil, Sandbox: c.Sandbox,
		Low: c.LowPriority, Batch: c.Batch, Watch: c.Watch, Asks: c.Ask != nil,
	}, nil
}

// startHolder returns the pipe on which the holder reports. It gives lock to the holder, and not to the command.
func (t *Tree) startHolder(c Command, lock *os.File) (*os.File, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	theirControl, controlPipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirControl.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		controlPipe.Close()
		return nil, err
	}
	defer theirReports.Close()

	t.controlPipe, t.messages = controlPipe, gob.NewEncoder(controlPipe)
	t.holder = &exec.Cmd{
		Path: self, Args: []string{processName}, Dir: "/",
		Env:   []string{"GOMAXPROCS=1"},
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
		ExtraFiles:  []*os.File{theirControl, theirReports, lock},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   5 * time.Second,
	}
	if c.Terminal != nil {
		t.holder.Stdin, t.holder.Stdout, t.holder.Stderr = c.Terminal, c.Terminal, c.Terminal
	}
	if err := t.holder.Start(); err != nil {
		controlPipe.Close()
		reports.Close()
		return nil, err
	}
	return reports, nil
}

// Pid is the command's process id.
func (t *Tree) Pid() int { return t.pid }

// Done is closed when Wait would return.
func (t *Tree) Done() <-chan struct{} { return t.done }

// Wait returns once the command has exited, the rest of its tree is gone and
// its output has been copied.
func (t *Tree) Wait() Exit {
	<-t.done
	return t.exit
}

// Stop sends TERM to the whole tree and, after a grace, KILL. It does not wait.
func (t *Tree) Stop() {
	t.controlPipe.Close()
	t.wake()
}

// HangUp tells the command that its terminal is going, which is how a shell is asked to end. It does not wait.
func (t *Tree) HangUp() { t.send(hangUp) }

// Freeze suspends the whole tree. It does not wait.
func (t *Tree) Freeze() { t.send(freeze) }

// Suspend is Freeze that waits, and reports whether every process has stopped
// or ended. Thaw follows either way. Only one caller may wait at a time.
func (t *Tree) Suspend() bool {
	t.send(suspend)
	select {
	case stopped := <-t.answers:
		return stopped
	case <-t.done:
		return t.exit.Survivors == 0
	}
}

// Thaw lets a frozen tree go on. A job that was suspended before the freeze stays so.
func (t *Tree) Thaw() { t.send(thaw) }

func (t *Tree) send(msg controlMsg) {
	t.wake()
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.messages.Encode(msg) // fails only when the tree is ending anyway
}

// wake continues the holder, in case something suspended it.
func (t *Tree) wake() { _ = t.holder.Process.Signal(syscall.SIGCONT) }
