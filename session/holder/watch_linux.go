package holder

import (
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"sluice/safe"
)

// CanWatch reports whether this system can have a sandboxed tree watched at all.
const CanWatch = auditArch != 0

// watcher is told of each call that names a socket or a file, through seccomp_unotify(2), and lets it go ahead.
// A look at the table of sockets would miss one that is open for a millisecond, and inotify(7) doesn't say who wrote.
type watcher struct {
	Watch
	fd            uintptr
	fileCalls     callTable
	decide        func(Change) Answer
	ending, ended chan struct{}

	reporting sync.Mutex
	send      func(sighting) // nil until the command has started
	early     []sighting

	serving     sync.Mutex // guards the rest
	disturbance Disturbance
	failsCalls  bool                // a signal may reach a handler that doesn't restart them
	handlers    map[uint32][]string // by sent signal, the programs with such a handler
	alarms      map[alarm]time.Time // when each is due
	refusal     unix.Errno          // of the current call
	withheld    bool                // the current call
	descriptor  int64               // that the current call returns, if the holder has made it
	sockets     map[SocketUse]bool
	files       map[string]FileUse
	missed      bool
	buffer      [unix.PathMax]byte

	callers     map[uint32]bool
	lookedFor   map[string]bool // before the tree made them
	provisional map[string]bool
	pending     map[string]pendingCall
	made        map[string]identity
	moved       map[identity]bool // the files that the tree has renamed, and had not made
	logs        map[string]*relayedLog
	followUpDue bool
}

const noDescriptor = -1

// notification and response are struct seccomp_notif and seccomp_notif_resp.
type notification struct {
	id           uint64
	pid, flags   uint32
	number, arch uint32
	pointer      uint64
	args         [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// begin covers the calling thread and what it starts from now on. It returns nil if the kernel refuses, as it does
// before Linux 5.19, for a thread that could still gain privileges, and under another watcher.
func (watch Watch) begin(decide func(Change) Answer) *watcher {
	if !CanWatch {
		return nil
	}
	w := &watcher{
		Watch: watch, decide: decide,
		sockets: map[SocketUse]bool{}, files: map[string]FileUse{}, handlers: map[uint32][]string{}, alarms: map[alarm]time.Time{},
		callers: map[uint32]bool{}, lookedFor: map[string]bool{}, pending: map[string]pendingCall{}, made: map[string]identity{},
		provisional: map[string]bool{}, moved: map[identity]bool{}, logs: map[string]*relayedLog{},
	}
	if len(watch.Files) > 0 {
		w.fileCalls, w.ending, w.ended = fileCalls(), make(chan struct{}), make(chan struct{})
		if watch.Probes {
			maps.Copy(w.fileCalls, probeCalls())
		}
		if watch.Tentative {
			w.fileCalls.add(call.lock, unix.SYS_FLOCK, unix.SYS_FCNTL)
		}
	}
	filter := filterFor(slices.AppendSeq([]uint32{unix.SYS_BIND, unix.SYS_CONNECT, unix.SYS_SECCOMP}, maps.Keys(w.fileCalls)), watch.Probes)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return nil
	}
	w.fd = fd
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // only quicker, from Linux 6.6
	safe.Go("watching the tree", w.serve)
	return w
}

// whileForking lets the watcher answer the child's calls before its exec. Until then the thread
// that forks keeps its share of the scheduler, and would keep a collection waiting for good.
func (watch Watch) whileForking() (restore func()) {
	if len(watch.Files) == 0 {
		return func() {}
	}
	percent, threads := debug.SetGCPercent(-1), runtime.GOMAXPROCS(2)
	return func() {
		runtime.GOMAXPROCS(threads)
		debug.SetGCPercent(percent)
	}
}

// reportTo sends what has been seen so far, and from now on each new use before its call goes ahead.
func (w *watcher) reportTo(send func(sighting)) {
	w.reporting.Lock()
	defer w.reporting.Unlock()
	w.send = send
	for _, seen := range w.early {
		send(seen)
	}
}

func (w *watcher) report(seen sighting) {
	w.reporting.Lock()
	defer w.reporting.Unlock()
	if w.send == nil {
		w.early = append(w.early, seen)
	} else {
		w.send(seen)
	}
}

// serve lasts as long as the holder.
func (w *watcher) serve() {
	defer unix.Close(int(w.fd)) // or, after an error here, every call would wait for good
	defer w.miss()
	for last := uint64(0); ; {
		var n notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, w.fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n)))
		if errors.Is(errno, unix.EINTR) || errors.Is(errno, unix.ENOENT) { // the call may be gone again
			continue
		} else if errno != 0 {
			return
		}
		if last != 0 && n.id != last+1 { // the kernel numbers the calls
			w.noteMissingCall()
		}
		last = n.id
		if r := (call{notification: n, watcher: w}).answer(); !w.withheld {
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, w.fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
		}
	}
}

func (c call) answer() response {
	c.serving.Lock()
	defer c.serving.Unlock()
	c.followUp(c.pid)
	c.callers[c.pid] = true
	if c.refusal, c.withheld, c.descriptor = 0, false, noDescriptor; c.arch != auditArch || c.number >= firstX32Call {
		c.miss()
	} else if c.number == unix.SYS_SECCOMP {
		c.addFilter()
	} else if note := c.fileCalls[c.number]; note != nil {
		note(c)
	} else if use, ok := c.socketUse(); ok && !c.sockets[use] && (use.Bind || c.ask(Change{Socket: &use}) != Withhold) {
		c.sockets[use] = true
		c.report(sighting{Socket: &use})
	}
	if c.refusal != 0 {
		return response{id: c.id, errno: -int32(c.refusal)}
	} else if c.descriptor != noDescriptor {
		return response{id: c.id, value: c.descriptor}
	}
	return response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
}

// lastCall runs on the thread that began the watch. Its call shows whether the tree's last ones are missing.
func (w *watcher) lastCall() {
	if w != nil && w.ending != nil {
		defer close(w.ended)
		<-w.ending
		_ = unix.Unlinkat(unix.AT_FDCWD, "", 0)
	}
}

// finish returns once all has been reported of a tree that is gone.
func (w *watcher) finish() {
	if w != nil && w.ending != nil {
		close(w.ending)
		if <-w.ended; w.Record != "" {
			w.leftovers().Write(w.Record)
		}
	}
}

func (w *watcher) miss() {
	if !w.missed {
		w.missed = true
		w.report(sighting{Missed: true})
	}
}

// call is one that waits for the watcher.
type call struct {
	notification
	*watcher
	takes   bool // it fails if the name is taken
	private bool // as in Change
	opening opening
}

// exclusive is for a call that makes a file with that mode, and fails if the name is taken.
func (c call) exclusive(mode uint64) call {
	c.takes, c.private = true, mode&0o077 == 0
	return c
}

func (c call) ask(change Change) (answer Answer) {
	if !c.withheld {
		answer = c.decide(change)
	}
	c.withheld = answer == Withhold
	return answer
}

// memory returns up to size bytes of the caller's, which last until the next read.
func (c call) memory(address uint64, size int) []byte {
	local := []unix.Iovec{{Base: &c.buffer[0]}}
	local[0].SetLen(size)
	n, err := unix.ProcessVMReadv(int(c.pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if err != nil && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ESRCH) { // with those two, the call does nothing
		c.miss()
	}
	return c.buffer[:max(n, 0)]
}

// socketUse reads the call's struct sockaddr.
func (c call) socketUse() (use SocketUse, ok bool) {
	var raw [unix.SizeofSockaddrUnix]byte
	size := copy(raw[:], c.memory(c.args[1], int(min(uint32(c.args[2]), unix.SizeofSockaddrUnix))))
	if size <= 2 {
		return use, false
	}
	use.Bind = c.number == unix.SYS_BIND
	var host netip.Addr
	switch binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_UNIX:
		if use.Path, _, _ = strings.Cut(string(raw[2:size]), "\x00"); use.Path == "" {
			use.Path = strings.ReplaceAll(string(raw[2:size]), "\x00", "@") // as /proc/net/unix has it
		}
		return use, true
	case unix.AF_INET:
		host = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		host = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return use, false
	}
	if use.Port = int(binary.BigEndian.Uint16(raw[2:])); !use.Bind && !host.IsLoopback() && !host.IsUnspecified() {
		use.Host = host.String()
	}
	if !use.Bind {
		use.Program = c.program()
	}
	return use, use.Bind || use.Port != 0
}
