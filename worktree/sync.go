package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/plain"
)

const (
	syncMessage   = "Bring in the base"
	takeInMessage = "Bring in the pull request's commits"
)

// Sync brings base into the worktree and returns the paths that conflict, which
// are left for the agent as git merge leaves them. What the base has dropped goes.
// It keeps a snapshot first, and commits uncommitted work. since is as for Scan.
func (t *Tree) Sync(ctx context.Context, base, since OID) ([]string, error) {
	return t.bringIn(ctx, func(s Snapshot) (rewrite, error) { return t.own().planSync(ctx, s, base, since) })
}

// Incoming is a task's branch on a remote, with commits that the task lacks.
type Incoming struct {
	Tip OID
	// Pushed is the last commit that Sluice put on that branch, and Snapshot the work that it was made of. Both may be empty.
	Pushed, Snapshot OID
}

// TakeIn is Sync for the task's own branch on a remote.
func (t *Tree) TakeIn(ctx context.Context, base OID, in Incoming) ([]string, error) {
	return t.bringIn(ctx, func(s Snapshot) (rewrite, error) { return t.own().planTakeIn(ctx, s, base, in) })
}

func (t *Tree) bringIn(ctx context.Context, plan func(Snapshot) (rewrite, error)) ([]string, error) {
	if err := t.lock(); err != nil {
		return nil, err
	}
	defer t.mu.Unlock()
	s, err := t.snapshotToRewrite(ctx)
	if err != nil {
		return nil, err
	}
	if len(s.Unmerged) > 0 {
		return nil, fault.Refuse("%s still has a conflict from an earlier merge. Have the agent settle it, then sync again.",
			plain.Line(s.Unmerged[0]))
	}
	if doing := operationInProgress(t.GitDir); doing != "" && s.Merging == "" {
		return nil, fault.Refuse("A %s is in progress in the worktree. Have the agent finish or abort it, then sync again.", doing)
	}
	w, err := retryIfKilled(func() (rewrite, error) { return plan(s) })
	if err == nil && w.Head == "" && s.Merging != "" { // the agent has resolved an earlier merge, and not committed it
		w = rewrite{From: s.Tree, To: s.Tree, OldHead: s.Head, Head: s.Commit}
	}
	if err != nil || w.Head == "" {
		return nil, err
	}
	if err := t.rewrite(ctx, s, w); err != nil {
		return nil, err
	}
	if sparse, _ := t.git.optional(ctx, "config", "--type=bool", "core.sparseCheckout"); sparse == "true" && w.Merging == "" {
		_ = t.git.run(ctx, "sparse-checkout", "reapply") // without it, a few more files are on disk
	}
	return w.Conflicts, t.renewEdits(ctx, w.Conflicts)
}

// planSync works the merge out without touching the worktree. Its Head is empty if there is nothing to do.
func (r *Repo) planSync(ctx context.Context, s Snapshot, base, since OID) (w rewrite, err error) {
	start, err := r.Start(ctx, s, base, since)
	if err != nil {
		return w, err
	}
	merged, err := r.merge(ctx, base, start, mergeSide{"task", s.Commit}, mergeSide{"base", base})
	if err != nil {
		return w, err
	}
	if has, err := r.Contains(ctx, s.Commit, base); err != nil || has && merged.Tree == s.Tree {
		return w, err
	}
	if follows, _ := r.Contains(ctx, base, start); start == "" || follows {
		return r.planMerge(ctx, s, merged, base, syncMessage, true)
	}
	// With start as a parent, git too knows that the work has nothing more to take from there.
	incoming, err := r.internalCommit(ctx, "The base", base+"^{tree}", base, start)
	if err != nil {
		return w, err
	}
	w, err = r.planMerge(ctx, s, merged, incoming, syncMessage, false)
	w.Synced = incoming
	return w, err
}

// planTakeIn is planSync for TakeIn.
func (r *Repo) planTakeIn(ctx context.Context, s Snapshot, base OID, in Incoming) (w rewrite, err error) {
	if has, err := r.Contains(ctx, s.Commit, in.Tip); err != nil || has {
		return w, err
	}
	merged, err := r.MergeIncoming(ctx, s, base, in)
	if err != nil {
		return w, err
	}
	return r.planMerge(ctx, s, merged, in.Tip, takeInMessage, true)
}

// MergeIncoming is the merge that TakeIn would make, as a trial.
func (r *Repo) MergeIncoming(ctx context.Context, s Snapshot, base OID, in Incoming) (Merged, error) {
	// What was pushed is a squash, so git's own merge base would have the task conflict with itself.
	start := in.Snapshot
	if start != "" {
		shared, err := r.mergeBases(ctx, s.Commit, in.Tip)
		if err != nil {
			return Merged{}, err
		}
		for _, commit := range shared {
			if follows, _ := r.Contains(ctx, commit, in.Pushed); follows {
				start = commit
			} else if start, err = r.combine(ctx, "", start, commit); err != nil {
				return Merged{}, err
			}
		}
	}
	return r.merge(ctx, base, start, mergeSide{"task", s.Commit}, mergeSide{"remote", in.Tip})
}

// abortableStages leaves out the conflicts inside a directory that the task has replaced by a file.
// With those in the index "git merge --abort" fails, after git's own merge too. The file, which git
// has set aside as NAME~task, stays a conflict, so the choice between the two is still the agent's.
func abortableStages(merged Merged) []string {
	var replaced []string
	for _, path := range merged.Conflicts {
		if at := strings.LastIndex(path, "~task-0-g"); at > 0 {
			replaced = append(replaced, path[:at])
		}
	}
	var ours []string // a path with this stage has work of the task's, which a rename has taken there
	for _, entry := range merged.stages {
		if mode, path, _ := strings.Cut(entry, "\t"); strings.HasSuffix(mode, " 2") {
			ours = append(ours, path)
		}
	}
	inside := pathSet(replaced)
	return slices.DeleteFunc(slices.Clone(merged.stages), func(entry string) bool {
		_, path, _ := strings.Cut(entry, "\t")
		return inside.covers(filepath.Dir(path)) && !slices.Contains(ours, path)
	})
}

// planMerge plans the commit that joins incoming to the work, or the conflict that is left in its place.
func (r *Repo) planMerge(ctx context.Context, s Snapshot, merged Merged, incoming OID, message string, fastForward bool) (rewrite, error) {
	w := rewrite{From: s.Tree, To: merged.Tree, OldHead: s.Head, Head: s.Commit, Message: message}
	if committed, err := r.TreeOf(ctx, s.Head); err != nil {
		return w, err
	} else if committed == s.Tree && s.Merging == "" {
		w.Head = s.Head
	}
	behind, err := r.Contains(ctx, incoming, w.Head)
	switch {
	case err != nil:
	case !merged.Clean:
		w.Merging, w.Conflicts, w.Stages = incoming, merged.Conflicts, abortableStages(merged)
	case behind && fastForward:
		w.Head = incoming
	default:
		w.Head, err = r.git.asSluice().oid(ctx, "commit-tree", "--no-gpg-sign", "-m", message, "-p", string(w.Head), "-p",
			string(incoming), string(merged.Tree))
	}
	return w, err
}
