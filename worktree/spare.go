package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"sluice/priority"
	"sluice/safe"
)

// The spare is the files of one commit with their index, which the next worktree takes by a
// rename. It has no git directory, branch or entry, so git and the user never see it. Whatever
// knows its own place is left to the worktree: submodules, included files and hooks.
//
// It is made as a draft and appears in one step, so a crash leaves only a draft.
const (
	spareName   = "spare"
	spareFiles  = "files"
	sparePaths  = "paths" // every path under spareFiles, so that checking them takes no walk
	spareRecord = "record.json"
)

// spare is the record of the spare.
type spare struct {
	Commit   OID
	Settings string // a digest of what decides how git writes files
	Stamps   uint64 // changes with any file or directory in it
}

func readSpare(dir string) (s spare) {
	data, _ := os.ReadFile(filepath.Join(dir, spareRecord))
	_ = json.Unmarshal(data, &s) // without a commit, there is no spare
	return s
}

// SpareCommit returns the commit of the spare worktree in a storage directory, or "" if there is none.
func SpareCommit(storage string) OID { return readSpare(filepath.Join(storage, spareName)).Commit }

var errOwnFilter = errors.New("a filter may write other files in another worktree")

// MakeSpare has a spare worktree ready at commit, and works at low priority. Calls must not overlap, with each other or with DropSpare.
func (r *Repo) MakeSpare(ctx context.Context, commit OID) (err error) {
	if SpareCommit(r.storage) == commit {
		return nil
	}
	t := r.spareDraft()
	t.git.lowPriority, t.followed = true, followed{}
	draft := filepath.Dir(t.Dir)
	defer r.dropDraft()
	r.dropDraft()
	if err := t.initGitDir(commit, r.objectDir()); err != nil {
		return err
	}
	err = errors.Join(t.copyCheckoutSettings(r.mainGitDir()), writeFile(t.file("HEAD"), []byte(commit+"\n"), 0o644),
		os.MkdirAll(t.Dir, 0o777), t.Follow(ctx))
	if err != nil {
		return err
	}
	settings, err := readCheckoutSettings(ctx, t.git, t.GitDir)
	if err == nil {
		err = t.refuseOwnFilters(ctx, settings.filters, commit)
	}
	if err == nil {
		err = t.checkOut(ctx, commit)
	}
	if err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(t.Dir, ".git"))
	// The repository may be on another file system than the storage, so the index is copied.
	if err := errors.Join(copyFile(t.file("index"), filepath.Join(draft, "index")), moveLFS(t.file("lfs"), r.spareLFS())); err != nil {
		return err
	}
	made, paths := spare{Commit: commit, Settings: settings.digest}, []string{"../index"}
	err = errors.ErrUnsupported // stands after a panic
	priority.RunLow("reading the spare worktree", func() {
		err = fs.WalkDir(os.DirFS(t.Dir), ".", func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return cmp.Or(err, ctx.Err())
		})
		made.Stamps = sumStamps(t.Dir, paths)
	})
	record, _ := json.Marshal(made)
	err = errors.Join(err, writeFiles(draft, map[string]string{sparePaths: strings.Join(paths, "\x00"), spareRecord: string(record)}))
	if err != nil {
		return err
	}
	r.discard(r.stored(spareName))
	return os.Rename(draft, r.stored(spareName))
}

func (r *Repo) spareDraft() *Tree { return r.tree(r.stored("drafts", spareName, spareFiles), "") }

func (r *Repo) dropDraft() {
	t := r.spareDraft()
	r.discard(filepath.Dir(t.Dir))
	_ = removeAll(t.GitDir)
}

// SpareDir is where the spare worktree is kept.
func (r *Repo) SpareDir() string { return r.stored(spareName) }

// DropSpare deletes the spare worktree.
func (r *Repo) DropSpare() {
	r.dropDraft()
	_ = removeAll(r.spareLFS())
	_, _ = r.trash(r.stored(spareName)) // what is left goes with the next supervisor's leftovers
}

// discard is trash without the wait. If this process ends first, the next one finishes.
func (r *Repo) discard(path string) {
	target := r.stored("trash", spareName+"-"+rand.Text()[:8])
	if move(path, target) == nil {
		safe.Go("deleting a spare worktree", func() { priority.RunLow("deleting", func() { _ = removeAll(target) }) })
	}
}

// checkOut fills a new worktree and its index with a commit or a tree, starting from the spare if it can.
func (t *Tree) checkOut(ctx context.Context, source OID) error {
	if t.takeSpare(ctx, source) == source {
		return nil
	}
	git := t.git
	if !git.lowPriority { // writing the files is most of a task's start, so it gets every core
		git = git.set("checkout.workers=0")
	}
	return git.run(ctx, "read-tree", "-u", "--reset", string(source))
}

// takeSpare moves the spare into the worktree, which has no file yet but its link to the git
// directory. It returns the spare's commit, or "" if the worktree is as it was.
func (t *Tree) takeSpare(ctx context.Context, source OID) OID {
	r := t.repo
	taken := r.stored("drafts", rand.Text())
	if r.storage == "" || move(r.stored(spareName), taken) != nil {
		return ""
	}
	defer r.discard(taken)
	s, files := readSpare(taken), filepath.Join(taken, spareFiles)
	var checks safe.Group
	var sameSettings, writtenAlike bool
	checks.Go("reading the settings", func() {
		settings, err := readCheckoutSettings(ctx, t.git, t.GitDir)
		sameSettings = err == nil && settings.digest == s.Settings
		writtenAlike = s.Commit == source || s.Commit != "" && sameAttributes(ctx, t.git, s.Commit, source)
	})
	untouched := isUntouched(taken, s)
	checks.Wait()
	if !untouched || !sameSettings || !writtenAlike {
		return ""
	}
	// The files are known to match the index, so it gets a new time. Git would otherwise read again those of its second.
	index, err := os.ReadFile(filepath.Join(taken, "index"))
	_ = os.Remove(filepath.Join(t.Dir, ".git"))
	err = errors.Join(err, writeFile(t.file("index"), index, 0o666), link(files, t.GitDir), moveLFS(r.spareLFS(), t.file("lfs")))
	if err != nil || unix.Rename(files, t.Dir) != nil { // unlike os.Rename, it replaces an empty directory
		_, _ = os.Remove(t.file("index")), link(t.Dir, t.GitDir)
		return ""
	}
	return s.Commit
}

// spareLFS holds the large files that the spare's checkout has stored, beside the git directory that will get them.
func (r *Repo) spareLFS() string { return filepath.Join(r.CommonDir, private+"spare-lfs") }

func moveLFS(from, to string) error {
	if !exists(from) {
		return nil
	}
	return errors.Join(moveInto(from, to, false), removeAll(from))
}

// isUntouched keeps what a cleaner, an editor or a power cut did to the spare from counting as a task's work.
func isUntouched(dir string, s spare) bool {
	list, err := os.ReadFile(filepath.Join(dir, sparePaths))
	paths, workers := strings.Split(string(list), "\x00"), runtime.NumCPU()
	var sum atomic.Uint64
	var group safe.Group
	for part := range slices.Chunk(paths, len(paths)/workers+1) {
		group.Go("checking the spare worktree", func() { sum.Add(sumStamps(filepath.Join(dir, spareFiles), part)) })
	}
	group.Wait()
	return err == nil && s.Commit != "" && sum.Load() == s.Stamps
}

// sumStamps adds up a hash of what lstat says of each path, so that parts can be summed side by side.
func sumStamps(dir string, paths []string) (sum uint64) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	for _, path := range paths {
		if unix.Fstatat(fd, path, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		hash := stat.Ino
		for _, field := range [...]int64{stat.Size, int64(stat.Mode), stat.Mtim.Nano(), stat.Ctim.Nano()} {
			const odd = 0x9e3779b97f4a7c15
			hash = (hash ^ hash>>29 ^ uint64(field)) * odd
		}
		sum += hash ^ hash>>29
	}
	return sum
}
