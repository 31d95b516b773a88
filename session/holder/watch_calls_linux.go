package holder

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// With the older calls of each processor, the tables here have every call of Linux 6.17 that takes a path, but for those that
// mount, which Landlock refuses, and those that administer the machine: acct, swapon, swapoff, quotactl and bpf.
// A call that takes only a descriptor, such as fchdir, needs no entry, since the open was seen.

// fileCall notes what one kind of call does.
type fileCall func(call)

// callTable is by the call's number.
type callTable map[uint32]fileCall

func (t callTable) add(note fileCall, numbers ...uint32) {
	for _, number := range numbers {
		t[number] = note
	}
}

func (c call) probeName()  { c.probe(c.path(inWorkingDir, c.args[0])) }
func (c call) probeAt()    { c.probe(c.path(c.args[0], c.args[1])) }
func (c call) adjustName() { c.adjust(c.path(inWorkingDir, c.args[0])) }
func (c call) adjustAt()   { c.adjust(c.path(c.args[0], c.args[1])) }

// probeCalls only ask about a name.
func probeCalls() callTable {
	calls := callTable{}
	calls.add(call.probeName, olderProbes()...)
	calls.add(call.probeName, unix.SYS_CHDIR, unix.SYS_STATFS, unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR)
	calls.add(call.probeAt, statAt, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT, unix.SYS_GETXATTRAT,
		unix.SYS_LISTXATTRAT, unix.SYS_FILE_GETATTR, unix.SYS_NAME_TO_HANDLE_AT, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR)
	return calls
}

func fileCalls() callTable {
	calls := olderFileCalls()
	calls.add(call.adjustName, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR)
	calls.add(call.adjustAt, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR)
	calls.add(func(c call) { c.exclusive(c.args[2]).entry(c.args[0], c.args[1], Probes|Makes) }, unix.SYS_MKDIRAT, unix.SYS_MKNODAT)
	// After one of these a file has no name, or one that means another file to the holder.
	calls.add(call.miss, unix.SYS_CHROOT, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT)
	calls[unix.SYS_OPENAT] = func(c call) { c.create(c.path(c.args[0], c.args[1]), c.args[2], c.args[3]) }
	calls[unix.SYS_OPENAT2] = func(c call) {
		if how := c.memory(c.args[2], 16); len(how) == 16 {
			flags, mode := binary.NativeEndian.Uint64(how), binary.NativeEndian.Uint64(how[8:])
			c.create(c.path(c.args[0], c.args[1]), flags, mode)
		}
	}
	calls[unix.SYS_EXECVE] = func(c call) { c.execute(c.path(inWorkingDir, c.args[0])) }
	calls[unix.SYS_EXECVEAT] = func(c call) { c.execute(c.pathOrOpenFile(c.args[0], c.args[1])) }
	calls[unix.SYS_TRUNCATE] = func(c call) { c.open(c.path(inWorkingDir, c.args[0]), unix.O_WRONLY|unix.O_TRUNC) }
	calls[unix.SYS_UNLINKAT] = func(c call) { c.entry(c.args[0], c.args[1], Removes) }
	calls[unix.SYS_LINKAT] = func(c call) {
		c.open(c.path(c.args[0], c.args[1]), unix.O_RDONLY)
		c.entry(c.args[2], c.args[3], Probes|Replaces)
	}
	calls[unix.SYS_RENAMEAT] = func(c call) { c.rename(c.args[0], c.args[1], c.args[2], c.args[3], 0) }
	calls[unix.SYS_RENAMEAT2] = func(c call) { c.rename(c.args[0], c.args[1], c.args[2], c.args[3], c.args[4]) }
	calls[unix.SYS_SYMLINKAT] = func(c call) { c.entry(c.args[1], c.args[2], Probes|Replaces) }
	calls[unix.SYS_GETDENTS64] = call.list
	calls[unix.SYS_INOTIFY_ADD_WATCH] = func(c call) { c.lookUp(c.path(inWorkingDir, c.args[1]), Reads|Lists, Probes) }
	calls[unix.SYS_FANOTIFY_MARK] = func(c call) { c.lookUp(c.pathOrOpenFile(c.args[3], c.args[4]), Reads|Lists, Probes) }
	calls[unix.SYS_MQ_OPEN] = func(c call) { c.note("the message queue /"+c.text(c.args[0]), Reads|Updates) }
	calls[unix.SYS_MQ_UNLINK] = func(c call) { c.note("the message queue /"+c.text(c.args[0]), Removes) }
	for number, kind := range map[uint32]string{unix.SYS_SHMGET: "shared memory", unix.SYS_SEMGET: "semaphores", unix.SYS_MSGGET: "message queue"} {
		calls[number] = func(c call) {
			if key := uint32(c.args[0]); key != unix.IPC_PRIVATE {
				c.note(fmt.Sprintf("the System V %s with key %#x", kind, key), Reads|Updates)
			}
		}
	}
	calls[unix.SYS_IO_URING_SETUP] = call.setUpRing
	calls[unix.SYS_RT_SIGACTION] = call.setHandler
	calls[unix.SYS_SETITIMER], calls[unix.SYS_TIMER_CREATE] = call.setTimer, call.createTimer
	calls.add(call.sendSignal, slices.Collect(maps.Keys(signalArguments()))...)
	return calls
}
