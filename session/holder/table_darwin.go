package holder

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// adopts is false because macOS has no subreaper: orphans go to launchd.
const adopts = false

const stoppedState, zombieState = 4, 5 // SSTOP, SZOMB

func executable() (string, error) { return os.Executable() }

func adopt(*syscall.SysProcAttr) error { return nil }

func table() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := make([]process, len(rows))
	for i := range rows {
		all[i] = fromKernel(&rows[i])
	}
	return all
}

func inspect(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromKernel(row), true
}

func fromKernel(row *unix.KinfoProc) process {
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		pid: pid, parent: int(row.Eproc.Ppid), group: int(row.Eproc.Pgid), session: session,
		birth: row.Proc.P_starttime.Nano(), zombie: row.Proc.P_stat == zombieState, stopped: row.Proc.P_stat == stoppedState,
	}
}

func environment(pid int) []byte {
	argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid)
	return argsAndEnv
}
