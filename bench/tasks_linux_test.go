package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"sluice/testkit/rig"
)

// fifo is a named pipe on which agents say where they are.
func fifo(b *testing.B, r *rig.Rig) (path string, lines *bufio.Reader, writer io.Closer) {
	path = filepath.Join(r.Root, "fifo")
	check(b, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(b, err)
	writer, err = os.OpenFile(path, os.O_WRONLY, 0)
	check(b, err)
	b.Cleanup(func() { reader.Close(); writer.Close(); os.Remove(path) })
	return path, bufio.NewReader(reader), writer
}

func line(b *testing.B, lines *bufio.Reader) time.Time {
	_, err := lines.ReadString('\n')
	check(b, err)
	return time.Now()
}

func BenchmarkEditToVerdict(b *testing.B) {
	r := largeRig(b, 20_000)
	stray := filepath.Join(r.Show(startTask(r, 0, work(b, "echo")...)).Worktree, "part1/folder50/file1000.txt")
	screen := r.Terminal(cols, rows)
	screen.WaitFor(ready)
	original := r.Read(stray)
	s := &side{client: screen.Process(), server: r.Supervisor()}
	var times, spent []time.Duration
	for range 7 {
		time.Sleep(2 * time.Second)
		before, began := s.cpu(), time.Now()
		r.Write(stray, "edited\n")
		screen.WaitFor("outside its owned paths")
		times, spent = append(times, time.Since(began)), append(spent, s.cpu()-before)
		r.Write(stray, original)
		screen.WaitGone("outside its owned paths")
	}
	report(b, "ms", milliseconds(times), 1000, "with %.0f ms of CPU; slowest %v", milliseconds(spent), slices.Max(times).Round(time.Millisecond))
}

func BenchmarkNewTask(b *testing.B) {
	r := largeRig(b, 20_000)
	path, lines, _ := fifo(b, r)
	var ours, theirs []time.Duration
	pause := func() time.Time {
		syscall.Sync()
		time.Sleep(time.Second)
		return time.Now()
	}
	for n := range 5 {
		began := pause()
		r.Git("worktree", "add", "-q", filepath.Join(r.Root, fmt.Sprint("plain", n)))
		theirs = append(theirs, time.Since(began))

		began, running := pause(), make(chan time.Time)
		go func() { running <- line(b, lines) }()
		startTask(r, n, "sh", "-c", `echo >"$0"; read -r _`, path)
		ours = append(ours, (<-running).Sub(began))
	}
	report(b, "×git", milliseconds(ours)/milliseconds(theirs), 1.2, "median %.0f ms, git worktree add %.0f ms", milliseconds(ours), milliseconds(theirs))
}

func BenchmarkFirstFrame(b *testing.B) {
	r := newRig(b)
	for n := range 4 {
		startTask(r, n, work(b, "echo")...)
	}
	var times []time.Duration
	for range 15 {
		time.Sleep(200 * time.Millisecond)
		began := time.Now()
		s := attach(b, r.Command("sluice"))
		s.await(ready)
		times = append(times, time.Since(began))
		s.press("q")
	}
	report(b, "ms", milliseconds(times), 100, "to the first text of an agent; slowest %v", slices.Max(times).Round(time.Millisecond))
}

// stubborn reports TERM and then ignores it, as do its detached children. All of
// them hold the fifo open, so its end is the end of the tree.
const stubborn = `exec 3>"$0"; trap '' TERM HUP; (setsid sleep 600 &); sleep 600 &
trap 'echo >&3' TERM; echo >&3; while :; do wait; done`

// BenchmarkStop presses x while another pane floods and a gate's check spins.
func BenchmarkStop(b *testing.B) {
	var signalled, gone []time.Duration
	r := newRig(b)
	r.Link("setsid")
	r.Write("sluice.toml", "[[check]]\nname = 'slow'\nrun = 'touch \"$HOME/checking\"; while :; do :; done'\n")
	r.Commit("Add a check")
	path, lines, writer := fifo(b, r)
	victim := startTask(r, 0, "sh", "-c", stubborn, path)
	startTask(r, 1, "sh", "-c", "yes "+ready)
	r.Write(filepath.Join(r.Show(startTask(r, 2, work(b, "echo")...)).Worktree, "part2/new"), "work\n")
	gate := r.Command("sluice", "gate", "task2")
	check(b, gate.Start())
	defer func() { _ = gate.Process.Kill(); _ = gate.Wait() }()
	r.Eventually("the check to run", func() bool { return r.Exists(filepath.Join(r.Home, "checking")) })
	s := attach(b, r.Command("sluice"))
	s.await(ready)
	go s.watch(time.Hour)

	for range 5 {
		line(b, lines)
		writer.Close()
		time.Sleep(500 * time.Millisecond)
		began := time.Now()
		s.press("x")
		signalled = append(signalled, line(b, lines).Sub(began))
		_, _ = io.Copy(io.Discard, lines)
		gone = append(gone, time.Since(began))

		var err error
		writer, err = os.OpenFile(path, os.O_WRONLY, 0)
		check(b, err)
		r.Wait(victim, "stopped")
		r.Must("resume", victim)
	}
	writer.Close()
	report(b, "ms-to-signal", milliseconds(signalled), 100, "slowest %v", slices.Max(signalled).Round(time.Millisecond))
	report(b, "ms-to-gone", milliseconds(gone), 1500, "slowest %v", slices.Max(gone).Round(time.Millisecond))
}
