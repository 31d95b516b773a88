package holder

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	auditArch = unix.AUDIT_ARCH_X86_64
	statAt    = unix.SYS_NEWFSTATAT
)

func olderProbes() []uint32 {
	return []uint32{unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK}
}

// olderFileCalls are those that newer processors lack.
func olderFileCalls() callTable {
	calls := callTable{
		unix.SYS_OPEN: func(c call) { c.create(c.path(inWorkingDir, c.args[0]), c.args[1], c.args[2]) },
		unix.SYS_CREAT: func(c call) {
			c.create(c.path(inWorkingDir, c.args[0]), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, c.args[1])
		},
		unix.SYS_USELIB:    func(c call) { c.open(c.path(inWorkingDir, c.args[0]), unix.O_RDONLY) },
		unix.SYS_SYMLINK:   func(c call) { c.entry(inWorkingDir, c.args[1], Probes|Replaces) },
		unix.SYS_ALARM:     func(c call) { c.setAlarm(time.Duration(uint32(c.args[0])) * time.Second) },
		unix.SYS_GETDENTS:  call.list,
		unix.SYS_FUTIMESAT: call.adjustAt,
		unix.SYS_LINK: func(c call) {
			c.open(c.path(inWorkingDir, c.args[0]), unix.O_RDONLY)
			c.entry(inWorkingDir, c.args[1], Probes|Replaces)
		},
		unix.SYS_RENAME: func(c call) { c.rename(inWorkingDir, c.args[0], inWorkingDir, c.args[1], 0) },
	}
	calls.add(func(c call) { c.exclusive(c.args[1]).entry(inWorkingDir, c.args[0], Probes|Makes) }, unix.SYS_MKDIR, unix.SYS_MKNOD)
	calls.add(func(c call) { c.entry(inWorkingDir, c.args[0], Removes) }, unix.SYS_UNLINK, unix.SYS_RMDIR)
	calls.add(call.adjustName, unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES)
	return calls
}
