// Package machine reads what this machine has to spare, and which TCP ports are listened on.
package machine

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Listener is a listening TCP socket.
type Listener struct {
	Port int
	ID   uint64 // tells it from another socket on the same port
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
