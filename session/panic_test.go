package session

import (
	"log/slog"
	"testing"

	"sluice/session/holder"
	"sluice/session/terminal"
)

func TestAPanicInOnePanesEmulatorEndsNoProgram(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	neighbour := NewPane()
	waiting := run(t, neighbour, `read word; echo "got $word"`)

	// A screen with no cells panics on any text.
	broken := &Pane{Screen: new(terminal.Screen)}
	func() {
		defer func() {
			if recover() == nil {
				t.Fatal("this screen no longer panics, so the test needs another")
			}
		}()
		broken.Feed([]byte("text\n"))
	}()
	// It prints more than a pty holds, so it ends only if its output is still read.
	process, err := broken.Run(holder.Launcher{}, shell(`seq 20000; exit 3`), nil)
	check(t, err)
	if exit := process.Wait(); exit.Code != 3 {
		t.Errorf("the broken pane's program ended with %v", exit)
	}

	_, err = neighbour.Write([]byte("on\n"))
	check(t, err)
	await(t, neighbour.Screen, "got on")
	if exit := waiting.Wait(); !exit.Success() {
		t.Errorf("the neighbour ended with %v", exit)
	}
}
