package worktree

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"
)

const (
	snapshotRefs = "refs/sluice/snapshots/"
	stampLayout  = "20060102T150405.000000Z"

	// keptFor is how long a snapshot stays even though the base holds its work.
	keptFor = 30 * 24 * time.Hour
)

// Keep puts a ref under refs/sluice/snapshots/NAME/ on s, so that git's garbage
// collection spares all of it, and returns the ref. Keeping the same state
// twice makes one ref.
func (r *Repo) Keep(ctx context.Context, name string, s Snapshot) (string, error) {
	// The index and a branch that the agent left hang from a wrapper. As parents
	// of s.Commit they would change its merge base.
	kept := s.Commit
	if s.Staged != s.Tree || s.BranchTip != s.Head {
		index, err := r.bookkeep(ctx, "Staged files", s.Staged, s.Head)
		if err != nil {
			return "", err
		}
		if kept, err = r.bookkeep(ctx, "Snapshot", s.Tree, s.Commit, index, s.BranchTip); err != nil {
			return "", err
		}
	}
	folder := snapshotRefs + slug(name) + "/"
	ref, err := r.git.line(ctx, "for-each-ref", "--count=1", "--format=%(refname)", "--points-at", string(kept), folder)
	if err != nil || ref != "" {
		return ref, err
	}
	ref = folder + time.Now().UTC().Format(stampLayout)
	return ref, r.setRef(ctx, ref, kept, "")
}

// Prune deletes each snapshot that is older than 30 days and whose every change,
// staged ones too, has reached base. It never touches a snapshot of a task that
// is named in spare. It returns how many it deleted.
func (r *Repo) Prune(ctx context.Context, base OID, now time.Time, spare []string) (int, error) {
	out, err := r.git.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(subject) %(parent)", snapshotRefs)
	if err != nil {
		return 0, err
	}
	spared := map[string]bool{}
	for _, name := range spare {
		spared[snapshotRefs+slug(name)] = true
	}
	var deletions []string
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		ref, kept := fields[0], fields[1]
		made, err := time.Parse(stampLayout, path.Base(ref))
		if err != nil || now.Sub(made) < keptFor || spared[path.Dir(ref)] {
			continue
		}
		parts := []string{kept}
		if len(fields) > 3 && fields[2] == "Snapshot" {
			parts = fields[3:]
		}
		held := true
		for _, part := range parts {
			if held {
				held, _ = r.Reached(ctx, base, OID(part), "") // in doubt, it stays
			}
		}
		if held {
			deletions = append(deletions, fmt.Sprintf("delete %s %s\n", ref, kept))
		}
	}
	if len(deletions) == 0 {
		return 0, nil
	}
	return len(deletions), r.git.input(strings.Join(deletions, "")).run(ctx, "update-ref", "--stdin")
}
