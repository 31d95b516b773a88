package mergegate_test

import (
	"os"
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
)

// The first check prunes the user's repository, with no ref left on the task's work. The second needs all of it.
func TestAPruneDuringTheChecksTakesNothingFromThem(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n")
	y.Sh("put other/b moved; save")
	y.check(`cd '`+y.Root+`' && git update-ref -d refs/sluice/candidates/t && git gc -q --prune=now`,
		`test "$(git show HEAD:mine/new HEAD:other/b | xargs)" = "n moved" && git diff --stat "$SLUICE_BASE" HEAD`)
	v := y.judge()
	y.expect(v, mergegate.StepChecks, mergegate.Pass, "on the merged result")
	Equal(t, "the pruned tree", y.Sh("git cat-file -e "+string(v.Tree)+" || echo gone"), "gone")
	Equal(t, "what the gate left", len(Must(os.ReadDir(y.Top+"/storage/tmp"))(t)), 0)
}

func TestAPruneBeforeTheBaseMovesLeavesTheCommit(t *testing.T) {
	t.Parallel()
	y := newFixture(t, "", "put mine/new n")
	l := y.commit()
	y.Sh("git gc -q --prune=now")
	Equal(t, "landing", y.gate.Land(t.Context(), l), nil)
	Equal(t, "the base", y.Sh("git show main:mine/new"), "n")
}
