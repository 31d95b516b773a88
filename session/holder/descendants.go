package holder

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"time"
)

// process is one row of the system's process table.
type process struct {
	pid, parent, group, session int
	birth                       int64 // tells a process from a later one with its id
	zombie, stopped, runnable   bool
	cpu                         time.Duration // with that of the children that it has waited for
	memory                      int64
}

// Ancestors returns pid's parent, that one's parent, and so on.
func Ancestors(pid int) []int {
	var line []int
	child, ok := inspect(pid)
	for ok && child.parent > 0 {
		line = append(line, child.parent)
		child, ok = inspect(child.parent)
	}
	return line
}

// descendants finds the processes that are proven to descend from one command.
type descendants struct {
	holder  int // 0 once the holder is dead
	command started
	marker  []byte
	known   map[int]int64 // the birth of each member at the last reading
}

func newDescendants(marker string, command started) *descendants {
	return &descendants{command: command, marker: []byte(marker + "\x00"), known: map[int]int64{command.Pid: command.Birth}}
}

// members lists them, parents before their children.
func (d *descendants) members() []process {
	all := table()
	children := map[int][]process{}
	ownSession := d.command.Pid != 0
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p)
		if p.pid == d.command.Pid && p.birth != d.command.Birth {
			ownSession = false // the id has passed to a stranger
		}
	}

	var found []process
	known := map[int]int64{}
	var add func(process)
	add = func(p process) {
		if _, seen := known[p.pid]; !seen {
			known[p.pid] = p.birth
			found = append(found, p)
			for _, child := range children[p.pid] {
				add(child)
			}
		}
	}
	if d.holder != 0 {
		for _, p := range children[d.holder] {
			add(p)
		}
	}
	if d.holder == 0 || !adopts {
		for _, p := range all {
			if d.isOrphan(p) || ownSession && p.session == d.command.Pid {
				add(p)
			}
		}
	}
	d.known = known
	return found
}

func (d *descendants) isOrphan(p process) bool {
	if birth, ok := d.known[p.pid]; ok && birth == p.birth {
		return true
	}
	return p.birth >= d.command.Birth && bytes.Contains(environment(p.pid), d.marker)
}

// kill goes on until gone says so, and returns the processes that outlasted it.
func (d *descendants) kill(gone func() bool) (survivors []process) {
	for began := time.Now(); ; {
		members := d.members()
		for _, p := range members {
			signalGroup(p.group, syscall.SIGKILL)
		}
		time.Sleep(max(killPace, time.Since(began)/10))
		if gone() {
			return nil
		}
		left, waited := living(members), time.Since(began)
		if waited > killLimit || waited > deniedLimit && len(left) > 0 && !slices.ContainsFunc(left, process.takesSignals) {
			return left
		}
	}
}

func (p process) takesSignals() bool { return !errors.Is(syscall.Kill(p.pid, 0), syscall.EPERM) }

// sweep ends a tree whose holder is dead.
func sweep(marker string, command started) (survivors []process) {
	d := newDescendants(marker, command)
	return d.kill(func() bool { return len(living(d.members())) == 0 })
}

// signalGroup is safe for any member's group: the command leads a session of its
// own, and no group reaches across sessions. Unlike a signal to one process, it
// also catches a child forked since the table was read.
func signalGroup(group int, sig syscall.Signal) {
	if group > 1 {
		_ = syscall.Kill(-group, sig) // it may have ended since
	}
}

func living(members []process) []process {
	return slices.DeleteFunc(members, func(p process) bool { return p.zombie })
}
