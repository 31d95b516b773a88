package holder

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	opensNoData  = unix.O_DIRECTORY | unix.O_PATH
	inWorkingDir = 1<<32 + unix.AT_FDCWD // as an argument of a call
	linksLimit   = 8                     // that are followed to a file which isn't there yet
)

func useOf(openFlags uint64) (use FileUse) {
	mode := openFlags & unix.O_ACCMODE
	if mode != unix.O_WRONLY {
		use = Reads
	}
	switch {
	case openFlags&opensNoData != 0:
		return Probes
	case openFlags&unix.O_TRUNC != 0:
		return use | Replaces
	case openFlags&unix.O_APPEND != 0:
		return use | Appends
	case mode != unix.O_RDONLY || openFlags&unix.O_CREAT != 0:
		return use | Updates
	}
	return use
}

// create is open for the calls that take a mode.
func (c call) create(path string, flags, mode uint64) {
	c.opening = opening{true, flags, mode}
	if flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL {
		c.open(path, flags)
	} else {
		c.exclusive(mode).lookUp(path, Probes, useOf(flags)|Probes|Makes)
	}
}

func (c call) open(path string, flags uint64) {
	switch use := useOf(flags); {
	case use == Probes:
		c.probe(path)
	case use == Reads:
		c.lookUp(path, Reads, Probes)
	case flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY && flags&unix.O_CREAT != 0: // as flock(1) opens a file
		c.lookUp(path, Reads, use|Makes)
	case flags&unix.O_CREAT != 0:
		c.lookUp(path, use, use|Makes)
	default:
		c.lookUp(path, use, use)
	}
}

// lookUp notes a use of the file that a name leads to, and of the shared links on the way. It returns the file, if it is there.
func (c call) lookUp(path string, use, ifMissing FileUse) (found string) {
	if path == "" {
		return ""
	}
	found = c.resolve(path)
	resolved := found
	if found == "" {
		resolved, use = c.resolveMissing(path), ifMissing
	}
	if c.file(resolved, use); resolved != path {
		for name := path; len(name) > 1 && c.covers(name); name = filepath.Dir(name) {
			c.link(name, Reads)
		}
	}
	return found
}

func (c call) link(path string, use FileUse) {
	if c.readLink(path) != "" {
		c.file(c.resolveParent(path), use)
	}
}

// probe notes the name, and the file that it leads to.
func (c call) probe(path string) {
	if c.lookUp(path, Probes, Probes) != path {
		c.link(path, Reads)
	}
}

// adjust notes a change of mode, owner, times or attributes. Programs repeat those on a directory that they all use.
func (c call) adjust(path string) {
	if found := c.lookUp(path, Probes, Probes); found != "" && c.covers(found) {
		if info, err := os.Lstat(found); err == nil && !info.IsDir() {
			c.note(found, Updates)
		}
	}
}

// execute also notes a script's interpreter, which the kernel opens without a call.
func (c call) execute(path string) {
	const lineLimit = 256
	program := c.lookUp(path, Reads, Probes)
	if info, err := os.Stat(program); err != nil || !info.Mode().IsRegular() {
		return
	}
	fd, err := unix.Open(program, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, c.buffer[:lineLimit])
	if line, isScript := bytes.CutPrefix(c.buffer[:max(n, 0)], []byte("#!")); isScript {
		if words := strings.Fields(string(line)); len(words) > 0 {
			c.lookUp(c.from(inWorkingDir, words[0]), Reads, Probes)
		}
	}
}

func (c call) list() { c.file(c.readLink(c.directory(c.args[0])), Lists) }

// resolveMissing returns where a file that isn't there would be made.
func (c call) resolveMissing(path string) string {
	resolved := c.resolveParent(path)
	for range linksLimit {
		target := c.readLink(resolved)
		if target == "" {
			break
		} else if !filepath.IsAbs(target) {
			target = filepath.Dir(resolved) + "/" + target
		}
		resolved = c.resolveParent(target)
	}
	return resolved
}

// entry notes a use of the name itself.
func (c call) entry(dir, name uint64, use FileUse) {
	path := c.resolveParent(c.path(dir, name))
	if path == "" || !c.covers(path) {
		return
	}
	if use&(Makes|Replaces) != 0 {
		if use |= Makes; unix.Lstat(path, new(unix.Stat_t)) == nil {
			use &^= Makes
		}
	}
	c.note(path, use)
}

func (c call) rename(fromDir, fromName, toDir, toName, flags uint64) {
	c.noteMove(c.resolveParent(c.path(fromDir, fromName)))
	if flags&unix.RENAME_EXCHANGE != 0 {
		c.noteMove(c.resolveParent(c.path(toDir, toName)))
		c.entry(toDir, toName, Reads)
		defer c.entry(fromDir, fromName, Replaces)
	}
	c.entry(fromDir, fromName, Reads|Removes)
	c.entry(toDir, toName, Replaces)
}

func (c call) file(path string, use FileUse) {
	if path != "" && c.covers(path) {
		c.note(path, use)
	}
}

func (c call) note(name string, use FileUse) {
	if c.takes && use&Makes == 0 && !c.provisional[name] { // a second try, so another process may have won the first
		delete(c.made, name)
	}
	if use&(Changes|Makes) != 0 {
		switch answer := c.ask(Change{File: name, Use: use, Private: c.private, Opens: c.opening.is}); answer {
		case Withhold:
			return
		case Relay:
			c.relay(name)
		case Allow, AllowAll, AllowForNow:
			c.noteCreation(name, use, answer == AllowForNow)
		case Ignore:
		}
	}
	if len(c.files) >= filesWatched {
		c.miss()
	} else if known := c.files[name]; known|use != known {
		c.files[name] |= use
		c.report(sighting{File: name, Use: use})
	}
}

// text reads a C string a page at a time, since the next page may not be there.
func (c call) text(address uint64) (text string) {
	for address != 0 && len(text) < unix.PathMax {
		at, page := address+uint64(len(text)), uint64(os.Getpagesize())
		const usual = 256
		part, _, ended := bytes.Cut(c.memory(at, int(min(usual, page-at%page))), []byte{0})
		if text += string(part); ended || len(part) == 0 {
			break
		}
	}
	return text
}

// path is a name of the caller's as the holder can reach it.
func (c call) path(dir, name uint64) string { return c.from(dir, c.text(name)) }

func (c call) pathOrOpenFile(dir, name uint64) string {
	return cmp.Or(c.path(dir, name), c.directory(dir))
}

func (c call) from(dir uint64, path string) string {
	if path == "" || path[0] == '/' {
		return path
	}
	return c.directory(dir) + "/" + path
}

func (c call) directory(fd uint64) string {
	process := "/proc/" + strconv.Itoa(int(c.pid))
	if int32(fd) == unix.AT_FDCWD {
		return process + "/cwd"
	}
	return process + "/fd/" + strconv.Itoa(int(int32(fd)))
}

// resolve returns the real path of a file, or "" if there is none.
func (c call) resolve(path string) string {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	return c.readLink("/proc/self/fd/" + strconv.Itoa(fd))
}

// resolveParent returns the real path of a name that need not exist, nor need the directories above it.
func (c call) resolveParent(path string) string {
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if parent == "" {
		return ""
	}
	resolved := c.resolve(parent)
	if resolved == "" {
		resolved = c.resolveParent(parent)
	}
	return filepath.Join(resolved, name)
}

func (c call) readLink(path string) string {
	n, _ := unix.Readlink(path, c.buffer[:])
	return string(c.buffer[:max(n, 0)])
}
