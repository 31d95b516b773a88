package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// findWriter describes a git that works under dir, or a process that has one of the files open for writing, or returns "".
func findWriter(dir string, files map[string]bool) string {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, proc := range processes {
		cwd, err := os.Readlink(proc + "/cwd")
		if err != nil { // it is another user's, or has ended
			continue
		}
		name := readLine(proc + "/comm")
		if name == "git" && strings.HasPrefix(cwd+"/", dir+"/") && !isOurChild(proc) {
			if argv := strings.Split(strings.TrimSuffix(readLine(proc+"/cmdline"), "\x00"), "\x00"); !onlyReads(argv) {
				return fmt.Sprintf("%.60s is running there", strings.Join(argv, " "))
			}
		}
		if len(files) == 0 {
			continue
		}
		open, _ := os.ReadDir(proc + "/fd")
		for _, fd := range open {
			// The link's own mode says how the file was opened.
			if file, _ := os.Readlink(proc + "/fd/" + fd.Name()); files[file] {
				if info, err := fd.Info(); err == nil && info.Mode()&0o200 != 0 {
					return fmt.Sprintf("%s has %s open for writing", name, strings.TrimPrefix(file, dir+"/"))
				}
			}
		}
	}
	return ""
}

func isOurChild(proc string) bool {
	return strings.Contains(readLine(proc+"/status"), "\nPPid:\t"+strconv.Itoa(os.Getpid())+"\n")
}
