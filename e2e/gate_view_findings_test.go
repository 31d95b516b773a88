package e2e

import (
	"testing"

	"sluice/supervisor/fleet"
)

func TestGateViewAcceptsOneFindingWithEachKey(t *testing.T) {
	t.Parallel()
	r := gateViewRig(t, nil)
	// With no handoff to check again, nothing but the keys makes the gate run.
	r.Must("new", "api", "--yes", "--owns", "api/", "--", "sh", "-c",
		"mkdir api; ln -s /opt/tool api/link; echo "+githubToken+" >api/config; echo written; exec cat")
	r.WaitScreen("api", "written")
	term := openGateView(r, 80, 24, "api", "✗ api/config:1 holds a token", "accept this finding")
	term.Press("a")
	term.WaitFor("Accepted: api/config:1")
	term.WaitFor("✗ api/link links outside the repository", "accept this finding", "blocked by 1 step")
	r.Fails(1, "api/link links outside", "merge", "api", "--yes")

	// From the diff, the key first shows what it would accept.
	term.Press("tab")
	term.WaitGone("accept this finding")
	term.Press("a")
	term.WaitFor("accept this finding")
	r.Fails(1, "api/link links outside", "gate", "api")
	term.Press("a")
	term.WaitFor("ready to merge")
	term.Press("M")
	term.WaitFor("Merge api into main?", "accepted: api/config:1")
	term.Press("enter")
	r.Wait("api", fleet.Merged)
}

func TestGateViewShowsAndAppliesWhatACheckRewrote(t *testing.T) {
	t.Parallel()
	r := gateViewRig(t, map[string]string{"sluice.toml": formatter})
	worked(r, "api", "echo untidy >api/a")
	term := openGateView(r, 80, 24, "api", "-untidy", "+neat", "A apply")
	term.Press("A")
	term.WaitFor("ready to merge")
	term.Press("M")
	term.WaitFor("Merge api into main?")
	term.Press("enter")
	r.Wait("api", fleet.Merged)
	if got := r.Read("api/a"); got != "neat\n" {
		t.Errorf("main has %q", got)
	}
}
