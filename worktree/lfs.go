package worktree

import (
	"cmp"
	"context"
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

// copyLFS gives r the large files of the objects that a rev-list command lists in source.
func (r *Repo) copyLFS(ctx context.Context, source *Repo, revList, stores []string) error {
	stores = slices.DeleteFunc(slices.Clone(stores), func(dir string) bool { return isEmpty(filepath.Join(dir, "objects")) })
	if len(stores) == 0 {
		return nil
	}
	ids, err := source.lfsObjects(ctx, revList)
	if err != nil {
		return err
	}
	storage, err := r.git.optional(ctx, "config", "--type=path", "--get", "lfs.storage")
	if storage = cmp.Or(storage, "lfs"); !filepath.IsAbs(storage) {
		storage = filepath.Join(r.CommonDir, storage)
	}
	for _, id := range ids {
		for _, store := range stores {
			if from, to := lfsPath(store, id), lfsPath(storage, id); err == nil && exists(from) && !exists(to) {
				if err = os.MkdirAll(filepath.Dir(to), 0o777); err == nil && os.Link(from, to) != nil {
					err = copyFile(from, to)
				}
			}
		}
	}
	return err
}
