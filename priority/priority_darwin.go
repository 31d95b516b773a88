package priority

import "golang.org/x/sys/unix"

// LowerSession lowers the CPU priority of a process that leads a session, and of all that it starts.
func LowerSession(pid int) { _ = unix.Setpriority(unix.PRIO_PGRP, pid, low) }

// RunLow calls work. On macOS a nice value belongs to the whole process, so it is left as it is.
func RunLow(_ string, work func()) { work() }
