package mockforge

import (
	"strings"
	"testing"

	"sluice/forge"
	"sluice/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestGitPushesAndFetchesThroughTheMock(t *testing.T) {
	r, f := rig.New(t), New(t, forge.GitHub)
	f.ConnectGit(r)
	theirs := f.Push("fix", "Fix", map[string]string{"a/b": "c"})
	number := f.OpenPull("fix", "Fix")
	r.Git("pull", "-q", "origin", "fix")
	if r.Git("rev-parse", "HEAD") != theirs {
		t.Error("the teammate's commit did not arrive")
	}
	ours := r.Commit("More")
	r.Git("push", "-q", "origin", "main:fix")
	if head := f.Pull(number).Head; head != ours {
		t.Errorf("the pull request is at %s, not %s", head, ours)
	}
	f.Protect("main")
	if result := r.Exec("git", "push", "origin", "main"); !strings.Contains(result.Stderr, "protected branch") {
		t.Errorf("a push to main: %+v", result)
	}
	f.SetOffline(true)
	if result := r.Exec("git", "fetch"); !strings.Contains(result.Stderr, "unable to access") {
		t.Errorf("a fetch while offline: %+v", result)
	}
}
