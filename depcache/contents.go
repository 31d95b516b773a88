package depcache

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"sluice/safe"
)

// contents describes one copy of an install. The sandbox lets an agent change the mode of
// any file, and may be off, so a copy is used only while every file has its stamp.
type contents struct {
	Roots []string
	Husky bool   // the install also set up git hooks
	Files []file // each directory before what is in it
}

type file struct {
	Path  string
	Mode  fs.FileMode
	Link  string
	Stamp stamp
}

// The parts of a copy.
const (
	filesName    = "files"
	contentsName = "contents"
	sizeName     = "size"
)

var errChanged = errors.New("a file has changed")

func readContents(dir string) (c contents, err error) {
	data, err := os.ReadFile(filepath.Join(dir, contentsName))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&c)
	}
	return c, err
}

func sizeOf(dir string) (bytes int64, found bool) {
	text, err := os.ReadFile(filepath.Join(dir, sizeName))
	bytes, _ = strconv.ParseInt(string(text), 10, 64)
	return bytes, err == nil
}

// bytes counts whole blocks, since most of the files are small.
func (c contents) bytes() (sum int64) {
	const block = 4096
	for _, f := range c.Files {
		sum += (f.Stamp.Size + block - 1) / block * block
	}
	return sum
}

// untouched also notices a new file, by its directory's stamp.
func (c contents) untouched(dir string) bool {
	return !slices.ContainsFunc(c.Files, func(f file) bool { return stampAt(filepath.Join(dir, f.Path)) != f.Stamp })
}

// copy makes a copy at to of the files under from, and describes it.
func (c contents) copy(ctx context.Context, from, to string, workers int) (contents, error) {
	files := filepath.Join(to, filesName)
	c.Files = slices.Clone(c.Files)
	for _, f := range c.Files {
		if f.Mode.IsDir() {
			if err := errors.Join(ctx.Err(), os.MkdirAll(filepath.Join(files, f.Path), f.Mode.Perm()|0o700)); err != nil {
				return c, err
			}
		}
	}
	// Each worker gets a run of neighbours, since a directory takes one new file at a time.
	var group safe.Group
	failures := make([]error, workers)
	for i := range workers {
		failures[i] = errChanged // stands if the worker panics
		work := func() {
			failures[i] = copyFiles(ctx, from, files, c.Files[i*len(c.Files)/workers:(i+1)*len(c.Files)/workers])
		}
		if i < workers-1 {
			group.Go("copying dependencies", work)
		} else {
			work()
		}
	}
	group.Wait()
	if err := errors.Join(failures...); err != nil {
		return c, err
	}
	for i, f := range c.Files {
		c.Files[i].Stamp = stampAt(filepath.Join(files, f.Path))
	}
	var data bytes.Buffer
	return c, errors.Join(gob.NewEncoder(&data).Encode(c), os.WriteFile(filepath.Join(to, contentsName), data.Bytes(), 0o600),
		os.WriteFile(filepath.Join(to, sizeName), strconv.AppendInt(nil, c.bytes(), 10), 0o600))
}

func copyFiles(ctx context.Context, from, to string, files []file) (err error) {
	for _, f := range files {
		source, target := filepath.Join(from, f.Path), filepath.Join(to, f.Path)
		switch {
		case f.Link != "":
			err = os.Symlink(f.Link, target)
		case f.Mode.IsRegular():
			if err = cloneFile(source, target, f.Mode.Perm()); err == nil && stampAt(source) != f.Stamp {
				err = errChanged
			}
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
