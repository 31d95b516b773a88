package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Refs in the user's repository that outlast a task.
const (
	snapshotRefs = "refs/sluice/snapshots/"
	landingRefs  = "refs/sluice/landings/" // commits that an undo may need after the base has dropped them
	commitRefs   = "refs/sluice/commits/"

	stampLayout = "20060102T150405.000000Z"
)

// refName spells a task's name as part of a ref. What a ref can't hold becomes %XX, so no two names meet.
func refName(name string) string {
	var text strings.Builder
	for i, r := range name {
		badDot := r == '.' && (i == 0 || i == len(name)-1 || name[i-1] == '.' || name[i:] == ".lock")
		if badDot || strings.ContainsRune(` ~^:?*[\/%{`, r) || unicode.IsControl(r) && r < 0x80 {
			fmt.Fprintf(&text, "%%%02X", r)
		} else {
			text.WriteRune(r)
		}
	}
	if text.Len() > 240 { // longer than a file name may be
		return fmt.Sprintf("%s-%.4x", slug(name), sha256.Sum256([]byte(name)))
	}
	return text.String()
}

// Save takes a snapshot and keeps it, with the ignored files that the agent wrote.
func (t *Tree) Save(ctx context.Context) (Snapshot, error) {
	if err := t.lock(); err != nil {
		return Snapshot{}, err
	}
	defer t.mu.Unlock()
	s, _, err := t.save(ctx)
	return s, err
}

func (t *Tree) save(ctx context.Context) (s Snapshot, left ignoredLeft, err error) {
	if s, err = t.keptSnapshot(ctx); err != nil {
		return Snapshot{}, left, err
	}
	t.scans.shrunk = time.Time{}
	_ = t.publishCommits(ctx, s) // the snapshot holds them
	inSubmodules, err := t.ignoredInSubmodules(ctx)
	if err == nil {
		left, err = t.keepIgnored(ctx, slices.Concat(t.scans.ignored, inSubmodules))
	}
	if err = errors.Join(err, t.keepPatterns()); err != nil {
		return s, left, fmt.Errorf("can't keep the ignored files of %s: %w", t.name(), err)
	}
	return s, left, t.keepSubmoduleWork(ctx)
}

// Keep copies the snapshot of a recent scan into the user's repository, under a ref in
// refs/sluice/snapshots/NAME/. Keeping the same state twice makes one ref.
func (t *Tree) Keep(ctx context.Context, scan Scan) error {
	if err := t.lock(); err != nil {
		return err
	}
	defer t.mu.Unlock()
	return t.keepScan(ctx, scan)
}

func (t *Tree) keepScan(ctx context.Context, scan Scan) error {
	return t.retryAfterScan(ctx, scan, func() error { return t.keep(ctx, scan.Snapshot, scan.At) })
}

// KeepRead is Keep for a snapshot of which only the commit is known.
func (t *Tree) KeepRead(ctx context.Context, commit OID) error {
	if err := t.lock(); err != nil {
		return err
	}
	defer t.mu.Unlock()
	for _, scan := range slices.Concat(t.scans.retained, t.scans.latest) {
		if scan.Snapshot.Commit == commit {
			return t.keepScan(ctx, scan)
		}
	}
	return nil
}

// keep names the ref for when the snapshot was taken, so that the last one is the newest work.
func (t *Tree) keep(ctx context.Context, s Snapshot, taken time.Time) error {
	kept, err := t.wrap(ctx, s)
	if err != nil {
		return err
	}
	// The snapshot comes first, since it brings the tagged commits' LFS content.
	if err := t.keepCommit(ctx, kept, taken); err != nil {
		return err
	}
	return t.keepTagObjects(ctx, s)
}

func (t *Tree) keepCommit(ctx context.Context, kept OID, taken time.Time) error {
	prefix := snapshotRefs + refName(t.name()) + "/"
	last, err := t.repo.git.line(ctx, "for-each-ref", "--count=1", "--sort=-refname", "--format=%(objectname) %(refname)", prefix)
	if err != nil {
		return err
	}
	value, ref, _ := strings.Cut(last, " ")
	t.scans.kept = nil
	if ref != "" {
		t.scans.kept = []string{ref + "^{tree}"}
	}
	if _, err := t.repo.keepSubmodules(ctx, t.Dir, false); err != nil || OID(value) == kept {
		return err
	}
	ref = prefix + taken.UTC().Format(stampLayout)
	if err := t.republish(ctx, ref, kept, t.scans.kept...); err != nil {
		return err
	}
	t.scans.kept = []string{ref + "^{tree}"}
	return nil
}

// wrap returns the commit that a snapshot's ref is put on. The index, stashes and side
// branches hang from a wrapper, since as parents of s.Commit they would change its merge base.
func (t *Tree) wrap(ctx context.Context, s Snapshot) (OID, error) {
	side, err := t.outsideHistory(ctx, s)
	side = slices.DeleteFunc(side, func(commit OID) bool { return commit == s.Merging })
	if err != nil || s.Staged == s.Tree && len(side) == 0 {
		return s.Commit, err
	}
	objects := t.Objects()
	index, err := objects.internalCommit(ctx, "Staged files", s.Staged, s.Head)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("%s\n\n%s staged\n", wrapperSubject, index)
	if s.Switched && s.BranchTip != "" {
		message += fmt.Sprintf("%s %s\n", s.BranchTip, heads+t.Branch)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Refs)) {
		message += fmt.Sprintf("%s %s\n", s.Refs[name], name)
	}
	for _, stash := range slices.Backward(s.Stashes) {
		message += fmt.Sprintf("%s stash: %s\n", stash.Commit, stash.Message)
	}
	return objects.internalCommit(ctx, message, s.Tree, append([]OID{s.Commit, index}, side...)...)
}

const wrapperSubject = "Snapshot"

// KeepLanding puts a ref on a commit that is about to become the base's tip. From a private repository, it copies the commit first.
func (r *Repo) KeepLanding(ctx context.Context, commit OID) error {
	ref, public := landingRefs+string(commit), r.public()
	if OID(readLine(filepath.Join(r.CommonDir, ref))) == commit {
		return nil
	}
	if old, err := r.refValue(ctx, ref); err != nil || old != "" {
		return err
	}
	setRef := func() error { return public.setRef(ctx, ref, commit, "") }
	if r.objectDir() != public.objectDir() || r.gcRuns() {
		return public.copyObjects(ctx, objectCopy{source: r, tips: []OID{commit}, refs: ref, setRefs: setRef})
	}
	return setRef()
}

// ForgetLandings deletes the refs of KeepLanding, but for those of the given commits.
func (r *Repo) ForgetLandings(ctx context.Context, except []OID) error {
	commits, err := r.git.oids(ctx, "for-each-ref", "--format=%(objectname)", landingRefs)
	for _, commit := range commits {
		if !slices.Contains(except, commit) {
			err = errors.Join(err, r.setRef(ctx, landingRefs+string(commit), "", commit))
		}
	}
	return err
}
