package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Git doesn't write an object that it can already read, even one in the user's repository that no ref
// keeps, such as a file of a commit that was undone. So their "git gc" can delete part of a task's work.

// pruneRetries is two because a gc deletes the packed objects first, and the loose ones later.
const pruneRetries = 2

// retryIfPruned runs a step that reads a scan's objects. If that fails, a new scan writes the missing ones again.
func (t *Tree) retryIfPruned(ctx context.Context, scan Scan, step func() error) error {
	err := step()
	for range pruneRetries {
		if err == nil || !t.mayRetry(ctx) {
			break
		}
		t.writePrunedAgain(ctx)
		if later, _ := t.scan(ctx, scan.Onto, scan.Since); !later.Same(scan) {
			// The agent has written since, so that was another merge. The step says what is still missing.
			_, _ = t.Objects().Merge(ctx, scan.Onto, scan.Snapshot.Commit, scan.Start)
		}
		err = step()
	}
	return err
}

func (t *Tree) mayRetry(ctx context.Context) bool {
	return ctx.Err() == nil && !isDiskFull(t.store("objects"))
}

// keptSnapshot takes a snapshot and keeps it. The caller holds t.mu.
func (t *Tree) keptSnapshot(ctx context.Context) (s Snapshot, err error) {
	for range 1 + pruneRetries {
		if s, err = t.snapshot(ctx); err != nil {
			break
		}
		if err = t.keep(ctx, s, time.Now()); err == nil {
			break
		}
		t.writePrunedAgain(ctx)
	}
	return s, err
}

// writePrunedAgain has the next snapshot write its objects anew. It also restores from the files what the agent staged or
// committed and a gc deleted before a scan had seen it. Snapshots leave out the commits that stay incomplete.
func (t *Tree) writePrunedAgain(ctx context.Context) {
	t.index.source, t.scans.pruned = nil, true
	entries, err := t.git.records(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return
	}
	var blobs, paths, pruned []string
	for _, entry := range entries {
		// A partial clone would fetch a blob that a sparse checkout has left out.
		info, path, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(info, GitlinkMode) && exists(filepath.Join(t.Dir, path)) {
			blobs, paths = append(blobs, strings.Fields(info)[1]), append(paths, path)
		}
	}
	found, _ := t.git.input(strings.Join(blobs, "\n")).output(ctx, "cat-file", "--batch-check", "--buffer")
	for i, line := range slices.Collect(strings.Lines(found)) {
		if strings.HasSuffix(line, " missing\n") {
			pruned = append(pruned, paths[i])
		}
	}
	dir, err := t.repo.tempDir()
	if err != nil {
		return
	}
	defer os.RemoveAll(dir)
	// An index without times or cached trees makes git write all that is missing.
	git := t.git.index(filepath.Join(dir, "index"))
	if git.paths(entries).run(ctx, "update-index", "-z", "--index-info") == nil {
		_ = git.run(ctx, "write-tree", "--missing-ok")
		_ = updateIndex(ctx, git, pruned)
	}
}

// copyStaged copies what the agent has staged since the last snapshot, which no scan could write again.
func (t *Tree) copyStaged(ctx context.Context, s Snapshot) error {
	revisions := []string{"--filter=object:type=blob", "--filter-provided-objects", string(s.Staged), "--ignore-missing", "--not"}
	for _, known := range oidArgs(s.Head, s.Merging, t.scans.last.Staged) {
		revisions = append(revisions, known+"^{tree}")
	}
	return t.copyBorrowed(ctx, revisions)
}

// copyBorrowed gives the task its own copy of the objects that "git rev-list" lists for some revisions.
func (t *Tree) copyBorrowed(ctx context.Context, revisions []string) error {
	needed, err := t.Objects().git.oids(ctx, append([]string{"rev-list", "--objects", "--no-object-names", "--missing=allow-promisor"}, revisions...)...)
	borrowed := slices.DeleteFunc(needed, func(oid OID) bool { return exists(t.file("objects/" + oid.looseName())) })
	if err != nil || len(borrowed) == 0 {
		return err
	}
	return t.git.input(strings.Join(oidArgs(borrowed...), "\n")+"\n").
		run(ctx, "pack-objects", "--quiet", "--window=0", t.file("objects/pack/pack"))
}

// looseName is an object's path in an object directory, unless it is packed.
func (o OID) looseName() string { return string(o[:2] + "/" + o[2:]) }
