package holder

import (
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Leftovers is what a tree has left in the watched places. The holder writes it to Watch.Record, so that it outlasts the caller.
type Leftovers struct {
	Made []Made // a directory comes before the names in it
	Logs []Lines
}

// Made is a name that a tree created, as it was when the tree ended.
type Made struct {
	Path        string
	Stamp       stamp
	Provisional bool // as by AllowForNow
	LookedFor   bool // or made by a call that fails if the name is taken
	Bare        bool // a file that is empty or holds only the id of one of the tree's processes, or a directory with only such files
}

// stamp differs after any change of a file.
type stamp struct {
	Inode   uint64
	Size    int64
	Changed int64
}

func stampOf(path string) (_ stamp, exists bool) {
	var info unix.Stat_t
	err := unix.Lstat(path, &info)
	return stamp{Inode: info.Ino, Size: info.Size, Changed: info.Ctim.Nano()}, err == nil
}

// Unchanged reports that nobody has changed or replaced the file since, or the list of a directory's names.
func (m Made) Unchanged() bool {
	now, exists := stampOf(m.Path)
	return exists && now == m.Stamp
}

// InUse reports a file that some process has open, as one does that holds or waits for a lock on it.
func (m Made) InUse() bool {
	if info, err := os.Lstat(m.Path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.OpenFile(m.Path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(excludeOthers(file), errInUse)
}

// Lines is what the holder has relayed to one file.
type Lines struct {
	Path     string
	Inode    uint64
	Opened   time.Time
	Created  bool
	Replaced []byte // what the file held when the tree emptied it
	Spans    []Span
}

// ReplacedLimit is the size of the largest file that a relayed call may empty.
const ReplacedLimit = 1 << 20

// Span is some bytes in a file.
type Span struct {
	Start, End int64
	Sum        uint32
}

// ReadLeftovers returns none if there is no such record.
func ReadLeftovers(record string) (left Leftovers) {
	file, err := os.Open(record)
	if err != nil {
		return Leftovers{}
	}
	defer file.Close()
	if gob.NewDecoder(file).Decode(&left) != nil {
		return Leftovers{}
	}
	return left
}

// Empty reports that nothing is left.
func (l Leftovers) Empty() bool { return len(l.Made)+len(l.Logs) == 0 }

// Write makes the record, or deletes it if nothing is left. Without a record, what is left just stays.
func (l Leftovers) Write(record string) {
	if l.Empty() {
		_ = os.Remove(record)
	} else if file, err := os.OpenFile(record, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		defer file.Close()
		_ = gob.NewEncoder(file).Encode(l)
	}
}

// RemoveNames deletes files, and the directories that are empty without them.
func RemoveNames(paths []string) {
	for _, path := range slices.Backward(slices.Sorted(slices.Values(paths))) {
		if dir := filepath.Dir(path); errors.Is(os.Remove(path), fs.ErrPermission) && slices.Contains(paths, dir) && os.Chmod(dir, 0o700) == nil {
			_ = os.Remove(path)
		}
	}
}
