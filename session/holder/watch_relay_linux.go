package holder

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel doesn't say which bytes of a file a process has added. So a tree whose lines may have to be taken
// back gets a private file in place of the one that it opens, and the holder adds to that what the tree writes.

// relayedLog is such a pair of files.
type relayedLog struct {
	Lines
	file, private *os.File
	passed        int64 // the offset in private
}

// opening is the arguments of a call that opens a file.
type opening struct {
	is          bool // the call is one
	flags, mode uint64
}

// relay answers the current call with a descriptor of the private file. It leaves a call on a device or a pipe as it is.
func (c call) relay(path string) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return
	}
	log, err := c.openLog(path)
	if err == nil {
		c.descriptor, err = c.lend(log.private)
	}
	if err != nil && !errors.As(err, &c.refusal) {
		c.refusal = unix.EIO
	}
}

func (c call) openLog(path string) (*relayedLog, error) {
	_, existed := identify(path)
	// The holder is outside the sandbox, so it must not follow a link that was put there after the path was found writable.
	how := unix.OpenHow{Flags: unix.O_WRONLY | unix.O_APPEND | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !existed && c.opening.flags&unix.O_CREAT != 0 {
		how.Flags, how.Mode = how.Flags|unix.O_CREAT, c.opening.mode&0o777&^c.umask()
	}
	empties := c.opening.flags&unix.O_TRUNC != 0
	if empties {
		how.Flags ^= unix.O_WRONLY | unix.O_RDWR
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer func() { file.Close() }()
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return nil, err
	}
	key := fmt.Sprint(info.Ino, path)
	log := c.logs[key]
	if log == nil {
		private, err := unix.MemfdCreate("log", unix.MFD_CLOEXEC)
		if err != nil {
			return nil, err
		}
		log = &relayedLog{Lines: Lines{Path: path, Inode: info.Ino, Opened: time.Now(), Created: !existed}, private: os.NewFile(uintptr(private), path)}
		c.logs[key] = log
		c.followUpSoon()
		if !empties { // a program may write a heading if it finds the file empty
			log.passed, err = info.Size, log.private.Truncate(info.Size)
		}
		if err != nil {
			return nil, err
		}
	}
	if file, log.file = log.file, file; empties {
		return log, log.empty()
	}
	return log, nil
}

// lock asks about a call that locks a private file.
func (c call) lock() {
	for _, log := range c.logs {
		locked, _ := os.Stat(c.directory(c.args[0]))
		if private, err := log.private.Stat(); err == nil && os.SameFile(locked, private) {
			c.ask(Change{File: log.Path, Locks: true})
		}
	}
}

// empty keeps what others had written.
func (l *relayedLog) empty() error {
	held, err := io.ReadAll(io.NewSectionReader(l.file, 0, ReplacedLimit))
	if err != nil {
		return err
	}
	held, _ = cutSpans(held, 0, []Lines{l.Lines})
	l.Replaced, l.Spans = append(l.Replaced, held...), nil
	return l.file.Truncate(0)
}

func (c call) umask() uint64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.pid))
	_, rest, _ := strings.Cut(string(status), "\nUmask:\t")
	mask, _ := strconv.ParseUint(rest[:min(len(rest), len("0022"))], 8, 32)
	return mask
}

// lend opens a file in the caller, and returns the number that it has there.
func (c call) lend(file *os.File) (int64, error) {
	fd, err := unix.Open(fmt.Sprint("/proc/self/fd/", file.Fd()), unix.O_WRONLY|unix.O_APPEND|unix.O_CLOEXEC, 0)
	if err != nil {
		return noDescriptor, err
	}
	defer unix.Close(fd)
	request := struct { // struct seccomp_notif_addfd
		id                               uint64
		flags, source, number, openFlags uint32
	}{id: c.id, source: uint32(fd), openFlags: uint32(c.opening.flags & unix.O_CLOEXEC)}
	for {
		number, _, errno := unix.Syscall(unix.SYS_IOCTL, c.fd, unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&request)))
		if errno == 0 {
			return int64(number), nil
		} else if errno != unix.EINTR {
			return noDescriptor, errno
		}
	}
}

// pass adds to the file what the tree has written since the last time.
func (l *relayedLog) pass() {
	const chunk = 1 << 20
	size, err := l.private.Seek(0, io.SeekEnd)
	if err != nil || l.file == nil {
		return
	}
	for l.passed = min(l.passed, size); l.passed < size; {
		data := make([]byte, min(size-l.passed, chunk))
		n, _ := l.private.ReadAt(data, l.passed)
		if n, _ = unix.Write(int(l.file.Fd()), data[:n]); n <= 0 {
			return
		}
		end, _ := l.file.Seek(0, io.SeekCurrent)
		if last := len(l.Spans) - 1; last < 0 || l.Spans[last].End != end-int64(n) {
			l.Spans = append(l.Spans, Span{Start: end - int64(n)})
		}
		span := &l.Spans[len(l.Spans)-1]
		span.End, span.Sum = end, crc32.Update(span.Sum, crc32.IEEETable, data[:n])
		l.passed += int64(n)
		_ = unix.Fallocate(int(l.private.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, l.passed) // only frees memory
	}
}

// excludeOthers fails if another process has the file open, and keeps any from opening it until it is closed.
func excludeOthers(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if errors.Is(err, unix.EAGAIN) {
		return errInUse
	}
	return err
}
