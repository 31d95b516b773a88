package worktree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/fault"
)

// Merged is the result of a trial merge.
type Merged struct {
	Tree      OID      // with markers in the files that conflict
	Clean     bool     // a few kinds of conflict have no path
	Conflicts []string // the paths that conflict
}

// Merge merges work into base, both commits, without touching a file or a ref.
// Changes(base, Tree) is then exactly what the work would land. For the radar,
// pass two snapshots' commits.
//
// since, if not empty, is an earlier state of the work whose changes no longer
// count: the snapshot that last landed, or the one that a chained task began on.
func (r *Repo) Merge(ctx context.Context, base, work, since OID) (Merged, error) {
	ours, theirs, err := r.graft(ctx, base, work, since)
	if err != nil {
		return Merged{}, err
	}
	// Git takes merge drivers from the .gitattributes around it. Only the base's
	// may count, or an agent could turn its own conflict into a clean merge.
	dir, err := os.MkdirTemp("", "sluice-merge")
	if err != nil {
		return Merged{}, err
	}
	defer os.RemoveAll(dir)
	if err := r.writeAttributes(ctx, base, dir); err != nil {
		return Merged{}, err
	}
	git := r.git.in(dir).with("GIT_DIR="+r.CommonDir, "GIT_WORK_TREE="+dir).index(filepath.Join(dir, ".git-index"))
	records, err := git.records(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", string(ours), string(theirs))
	switch {
	case len(records) > 0 && (err == nil || saidNo(err)):
		return Merged{Tree: OID(records[0]), Clean: err == nil, Conflicts: records[1:]}, nil
	case err != nil && strings.Contains(err.Error(), "unrelated histories"):
		return Merged{}, fault.Refuse(`The work shares no history with the base. In a shallow clone, run "git fetch --unshallow"; otherwise put the work on a branch that starts from the base.`)
	}
	return Merged{}, err
}

// Join makes a commit of a merged tree, to start a task on or to run checks on.
// It is Sluice's own: unsigned, and never fit to land.
func (r *Repo) Join(ctx context.Context, tree OID, parents ...OID) (OID, error) {
	return r.bookkeep(ctx, "Work in progress", tree, parents...)
}

// graft gives both sides since as a further parent. Git then takes it as the
// merge base, or blends it with a newer one if the work has synced meanwhile.
func (r *Repo) graft(ctx context.Context, base, work, since OID) (ours, theirs OID, err error) {
	if since == "" {
		return base, work, nil
	}
	if ours, err = r.bookkeep(ctx, "The base", base+"^{tree}", base, since); err != nil {
		return "", "", err
	}
	theirs, err = r.bookkeep(ctx, "Work in progress", work+"^{tree}", work, since)
	return ours, theirs, err
}

func (r *Repo) writeAttributes(ctx context.Context, commit OID, dir string) error {
	files, err := r.Files(ctx, commit)
	for _, file := range files {
		if path.Base(file.Path) != ".gitattributes" || !filepath.IsLocal(file.Path) {
			continue
		}
		text, err := r.Blob(ctx, file.Blob)
		if err != nil {
			return err
		}
		target := filepath.Join(dir, file.Path)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(target, text, 0o600); err != nil {
			return err
		}
	}
	return err
}

// Reached reports whether all of work's changes have arrived on base, by any
// kind of merge, even if later commits have changed the same lines again.
func (r *Repo) Reached(ctx context.Context, base, work, since OID) (bool, error) {
	holds := func(commit OID) (bool, error) {
		merged, err := r.Merge(ctx, commit, work, since)
		if err != nil || !merged.Clean {
			return false, err
		}
		tree, err := r.TreeOf(ctx, commit)
		return tree == merged.Tree, err
	}
	if ok, err := holds(base); ok || err != nil {
		return ok, err
	}
	origin, err := r.origin(ctx, base, work, since)
	if err != nil {
		return false, err
	}
	changes, err := r.rawChanges(ctx, origin, work)
	if err != nil {
		return false, err
	}
	// The commit that brought the work in touched its paths, and came early among those that did.
	const sampled, tried = 100, 25
	paths := pathsOf(changes[:min(len(changes), sampled)])
	out, err := r.git.output(ctx, slices.Concat([]string{"rev-list", "--reverse", string(base), "^" + string(work), "--"}, literal(paths))...)
	commits := strings.Fields(out)
	for _, commit := range commits[:min(len(commits), tried)] {
		if ok, err := holds(OID(commit)); ok || err != nil {
			return ok, err
		}
	}
	return false, err
}

// origin returns the commit that work's own changes are counted from.
func (r *Repo) origin(ctx context.Context, base, work, since OID) (OID, error) {
	if since != "" {
		return since, nil
	}
	return r.git.oid(ctx, "merge-base", string(base), string(work))
}
