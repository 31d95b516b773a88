package holder

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"sluice/safe"
	"sluice/sandbox"
)

const (
	processName = "sluice-holder"
	grace       = 800 * time.Millisecond // between TERM and KILL
	killLimit   = 10 * time.Second       // after KILL, before a process counts as a survivor
	deniedLimit = time.Second            // the same, when only other users' processes are left
	killPace    = 5 * time.Millisecond
	followPace  = 500 * time.Millisecond // between looks at the table where orphans aren't adopted
)

// job travels on the control pipe, not in the holder's arguments, so that a search
// for the command's name doesn't find its holder.
type job struct {
	Path, Dir string
	Argv, Env []string
	Marker    string
	Survivors string // as in Launcher
	Terminal  bool
	Low       bool
	Batch     bool
	Sandbox   *sandbox.Policy
	Watch     Watch
	Asks      bool
}

// started is the holder's first message.
type started struct {
	Pid     int
	Birth   int64
	Errno   syscall.Errno
	Failure string // why it didn't start, if Errno doesn't say
	Watched bool
}

type controlMsg uint8

const (
	freeze controlMsg = iota + 1
	thaw
	suspend // freeze, and report whether every process has stopped
	hangUp
	echo        // answer after all that has been reported so far
	firstAnswer // to a Change; the others follow
)

// report is what the holder says after it has started the command.
type report struct {
	Exit
	Seen    *sighting
	Change  *Change
	Echo    bool
	Answer  bool // to suspend; with none of these four, the tree is gone
	Stopped bool
}

// Main returns at once unless this process was started as a holder. Call it
// first in main and in TestMain.
func Main() {
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	// The command's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()
	const controlPipe, reports, lock = 3, 4, 5
	for _, fd := range []int{controlPipe, reports, lock} {
		syscall.CloseOnExec(fd)
	}
	hold(gob.NewDecoder(os.NewFile(controlPipe, "control pipe")), gob.NewEncoder(os.NewFile(reports, "reports")))
	syscall.Exit(0)
}

// hold ignores errors from reports: if the caller is dead, the control pipe says so.
func hold(controlPipe *gob.Decoder, reports *gob.Encoder) {
	children, quit := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	signal.Notify(quit, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)

	var j job
	if controlPipe.Decode(&j) != nil {
		return
	}
	asking := newAsker(j.Watch.Tentative, func(change Change) { _ = reports.Encode(report{Change: &change}) })
	decide := asking.decide
	if !j.Asks {
		decide = func(Change) Answer { return Allow }
	}
	began, watching := j.start(decide)
	_ = reports.Encode(began)
	if began.Pid == 0 {
		_ = reports.Encode(report{Exit: Exit{Code: -1}})
		return
	}

	if began.Watched {
		watching.reportTo(func(seen sighting) { _ = reports.Encode(report{Seen: &seen}) })
	}
	close(asking.started)
	messages := make(chan controlMsg)
	safe.Go("the control pipe", func() {
		defer func() { quit <- syscall.SIGHUP }()
		for msg := freeze; controlPipe.Decode(&msg) == nil; {
			if msg >= firstAnswer {
				asking.answers <- Answer(msg - firstAnswer)
			} else {
				messages <- msg
			}
		}
	})
	h := holding{pid: began.Pid, children: children, descendants: newDescendants(j.Marker, began)}
	h.descendants.holder = os.Getpid()
	h.serve(messages, quit, reports)
	close(asking.ending)
	survivors := h.end()
	h.exit.Survivors = j.noteSurvivors(survivors)
	watching.finish()
	_ = reports.Encode(report{Exit: h.exit})
}

func (j job) start(decide func(Change) Answer) (_ started, watching *watcher) {
	if j.Sandbox == nil {
		j.Watch.Files = nil // the thread that forks is then this one, which would wait for itself at its next open
	}
	defer j.Watch.whileForking()()
	attr := &syscall.SysProcAttr{Setsid: true, Setctty: j.Terminal}
	if j.Low {
		lowerHolder()
	}
	err := adopt(attr)
	var pid int
	if err == nil {
		pid, err = j.Sandbox.ForkExec(j.Path, j.Argv, &syscall.ProcAttr{Dir: j.Dir, Env: j.Env, Files: []uintptr{0, 1, 2}, Sys: attr}, func() func() {
			if j.Watch.Sockets {
				watching = j.Watch.begin(decide)
			}
			return watching.lastCall
		})
	}
	if errno, bare := err.(syscall.Errno); bare { //nolint:errorlint // a wrapped one has more to say
		return started{Errno: errno}, nil
	} else if err != nil {
		return started{Failure: err.Error()}, nil
	}
	if j.Batch {
		lengthenTimeSlice(pid)
	}
	p, _ := inspect(pid)
	return started{Pid: pid, Birth: p.birth, Watched: watching != nil}, watching
}

// holding is the state of a holder process.
type holding struct {
	pid         int
	children    <-chan os.Signal
	descendants *descendants
	exited      bool
	exit        Exit
	frozen      bool
	// idle is the process groups that a freeze found stopped, as by ctrl+z. It leaves them alone, and so does the thaw.
	idle []int
}

func (h *holding) serve(messages <-chan controlMsg, quit <-chan os.Signal, reports *gob.Encoder) {
	var follow <-chan time.Time
	if !adopts {
		follow = time.Tick(followPace)
	}
	for !h.exited {
		select {
		case <-quit:
			return
		case <-h.children:
			h.reap()
		case <-follow:
			h.descendants.members()
		case msg := <-messages:
			switch msg {
			case freeze:
				h.freeze()
			case suspend:
				_ = reports.Encode(report{Answer: true, Stopped: h.suspend()})
			case echo:
				_ = reports.Encode(report{Echo: true})
			case hangUp:
				signalGroup(h.pid, syscall.SIGHUP)
			case thaw:
				h.thaw()
			case firstAnswer: // the asker gets those
			}
		}
	}
}

// freeze never counts the command's own group as idle, since no shell could continue it.
func (h *holding) freeze() {
	members := h.descendants.members()
	if !h.frozen {
		h.frozen, h.idle = true, nil
		for _, p := range members {
			if p.stopped && p.group != h.pid {
				h.idle = append(h.idle, p.group)
			}
		}
	}
	h.idle = slices.DeleteFunc(h.idle, func(group int) bool {
		return slices.ContainsFunc(members, func(p process) bool { return p.group == group && p.awake() })
	})
	h.signal(syscall.SIGSTOP)
}

func (p process) awake() bool { return !p.stopped && !p.zombie }

// suspend gives up soon, since a stop may be waiting. A parent in vfork never stops while its child is stopped.
func (h *holding) suspend() (stopped bool) {
	for range 20 {
		h.freeze()
		if !slices.ContainsFunc(h.descendants.members(), process.awake) {
			return true
		}
		time.Sleep(killPace)
	}
	return false
}

// reap collects dead children and reports whether the tree is gone.
func (h *holding) reap() (gone bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return adopts || len(living(h.descendants.members())) == 0
		case pid == 0:
			return false
		case pid == h.pid && !h.exited:
			h.exited, h.exit = true, Exit{Code: status.ExitStatus()}
			if status.Signaled() {
				h.exit.Signal = status.Signal()
			}
		}
	}
}

// signal reaches each process group once, parents first. The command's own group
// doesn't wait for the table to be read. The second pass finds the groups that
// were made during the first.
func (h *holding) signal(sig syscall.Signal) {
	sent := slices.Clone(h.idle)
	send := func(group int) {
		if !slices.Contains(sent, group) {
			sent = append(sent, group)
			signalGroup(group, sig)
		}
	}
	if !adopts {
		h.descendants.members() // the signal is about to cut the links to orphans
	}
	if !h.exited {
		send(h.pid)
	}
	for range 2 {
		for _, p := range h.descendants.members() {
			send(p.group)
		}
	}
}

// thaw goes children first, so that no shell wakes to find its job stopped.
func (h *holding) thaw() {
	for _, p := range slices.Backward(h.descendants.members()) {
		if !slices.Contains(h.idle, p.group) {
			signalGroup(p.group, syscall.SIGCONT)
		}
	}
	h.frozen = false
}

func (h *holding) end() (survivors []process) {
	if h.reap() {
		return nil
	}
	deadline := time.After(grace)
	h.idle = nil
	h.signal(syscall.SIGTERM)
	h.thaw()
	for !h.reap() {
		select {
		case <-h.children:
		case <-deadline:
			survivors = h.descendants.kill(h.reap)
			if !h.exited {
				h.exit = Exit{Code: -1, Signal: syscall.SIGKILL}
			}
			return survivors
		}
	}
	return nil
}
