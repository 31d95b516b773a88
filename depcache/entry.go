package depcache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"sluice/mergegate/ecosystem"
	"sluice/safe"
)

// errUnfit is for an install that would be wrong in another worktree.
var errUnfit = errors.New("the install belongs to its worktree")

// keep makes an entry from what an install has made in a worktree. A failure only means that the next one installs too.
func (c Cache) keep(ctx context.Context, key, worktree string, made contents, noScripts bool) {
	draft := c.draft()
	defer os.RemoveAll(draft)
	err := c.examine(worktree, &made, noScripts)
	switch {
	case errors.Is(err, errUnfit), err == nil && made.bytes() > mostBytes:
		err = os.MkdirAll(draft, 0o700)
	case err == nil && c.HasRoom(made.bytes()):
		_, err = made.copy(ctx, worktree, filepath.Join(draft, original), runtime.NumCPU())
	default:
		return
	}
	if err == nil && os.WriteFile(filepath.Join(draft, usedName), nil, 0o600) == nil && os.MkdirAll(c.path(), 0o700) == nil {
		_ = os.Rename(draft, c.path(key)) // another worktree may have been first
		c.Prune(time.Now())
	}
}

// examine lists the files under made's roots, and refuses what can't be moved to another worktree.
func (c Cache) examine(worktree string, made *contents, noScripts bool) error {
	buffer := make([]byte, 1<<20)
	visit := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		f := file{Path: name[len(worktree)+1:], Mode: info.Mode(), Stamp: stampAt(name)}
		switch {
		case info.IsDir():
		case info.Mode().IsRegular():
			err = refuseMention(name, buffer, []byte(worktree), []byte(c.state))
		case info.Mode()&fs.ModeSymlink != 0:
			f.Link, err = os.Readlink(name)
			if filepath.IsAbs(f.Link) || !filepath.IsLocal(filepath.Join(filepath.Dir(f.Path), f.Link)) {
				return errUnfit
			}
		default:
			return errUnfit
		}
		if !noScripts && mayRunScript(name) {
			return errUnfit
		}
		made.Files = append(made.Files, f)
		return err
	}
	for _, root := range made.Roots {
		if err := filepath.WalkDir(filepath.Join(worktree, root), visit); err != nil {
			return err
		}
	}
	return nil
}

// mayRunScript reports whether a file is the manifest of a package that may have read the project, or written outside it.
func mayRunScript(name string) bool {
	var text bytes.Buffer
	return ecosystem.IsInstalledManifest(name) && readInto(&text, name) && ecosystem.MayReadProject(text.String())
}

// refuseMention reads a file in pieces that overlap by more than any path is long.
func refuseMention(name string, buffer []byte, paths ...[]byte) error {
	const overlap = 4096
	from, err := os.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	for offset := int64(0); ; offset += int64(len(buffer) - overlap) {
		n, err := from.ReadAt(buffer, offset)
		switch {
		case slices.ContainsFunc(paths, func(path []byte) bool { return bytes.Contains(buffer[:n], path) }):
			return errUnfit
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// refused reports whether an install is known to be unfit for keeping.
func (c Cache) refused(key string) bool {
	return exists(c.path(key, usedName)) && !exists(c.path(key, original))
}

// restore puts a copy of an entry in a worktree. Each directory appears whole or not at
// all, since an install after a crash would take half a package for a whole one.
func (c Cache) restore(ctx context.Context, key, worktree string) (kept contents, ok bool) {
	now, draft := time.Now(), c.draft()
	if os.Chtimes(c.path(key, usedName), now, now) != nil || c.refused(key) || os.MkdirAll(filepath.Dir(draft), 0o700) != nil {
		return kept, false
	}
	defer os.RemoveAll(draft)
	err := os.Rename(c.path(key, ready), draft)
	if err == nil {
		kept, err = readContents(draft)
	}
	if err != nil || !kept.untouched(filepath.Join(draft, filesName)) {
		_ = os.RemoveAll(draft)
		if kept, err = c.copyOriginal(ctx, key, draft, runtime.NumCPU()); err != nil {
			return kept, false
		}
	}
	for _, root := range kept.Roots {
		target := filepath.Join(worktree, root)
		// The sandbox doesn't bind this process, so it may follow no link that the worktree has.
		if parent, err := filepath.EvalSymlinks(filepath.Dir(target)); err != nil || parent != filepath.Dir(target) || exists(target) {
			return kept, false
		}
	}
	for _, root := range kept.Roots {
		target := filepath.Join(worktree, root)
		if os.Rename(filepath.Join(draft, filesName, root), target) != nil {
			return kept, false
		}
		// Make compares the first with package.json, and npm the second with each package.
		now = time.Now()
		_, _ = os.Chtimes(target, now, now), os.Chtimes(filepath.Join(target, ".package-lock.json"), now, now)
	}
	return kept, true
}

// copyOriginal gives up an entry that turns out to be damaged.
func (c Cache) copyOriginal(ctx context.Context, key, to string, workers int) (contents, error) {
	kept, err := readContents(c.path(key, original))
	if err == nil {
		kept, err = kept.copy(ctx, c.path(key, original, filesName), to, workers)
	}
	if err != nil && ctx.Err() == nil {
		c.discard(c.path(key))
	}
	return kept, err
}

// Prepare makes a copy of the install that was used last, so that the next worktree only has to move it in.
// It works on the caller's goroutine alone, and returns as soon as ctx ends.
func (c Cache) Prepare(ctx context.Context) {
	entries := c.entries()
	latest := slices.IndexFunc(entries, func(e entry) bool { return e.kept })
	if latest < 0 || exists(c.path(entries[latest].key, ready)) || !c.HasRoom(entries[latest].bytes) {
		return
	}
	key, draft := entries[latest].key, c.draft()
	if _, err := c.copyOriginal(ctx, key, draft, 1); err != nil || os.Rename(draft, c.path(key, ready)) != nil {
		safe.Go("deleting half a copy", func() { _ = os.RemoveAll(draft) })
	}
}
