package e2e

import "testing"

func TestAPullThatTheAgentAbortsLeavesItsWorkAsItWas(t *testing.T) {
	o := newOriginFixture(t, "")
	agent := o.committed()
	o.matePushes("main", "api/work.txt", "theirs\n")
	agent.Git("fetch", "-q", "origin")
	agent.Git("merge", "-q", "--no-commit", "-X", "theirs", "origin/main")
	o.Must("diff", "api")
	agent.Git("merge", "--abort")
	o.Must("merge", "api", "--yes")
	o.same("what was merged", o.Read("api/work.txt"), "api\n")
}
