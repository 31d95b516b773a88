package machine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const stateListen = 10

// IsEphemeral reports whether the system may give this port to a program that asks for any.
func IsEphemeral(port int) bool {
	first, last := 32768, 60999
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	_, _ = fmt.Sscan(string(text), &first, &last)
	return first <= port && port <= last
}

// Listeners lists the listening sockets of this network namespace.
func Listeners() []Listener {
	v4, err4 := queryListeners(unix.AF_INET)
	v6, err6 := queryListeners(unix.AF_INET6)
	if err4 != nil || err6 != nil {
		v4, v6 = readListeners(), nil // the kernel has no inet_diag
	}
	return slices.Concat(v4, v6, unixListeners())
}

func unixListeners() (found []Listener) {
	const acceptsConnections = "00010000"
	text, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 7 && fields[3] == acceptsConnections {
			inode, _ := strconv.ParseUint(fields[6], 10, 64)
			_, path, _ := strings.Cut(line, " "+fields[6]+" ") // it may hold spaces
			found = append(found, Listener{Address{Path: strings.TrimSuffix(path, "\n")}, inode})
		}
	}
	return found
}

// queryListeners uses sock_diag(7), which unlike /proc/net/tcp doesn't walk the table of connections.
func queryListeners(family byte) (found []Listener, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	const requestSize, answerSize, portAt, inodeAt = 56, 72, 4, 68 // struct inet_diag_req_v2 and inet_diag_msg
	order, request := binary.NativeEndian, make([]byte, unix.NLMSG_HDRLEN+requestSize)
	order.PutUint32(request, uint32(len(request)))
	order.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	order.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	request[unix.NLMSG_HDRLEN], request[unix.NLMSG_HDRLEN+1] = family, unix.IPPROTO_TCP
	order.PutUint32(request[unix.NLMSG_HDRLEN+4:], 1<<stateListen)
	if _, err := unix.Write(fd, request); err != nil {
		return nil, err
	}
	for buffer := make([]byte, 8<<10); ; {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			switch {
			case m.Header.Type == unix.NLMSG_DONE && (len(m.Data) < 4 || order.Uint32(m.Data) == 0):
				return found, nil
			case m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < answerSize:
				return nil, errors.ErrUnsupported
			}
			found = append(found, Listener{Address{Port: int(binary.BigEndian.Uint16(m.Data[portAt:]))}, uint64(order.Uint32(m.Data[inodeAt:]))})
		}
	}
}

func readListeners() (found []Listener) {
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && fields[3] == fmt.Sprintf("%02X", stateListen) {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				inode, _ := strconv.ParseUint(fields[9], 10, 64)
				found = append(found, Listener{Address{Port: int(port)}, inode})
			}
		}
	}
	return found
}

// SocketsOf returns the Listener.ID of each socket that the processes have open.
func SocketsOf(pids []int) map[uint64]bool {
	open := map[uint64]bool{}
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid) + "/fd"
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				id, _ := strconv.ParseUint(strings.TrimSuffix(inode, "]"), 10, 64)
				open[id] = true
			}
		}
	}
	return open
}
