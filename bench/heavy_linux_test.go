package bench

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkHeavyWorktree times `sluice ls` from just after an agent has written a
// great deal, while Sluice is still reading it, and then `sluice stop`.
func BenchmarkHeavyWorktree(b *testing.B) {
	for name, write := range map[string]func(dir string) error{
		"1GB": func(dir string) error {
			file := filepath.Join(dir, "large")
			return errors.Join(os.WriteFile(file, nil, 0o644), os.Truncate(file, 1<<30))
		},
		"50000files": func(dir string) (err error) {
			for i := 0; i < 50_000 && err == nil; i++ {
				file := filepath.Join(dir, "new", largePath(i))
				err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, fmt.Append(nil, i), 0o644))
			}
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			task := startTask(r, 0, work(b, "echo")...)
			check(b, write(r.Show(task).Worktree))
			var times []time.Duration
			for range 20 {
				began := time.Now()
				r.Must("ls")
				times = append(times, time.Since(began))
				time.Sleep(200 * time.Millisecond)
			}
			report(b, "ls-ms", milliseconds(times), 200, "slowest %v", slices.Max(times).Round(time.Millisecond))

			stop := r.Command("sluice", "stop", task)
			output, err := stop.StdoutPipe()
			check(b, err)
			stop.Stderr = stop.Stdout
			began := time.Now()
			check(b, stop.Start())
			first, _ := bufio.NewReader(output).ReadString('\n')
			said := time.Since(began)
			check(b, stop.Wait())
			report(b, "stop-ms", milliseconds([]time.Duration{said}), 2000, "to %q; it returned after %v", strings.TrimSpace(first), time.Since(began).Round(time.Millisecond))
		})
	}
}
