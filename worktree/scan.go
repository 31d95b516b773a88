package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Scan is a task's worktree at one moment, merged with what it would land on.
// Its objects can be read through Tree.Objects for the next few scans.
type Scan struct {
	At       time.Time
	Snapshot Snapshot
	Onto     OID // the base's tip, or the unlanded work that the task is chained to
	Since    OID // as given to Tree.Scan
	Start    OID // what the work is measured from, as Merge takes it
	Merged   Merged
	Changes  []Change // from Onto to Merged
	LeftOut  []string // files that are not work because they were written while setup ran
	// Entangled is the paths in which the upstream's commits overlap those that the agent pushed there. Changes has both.
	Entangled []string
	// Unpublished is why the user's copy of the branch is behind, or nil.
	Unpublished error
}

// Same reports whether two scans are of one piece of work on one base.
func (s Scan) Same(other Scan) bool {
	return s.Snapshot.Commit == other.Snapshot.Commit && s.Onto == other.Onto && s.Since == other.Since && s.Start == other.Start &&
		slices.Equal(s.Snapshot.Skipped, other.Snapshot.Skipped) && slices.Equal(s.Snapshot.Mixed, other.Snapshot.Mixed) &&
		s.Snapshot.NeedsFetch == other.Snapshot.NeedsFetch
}

// startsAs reports whether a later scan would find the same Start, with no object to write again for it.
func (s Scan) startsAs(later Scan) bool {
	return (s.Start == "" || s.Start == s.Since) && s.Onto == later.Onto && s.Since == later.Since &&
		s.Snapshot.Commit == later.Snapshot.Commit && s.Snapshot.Synced == later.Snapshot.Synced &&
		slices.Equal(s.Snapshot.Inherited, later.Snapshot.Inherited)
}

// Paths lists the paths of Changes.
func (s Scan) Paths() []string { return pathsOf(s.Changes) }

// scanHistory is what the scan store must keep.
type scanHistory struct {
	latest    []Scan // the last first
	retained  []Scan
	candidate candidate
	kept      []string // the tree of the last snapshot ref, as a revision

	last, whole Snapshot  // whole is the last one from before files began to vanish
	ignored     []string  // the ignored files and directories that were seen with last
	files       int       // how many last has
	shrunk      time.Time // when a snapshot last had fewer files than the one before

	incomplete  []OID // the commits that omitIncomplete left out of last
	testFilters bool  // a snapshot has failed, perhaps for one file's filter

	written int64 // an upper bound on the bytes written since the store was last collected
}

type candidate struct {
	of     Scan
	commit OID
}

func prepend(list []Scan, scan Scan, most int) []Scan {
	list = slices.Insert(slices.DeleteFunc(list, scan.Same), 0, scan)
	return list[:min(len(list), most)]
}

func (h *scanHistory) retain(scan Scan) { h.retained = prepend(h.retained, scan, 3) }

// Retain keeps a scan's objects for longer, while the user reads it.
func (t *Tree) Retain(scan Scan) {
	if t.lock() != nil {
		return
	}
	defer t.mu.Unlock()
	t.scans.retain(scan)
}

// Heavy reports whether reading the worktree is known to take long.
func (t *Tree) Heavy() bool { return t.heavy.Load() }

// store returns a path in the task's scan store.
func (t *Tree) store(name string) string {
	return t.repo.stored("scans", filepath.Base(t.GitDir), name)
}

func (t *Tree) openStore() error {
	alternates, want := t.store("objects/info/alternates"), t.file("objects")
	if readLine(alternates) == want {
		return nil
	}
	t.index = indexCopy{}
	if err := os.MkdirAll(t.store("objects/pack"), 0o700); err != nil {
		return err
	}
	return writeFile(alternates, []byte(want+"\n"), 0o600)
}

// scanning is git in the worktree, writing to the scan store.
func (t *Tree) scanning() runner {
	return t.git.with("GIT_OBJECT_DIRECTORY=" + t.store("objects")).set("lfs.storage=" + t.store("lfs"))
}

// Objects returns the repository with the objects of this task's scans and
// commits, and those of the others. What is written through it doesn't last.
func (t *Tree) Objects(others ...*Tree) *Repo {
	objects := t.repo.writingTo(t.store("objects"), append(scanStores(others), t.repo.objectDir())...)
	objects.git.needs = []*lifetime{t.life}
	for _, other := range others {
		objects.git.needs = append(objects.git.needs, other.life)
	}
	return objects
}

// Reading returns the repository with the objects of as many of these worktrees as are still there.
func (r *Repo) Reading(trees ...*Tree) *Repo { return r.reading(scanStores(trees)...) }

func scanStores(trees []*Tree) (dirs []string) {
	for _, t := range trees {
		dirs = append(dirs, t.store("objects"))
	}
	return dirs
}

// Scan takes a snapshot and merges it with onto. since, if not empty, is an earlier
// state of the work whose changes no longer count: the snapshot that last landed,
// or the one that a chained task began on.
func (t *Tree) Scan(ctx context.Context, onto, since OID) (scan Scan, err error) {
	if err := t.lock(); err != nil {
		return Scan{}, err
	}
	defer t.mu.Unlock()
	for try := 0; ; try++ {
		if scan, err = t.scan(ctx, onto, since); err == nil {
			scan.Unpublished = t.publishCommits(ctx, scan.Snapshot)
		}
		if cmp.Or(err, scan.Unpublished) == nil || scan.Snapshot.Commit == "" || !t.prepareRetry(ctx, try) {
			break
		}
	}
	if err != nil {
		return scan, err
	}
	scan.LeftOut = t.leftOut(scan.Paths())
	t.scans.latest = prepend(t.scans.latest, scan, 3)
	t.collect(ctx)
	return scan, nil
}

func (t *Tree) scan(ctx context.Context, onto, since OID) (scan Scan, err error) {
	scan = Scan{At: time.Now(), Onto: onto, Since: since}
	if scan.Snapshot, err = t.snapshot(ctx); err != nil {
		return scan, err
	}
	s, objects := scan.Snapshot, t.Objects()
	if last := t.scans.latest; len(last) > 0 && last[0].startsAs(scan) {
		scan.Start = last[0].Start
	} else if scan.Start, scan.Entangled, err = objects.start(ctx, s, onto, since); err != nil {
		return scan, err
	}
	// The merge is made every time, which writes again any object that has been collected.
	if scan.Start == onto || scan.Start == "" && s.Head == onto {
		scan.Merged = Merged{Tree: s.Tree, Clean: true}
	} else if scan.Start == s.Commit { // all of it has landed
		scan.Merged.Clean = true
		scan.Merged.Tree, err = objects.TreeOf(ctx, onto)
		return scan, err
	} else if scan.Merged, err = objects.Merge(ctx, onto, s.Commit, scan.Start); err != nil {
		return scan, err
	}
	if last := t.scans.latest; len(last) > 0 && last[0].Onto == onto && last[0].Merged.Tree == scan.Merged.Tree {
		scan.Changes = last[0].Changes
		return scan, nil
	}
	const treesAndCommits = 16 << 10
	t.scans.written += treesAndCommits
	if scan.Changes, err = objects.Changes(ctx, onto, scan.Merged.Tree); err != nil || scan.Merged.Clean {
		return scan, err
	}
	return scan, objects.countOwnLines(ctx, scan)
}

// countOwnLines sizes the change to each conflicted file by what the work did to it, since the merge holds markers.
func (r *Repo) countOwnLines(ctx context.Context, scan Scan) error {
	start := scan.Start
	if start == "" {
		bases, err := r.mergeBases(ctx, scan.Snapshot.Commit, scan.Onto)
		if err != nil || len(bases) == 0 {
			return err
		}
		start = bases[0]
	}
	changes, err := r.Changes(ctx, start, scan.Snapshot.Tree)
	own := map[string]Change{}
	for _, c := range changes {
		own[c.Path] = c
	}
	conflicted := slices.Sorted(slices.Values(scan.Merged.Conflicts))
	for i, c := range scan.Changes {
		if _, found := slices.BinarySearch(conflicted, c.Path); found && own[c.Path].Path != "" {
			scan.Changes[i].Added, scan.Changes[i].Deleted = own[c.Path].Added, own[c.Path].Deleted
		}
	}
	return err
}

// collect deletes from the scan store what no recent scan needs. Every scan
// writes its objects again, so one that is deleted too early costs only a retry.
func (t *Tree) collect(ctx context.Context) {
	const worthCollecting = 1 << 20
	h := &t.scans
	if h.written < worthCollecting {
		return
	}
	roots := []OID{h.last.Commit, h.last.Staged, h.whole.Commit}
	for _, scan := range slices.Concat(h.latest, h.retained) {
		roots = append(roots, scan.Snapshot.Commit, scan.Snapshot.Staged, scan.Merged.Tree, scan.Start)
	}
	revList := slices.Concat([]string{"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"},
		oidArgs(roots...), []string{"--not"}, oidArgs(h.last.Head, h.latest[0].Onto))
	objects := t.Objects()
	live, err := objects.git.oids(ctx, revList...)
	if err != nil {
		return
	}
	h.written = 0
	needed := map[string]bool{}
	for _, oid := range live {
		needed[t.store("objects/"+oid.looseName())] = true
	}
	files, _ := filepath.Glob(globEscape(t.store("objects")) + "/??/*")
	if large, _ := filepath.Glob(globEscape(t.store("lfs")) + "/objects/*/*/*"); len(large) > 0 {
		ids, err := objects.lfsObjects(ctx, revList)
		if err != nil {
			return
		}
		for _, id := range ids {
			needed[lfsPath(t.store("lfs"), id)] = true
		}
		files = append(files, large...)
	}
	for _, file := range files {
		if !needed[file] && !t.inUse(file) {
			_ = os.Remove(file)
		}
	}
}

// removePartialObjects deletes what a git that failed was writing. It may be what has filled the disk.
func (t *Tree) removePartialObjects() {
	for _, pattern := range []string{"objects/??/tmp_obj_*", "objects/pack/tmp_*", "lfs/tmp/*"} {
		files, _ := filepath.Glob(globEscape(t.store("")) + "/" + pattern)
		for _, file := range files {
			if !t.inUse(file) {
				_ = os.Remove(file)
			}
		}
	}
}

// inUse spares a small object that was written moments ago: a merge that runs
// beside the scans, for a diff or with another task, may be about to read it.
func (*Tree) inUse(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Size() < 32<<10 && time.Since(info.ModTime()) < 10*time.Second
}

// looseName is an object's path in an object directory, unless it is packed.
func (o OID) looseName() string { return string(o[:2] + "/" + o[2:]) }

func globEscape(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}
