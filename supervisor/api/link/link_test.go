package link

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"

	"sluice/session"
	"sluice/session/holder"
	"sluice/session/terminal"
)

func TestMain(m *testing.M) {
	holder.Main()
	m.Run()
}

var room = terminal.Size{Cols: 60, Rows: 12}

type fleet struct {
	t      *testing.T
	panes  sync.Map
	typed  sync.Map
	colors chan terminal.Colors
}

func (f *fleet) Pane(task string) *session.Pane {
	found, _ := f.panes.Load(task)
	pane, _ := found.(*session.Pane)
	return pane
}

func (f *fleet) Typed(task string)           { f.typed.Store(task, true) }
func (f *fleet) SetColors(c terminal.Colors) { f.colors <- c }

func (f *fleet) run(task, script string) *session.Process {
	f.t.Helper()
	pane := session.NewPane()
	process, err := pane.Run(holder.Launcher{}, holder.Command{Argv: []string{"sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin"}}, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { process.Stop(); process.Wait() })
	f.panes.Store(task, pane)
	return process
}

type dashboard struct {
	*Client
	t       *testing.T
	screens map[string]*vt.Emulator
	batches int
}

// attach connects through a pipe without a buffer: the slowest of connections.
func (f *fleet) attach(tasks ...string) *dashboard {
	ours, theirs := net.Pipe()
	_ = ours.SetDeadline(time.Now().Add(time.Minute))
	var serving sync.WaitGroup
	serving.Go(func() { Serve(f.t.Context(), theirs, f) })
	f.t.Cleanup(serving.Wait)
	d := &dashboard{Client: NewClient(ours), t: f.t, screens: map[string]*vt.Emulator{}}
	var shown []Shown
	for _, task := range tasks {
		shown = append(shown, Shown{task, room})
	}
	d.Show(shown)
	return d
}

func (d *dashboard) await(task, text string) {
	d.t.Helper()
	for d.screens[task] == nil || !strings.Contains(d.screens[task].String(), text) {
		updates, err := d.Next()
		if err != nil {
			d.t.Fatalf("%s never showed %q: %v", task, text, err)
		}
		d.batches++
		for _, u := range updates {
			if u.Frame.Full {
				d.screens[u.Task] = vt.NewEmulator(room.Cols, room.Rows)
			}
			for _, span := range u.Frame.Spans {
				fmt.Fprintf(d.screens[u.Task], "\x1b[%d;%dH%s", span.Y+1, span.X+1, span.Text)
			}
		}
	}
}

func (d *dashboard) keys(task, text string) {
	d.t.Helper()
	for _, r := range text {
		if err := d.Input(task, terminal.Input{Key: uv.Key{Code: r}}); err != nil {
			d.t.Fatal(err)
		}
	}
}

func TestKeysArriveInOrderAndOnlyVisiblePanesAreSent(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, colors: make(chan terminal.Colors, 1)}
	f.run("api", `read -r line; echo "got $line at $(stty size)"`)
	hidden := f.run("hidden", `read -r line; echo "got $line"`)
	d := f.attach("api")
	d.keys("hidden", "unseen\r")
	hidden.Wait()
	d.keys("api", "the quick brown fox\r")
	d.await("api", "got the quick brown fox at 12 60")
	if _, typed := f.typed.Load("hidden"); !typed || d.screens["hidden"] != nil {
		t.Errorf("typing was reported: %v; frames came for %v", typed, d.screens)
	}
	d.Show([]Shown{{"hidden", room}})
	d.await("hidden", "got unseen")

	d.SetColors(terminal.Colors{}) // all zeros, which gob likes to leave out
	<-f.colors
	if err := d.Input("api", terminal.Input{Kind: terminal.Paste, Text: make([]byte, pasteLimit+1)}); err == nil {
		t.Error("a paste over the limit was taken")
	}
}

func TestAFrozenClientLosesFramesAndSlowsNobody(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t}
	flood := f.run("flood", `read -r _; seq 100000; echo finished`)
	frozen, live := f.attach("flood"), f.attach("flood")
	frozen.await("flood", "")
	frozen.keys("flood", "\r")
	live.await("flood", "finished")
	flood.Wait()
	if frozen.await("flood", "finished"); frozen.batches > 3 {
		t.Errorf("the frozen client was sent %d batches", frozen.batches)
	}
}

func TestAViewFollowsItsTaskToANewPane(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t}
	f.run("other", "echo here")
	d := f.attach("api", "other")
	d.await("other", "here")
	f.run("api", "echo first")
	d.await("api", "first")
	old := f.Pane("api")
	f.run("api", "echo second")
	old.Close()
	d.await("api", "second")
}

// panicking fails from its second lookup on. The first is the one for Show.
type panicking struct {
	fleet
	lookups atomic.Int32
}

func (p *panicking) Pane(string) *session.Pane {
	if p.lookups.Add(1) > 1 {
		panic("a bug")
	}
	return nil
}

func TestAPanicWhileSendingClosesTheLink(t *testing.T) {
	ours, theirs := net.Pipe()
	_ = ours.SetDeadline(time.Now().Add(time.Minute))
	var serving sync.WaitGroup
	serving.Go(func() { Serve(t.Context(), theirs, new(panicking)) })
	t.Cleanup(serving.Wait)
	client := NewClient(ours)
	client.Show([]Shown{{"api", room}})
	if _, err := client.Next(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want the end of the connection", err)
	}
}
