package holder

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// The background policy lowers CPU and I/O priority together. Children inherit it, and any process of the same user may lift it.
const prioDarwinProcess, prioDarwinBackground = 4, 0x1000

// lowerHolder does nothing, because only a process itself can lift a policy that it has set.
func lowerHolder() {}

func (t *Tree) lowerCommand() { t.setPolicy(prioDarwinBackground) }

func lengthenTimeSlice(int) {}

// RaisePriority undoes Command.LowPriority, and reports whether it could.
func (t *Tree) RaisePriority() (restored bool) { return t.setPolicy(0) }

func (t *Tree) setPolicy(policy int) (ok bool) {
	ok = true
	for _, p := range t.processes(table()) {
		if p.pid == t.holder.Process.Pid {
			continue
		}
		if err := unix.Setpriority(prioDarwinProcess, p.pid, policy); err != nil && !errors.Is(err, syscall.ESRCH) {
			ok = false
		}
	}
	return ok
}
