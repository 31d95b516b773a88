package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// findWriter describes a git that works under dir, or a process that has one of the files open for writing, or returns "".
func findWriter(dir string, files map[string]bool) string {
	// Each line is a field: p a process, R its parent, c its name, f a descriptor, a its access, n its path.
	out, _ := exec.Command("/usr/sbin/lsof", "-nPbw", "-u", strconv.Itoa(os.Getuid()), "-F", "pRcfan").Output()
	fields := map[byte]string{}
	for line := range strings.Lines(string(out)) {
		fields[line[0]] = strings.TrimSuffix(line[1:], "\n")
		switch path := fields['n']; {
		case line[0] != 'n':
		case files[path] && strings.ContainsAny(fields['a'], "wu"):
			return fmt.Sprintf("%s has %s open for writing", fields['c'], strings.TrimPrefix(path, dir+"/"))
		case fields['c'] == "git" && fields['f'] == "cwd" && strings.HasPrefix(path+"/", dir+"/") &&
			fields['R'] != strconv.Itoa(os.Getpid()):
			if command, _ := exec.Command("/bin/ps", "-o", "command=", "-p",
				fields['p']).Output(); !onlyReads(strings.Fields(string(command))) {
				return fmt.Sprintf("%.60s is running there", strings.TrimSpace(string(command)))
			}
		}
	}
	return ""
}
