package holder

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sluice/safe"
)

const (
	niceStep   = 10
	batchSlice = 10 * time.Millisecond

	ioprioWhoGroup = 2
	ioprioDefault  = 0
	ioprioLowest   = 2<<13 | 7 // the best-effort class: in the idle one, a busy disk would stop the command altogether
)

// ownNice undoes the kernel's encoding, which keeps the result positive.
func ownNice() int {
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, os.Getpid())
	if err != nil {
		return 0
	}
	return 20 - priority
}

func setGroupPriority(group, nice, io int) error {
	_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ioprioWhoGroup, uintptr(group), uintptr(io))
	return unix.Setpriority(unix.PRIO_PGRP, group, nice)
}

// lowerHolder comes before the command's start, so that no process is forked too early to inherit it.
// Priorities belong to threads, and naming the group reaches them all.
func lowerHolder() { _ = setGroupPriority(os.Getpid(), min(ownNice()+niceStep, 19), ioprioLowest) }

// lengthenTimeSlice is inherited by what the process starts. From Linux 6.12, a thread that wakes takes the core from one with a longer slice.
func lengthenTimeSlice(pid int) {
	if attr, err := unix.SchedGetAttr(pid, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(batchSlice)
		_ = unix.SchedSetAttr(pid, attr, 0)
	}
}

func (t *Tree) lowerCommand() { t.setSessionNice(niceStep) }

// RaisePriority undoes Command.LowPriority as far as the system allows, and reports whether that was
// all of it. Most users may restore the I/O priority and the session's share, but not a process's nice value.
func (t *Tree) RaisePriority() (restored bool) {
	t.setSessionNice(0)
	restored = true
	for _, p := range t.processes(table()) {
		if err := setGroupPriority(p.group, ownNice(), ioprioDefault); err != nil && !errors.Is(err, syscall.ESRCH) {
			restored = false
		}
	}
	return restored
}

// setSessionNice matters where the scheduler shares the cores out by session (sched_autogroup): there, a
// process's own nice value counts only within its session. The kernel takes one such change in 100 ms from all users together.
func (t *Tree) setSessionNice(nice int32) {
	t.sessionNice.Store(nice)
	write := func() (again bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		value := strconv.Itoa(int(t.sessionNice.Load()))
		// A Go file would wait for ever on EAGAIN, where the poller accepts it.
		fd, err := unix.Open("/proc/"+strconv.Itoa(t.pid)+"/autogroup", unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return false
		}
		defer unix.Close(fd)
		_, err = unix.Write(fd, []byte(value))
		return errors.Is(err, syscall.EAGAIN)
	}
	safe.Go("setting a session's priority", func() {
		for !t.ended() && write() {
			time.Sleep(50 * time.Millisecond)
		}
	})
}
