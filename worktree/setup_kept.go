package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/plain"
)

// Nothing tells setup's writes from those that the user makes while it runs. So what a person could have saved in that
// time is copied to a directory in the storage, one for each run. Nothing puts it back, and nothing replaces it.

// Names among a task's kept files.
const setupCopyPrefix, outputCopy = "setup-", "output.list"

// The limits of one run's copy.
const setupCopySize, setupCopyCount = 10 << 20, 200

// keepOutput copies the files that were written outside tool directories during a setup that
// has just ended. paths are the ignored ones, and work is the ignored work from before it.
func (t *Tree) keepOutput(paths []string, work fileStamps) (err error) {
	if output := t.readOutput(); len(output.Whole)+len(output.Added)+len(output.Changed) > 0 {
		err = writeGob(t.repo.keptDir(t.name(), outputCopy), output)
	}
	written, _ := t.ignoredWork(paths)
	visible := t.visibleOutput()
	maps.Copy(written, visible)
	maps.DeleteFunc(written, func(path string, now fileStamp) bool { return now == fileStamp{} || now == work[path] })
	if len(written.withoutDirectories()) == 0 {
		return err
	}
	dir, earlier := t.repo.keptDir(t.name(), setupCopyPrefix+time.Now().UTC().Format(stampLayout)), t.repo.setupCopies("*")
	for _, path := range likeliestByHand(written, visible, pathSet(paths)) {
		if failed := shareOrCopy(t.Dir, dir, path, earlier); !os.IsPermission(failed) && !errors.Is(failed, fs.ErrNotExist) {
			err = cmp.Or(err, failed)
		}
	}
	return err
}

// likeliestByHand picks what fits the limits: the files that git sees first, and then the
// smallest. Those in a directory that was filled come last, or they would leave room for no other.
func likeliestByHand(written, visible fileStamps, ignored pathTree) (picked []string) {
	type candidate struct {
		path, dir string
		rank      int
		size      int64
	}
	var all []candidate
	inDir := map[string]int{}
	for path, stamp := range written {
		c := candidate{path: path, dir: filepath.Dir(path), size: stamp.Size}
		if _, seen := visible[path]; !seen {
			c.dir, c.rank = cmp.Or(ignored.cover(c.dir), c.dir), 1
		}
		all = append(all, c)
		inDir[c.dir]++
	}
	const filled = 20
	for i, c := range all {
		if inDir[c.dir] > filled {
			all[i].rank += 2
		}
	}
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(a.rank-b.rank, cmp.Compare(a.size, b.size), strings.Compare(a.path, b.path))
	})
	var total int64
	for _, c := range all {
		if len(picked) < setupCopyCount && total+c.size <= setupCopySize {
			picked, total = append(picked, c.path), total+c.size
		}
	}
	return picked
}

// setupCopies lists the latest few directories of keepOutput's for the tasks that match a pattern, the newest first.
func (r *Repo) setupCopies(tasks string) []string {
	const few = 4
	dirs, _ := filepath.Glob(filepath.Join(globEscape(r.stored("kept")), tasks, setupCopyPrefix+"*"))
	slices.SortFunc(dirs, func(a, b string) int { return strings.Compare(filepath.Base(b), filepath.Base(a)) })
	return dirs[:min(len(dirs), few)]
}

// pruneSetupCopies deletes a task's directories of keepOutput's that are as old as a snapshot must be.
func (r *Repo) pruneSetupCopies(task string, now time.Time) {
	entries, _ := os.ReadDir(r.keptDir(task, ""))
	for _, entry := range entries {
		if made, err := time.Parse(setupCopyPrefix+stampLayout, entry.Name()); err == nil && now.Sub(made) >= keptFor {
			_ = removeAll(r.keptDir(task, entry.Name())) // it costs only space
		}
	}
}

// shareOrCopy is copyEntry that takes no room for a file which an earlier copy has too, as most of what setup makes is.
func shareOrCopy(from, to, path string, earlier []string) error {
	for _, dir := range earlier {
		twin, target := filepath.Join(dir, path), filepath.Join(to, path)
		if sameContent(filepath.Join(from, path), twin) && os.MkdirAll(filepath.Dir(target), 0o700) == nil && os.Link(twin, target) == nil {
			return nil
		}
	}
	return copyEntry(from, to, path)
}

func sameContent(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || !infoA.Mode().IsRegular() || infoA.Mode() != infoB.Mode() || infoA.Size() != infoB.Size() {
		return false
	}
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

// visibleOutput has the files that git doesn't ignore, and that were written or deleted while setup ran.
func (t *Tree) visibleOutput() fileStamps {
	output, edits := t.readOutput(), t.readEdits()
	maps.Copy(output.Added, output.Changed)
	maps.DeleteFunc(output.Added, func(path string, _ fileStamp) bool { return edits[path].Applied && !edits[path].BySetup })
	return output.Added
}

// leftOut lists those of them that are not among work, the task's changes, as one that has been staged is.
func (t *Tree) leftOut(work []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.visibleOutput())), pathSet(work).covers)
}

// leftOutNotes says what a removal leaves of them.
func (t *Tree) leftOutNotes(ctx context.Context, s Snapshot) (notes []string, err error) {
	if len(t.visibleOutput()) == 0 {
		return nil, nil
	}
	work, err := t.Objects().ChangedPaths(ctx, s.lastTaken(), s.Tree)
	dirs := t.repo.setupCopies(globEscape(t.name()))
	var copied, others []string
	for _, path := range t.leftOut(work) {
		switch {
		case len(dirs) > 0 && exists(filepath.Join(dirs[0], path)):
			copied = append(copied, path)
		case exists(filepath.Join(t.Dir, path)):
			others = append(others, path)
		}
	}
	if len(copied) > 0 {
		notes = append(notes, fmt.Sprintf("%s, written while setup ran, did not count as work, and went to %s", firstFew(copied), plain.Line(dirs[0])))
	}
	if len(others) > 0 {
		notes = append(notes, fmt.Sprintf("no copy is kept of %s, written while setup ran: the limit is %d files and %s",
			firstFew(others), setupCopyCount, plain.Size(setupCopySize)))
	}
	return notes, err
}

// recoverOutput tells a new git directory which of the files that are still there are not work.
func (t *Tree) recoverOutput() error {
	output := t.readOutput()
	readGob(t.repo.keptDir(t.name(), outputCopy), &output)
	return writeGob(t.file(outputName), output)
}
