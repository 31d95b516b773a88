package paint

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"sluice/fault"
	"sluice/safe"
)

// Wrapping is off so that the bottom right cell can't scroll the screen. The
// kitty flags are pushed inside the alternate screen, which has its own stack.
const (
	enter = ansi.SetModeAltScreenSaveCursor + ansi.ResetModeAutoWrap + ansi.HideCursor +
		ansi.SetModeBracketedPaste + ansi.SetModeFocusEvent + ansi.SetModeMouseButtonEvent + ansi.SetModeMouseExtSgr +
		ansi.SetModeUnicodeCore + ansi.SetModifyOtherKeys2 + "\x1b[>5u"
	leave = "\x1b[<u" + ansi.ResetModifyOtherKeys + ansi.ResetModeUnicodeCore +
		ansi.ResetModeMouseExtSgr + ansi.ResetModeMouseButtonEvent + ansi.ResetModeFocusEvent + ansi.ResetModeBracketedPaste +
		ansi.ResetStyle + "\x1b[0 q" + ansi.ShowCursor + ansi.SetModeAutoWrap + ansi.ResetModeAltScreenSaveCursor
)

// Terminal is the user's terminal, with the Canvas that paints on it.
type Terminal struct {
	*Canvas
	in, out *os.File
	scenes  chan *Scene
	send    func(tea.Msg)
	quit    func()
	// panicked is the first panic that guard caught.
	panicked atomic.Pointer[error]

	mode      sync.Mutex
	cooked    *term.State // nil unless we hold the terminal
	stopInput func() bool
}

// Open prepares to use the terminal on in and out. It changes nothing yet.
func Open(in, out *os.File, environ []string) (*Terminal, error) {
	if !term.IsTerminal(int(in.Fd())) || !term.IsTerminal(int(out.Fd())) {
		return nil, fault.Misuse(`The dashboard needs a terminal. In a script, use "sluice ls" and the other commands.`)
	}
	profile, env := max(colorprofile.Env(environ), colorprofile.ASCII), uv.Environ(environ)
	switch {
	case env.Getenv("NO_COLOR") != "":
		profile = colorprofile.ASCII
	case env.Getenv("TMUX") != "", strings.HasPrefix(env.Getenv("TERM"), "tmux"):
		// tmux takes any colour and fits it to the terminal outside.
		profile = colorprofile.TrueColor
	}
	canvas := NewCanvas(out, profile)
	canvas.hidden = true
	return &Terminal{Canvas: canvas, in: in, out: out, scenes: make(chan *Scene, 1)}, nil
}

// Profile is how many colours the terminal shows and the user wants.
func (t *Terminal) Profile() colorprofile.Profile { return t.profile }

func (t *Terminal) size() tea.WindowSizeMsg {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return tea.WindowSizeMsg{Width: 80, Height: 24}
	}
	return tea.WindowSizeMsg{Width: width, Height: height}
}

func (t *Terminal) acquire() error {
	t.mode.Lock()
	defer t.mode.Unlock()
	reader, err := uv.NewCancelReader(t.in)
	if err != nil {
		return fmt.Errorf("can't read the terminal: %w", err)
	}
	t.cooked, err = term.MakeRaw(int(t.in.Fd()))
	if err != nil {
		reader.Close()
		return fmt.Errorf("can't put the terminal in raw mode: %w", err)
	}
	cancelled := make(chan struct{})
	t.stopInput = func() bool { close(cancelled); return reader.Cancel() }
	safe.Go(readingInput, func() {
		defer reader.Close()
		ReadInput(reader, t.send, t.guard)
		select {
		case <-cancelled:
		default:
			t.quit()
			<-cancelled
		}
	})
	t.show(enter)
	return nil
}

func (t *Terminal) release() {
	t.mode.Lock()
	defer t.mode.Unlock()
	if t.cooked == nil {
		return
	}
	t.stopInput()
	t.hide(leave)
	_ = term.Restore(int(t.in.Fd()), t.cooked) // fails only if the terminal is gone
	t.cooked = nil
}

// restoreRawMode returns to raw mode after a stop from outside, during which the
// shell may have reset the terminal.
func (t *Terminal) restoreRawMode() {
	t.mode.Lock()
	defer t.mode.Unlock()
	if t.cooked != nil {
		_, _ = term.MakeRaw(int(t.in.Fd())) // fails only if the terminal is gone
		t.show(leave + enter)
	}
}

func (t *Terminal) held() bool {
	t.mode.Lock()
	defer t.mode.Unlock()
	return t.cooked != nil
}

func (t *Terminal) runReleased(run func() error) error {
	t.release()
	err := run()
	if t.acquire() != nil {
		t.quit()
	}
	return err
}

// guard runs work that is outside Run's goroutine. If that panics, Run restores
// the terminal and returns the error: the dashboard can't go on without any of it.
func (t *Terminal) guard(name string, work func()) {
	if err := safe.Call(name, func() error { work(); return nil }); err != nil {
		t.panicked.CompareAndSwap(nil, &err)
		t.quit()
	}
}

func stopJob() error {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if err := syscall.Kill(0, syscall.SIGTSTP); err != nil {
		return err
	}
	select {
	case <-continued:
	case <-time.After(time.Second): // with no shell to continue us, the kernel drops the signal
	}
	return nil
}
