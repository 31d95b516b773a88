package machine

import (
	"context"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sluice/session/holder"
)

// IsEphemeral reports whether the system may give this port to a program that asks for any.
func IsEphemeral(port int) bool {
	first, err := unix.SysctlUint32("net.inet.ip.portrange.first")
	if err != nil {
		first = 49152
	}
	return port >= int(first)
}

// Listeners lists this user's listening TCP sockets. lsof doesn't say which unix sockets listen.
func Listeners() []Listener { return lsof() }

// SocketsOf returns the Listener.ID of each listening socket that the processes have open.
func SocketsOf(pids []int) map[uint64]bool {
	open, names := map[uint64]bool{}, make([]string, len(pids))
	if len(pids) == 0 {
		return open
	}
	for i, pid := range pids {
		names[i] = strconv.Itoa(pid)
	}
	for _, listener := range lsof("-a", "-p", strings.Join(names, ",")) {
		open[listener.ID] = true
	}
	return open
}

func lsof(more ...string) (found []Listener) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// Its exit status is 1 when it finds nothing.
	argv := append([]string{"/usr/sbin/lsof", "-nPbw", "-iTCP", "-sTCP:LISTEN", "-Fdn"}, more...)
	out, _ := holder.Launcher{}.Output(ctx, holder.Command{Argv: argv, Dir: "/"}, 1<<20)
	var address uint64 // of the socket in the kernel
	for line := range strings.FieldsSeq(string(out.Stdout)) {
		switch line[0] {
		case 'd':
			address, _ = strconv.ParseUint(line[1:], 0, 64)
		case 'n':
			if port, err := strconv.Atoi(line[strings.LastIndexByte(line, ':')+1:]); err == nil {
				found = append(found, Listener{Address{Port: port}, address})
			}
		}
	}
	return found
}
