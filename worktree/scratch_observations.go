package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// observations is the part of a conversion that shows only in a checkout: what a filter made
// of each file, and what each submodule's files were written under. Its keys are full paths.
type observations map[string]observation

type observation struct {
	Blob   OID `json:",omitempty"`
	Digest string
}

// errStale says that the files of earlier checkouts, and what setup made of them, can't stay.
var errStale = errors.New("files were written under other settings")

func (o observations) add(path string, now observation) error {
	if last, known := o[path]; known && last.Blob == now.Blob && last != now {
		return errStale
	}
	o[path] = now
	return nil
}

// refilter writes again each file that goes through one of the filters, since nothing tells what those read.
func (o observations) refilter(ctx context.Context, git runner, filters []string) error {
	blobs, err := filteredFiles(ctx, git, filters)
	if err != nil || len(blobs) == 0 {
		return err
	}
	paths := slices.Sorted(maps.Keys(blobs))
	for _, path := range paths {
		if err := removeAll(filepath.Join(git.dir, path)); err != nil {
			return err
		}
	}
	if err := git.paths(paths).run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin"); err != nil {
		return err
	}
	for path, blob := range blobs {
		file := filepath.Join(git.dir, path)
		sum, err := fileDigest(file)
		if err == nil {
			err = o.add(file, observation{blob, sum})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// filteredFiles returns the blob of each regular file in the index that goes through one of the filters.
func filteredFiles(ctx context.Context, git runner, filters []string) (map[string]OID, error) {
	if len(filters) == 0 {
		return nil, nil
	}
	entries, err := git.records(ctx, "ls-files", "-z", "--stage")
	blobs := map[string]OID{}
	for _, entry := range entries {
		if stage, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(stage, "100") {
			blobs[path] = OID(strings.Fields(stage)[1])
		}
	}
	if err != nil || len(blobs) == 0 {
		return nil, err
	}
	out, err := git.paths(slices.Sorted(maps.Keys(blobs))).output(ctx, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(strings.Split(out, "\x00"), 3) { // the path, the attribute and its value
		if len(answer) == 3 && !slices.Contains(filters, answer[2]) {
			delete(blobs, answer[0])
		}
	}
	return blobs, err
}

func fileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%.8x", sum.Sum(nil)), err
}

// submodules does for those under dir what a checkout does for the worktree. Their git directories
// last between trees, so the user's settings and the copy that a check can change both count.
func (o observations) submodules(ctx context.Context, r *Repo, dir string) error {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	subs, err := r.submodules(ctx, dir)
	for _, sub := range subs {
		if err == nil && sub.populated() && sub.ours() { // any other is setup's
			err = o.submodule(ctx, sub)
		}
	}
	return err
}

func (o observations) submodule(ctx context.Context, sub submodule) error {
	git := sub.origin.git.in(sub.dir)
	users, usersErr := readCheckoutSettings(ctx, sub.origin.git, sub.origin.CommonDir)
	own, err := readCheckoutSettings(ctx, git, linkedGitDir(sub.dir))
	if err = errors.Join(err, usersErr); err != nil {
		return err
	}
	if _, reused := o[sub.dir]; reused && hasStrayAttributes(ctx, git, sub.commit) {
		return errStale
	}
	if err := o.add(sub.dir, observation{Digest: users.conversion + own.conversion}); err != nil {
		return err
	}
	if err := o.refilter(ctx, git, own.filters); err != nil {
		return err
	}
	return o.submodules(ctx, sub.origin, sub.dir)
}
