package session

import (
	"os"
	"slices"
	"strings"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"sluice/session/terminal"
)

// openPty returns a non-blocking master, so that closing it ends a write to a
// program that isn't reading.
func openPty() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		slave.Close()
		return nil, nil, err
	}
	_ = unix.SetNonblock(fd, true)
	// Without this, backspace in a line of input removes one byte of a character.
	if mode, err := unix.IoctlGetTermios(int(slave.Fd()), getTermios); err == nil {
		mode.Iflag |= unix.IUTF8
		_ = unix.IoctlSetTermios(int(slave.Fd()), setTermios, mode)
	}
	return os.NewFile(uintptr(fd), "pty"), slave, nil
}

// setSize stands in for pty.Setsize, which would make the master blocking again.
func setSize(master *os.File, size terminal.Size) {
	if conn, err := master.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
		})
	}
}

// outerTerminal begins the variables by which programs would take the user's
// terminal for their own, and use its features without asking.
var outerTerminal = []string{
	"TERM_PROGRAM", "TERM_SESSION_ID=", "TERMCAP=", "TERMINAL_EMULATOR=", "LC_TERMINAL", "COLUMNS=", "LINES=",
	"TMUX=", "TMUX_PANE=", "STY=", "ZELLIJ", "KITTY_", "GHOSTTY_", "WEZTERM_", "ITERM_", "ALACRITTY_", "KONSOLE_",
	"VTE_VERSION=", "WT_SESSION=",
}

// TerminalEnv returns env as a program in a pane gets it.
func TerminalEnv(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return slices.ContainsFunc(outerTerminal, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return append(env, "TERM=xterm-256color", "COLORTERM=truecolor")
}
