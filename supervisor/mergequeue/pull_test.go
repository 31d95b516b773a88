package mergequeue_test

import (
	"context"
	"testing"

	"sluice/mergegate"
	"sluice/supervisor/checks"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// behindUpstream passes every task, with a conflict in what the base has yet to pull.
type behindUpstream struct{ *fixture }

func (b behindUpstream) Verify(
	ctx context.Context, task string, work worktree.OID, options checks.Options,
) (mergegate.Verdict, workspace.Scan, error) {
	verdict, scan, err := b.fixture.Verify(ctx, task, work, options)
	verdict.UpstreamConflict = "origin/main conflicts with this work"
	return verdict, scan, err
}

func TestOnlyTheUserMergesWorkThatConflictsWithTheUpstream(t *testing.T) {
	f := newFixture(t, "api")
	f.queue.Checks = behindUpstream{f}
	wantRefusal(t, f.merge(true, "api")[0], "origin/main conflicts")
	f.merge(false, "api")
	f.wantBase(t, "api")
}
