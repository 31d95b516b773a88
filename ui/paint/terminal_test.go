package paint_test

import (
	"bufio"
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
