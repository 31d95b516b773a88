package e2e

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"sluice/supervisor/fleet"
)

// withoutLandlock has the programs that this goroutine starts from now on meet a kernel without Landlock, as in some containers.
func withoutLandlock(t *testing.T) {
	runtime.LockOSThread() // the thread ends with the test
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Skip(err)
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Skip(errno)
	}
}

func TestWithNoUsableSandboxSluiceSaysSoAndWorks(t *testing.T) {
	r := sandboxRig(t, "")
	withoutLandlock(t)
	const reason = "has no Landlock"
	contains(t, r.Must("doctor"), reason)
	contains(t, r.Must("up", "--dry-run"), reason)
	contains(t, r.Must("new", "job", "--goal", "Work", "--yes", "--", "sh", "-c", "echo new >new"), reason)
	r.Wait("job", fleet.Stopped)
	contains(t, r.Must("new", "other", "--", "true"), reason) // with nothing to approve, there is no summary
	r.Must("merge", "job", "--yes")
}
