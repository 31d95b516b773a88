// Package paint puts a Bubble Tea model on the terminal in place of the stock
// renderer, so that panes can take a shorter way. Their frames never pass
// through Update or View: the spans go straight to the terminal, unparsed. The
// rest, the chrome, is redrawn a row at a time and only where it changed.
package paint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"sluice/safe"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// Model is a Bubble Tea model whose view is a Scene.
type Model interface {
	Init() tea.Cmd
	Update(tea.Msg) tea.Cmd
	// Scene is called after every message. Returning the same pointer as
	// before says that nothing changed.
	Scene() *Scene
}

type execMsg struct {
	cmd  *exec.Cmd
	done func(error) tea.Msg
}

type suspendMsg struct{}

// Exec hands the terminal to cmd, and reports how it ended through done.
func Exec(cmd *exec.Cmd, done func(error) tea.Msg) tea.Cmd {
	return func() tea.Msg { return execMsg{cmd, done} }
}

// Suspend gives the terminal back to the shell until the job is continued.
func Suspend() tea.Msg { return suspendMsg{} }

// Copy puts text on the clipboard through the terminal, which works over SSH.
func Copy(text string) tea.Cmd { return tea.Raw(ansi.SetSystemClipboard(text)) }

// Run runs the model until it quits, ctx ends or the terminal goes away. The
// terminal is restored however it ends.
func (t *Terminal) Run(ctx context.Context, model Model) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	program := tea.NewProgram(&host{t, model, nil},
		tea.WithContext(ctx), tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithColorProfile(t.profile),
		tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics(),
		// The frame clock ticks even with no renderer.
		tea.WithFPS(1),
		tea.WithFilter(func(_ tea.Model, msg tea.Msg) tea.Msg {
			// Bubble Tea announces a size at start, although it has no terminal to ask.
			if _, ok := msg.(tea.WindowSizeMsg); ok {
				return t.size()
			}
			return msg
		}))
	t.send, t.quit = program.Send, cancel

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	defer holdLog()()
	if err := t.acquire(); err != nil {
		return err
	}
	defer t.release()
	t.Write(ansi.RequestForegroundColor + ansi.RequestBackgroundColor)
	model.Update(t.size())
	safe.Go("drawing", func() { t.guard("drawing", func() { t.serve(ctx, signals) }) })

	_, err := program.Run()
	if panicked := t.panicked.Load(); panicked != nil {
		return *panicked
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, tea.ErrProgramKilled) && ctx.Err() != nil {
		return nil
	}
	return err
}

// holdLog keeps back the log, where a caught panic's stack goes, until the
// terminal is restored. It would be lost with the alternate screen.
func holdLog() (flush func()) {
	var held bytes.Buffer
	out := log.Writer()
	log.SetOutput(&held)
	return func() {
		log.SetOutput(out)
		_, _ = held.WriteTo(out)
	}
}

// serve draws scenes and answers signals, apart from the model: a terminal
// that is slow to take output must not hold up the next key.
func (t *Terminal) serve(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case scene := <-t.scenes:
			t.Draw(scene)
		case sig := <-signals:
			switch sig {
			case syscall.SIGCONT:
				t.restoreRawMode()
				fallthrough
			case syscall.SIGWINCH:
				// The terminal may have cut or moved what was on it, even if it ends at the old size.
				t.Invalidate()
				safe.Go("announcing a resize", func() { t.send(t.size()) })
			case syscall.SIGINT, syscall.SIGQUIT:
				// While the terminal is released, these are meant for the program that has it.
				if t.held() {
					t.quit()
				}
			default:
				t.quit()
			}
		}
	}
}

// host adapts a Model to Bubble Tea.
type host struct {
	terminal *Terminal
	model    Model
	shown    *Scene
}

func (h *host) Init() tea.Cmd { return h.guardCmd(h.model.Init()) }

func (h *host) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	t := h.terminal
	switch msg := msg.(type) {
	case tea.RawMsg:
		return h, h.guardCmd(func() tea.Msg {
			if sequence, ok := msg.Msg.(string); ok {
				t.Write(sequence)
			}
			return nil
		})
	case execMsg:
		msg.cmd.Stdin, msg.cmd.Stdout, msg.cmd.Stderr = t.in, t.out, t.out
		err := t.runReleased(msg.cmd.Run)
		return h, h.guardCmd(tea.Batch(h.model.Update(t.size()), h.model.Update(msg.done(err))))
	case suspendMsg:
		_ = t.runReleased(stopJob) // if it fails, we simply carry on
		return h, h.guardCmd(h.model.Update(t.size()))
	}
	return h, h.guardCmd(h.model.Update(msg))
}

func (h *host) View() tea.View {
	if scene := h.model.Scene(); scene != h.shown {
		h.shown = scene
		select {
		case <-h.terminal.scenes: // never drawn, and now out of date
		default:
		}
		h.terminal.scenes <- scene
	}
	return tea.View{}
}

// guardCmd guards a command, which Bubble Tea runs on a goroutine of its own.
func (h *host) guardCmd(cmd tea.Cmd) tea.Cmd {
	if cmd == nil {
		return nil
	}
	return func() (msg tea.Msg) {
		h.terminal.guard("a dashboard command", func() { msg = cmd() })
		if batch, ok := msg.(tea.BatchMsg); ok {
			for i := range batch {
				batch[i] = h.guardCmd(batch[i])
			}
		}
		return msg
	}
}
