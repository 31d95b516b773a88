package sandbox

import (
	"fmt"
	"strings"
)

const seatbeltProgram = "/usr/bin/sandbox-exec"

// seatbeltCommand wraps a command in the policy as a macOS profile. It has never run on a Mac.
// Paths go in as parameters, so that no character in one is read as part of the profile.
func (p *Policy) seatbeltCommand(path string, args []string) []string {
	argv := []string{seatbeltProgram}
	var profile strings.Builder
	profile.WriteString(`(version 1)(allow default)(deny signal)(allow signal (target same-sandbox))(deny file-write*)`)
	profile.WriteString(`(allow file-write* (regex #"^/dev/(null|zero|u?random|ptmx|tty.*|fd/.*|dtracehelper)$")`)
	for i, writable := range p.Write {
		fmt.Fprintf(&profile, ` (subpath (param "W%d"))`, i)
		argv = append(argv, "-D", fmt.Sprintf("W%d=%s", i, writable))
	}
	return append(append(argv, "-p", profile.String()+")", path), args...)
}
