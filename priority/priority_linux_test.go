package priority

import (
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func niceOf(t *testing.T, id int) int {
	raw, err := unix.Getpriority(unix.PRIO_PROCESS, id)
	if err != nil {
		t.Error(err)
	}
	return 20 - raw
}

func TestOnlyTheWorkIsLowered(t *testing.T) {
	own := niceOf(t, unix.Getpid())
	if own >= low {
		t.Skip("the test already has a low priority")
	}
	cmd := exec.Command("sleep", "60")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	LowerSession(cmd.Process.Pid)
	var thread int
	RunLow("work", func() { thread = niceOf(t, unix.Gettid()) })
	if session, main := niceOf(t, cmd.Process.Pid), niceOf(t, unix.Getpid()); session != low || thread != low || main != own {
		t.Errorf("the session has %d, the thread %d, and this process %d", session, thread, main)
	}
}
