package holder

import (
	"fmt"
	"os"
	"path/filepath"
)

// Survivor is a process that outlasted the end of its tree, and still runs.
type Survivor struct {
	Pid int
	Dir string // where its tree's command was started
}

// noteSurvivors writes a file for each, since it may outlast the caller too, and counts them.
func (j job) noteSurvivors(left []process) int {
	if j.Survivors != "" && len(left) > 0 {
		_ = os.Mkdir(j.Survivors, 0o700) // without the files, Exit still counts them
		for _, p := range left {
			_ = os.WriteFile(filepath.Join(j.Survivors, fmt.Sprintf("%d-%d", p.pid, p.birth)), []byte(j.Dir), 0o600)
		}
	}
	return len(left)
}

// Survivors reads a Launcher's directory of them, and forgets those that have ended since.
func Survivors(dir string) (running []Survivor) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var noted process
		_, _ = fmt.Sscanf(entry.Name(), "%d-%d", &noted.pid, &noted.birth)
		file := filepath.Join(dir, entry.Name())
		if p, ok := inspect(noted.pid); !ok || p.zombie || p.birth != noted.birth {
			_ = os.Remove(file)
			continue
		}
		started, _ := os.ReadFile(file)
		running = append(running, Survivor{noted.pid, string(started)})
	}
	return running
}
