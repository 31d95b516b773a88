package worktree

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/safe"
)

// objectCopy is a copy of commits or tags into a repository, with all that they need.
type objectCopy struct {
	source  *Repo // another view of the repository
	tips    []OID
	refs    string   // a pattern for the refs that setRefs puts on them
	known   []string // commits and trees that the repository has whole, if it has them at all
	lfs     lfsTransfer
	setRefs func() error
}

// copyObjects makes the copy in r's own objects. A "git gc --prune=now" that runs meanwhile leaves its refs whole.
func (r *Repo) copyObjects(ctx context.Context, c objectCopy) error {
	gcStamp := func() uint64 { return stamp(r.CommonDir, "gc.pid", "objects/info") }
	before := gcStamp()
	// Git writes no loose object that it can borrow, which would leave the refs to the gc of yet another repository.
	packed, err := r.copyMissing(ctx, c, !r.gcRuns() && borrowedBy(r.CommonDir) == "", nil)
	if !r.gcRuns() && gcStamp() == before {
		return err
	}
	// The gc may have decided what to keep before the refs were set. Then it deletes the
	// loose objects, and those that were not copied because a branch had them until just now.
	if err == nil {
		c.setRefs = func() error { return nil }
	}
	_, err = r.copyMissing(ctx, c, false, packed)
	return err
}

// copyMissing copies what no other ref leads to, except done, and sets the refs. It returns what it has stored in packs.
func (r *Repo) copyMissing(ctx context.Context, c objectCopy, mayBeLoose bool, done []string) (packed []string, err error) {
	missing := slices.Concat([]string{"rev-list", "--objects", "--no-object-names", "--missing=allow-promisor"}, oidArgs(c.tips...),
		[]string{"--ignore-missing", "--not", "--exclude=" + c.refs, "--glob=refs/*"}, c.known)
	list, err := c.source.git.output(ctx, missing...)
	if err != nil {
		return nil, err
	}
	slices.Sort(done)
	objects := slices.DeleteFunc(slices.Collect(strings.Lines(list)), func(object string) bool {
		_, found := slices.BinarySearch(done, object)
		return found
	})
	if len(objects) == 0 {
		return nil, c.setRefs()
	}
	if err := r.copyLFS(ctx, c.source, missing, c.lfs); err != nil {
		return nil, err
	}
	dir, err := r.tempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	const manyObjects = 100 // a pack for every commit would have git repack all the time
	loose, compression := false, 1
	if mayBeLoose && len(objects) < manyObjects {
		loose, compression = true, 0
	}
	packs, err := c.source.writePacks(ctx, dir, objects, compression)
	if err != nil {
		return nil, err
	}
	if loose {
		if _, err := r.receive(ctx, packs[0], "unpack-objects", "-q"); err != nil {
			return nil, err
		}
		return nil, c.setRefs()
	}
	if err := r.addPacks(ctx, packs, c.setRefs); err != nil {
		return nil, err
	}
	return objects, nil
}

// writePacks returns the files that it has packed the objects into. Git reads loose objects on one core, so thousands are divided up.
func (r *Repo) writePacks(ctx context.Context, dir string, objects []string, compression int) ([]string, error) {
	const leastEach, mostPacks = 2000, 4
	parts := slices.Collect(slices.Chunk(objects, max(leastEach, len(objects)/min(mostPacks, runtime.GOMAXPROCS(0))+1)))
	packs := make([]string, len(parts))
	return packs, safe.Each("packing objects", len(parts), func(i int) error {
		packs[i] = filepath.Join(dir, strconv.Itoa(i))
		file, err := os.Create(packs[i])
		if err != nil {
			return err
		}
		defer file.Close()
		git := r.git.input(strings.Join(parts[i], ""))
		git.to = file
		return git.run(ctx, "pack-objects", "--quiet", "--stdout", "--window=0", "--compression="+strconv.Itoa(compression))
	})
}

func (r *Repo) gcRuns() bool { return exists(filepath.Join(r.CommonDir, "gc.pid")) }

// receive gives a pack's file to a git command.
func (r *Repo) receive(ctx context.Context, pack string, args ...string) (string, error) {
	file, err := os.Open(pack)
	if err != nil {
		return "", err
	}
	defer file.Close()
	git := r.git
	git.from = file
	return git.line(ctx, args...)
}

// packOwner is in Sluice's .keep files, and begins the names of the directories that it writes packs in.
const packOwner = "sluice"

// addPacks stores packs. Until their refs are set, a .keep file stops a repack from deleting each as
// unreachable. They are written beside git's packs, since a prune deletes the temporary files among those.
func (r *Repo) addPacks(ctx context.Context, packs []string, setRefs func() error) error {
	objects := r.objectDir()
	removeAbandonedPackFiles(objects)
	draft, err := os.MkdirTemp(objects, packOwner+"-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	hashes := make([]string, len(packs))
	err = safe.Each("storing a pack", len(packs), func(i int) error {
		out, err := r.writingTo(draft).receive(ctx, packs[i], "index-pack", "--stdin", "--keep="+packOwner)
		_, hashes[i], _ = strings.Cut(out, "\t")
		return err
	})
	if err == nil {
		err = os.MkdirAll(filepath.Join(objects, "pack"), 0o777)
	}
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		name := "pack/pack-" + hash
		defer os.Remove(filepath.Join(objects, name+".keep"))
		for _, kind := range []string{".keep", ".pack", ".idx"} { // git finds a pack by its index
			if err := os.Rename(filepath.Join(draft, name+kind), filepath.Join(objects, name+kind)); err != nil {
				return err
			}
		}
	}
	return setRefs()
}

// removeAbandonedPackFiles removes what a killed supervisor left of addPacks. It costs only space, so a failure is ignored.
func removeAbandonedPackFiles(objects string) {
	keeps, _ := filepath.Glob(globEscape(objects) + "/pack/*.keep")
	drafts, _ := filepath.Glob(globEscape(objects) + "/" + packOwner + "-*")
	for _, path := range append(slices.DeleteFunc(keeps, func(keep string) bool { return readLine(keep) != packOwner }), drafts...) {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(path)
		}
	}
}
