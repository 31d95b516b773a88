package e2e

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// reportWaits reports the median and the longest of some waits.
func reportWaits(b *testing.B, name string, waits []time.Duration) {
	slices.Sort(waits)
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "ms-"+name)
	b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "ms-"+name+"-max")
	b.ReportMetric(0, "ns/op")
}

// From starting the program until four panes show their agents' output.
func BenchmarkFirstFrame(b *testing.B) {
	r := rig.New(b)
	greeters(r, "one", "two", "three", "four")
	var waits []time.Duration
	for b.Loop() {
		start := time.Now()
		d := r.Terminal(130, 40)
		d.WaitFor("hello from one", "hello from two", "hello from three", "hello from four")
		waits = append(waits, time.Since(start))
		d.Press("q")
		d.Exit()
	}
	reportWaits(b, "first-frame", waits)
}

// From x until the agent has a signal, and until its whole tree is gone, while
// a gate runs. The tree ignores signals, and holds a pipe that closes with it.
func BenchmarkStopKey(b *testing.B) {
	r := rig.New(b)
	r.Link("setsid")
	pipe := filepath.Join(r.Root, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		b.Fatal(err)
	}
	r.Write("sluice.toml", "[[check]]\nname = \"slow\"\nrun = \"touch "+pipe+".gate; while echo checking; do sleep 0.01; done\"\n")
	r.Commit("Plan")
	r.Program("stubborn", "exec 3>"+pipe+"\n"+stubborn+"\ntrap 'printf s >&3' TERM HUP INT\nprintf r >&3\nwhile :; do wait; done")
	r.Must("new", "wild", "--yes", "--", "stubborn")
	r.Must("new", "gated", "--", "sh", "-c", "echo work >work.txt")
	r.Wait("gated", fleet.Stopped)
	r.Terminal(80, 24, "gate", "gated")
	r.Eventually("the check to run", func() bool { return r.Exists(pipe + ".gate") })
	d := r.Terminal(130, 40)

	var signalled, gone []time.Duration
	for b.Loop() {
		tree, err := os.Open(pipe)
		if err != nil {
			b.Fatal(err)
		}
		next := func(want string) {
			if got, _ := io.ReadAll(io.LimitReader(tree, 1)); string(got) != want {
				b.Fatalf("the agent did not write %q", want)
			}
		}
		next("r")
		d.WaitFor("● working")
		start := time.Now()
		d.Press("x")
		next("s")
		signalled = append(signalled, time.Since(start))
		_, _ = io.Copy(io.Discard, tree)
		gone = append(gone, time.Since(start))
		tree.Close()
		d.WaitFor("Stopped wild")
		d.Press("r")
	}
	reportWaits(b, "signal", signalled)
	reportWaits(b, "gone", gone)
}
