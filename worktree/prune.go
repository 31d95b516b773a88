package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// keptFor is how long a snapshot stays even though the base holds its work.
const keptFor = 30 * 24 * time.Hour

// KeptRef is a ref with which Sluice keeps a commit.
type KeptRef struct {
	Name   string
	Commit OID
	parts  []OID // of a snapshot: its files, its index and its side work
}

// KeptSnapshots are the refs of the snapshots, by the directory that a task has for them.
type KeptSnapshots map[string][]KeptRef

// Of returns a task's snapshots, the oldest first.
func (k KeptSnapshots) Of(task string) []KeptRef { return k[snapshotRefs+refName(task)] }

// KeptSnapshots lists all snapshots.
func (r *Repo) KeptSnapshots(ctx context.Context) (KeptSnapshots, error) {
	out, err := r.git.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(subject) %(parent)", snapshotRefs)
	all := KeptSnapshots{}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		ref := KeptRef{Name: fields[0], Commit: OID(fields[1])}
		if len(fields) > 3 && fields[2] == wrapperSubject {
			for _, parent := range fields[3:] {
				ref.parts = append(ref.parts, OID(parent))
			}
		} else {
			ref.parts = []OID{ref.Commit}
		}
		all[path.Dir(ref.Name)] = append(all[path.Dir(ref.Name)], ref)
	}
	return all, err
}

// SnapshotReached reports whether every change of a snapshot, staged ones too, has reached base. In doubt it says no.
func (r *Repo) SnapshotReached(ctx context.Context, base OID, snapshot KeptRef) bool {
	return !slices.ContainsFunc(snapshot.parts, func(part OID) bool {
		held, _ := r.Reached(ctx, base, part, "")
		return !held
	})
}

// KeptLandings lists the refs of KeepLanding.
func (r *Repo) KeptLandings(ctx context.Context) (kept []KeptRef, err error) {
	commits, err := r.git.oids(ctx, "for-each-ref", "--format=%(objectname)", landingRefs)
	for _, commit := range commits {
		kept = append(kept, KeptRef{Name: landingRefs + string(commit), Commit: commit})
	}
	return kept, err
}

// SizeOf returns the bytes that git stores for some refs, and for no branch or tag.
func (r *Repo) SizeOf(ctx context.Context, refs []KeptRef) (int64, error) {
	if len(refs) == 0 {
		return 0, nil
	}
	var commits strings.Builder
	for _, ref := range refs {
		commits.WriteString(string(ref.Commit) + "\n")
	}
	out, err := r.git.input(commits.String()).line(ctx, "rev-list", "--disk-usage", "--objects", "--stdin", "--not", "--branches", "--remotes", "--tags")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(out, 10, 64)
}

// DeleteKept deletes all of the refs, or none if one has moved.
func (r *Repo) DeleteKept(ctx context.Context, kept []KeptRef) error {
	doomed := refs{}
	for _, ref := range kept {
		doomed[ref.Name] = ref.Commit
	}
	return r.deleteRefs(ctx, doomed)
}

// Prune deletes each snapshot that is older than 30 days and whose every change,
// staged ones too, has reached base. It never touches a snapshot of a task that
// is named in spare. It returns how many it deleted. A task's copies from setup go once it has no snapshot.
func (r *Repo) Prune(ctx context.Context, base OID, now time.Time, spare []string) (int, error) {
	all, err := r.KeptSnapshots(ctx)
	if err != nil {
		return 0, err
	}
	for _, name := range spare {
		delete(all, snapshotRefs+refName(name))
		delete(all, snapshotRefs+slug(name)) // as in format 1
	}
	var old []KeptRef
	emptied := map[string]bool{} // by the directory of a task's refs
	for dir, snapshots := range all {
		before := len(old)
		for _, ref := range snapshots {
			made, err := time.Parse(stampLayout, path.Base(ref.Name))
			if err == nil && now.Sub(made) >= keptFor && r.SnapshotReached(ctx, base, ref) {
				old = append(old, ref)
			}
		}
		if len(old)-before == len(snapshots) {
			emptied[dir] = true
		}
	}
	if err := r.DeleteKept(ctx, old); err != nil {
		return 0, err
	}
	tasks, _ := os.ReadDir(r.stored("kept"))
	for _, task := range tasks {
		dir := snapshotRefs + refName(task.Name())
		if emptied[dir] {
			_ = os.RemoveAll(r.keptDir(task.Name(), "lfs")) // it costs only space
		}
		if emptied[dir] || len(all[dir]) == 0 && !slices.Contains(spare, task.Name()) { // "sluice clean" may have taken its snapshots
			r.pruneSetupCopies(task.Name(), now)
		}
	}
	for dir := range emptied {
		err = errors.Join(err, r.forgetTagObjects(ctx, path.Base(dir)))
	}
	return len(old), err
}
