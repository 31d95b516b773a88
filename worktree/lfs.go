package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

var lfsPointer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`) })

// lfsObjects lists the large files that pointers name among the objects of a rev-list command.
func (r *Repo) lfsObjects(ctx context.Context, revList []string) ([]string, error) {
	small, err := r.git.output(ctx, slices.Insert(slices.Clone(revList), 1, "--filter=blob:limit=1k", "--filter=object:type=blob")...)
	if err != nil {
		return nil, err
	}
	text, err := r.git.input(small).output(ctx, "cat-file", "--batch")
	var ids []string
	for _, match := range lfsPointer().FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1])
	}
	return ids, err
}

func lfsPath(storage, id string) string {
	return filepath.Join(storage, "objects", id[:2], id[2:4], id)
}

// lfsTransfer says where the large files of some objects may be, and where a second copy goes.
//
// "git lfs prune" looks only at branches and checkouts, so it deletes from the
// user's storage the files that only a snapshot needs.
type lfsTransfer struct {
	from   []string
	backup string // empty for none
}

// lfsStorage returns the directory of the user's large files.
func (r *Repo) lfsStorage(ctx context.Context) (string, error) {
	storage, err := r.git.optional(ctx, "config", "--type=path", "--get", "lfs.storage")
	return pathFrom(r.CommonDir, cmp.Or(storage, "lfs")), err
}

// copyLFS gives r the large files of the objects that a rev-list command lists in source.
func (r *Repo) copyLFS(ctx context.Context, source *Repo, revList []string, lfs lfsTransfer) error {
	stores := slices.DeleteFunc(slices.Clone(lfs.from), func(dir string) bool { return isEmpty(filepath.Join(dir, "objects")) })
	if len(stores) == 0 {
		return nil
	}
	ids, err := source.lfsObjects(ctx, revList)
	if err != nil {
		return err
	}
	storage, err := r.lfsStorage(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		for _, store := range append(stores, storage) {
			err = errors.Join(err, shareFile(store, storage, lfsPath("", id)))
			if lfs.backup != "" {
				err = errors.Join(err, shareFile(store, lfs.backup, lfsPath("", id)))
			}
		}
	}
	return err
}

// restoreLFS gives the user's storage again the large files that are kept for a task.
func (r *Repo) restoreLFS(ctx context.Context, name string) error {
	backup := r.keptDir(name, "lfs")
	if name == "" || !exists(backup) {
		return nil
	}
	storage, err := r.lfsStorage(ctx)
	if err != nil {
		return err
	}
	for path := range allFiles(backup) {
		err = errors.Join(err, shareFile(backup, storage, path))
	}
	return err
}

// shareFile links or copies a file that never changes to the same path under another directory, if only that lacks it.
func shareFile(from, to, path string) error {
	source, target := filepath.Join(from, path), filepath.Join(to, path)
	if !exists(source) || exists(target) {
		return nil
	}
	if err := makeDirs(filepath.Dir(target)); err != nil || os.Link(source, target) == nil {
		return err
	}
	return copyEntry(from, to, path)
}
