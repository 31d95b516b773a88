package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/safe"
)

// Refs in the user's repository that last as long as a task is open.
const (
	openRefs      = "refs/sluice/open/"       // its stashes and side branches
	candidateRefs = "refs/sluice/candidates/" // what the gate last checked
	proposedRefs  = "refs/sluice/proposed/"   // its branch on the forge, as last fetched
)

// writingTo returns the repository with dir as its object directory. It reads the borrowed ones too.
func (r *Repo) writingTo(dir string, borrowed ...string) *Repo {
	other := *r
	other.git = r.git.with(objectDirVariable + dir)
	return other.reading(borrowed...)
}

// reading returns the repository with more object directories to read from.
func (r *Repo) reading(dirs ...string) *Repo {
	quoted := make([]string, len(dirs))
	for i, dir := range dirs {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir) + `"` // a path may hold a colon
	}
	if known := r.git.variable(alternatesVariable); known != "" {
		quoted = append(quoted, known)
	}
	other := *r
	other.git = r.git.with(alternatesVariable + strings.Join(quoted, ":"))
	return &other
}

// publish copies a commit from the task to the user's repository and puts ref on it, if that is still at from.
func (t *Tree) publish(ctx context.Context, ref string, commit, from OID, known ...string) error {
	defer safe.AfterFunc(time.Second, "slow snapshot timer", func() { t.heavy.Store(true) }).Stop()
	if from != "" {
		known = append(known, string(from), string(from)+"^{tree}")
	}
	if candidate := candidateRefs + refName(t.name()); ref != candidate {
		known = append(known, candidate+"^{tree}")
	}
	return t.repo.copyObjects(ctx, objectCopy{
		source: t.Objects(), tips: []OID{commit}, refs: ref, known: known,
		lfs:     lfsTransfer{from: []string{t.file("lfs"), t.store("lfs")}, backup: t.repo.keptDir(t.name(), "lfs")},
		setRefs: func() error { return t.repo.setRef(ctx, ref, commit, from) },
	})
}

// refValue returns the value of a ref in the user's repository, or "".
func (r *Repo) refValue(ctx context.Context, ref string) (OID, error) {
	value, err := r.git.optional(ctx, "rev-parse", "--verify", "--quiet", ref)
	return OID(value), err
}

// republish is publish for a ref that only Sluice moves. An empty commit deletes it.
func (t *Tree) republish(ctx context.Context, ref string, commit OID, known ...string) error {
	old, err := t.repo.refValue(ctx, ref)
	switch {
	case err != nil || old == commit:
		return err
	case commit == "":
		return t.repo.setRef(ctx, ref, "", old)
	}
	return t.publish(ctx, ref, commit, old, known...)
}

// publishCommits shows the agent's commits on the user's copy of the branch. It
// also copies the agent's stashes and side branches, so that they outlast its git directory.
func (t *Tree) publishCommits(ctx context.Context, s Snapshot) error {
	head := s.Head
	if s.Unfinished != "" && s.BranchTip != "" {
		head = s.BranchTip
	}
	users, err := t.repo.userRefs(ctx)
	if err != nil {
		return err
	}
	t.recordMu.Lock()
	rec := t.record()
	t.recordMu.Unlock()
	switch tip := users.values[heads+t.Branch]; {
	case tip != head && tip != rec.Published && tip != "":
		return nil // it has just been moved from outside, and the next snapshot takes that in
	case tip != head:
		if err := t.publish(ctx, heads+t.Branch, head, tip); err != nil {
			return err
		}
	}
	if rec.Published != head || !exists(filepath.Join(t.entry(), "index")) {
		if err := t.setEntryIndex(ctx, t.index.file, head); err != nil {
			return err
		}
		if err := t.updateRecord(func(rec *record) error { rec.Published = head; return nil }); err != nil {
			return err
		}
	}
	side := s.sideCommits()
	if rec.Published == head && slices.Equal(side, rec.Pinned) {
		return nil
	}
	pin, err := t.sideCommit(ctx, s)
	if err == nil {
		err = t.republish(ctx, openRefs+refName(t.name()), pin)
	}
	if err != nil {
		return err
	}
	return t.updateRecord(func(rec *record) error { rec.Pinned = side; return nil })
}

// sideCommit returns a commit that leads to a snapshot's side work, or "" if HEAD leads to all of it.
func (t *Tree) sideCommit(ctx context.Context, s Snapshot) (OID, error) {
	side, err := t.outsideHistory(ctx, s)
	if len(side) == 0 {
		return "", err
	}
	// With the name in it, a fork doesn't count on its source's commit, which a discard leaves to the gc.
	return t.Objects().internalCommit(ctx, "Stashes and side branches of "+t.name(), s.Head+"^{tree}", side...)
}

// outsideHistory lists the side commits that a snapshot's HEAD doesn't lead to.
func (t *Tree) outsideHistory(ctx context.Context, s Snapshot) ([]OID, error) {
	side := s.sideCommits()
	if len(side) == 0 {
		return nil, nil
	}
	outside, err := t.Objects().git.oids(ctx, slices.Concat([]string{"rev-list", "--ignore-missing"}, oidArgs(side...),
		[]string{"^" + string(s.Head)})...)
	return slices.DeleteFunc(side, func(commit OID) bool { return !slices.Contains(outside, commit) }), err
}

// adoptCommits takes in commits that reached the user's copy of the branch from
// elsewhere, as when "git worktree repair" had pointed the worktree at its entry.
// If they don't follow the task's own, they become a side branch.
func (t *Tree) adoptCommits(ctx context.Context) error {
	return t.updateRecord(func(rec *record) error {
		users, err := t.repo.userRefs(ctx)
		if err != nil {
			return err
		}
		tip := users.values[heads+t.Branch]
		if tip == "" || tip == rec.Published {
			return nil
		}
		if err := t.updateMirrors(ctx); err != nil {
			return err
		}
		head, _ := t.git.optional(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
		switch {
		case t.git.run(ctx, "merge-base", "--is-ancestor", string(tip), head) == nil:
		case OID(head) == rec.Published && operationInProgress(t.GitDir) == "" &&
			sameTree(ctx, t.git.index(filepath.Join(t.entry(), "index")), tip):
			unlock, err := t.lockFile("index")
			if err != nil {
				return err
			}
			defer unlock()
			if err := t.git.run(ctx, "update-ref", "-m", "sluice: commits made through the worktree's entry", "HEAD", string(tip),
				head); err != nil {
				return err
			}
			if err := copyFile(filepath.Join(t.entry(), "index"), t.file("index")); err != nil {
				return err
			}
		default:
			if err := t.git.run(ctx, "update-ref", heads+t.Branch+"-"+tip.Short(), string(tip)); err != nil {
				return err
			}
		}
		rec.Published = tip
		return nil
	})
}

// sameTree reports whether git's index holds exactly commit.
func sameTree(ctx context.Context, git runner, commit OID) bool {
	return git.run(ctx, "diff-index", "--cached", "--quiet", string(commit), "--") == nil
}

// PublishCandidate copies all that a scan found into the user's repository, for
// the gate and the roles. It lasts until the task's next candidate.
func (t *Tree) PublishCandidate(ctx context.Context, scan Scan) error {
	if err := t.lock(); err != nil {
		return err
	}
	defer t.mu.Unlock()
	t.scans.retain(scan)
	if err := t.repo.restoreLFS(ctx, t.name()); err != nil {
		return err
	}
	ref := candidateRefs + refName(t.name())
	if last := t.scans.candidate; last.of.Same(scan) && last.of.Merged.Tree == scan.Merged.Tree &&
		OID(readLine(filepath.Join(t.repo.CommonDir, ref))) == last.commit {
		return nil
	}
	if _, err := t.repo.keepSubmodules(ctx, t.Dir, false); err != nil {
		return err
	}
	return t.retryAfterScan(ctx, scan, func() error {
		commit, err := t.Objects().internalCommit(ctx, "Candidate", scan.Merged.Tree, scan.Onto, scan.Snapshot.Commit, scan.Start)
		if err == nil {
			err = t.republish(ctx, ref, commit, t.scans.kept...)
		}
		if err == nil {
			t.scans.candidate = candidate{scan, commit}
		}
		return err
	})
}
