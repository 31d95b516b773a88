package paint_test

import (
	"bufio"
	"log"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"

	"sluice/ui/paint"
)

type panickingModel struct{}

func (panickingModel) Init() tea.Cmd          { return nil }
func (panickingModel) Update(tea.Msg) tea.Cmd { return nil }
func (panickingModel) Scene() *paint.Scene    { panic("a bug") }

func TestAPanicRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer tty.Close()
	screen, err := paint.Open(tty, tty, nil)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := term.GetState(int(tty.Fd()))
	defer func() {
		cause := recover()
		after, _ := term.GetState(int(tty.Fd()))
		_, _ = tty.WriteString("$")
		output, _ := bufio.NewReader(master).ReadString('$')
		if cause != "a bug" || *after != *before || !strings.HasSuffix(output, ansi.ResetModeAltScreenSaveCursor+"$") {
			t.Errorf("after the panic %q the settings are %v, were %v, and the terminal got %q", cause, after, before, output)
		}
	}()
	_ = screen.Run(t.Context(), panickingModel{})
}

// panickingCommand panics on a goroutine of Bubble Tea's.
type panickingCommand struct{ scene paint.Scene }

func (*panickingCommand) Update(tea.Msg) tea.Cmd { return nil }
func (m *panickingCommand) Scene() *paint.Scene  { return &m.scene }

func (*panickingCommand) Init() tea.Cmd {
	return tea.Batch(func() tea.Msg { return nil }, func() tea.Msg { panic("a bug") })
}

func TestAPanicInACommandEndsTheDashboardAndLogsAfterwards(t *testing.T) {
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	// tty is left to the collector: closing it would race with the input reader, which is still ending.
	screen, err := paint.Open(tty, tty, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer log.SetOutput(log.Writer())
	log.SetOutput(tty)
	before, _ := term.GetState(int(tty.Fd()))
	output := make(chan string)
	go func() { text, _ := bufio.NewReader(master).ReadString('\x00'); output <- text }()

	err = screen.Run(t.Context(), new(panickingCommand))
	if after, _ := term.GetState(int(tty.Fd())); err == nil || !strings.Contains(err.Error(), "a bug") || *after != *before {
		t.Errorf("got %v; the settings are %v, were %v", err, after, before)
	}
	_, _ = tty.WriteString("\x00")
	if _, restored, _ := strings.Cut(<-output, ansi.ResetModeAltScreenSaveCursor); !strings.Contains(restored, "terminal_test.go") {
		t.Errorf("the stack is not on the restored screen: %q", restored)
	}
}
