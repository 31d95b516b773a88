package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"sluice/fault"
	"sluice/plain"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// interactive reports whether there is a terminal for the dashboard.
func interactive() bool { return isTerminal(os.Stdin) && isTerminal(os.Stdout) }

// width is the number of columns to lay text out for.
func width() int {
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 100
}

// asking returns the app that a question's context is printed with. With
// --json, stdout is not for people.
func (a *app) asking() *app {
	if !a.json {
		return a
	}
	return &app{out: colorprofile.NewWriter(os.Stderr, os.Environ()), theme: a.theme}
}

// canConfirm refuses early if a confirmation will be needed and can't be had.
func (a *app) canConfirm() error {
	if !a.yes && !isTerminal(os.Stdin) {
		return fault.Refuse("this needs a confirmation, and there is no terminal to ask in. Nothing was changed; add --yes to go ahead")
	}
	return nil
}

// confirm returns nil only for a yes.
func (a *app) confirm(format string, args ...any) error {
	if err := a.canConfirm(); err != nil || a.yes {
		return err
	}
	fmt.Fprint(os.Stderr, plain.Line(fmt.Sprintf(format, args...)), " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return fault.Refuse("not confirmed, so nothing was changed")
	}
	return nil
}
