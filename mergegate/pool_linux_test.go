package mergegate_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
)

func TestAFullDiskShrinksThePoolBeforeItFailsACheck(t *testing.T) {
	y := newPoolFixture(t, `head -c 3000000 /dev/zero >built.log && touch $TOP/in$N && await in1 in2 in3`)
	y.top("mkdir gate")
	if err := syscall.Mount("none", y.Top+"/gate", "tmpfs", 0, "size=12m"); err != nil {
		t.Skipf("can't mount a small disk: %v", err)
	}
	t.Cleanup(func() { Equal(t, "unmounting", syscall.Unmount(y.Top+"/gate", syscall.MNT_DETACH), nil) })
	y.ends(mergegate.Pass, y.begin("1", mergegate.Awaited), y.begin("2", mergegate.Awaited), y.begin("3", mergegate.Awaited))
	Equal(t, "worktrees", y.pool().Worktrees, 3)

	y.checks(`head -c 9000000 /dev/zero >built.log`)
	y.ends(mergegate.Pass, y.begin("4", mergegate.Awaited), y.begin("5", mergegate.Awaited))
	Equal(t, "worktrees", y.pool().Worktrees, 1)
	Equal(t, "remembered", len(y.pool().Exclusive), 0)

	y.checks(`head -c 13000000 /dev/zero >built.log`)
	y.ends(mergegate.Fail, y.begin("6", mergegate.Awaited))
}

func TestABackgroundCheckRunsAtLowPriorityUntilItIsAwaited(t *testing.T) {
	y := newPoolFixture(t, `echo $$ >$TOP/pid; mv $TOP/pid $TOP/in; await go`)
	j := y.begin("1", mergegate.Background)
	y.awaitFile("in")
	pid := 0
	Must(fmt.Sscan(y.top("cat in"), &pid))(t)
	nice := func(pid int) int { return 20 - Must(syscall.Getpriority(syscall.PRIO_PROCESS, pid))(t) }
	ioLevel := func() uintptr {
		level, _, _ := syscall.Syscall(syscall.SYS_IOPRIO_GET, 1, uintptr(pid), 0)
		return level & 7
	}
	session := func(nice string) bool {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/autogroup", pid))
		return err != nil || strings.HasSuffix(string(text), "nice "+nice+"\n")
	}
	Equal(t, "nice", nice(pid), min(nice(os.Getpid())+10, 19))
	Equal(t, "I/O level", ioLevel(), 7)
	y.until("the session to be lowered", func() bool { return session("10") })

	follower := y.begin("1", mergegate.Awaited)
	y.until("the priority to be raised", func() bool {
		return session("0") && ioLevel() != 7 && (os.Getuid() != 0 || nice(pid) == nice(os.Getpid()))
	})
	y.top("touch go")
	y.ends(mergegate.Pass, j, follower)
}
