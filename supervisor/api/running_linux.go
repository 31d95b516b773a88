package api

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sluice/session/holder"
	"sluice/worktree"
)

// scanProcesses finds supervisors that have no claim: it was deleted or couldn't
// be written, or their version makes none. The proof is a process of this user's
// that runs the supervise command in this repository and has a journal open.
func scanProcesses(repo *worktree.Repo) []Running {
	var found []Running
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		proc := "/proc/" + entry.Name()
		if info, err := entry.Info(); err != nil || !owned(info) {
			continue
		}
		command, _ := os.ReadFile(proc + "/cmdline")
		if _, args, _ := strings.Cut(string(command), "\x00"); args != SuperviseCommand+"\x00" || !runsIn(proc, repo) {
			continue
		}
		if home := openJournal(proc); home != "" {
			found = append(found, Running{Pid: pid, Home: home})
		}
	}
	// Between fork and exec, a supervisor's child looks just like it.
	return slices.DeleteFunc(slices.Clone(found), func(r Running) bool {
		above := holder.Ancestors(r.Pid)
		return len(above) == 0 || slices.ContainsFunc(found, func(parent Running) bool { return parent.Pid == above[0] })
	})
}

func runsIn(proc string, repo *worktree.Repo) bool {
	dir, _ := os.Readlink(proc + "/cwd")
	// In another container, the same path is another directory.
	theirs, _ := os.Stat(proc + "/cwd")
	ours, _ := os.Stat(dir)
	if !os.SameFile(theirs, ours) {
		return false
	}
	there := worktree.Find(dir)
	return there != nil && there.CommonDir == repo.CommonDir
}

// openJournal returns the state directory whose journal a process has open, even if it was deleted.
func openJournal(proc string) Home {
	descriptors, _ := filepath.Glob(proc + "/fd/*")
	for _, descriptor := range descriptors {
		path, _ := os.Readlink(descriptor)
		if dir, ok := strings.CutSuffix(strings.TrimSuffix(path, " (deleted)"), "/journal.jsonl"); ok {
			return Home(dir)
		}
	}
	return ""
}
