// Package machine reads what this machine has to spare, and which addresses are listened on.
package machine

import (
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Address is a TCP port or a unix socket's name. The zero value is neither.
type Address struct {
	Port int
	Path string // it starts with @ if the name is abstract
}

func (a Address) String() string {
	if a.Path != "" {
		return "socket " + a.Path
	}
	return "port " + strconv.Itoa(a.Port)
}

// Listener is a listening socket.
type Listener struct {
	Address
	ID uint64 // tells it from another socket with the same address
}

// Disk returns the bytes that are free on the file system of path, which need not exist, and its size. Both are 0 if unknown.
func Disk(path string) (free, size uint64) {
	var disk unix.Statfs_t
	for unix.Statfs(path, &disk) != nil {
		if path == filepath.Dir(path) {
			return 0, 0
		}
		path = filepath.Dir(path)
	}
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize)
}
