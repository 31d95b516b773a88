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

// descriptor returns a stream's file descriptor, or -1 if it is not a file.
func descriptor[Stream any](stream Stream) int {
	if file, ok := any(stream).(*os.File); ok {
		return int(file.Fd())
	}
	return -1
}

func isTerminal[Stream any](stream Stream) bool { return term.IsTerminal(descriptor(stream)) }

// interactive reports whether there is a terminal for the dashboard.
func (a *app) interactive() bool { return isTerminal(a.Stdin) && isTerminal(a.Stdout) }

// width is the number of columns to lay text out for.
func (a *app) width() int {
	if columns, _, err := term.GetSize(descriptor(a.Stdout)); err == nil && columns > 0 {
		return columns
	}
	return 100
}

// prompter returns the app that a question's context is printed with. With
// --json, stdout is not for people.
func (a *app) prompter() *app {
	if !a.json {
		return a
	}
	return &app{Process: a.Process, out: colorprofile.NewWriter(a.Stderr, a.Env), theme: a.theme}
}

// canConfirm refuses early if a confirmation will be needed and can't be had.
func (a *app) canConfirm() error {
	if !a.yes && !isTerminal(a.Stdin) {
		return fault.Refuse("this needs a confirmation, and there is no terminal to ask in. Nothing was changed; add --yes to go ahead")
	}
	return nil
}

// confirm returns nil only for a yes.
func (a *app) confirm(format string, args ...any) error {
	if err := a.canConfirm(); err != nil || a.yes {
		return err
	}
	fmt.Fprint(a.Stderr, plain.Line(fmt.Sprintf(format, args...)), " [y/N] ")
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return fault.Refuse("not confirmed, so nothing was changed")
	}
	return nil
}
