package holder

import (
	"slices"

	"golang.org/x/sys/unix"
)

// firstX32Call is where the numbers of amd64's ABI with 32-bit pointers begin. Those from lastX32Call on are no calls.
const firstX32Call, lastX32Call = 1 << 30, 1 << 31

// filterFor sends these calls to the watcher, and every call of a 32-bit program.
func filterFor(calls []uint32, probes bool) []unix.SockFilter {
	const load, answer, jump = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K, unix.BPF_JMP | unix.BPF_K
	const ifEqual, ifAnyBit, ifAtLeast = jump | unix.BPF_JEQ, jump | unix.BPF_JSET, jump | unix.BPF_JGE
	const callAt, archAt, argumentsAt = 0, 4, 16
	allow := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}
	notify := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}
	only := func(at uint32, values []uint32) []unix.SockFilter {
		part := []unix.SockFilter{{Code: load, K: at}}
		for i, value := range values {
			part = append(part, unix.SockFilter{Code: ifEqual, K: value, Jt: uint8(len(values) - i)})
		}
		return append(part, allow, notify)
	}
	inCall := func(number uint32, part ...unix.SockFilter) []unix.SockFilter {
		if !slices.Contains(calls, number) {
			return nil
		}
		return append([]unix.SockFilter{{Code: load, K: callAt}, {Code: ifEqual, K: number, Jf: uint8(len(part))}}, part...)
	}
	skip := func(number, argument, flags uint32) []unix.SockFilter {
		return inCall(number, unix.SockFilter{Code: load, K: argumentsAt + 8*argument}, unix.SockFilter{Code: ifAnyBit, K: flags, Jf: 1}, allow)
	}
	filter := []unix.SockFilter{
		{Code: load, K: archAt},
		{Code: ifEqual, K: auditArch, Jf: 3},
		{Code: load, K: callAt},
		{Code: ifAtLeast, K: lastX32Call, Jt: 2},
		{Code: ifAtLeast, K: firstX32Call, Jf: 1},
		notify,
	}
	if !probes {
		filter = append(filter, skip(unix.SYS_OPENAT, 2, opensNoData)...)
	}
	for number, argument := range signalArguments() {
		filter = append(filter, inCall(number, only(argumentsAt+8*argument, sentSignals())...)...)
	}
	return slices.Concat(filter,
		skip(statAt, 3, unix.AT_EMPTY_PATH), skip(unix.SYS_STATX, 2, unix.AT_EMPTY_PATH), // of a file that is open already
		inCall(unix.SYS_RT_SIGACTION, only(argumentsAt, append(unaskedSignals(), sentSignals()...))...),
		inCall(unix.SYS_FCNTL, only(argumentsAt+8, []uint32{
			unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW,
		})...),
		only(callAt, calls),
	)
}
