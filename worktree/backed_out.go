package worktree

import (
	"context"
	"slices"
)

// An agent may take a commit in and back out again, as by "git merge --abort". Where its own changes overlap that
// commit's, or are the same, the files alone look as if it had kept the commit and squashed it. The work
// as it was before, a snapshot's Apart, tells the two apart.

// taken lists the commits that are inherited, or may turn out to be.
func (rec record) taken() []OID {
	commits := slices.Clone(rec.Inherited)
	for _, pull := range rec.Pulls {
		commits = append(commits, pull.Commit)
	}
	return commits
}

// noteApart moves Apart to the last HEAD before the work took in more than it had. moves are HEAD's since old.
// In doubt it leaves Apart where it is, which is never wrong.
func (in *inheritance) noteApart(ctx context.Context, old record, moves []reflogEntry) {
	had, head := old.taken(), old.Checked[0]
	added := slices.DeleteFunc(in.taken(), func(commit OID) bool { return slices.Contains(had, commit) })
	if len(added) == 0 || head == "" {
		return
	}
	outside, err := in.repo.git.oids(ctx, slices.Concat([]string{"rev-list", "-1"}, oidArgs(had...), []string{"^" + string(head)})...)
	if err != nil || len(outside) > 0 {
		return
	}
	shared, err := in.repo.mergeBases(ctx, head, append(added, had...)...)
	if err != nil {
		return
	}
	for _, e := range moves {
		if now, err := in.repo.mergeBases(ctx, e.to, append(added, had...)...); err != nil || !slices.Equal(now, shared) {
			break
		}
		head = e.to
	}
	in.Apart = head
}

// backedOut lists the paths in which the work has nothing of what commit has changed since common, their merge bases.
func (r *Repo) backedOut(ctx context.Context, s Snapshot, commit OID, common []OID) ([]string, error) {
	if s.Apart == "" || !r.HasCommit(ctx, s.Apart) {
		return nil, nil
	}
	if then, err := r.mergeBases(ctx, s.Apart, commit); err != nil || !slices.Equal(then, common) {
		return nil, err
	}
	with, err := r.mergeWithTraces(ctx, s.Apart, commit)
	if err != nil {
		return nil, err
	}
	// Where taking that merge back changes nothing, the work has none of it.
	without, err := r.Merge(ctx, s.Commit, s.Apart, with)
	if err != nil {
		return nil, err
	}
	kept, err := r.ChangedPaths(ctx, s.Commit, without.Tree)
	if err != nil {
		return nil, err
	}
	paths, err := r.ChangedPaths(ctx, common[0], commit)
	return slices.DeleteFunc(paths, pathSet(append(kept, without.Conflicts...)).covers), err
}

// whollyBackedOut reports whether the work is known to have nothing of commit, in its history or in its files.
func (r *Repo) whollyBackedOut(ctx context.Context, s Snapshot, commit OID) bool {
	common, err := r.mergeBases(ctx, s.Commit, commit)
	if err != nil || len(common) == 0 {
		return false
	}
	out, err := r.backedOut(ctx, s, commit, common)
	if err != nil || len(out) == 0 {
		return false
	}
	all, err := r.ChangedPaths(ctx, common[0], commit)
	return err == nil && len(out) == len(all)
}

// mergeWithTraces returns a commit that differs from work wherever other would change it: by
// markers in a conflict, or by other's version of a file that can have none.
func (r *Repo) mergeWithTraces(ctx context.Context, work, other OID) (OID, error) {
	merged, err := r.Merge(ctx, work, other, "")
	if err != nil {
		return "", err
	}
	changed, err := r.ChangedPaths(ctx, work, merged.Tree)
	if err != nil {
		return "", err
	}
	tree, err := r.takePaths(ctx, merged.Tree, other, slices.DeleteFunc(merged.Conflicts, pathSet(changed).covers))
	if err != nil {
		return "", err
	}
	return r.Join(ctx, tree, work)
}
