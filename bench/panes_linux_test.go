package bench

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/session/terminal"
)

var soak = flag.Duration("soak", 0, "run the memory benchmark in real time for this long, such as 1h; -v logs each minute")

func BenchmarkIdle(b *testing.B) {
	r := largeRig(b, 20_000)
	s := sluice(b, r, slices.Repeat([]string{"echo"}, 5)...)
	awaitSpare(r)
	s.watch(15 * time.Second) // until the agents count as idle
	before := s.spawned()
	percent, drawn := s.load(30 * time.Second)
	report(b, "%core", percent, 0.5, "%d bytes drawn in 30 s; started a process: %v", drawn, s.spawned() != before)
}

func BenchmarkEcho(b *testing.B) {
	s, t := sluice(b, newRig(b), "echo"), tmux(b, "echo")
	var ours, theirs []time.Duration
	for n := range 300 {
		ours, theirs = append(ours, s.echo(n)), append(theirs, t.echo(n))
	}
	report(b, "×tmux", milliseconds(ours)/milliseconds(theirs), 4, "median %.2f ms, tmux %.2f ms", milliseconds(ours), milliseconds(theirs))
}

func BenchmarkFourPanes(b *testing.B) {
	for _, name := range []string{"redraw", "repaint"} {
		b.Run(name, func(b *testing.B) {
			const seconds = 10
			works := slices.Repeat([]string{name}, 4)
			s, t := sluice(b, newRig(b), works...), tmux(b, works...)
			var theirs float64
			var theirBytes int64
			var both sync.WaitGroup
			both.Go(func() { theirs, theirBytes = t.load(seconds * time.Second) })
			ours, ourBytes := s.load(seconds * time.Second)
			both.Wait()
			report(b, "×tmux", ours/theirs, 1.5, "%.1f%% of a core and %d KB/s drawn, tmux %.1f%% and %d KB/s",
				ours, ourBytes/seconds/1000, theirs, theirBytes/seconds/1000)
		})
	}
}

func BenchmarkFlood(b *testing.B) {
	sides := []*side{sluice(b, newRig(b), "log"), tmux(b, "log")}
	var took, spent [2][]time.Duration
	for round := range 3 {
		for i, s := range sides {
			s.watch(time.Second)
			before, began := s.cpu(), time.Now()
			s.press(fmt.Sprintln(50_000_000/len(logLine(0)), 0, round, "\r"))
			s.await(fmt.Sprint(done, round))
			took[i], spent[i] = append(took[i], time.Since(began)), append(spent[i], s.cpu()-before)
		}
	}
	report(b, "×tmux", milliseconds(took[0])/milliseconds(took[1]), 1.5, "50 MB in %.0f ms with %.0f ms of CPU, tmux %.0f ms with %.0f ms",
		milliseconds(took[0]), milliseconds(spent[0]), milliseconds(took[1]), milliseconds(spent[1]))
}

// BenchmarkMemory fills five histories, and then gives each agent an hour's
// output at 100 lines a second: as fast as it goes, or with -soak in real time.
func BenchmarkMemory(b *testing.B) {
	r := largeRig(b, 20_000)
	s := sluice(b, r, slices.Repeat([]string{"log"}, 5)...)
	awaitSpare(r)
	var sizes []float64
	measure := func(lines int, over time.Duration) {
		part := len(sizes)
		for n := range 5 {
			r.Must("send", taskName(n), fmt.Sprint(lines, int64(over), part))
		}
		s.watch(over)
		for n := range 5 {
			for !strings.Contains(r.Must("screen", taskName(n)), fmt.Sprint(done, part)) {
				s.watch(250 * time.Millisecond)
			}
		}
		sizes = append(sizes, s.mebibytes())
	}
	measure(terminal.HistoryLimit+1000, 0)
	if *soak == 0 {
		for range 6 {
			measure(60_000, 0)
		}
	}
	for minute := range int(soak.Minutes()) {
		measure(6000, time.Minute)
		b.Logf("minute %d: %.1f MiB", minute+1, sizes[len(sizes)-1])
	}
	report(b, "MiB", slices.Max(sizes), 100, "PSS with full history, then as output goes on: %.0f", sizes)
	early, late := sizes[:len(sizes)/2+1], sizes[len(sizes)/2:]
	report(b, "×early", slices.Max(late)/slices.Max(early), 1.1, "the peak of the second half against that of the first")
}

// BenchmarkFiftyAgents has agents that print ten lines a second.
func BenchmarkFiftyAgents(b *testing.B) {
	var percent, size, echo [2]float64
	for i, agents := range []int{5, 50} {
		b.Run(fmt.Sprint(agents), func(b *testing.B) {
			s := sluice(b, newRig(b), append([]string{"echo"}, slices.Repeat([]string{"trickle"}, agents)...)...)
			percent[i], _ = s.load(10 * time.Second)
			var times []time.Duration
			for n := range 100 {
				times = append(times, s.echo(n))
			}
			size[i], echo[i] = s.mebibytes(), milliseconds(times)
			b.Logf("%.1f%% of a core, %.0f MiB, echo %.2f ms", percent[i], size[i], echo[i])
			if i > 0 {
				report(b, "×five", max(percent[1]/percent[0], size[1]/size[0]), 10, "CPU or PSS, whichever grew more")
				report(b, "×five-echo", echo[1]/echo[0], 2, "the median of 100 keys")
			}
		})
	}
}
