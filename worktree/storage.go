package worktree

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// UseStorage names a directory, on the same file system as the worktrees, for
// what Sluice keeps outside git. Call it before r is shared.
func (r *Repo) UseStorage(dir string) { r.storage = dir }

func (r *Repo) stored(parts ...string) string {
	return filepath.Join(r.storage, filepath.Join(parts...))
}

// tempDir doesn't use $TMPDIR, which may go with the shell that set it.
func (r *Repo) tempDir() (string, error) {
	dir := r.stored("tmp", rand.Text())
	return dir, os.MkdirAll(dir, 0o700)
}

// trash takes path out of its place in one step, so that half of it is never
// found there, and then deletes it. It returns the place of what can't be deleted.
func (r *Repo) trash(path string) (remains string, err error) {
	target := r.stored("trash", filepath.Base(path)+"-"+rand.Text()[:8])
	if err := move(path, target); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if removeAll(target) == nil {
		return "", nil
	}
	return target, nil
}

// setAside moves what may be someone's work out of the way, and returns its new place.
func (r *Repo) setAside(dir string) (string, error) {
	target := r.stored("kept", filepath.Base(dir), "set-aside-"+time.Now().UTC().Format(stampLayout))
	return target, move(dir, target)
}

// TakeLeftovers moves away what earlier processes left in the storage, and returns
// a function that deletes it, which may be slow. Call it before r is shared.
func (r *Repo) TakeLeftovers() (remove func()) {
	r.recoverDeletions()
	for _, name := range []string{"tmp", "scans", "drafts"} {
		_ = move(r.stored(name), r.stored("trash", name+"-"+rand.Text()[:8])) // there may be none
	}
	old, _ := os.ReadDir(r.stored("trash"))
	return func() {
		for _, entry := range old {
			_ = removeAll(r.stored("trash", entry.Name())) // the user was told when it was put there
		}
	}
}

// move renames a file or a directory, whatever its own permissions, and makes the directories above it.
func move(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if !info.IsDir() || unix.Access(from, unix.W_OK) == nil || os.Chmod(from, info.Mode()|0o200) != nil {
		return os.Rename(from, to)
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Chmod(from, info.Mode()))
	}
	return os.Chmod(to, info.Mode())
}

// moveInto moves the content of from to the same paths under to. What is there
// already is replaced only with overwrite.
func moveInto(from, to string, overwrite bool) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		there, missing := os.Lstat(target)
		switch {
		case missing != nil:
			err = errors.Join(err, move(source, target))
		case entry.IsDir() && there.IsDir() && unix.Access(source, unix.R_OK|unix.X_OK) == nil:
			err = errors.Join(err, moveInto(source, target, overwrite))
		case overwrite:
			err = errors.Join(err, removeAll(target), move(source, target))
		}
	}
	return err
}

// removeAll also deletes read-only directories, such as Go's module cache has. It follows no link.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	makeWritable(path)
	return os.RemoveAll(path)
}

func makeWritable(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && unix.Access(path, unix.R_OK|unix.W_OK|unix.X_OK) != nil {
			_ = os.Chmod(path, 0o755) // another user's stays as it is
		}
		return nil
	})
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && !errors.Is(err, fs.ErrPermission)
}

var errNoRoom = errors.New("the disk has no room")

// isDiskFull reports whether the file system that holds path has next to no room.
func isDiskFull(path string) bool {
	const least = 256 << 10
	return !hasRoom(path, least)
}

// hasRoom is true where the file system doesn't say.
func hasRoom(path string, size uint64) bool {
	var disk unix.Statfs_t
	return unix.Statfs(path, &disk) != nil || disk.Blocks == 0 || disk.Bavail*uint64(disk.Bsize) >= size
}
