package session

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"

	"sluice/session/holder"
	"sluice/session/spool"
	"sluice/session/terminal"
)

func TestMain(m *testing.M) {
	holder.Main()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, screen *terminal.Screen, text string) {
	t.Helper()
	wake, deadline := make(chan struct{}, 1), time.After(time.Minute)
	defer screen.View(terminal.DefaultSize, wake).Close()
	for !strings.Contains(screen.Text(), text) {
		select {
		case <-wake:
		case <-deadline:
			t.Fatalf("never showed %q:\n%s", text, screen.Text())
		}
	}
}

func shell(script string, env ...string) holder.Command {
	return holder.Command{Argv: []string{"sh", "-c", script}, Env: append(env, "PATH=/usr/bin:/bin")}
}

func run(t *testing.T, pane *Pane, script string, env ...string) *Process {
	t.Helper()
	process, err := pane.Run(holder.Launcher{}, shell(script, env...), nil)
	check(t, err)
	t.Cleanup(func() { process.Stop(); process.Wait() })
	return process
}

func TestProgramsFollowOneAnotherOnOneScreen(t *testing.T) {
	t.Parallel()
	pane := NewPane()
	if exit := run(t, pane, `printf 'setup\033[?2004h\033[31m\033]2;cut off'; exit 3`).Wait(); exit.Code != 3 {
		t.Errorf("exit = %v", exit)
	}
	pane.Print("a notice \x1b[2J")
	if _, err := pane.Run(holder.Launcher{}, holder.Command{Argv: []string{"missing"}}, nil); !errors.Is(err, holder.ErrNotFound) {
		t.Errorf("a missing program: %v", err)
	}
	run(t, pane, `echo $TERM $TERM_PROGRAM$TMUX $(stty size </dev/tty)`, "TERM=screen", "TERM_PROGRAM=ghostty", "TMUX=x").Wait()

	want := []string{"setup", "\x1b[0;2ma notice ^[[2J\x1b[m", "xterm-256color 40 120"}
	if got := pane.History(); !slices.Equal(got, want) || pane.BracketedPaste() || pane.LastOutput().IsZero() {
		t.Errorf("history %q, paste mode %v, last output %v", got, pane.BracketedPaste(), pane.LastOutput())
	}
	if _, err := pane.Write([]byte("x")); !errors.Is(err, ErrNotRunning) {
		t.Errorf("writing to an empty pane: %v", err)
	}
}

func TestAStoppedProgramKeepsTheScreenThatItWipesOnLeaving(t *testing.T) {
	t.Parallel()
	pane := NewPane()
	process := run(t, pane, `trap 'printf "\033[2J\033[?1049lbye"; exit' TERM; printf '\033[?1049hwork in progress'; while read -r _; do :; done`)
	await(t, pane.Screen, "work in progress")
	process.Stop()
	process.Wait()
	if got := pane.History(); pane.Text() != "work in progress\n" || got[0] != "bye" {
		t.Errorf("screen %q, history %q", pane.Text(), got)
	}
}

func TestQueriesAreAnsweredAndSignalsPassedOn(t *testing.T) {
	t.Parallel()
	pane := NewPane()
	var title string
	process, err := pane.Run(holder.Launcher{}, shell(`stty raw -echo; printf '\033]0;✳ idle\007\033[5n'; head -c 4 | tr '\033' E`), func(_ int, payload string) { title = payload })
	check(t, err)
	process.Wait()
	if pane.Text() != "E[0n\n" || title != "✳ idle" {
		t.Errorf("screen %q, title %q", pane.Text(), title)
	}
}

func TestAMegabytePasteWaitsForAFrozenProgramAndArrivesWhole(t *testing.T) {
	t.Parallel()
	pane, file := NewPane(), filepath.Join(t.TempDir(), "typed")
	process := run(t, pane, `stty raw -echo; printf '\033[?2004hready'; head -c 1048589 >"$FILE"`, "FILE="+file)
	await(t, pane.Screen, "ready")
	paste := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(paste)

	process.Freeze()
	check(t, pane.Input(terminal.Input{Kind: terminal.Paste, Text: paste}))
	if _, err := pane.Write(make([]byte, 17<<20)); !errors.Is(err, spool.ErrFull) {
		t.Errorf("past the limit: %v", err)
	}
	check(t, pane.Input(terminal.Input{Key: uv.Key{Code: uv.KeyEnter}}))
	process.Thaw()
	process.Wait()
	if got, _ := os.ReadFile(file); !bytes.Equal(got, slices.Concat([]byte("\x1b[200~"), paste, []byte("\x1b[201~\r"))) {
		t.Errorf("%d bytes arrived, and not the right ones", len(got))
	}
}

func TestStopMeansStopWhileAProgramFloodsItsPaneWithQueries(t *testing.T) {
	t.Parallel()
	pane := NewPane()
	process := run(t, pane, `stty raw -echo; yes "$(printf 'flood\033[6n\r')"`)
	await(t, pane.Screen, "flood")
	process.Stop()
	if exit := process.Wait(); exit.Signal == 0 {
		t.Errorf("exit = %v", exit)
	}
}

func TestThePtyFollowsTheViewThatTypedLast(t *testing.T) {
	t.Parallel()
	pane := NewPane()
	run(t, pane, `while read -r _; do stty size; done`)
	small, large := terminal.Size{Cols: 60, Rows: 12}, terminal.Size{Cols: 150, Rows: 45}
	a, b := pane.View(nil), pane.View(nil)
	enter := terminal.Input{Key: uv.Key{Code: uv.KeyEnter}}
	for i, step := range []struct {
		do   func()
		want terminal.Size
	}{
		{func() {}, terminal.DefaultSize},
		{func() { a.Show(small) }, small},
		{func() { b.Show(large) }, large},
		{func() { check(t, a.Input(enter)); await(t, pane.Screen, "12 60") }, small},
		{func() { check(t, b.Input(terminal.Input{Kind: terminal.Focus})); b.Show(terminal.DefaultSize) }, small},
		{func() { b.Show(large); check(t, b.Input(enter)); await(t, pane.Screen, "45 150") }, large},
		{b.Close, small},
		{a.Close, small},
	} {
		if step.do(); pane.Size() != step.want {
			t.Fatalf("step %d: size %v, want %v", i, pane.Size(), step.want)
		}
	}
}
