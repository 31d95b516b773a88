package mergegate

import (
	"cmp"
	"context"
	"slices"

	"sluice/mergegate/ecosystem"
	"sluice/worktree"
)

// patchLimit bounds the diff that a verdict carries.
const patchLimit = 4 << 20

// failIfRewrote fails a run that changed tracked files, since what it passed on is not what would land.
func (t *evaluation) failIfRewrote(ctx context.Context, on revision, j job, run *Run) error {
	now, altered, err := t.checkWorktree.trackedFiles(ctx, on.commit)
	if err != nil {
		return err
	}
	before := cmp.Or(t.checkWorktree.rewritten, on.tree)
	if now = cmp.Or(now, on.tree); now != before {
		if altered, err = t.repo.ChangedPaths(ctx, before, now); err != nil {
			return err
		}
		if t.checkWorktree.rewritten != "" {
			t.checkWorktree.holds = ""
		}
	} else if !j.isHook() || t.checkWorktree.rewritten != "" || len(altered) == 0 {
		return nil // what only the index holds matters to a hook alone
	}
	return t.failWithPatch(ctx, run, on.tree, now, altered)
}

// checkSetupRewrites lets setup regenerate tracked files, but not the tests or
// what defines the checks: an install script could weaken them unseen.
func (t *evaluation) checkSetupRewrites(ctx context.Context, on revision, run *Run) (ready bool, err error) {
	altered, err := t.repo.ChangedPaths(ctx, on.tree, t.checkWorktree.rewritten)
	altered = slices.DeleteFunc(altered, func(file string) bool { return !ecosystem.MayDefineCheck(file) })
	if err != nil || len(altered) == 0 {
		return err == nil, err
	}
	t.checkWorktree.holds = ""
	return false, t.failWithPatch(ctx, run, on.tree, t.checkWorktree.rewritten, altered)
}

func (t *evaluation) failWithPatch(ctx context.Context, run *Run, from, to worktree.OID, paths []string) error {
	detail := "it rewrote " + some(paths)
	if failed(*run) {
		detail = run.Detail + ", and " + detail
	}
	run.Status, run.Detail = Fail, detail
	patch, err := t.repo.BinaryPatch(ctx, from, to, paths...)
	if len(patch) <= patchLimit {
		run.Patch = patch
	}
	return err
}
