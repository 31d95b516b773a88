package holder

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// adopts says that orphans become the holder's children.
const adopts = true

// executable still names the running binary after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adopt(command *syscall.SysProcAttr) error {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps, which would say "exe"
	command.Pdeathsig = syscall.SIGKILL
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func table() []process {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	var all []process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, ok := inspect(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func inspect(pid int) (process, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name in parentheses may itself hold spaces and parentheses.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 22 {
		return process{}, false
	}
	p := process{pid: pid, zombie: fields[0] == "Z", stopped: strings.EqualFold(fields[0], "T")}
	p.parent, _ = strconv.Atoi(fields[1])
	p.group, _ = strconv.Atoi(fields[2])
	p.session, _ = strconv.Atoi(fields[3])
	p.birth, _ = strconv.ParseInt(fields[19], 10, 64)
	const tick = 10 * time.Millisecond // USER_HZ
	for _, field := range fields[11:15] {
		ticks, _ := strconv.Atoi(field)
		p.cpu += time.Duration(ticks) * tick
	}
	pages, _ := strconv.ParseInt(fields[21], 10, 64)
	p.memory, p.runnable = pages*int64(os.Getpagesize()), fields[0] == "R"
	return p, true
}

func environment(pid int) []byte {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return env
}
