package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sluice/testkit/rig"
)

// demoRig has only git and sh on PATH, and a user whose own settings would break a commit.
func demoRig(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Link("git", "sh")
	r.Setenv("PATH", r.Bin)
	r.Write(filepath.Join(r.Home, ".gitconfig"), "[commit]\ngpgsign = true\n")
	return r.In(r.Home)
}

// openDemo hangs up at the end: the rig can't know where the demo's supervisor is.
func openDemo(t *testing.T, r *rig.Rig, cols, rows int) *rig.Terminal {
	screen := r.Terminal(cols, rows, "demo")
	t.Cleanup(func() {
		_ = screen.Process().Signal(syscall.SIGHUP)
		screen.Exit()
	})
	return screen
}

func demoLeftNothing(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Eventually("the demo's processes to end", func() bool { return len(r.Processes()) == 0 })
	if left, _ := os.ReadDir(r.Getenv("TMPDIR")); len(left) > 0 || r.Exists(r.State) {
		t.Errorf("the demo left %v behind, or state in the user's directory", left)
	}
}

func TestDemoWithoutATerminalLandsEveryTask(t *testing.T) {
	t.Parallel()
	r := demoRig(t)
	story := r.Must("demo")
	for _, want := range []string{
		"lib/money.sh belongs to tax", "FAIL  tax 1000",
		"Merged discount", "Merged receipt", "Merged tax", "Merged tidy", "Merged docs",
	} {
		if !strings.Contains(story, want) {
			t.Errorf("the story lacks %q:\n%s", want, story)
		}
	}
	demoLeftNothing(t, r)
}

func TestDemoByKeysToALandingAndASecondWave(t *testing.T) {
	t.Parallel()
	r := demoRig(t)
	screen := openDemo(t, r, 200, 50)
	screen.WaitFor("scripted agent", "goes in circles")
	screen.Press("4", "x")
	screen.WaitFor("stopped", "sent my handoff back", "✓ ready")
	screen.Press("1", "m")
	screen.WaitFor("ready to merge")
	screen.Press("M")
	screen.WaitFor("Merge discount into main?")
	screen.Press("enter")
	screen.WaitFor("My brief carries this")
	screen.Press("q")
	screen.WaitFor("repository is removed")
	if exit := screen.Exit(); exit != 0 {
		t.Errorf("exit %d", exit)
	}
	demoLeftNothing(t, r)
}

func TestDemoCleansUpWhenItsTerminalCloses(t *testing.T) {
	t.Parallel()
	r := demoRig(t)
	screen := openDemo(t, r, 80, 24)
	screen.WaitFor("scripted agent")
	if err := screen.Process().Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	screen.Exit()
	demoLeftNothing(t, r)
}
