package depcache

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// breakHardLinks gives a worktree its own copy of each file that has another name. pnpm, bun and uv
// link files from a store, through which one agent's edit would reach every worktree and the user's checkout.
func breakHardLinks(ctx context.Context, worktree string) error {
	return filepath.WalkDir(worktree, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return ctx.Err() // setup may have made a directory that can't be read
		}
		info, err := entry.Info()
		if err != nil || info.Sys().(*syscall.Stat_t).Nlink == 1 {
			return ctx.Err()
		}
		draft := filepath.Join(filepath.Dir(name), ".sluice-"+rand.Text()[:8])
		if err = cloneFile(name, draft, info.Mode().Perm()); err == nil {
			// Python and build tools compare times.
			err = errors.Join(os.Chmod(draft, info.Mode()), os.Chtimes(draft, info.ModTime(), info.ModTime()))
		}
		if err == nil {
			err = os.Rename(draft, name)
		}
		if err != nil {
			_ = os.Remove(draft)
		}
		if errors.Is(err, fs.ErrPermission) { // a read-only directory, as a module cache has
			return nil
		}
		return err
	})
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
