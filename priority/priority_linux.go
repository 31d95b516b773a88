package priority

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"sluice/safe"
)

// The arguments of ioprio_set. The idle class could starve while it holds a lock of the file system's.
const (
	ioThread, ioGroup = 1, 2
	ioLowest          = 2<<13 | 7
)

// LowerSession lowers the CPU and I/O priority of a process that leads a session, and of all that it starts.
func LowerSession(pid int) {
	_ = unix.Setpriority(unix.PRIO_PGRP, pid, low)
	_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ioGroup, uintptr(pid), ioLowest)
	// Where the kernel shares the CPU among sessions first, a nice value counts only within one.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", pid), fmt.Append(nil, low), 0)
}

// RunLow calls work on a thread of low priority. A priority can't be raised again, so the thread ends with it.
func RunLow(name string, work func()) {
	var thread safe.Group
	defer thread.Wait()
	thread.Go(name, func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread never ends; while it is locked, the work gets another
			defer runtime.UnlockOSThread()
			RunLow(name, work)
			return
		}
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), low)
		_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ioThread, uintptr(unix.Gettid()), ioLowest)
		work()
	})
}
