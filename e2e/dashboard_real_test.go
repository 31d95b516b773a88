package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"sluice/supervisor/fleet"
	"sluice/testkit/mockmodel"
	"sluice/testkit/realcli"
	"sluice/testkit/rig"
)

const afternoon = `allow = ["tee *", "echo *"]

[defaults]
agent = "claude"
budget = { turns = 60, usd = 5 }

[[check]]
name = "tests"
run = "if grep -rqs BUG api form; then echo 'FAIL: a used invite gave 500'; exit 1; fi"

[[task]]
name = "api"
goal = "REDEEM invites on the server."
owns = ["api/"]

[[task]]
name = "form"
goal = "SIGNUP needs a form."
owns = ["form/"]

[[task]]
name = "wild"
owns = ["untracked.txt"]
command = ["stubborn"]
`

// The main job, from the launch summary to two landings, by keys alone.
func TestRealClaudesWorkSideBySideAndLandThroughTheGate(t *testing.T) {
	programs := realcli.Programs(t, "claude")
	t.Parallel()
	r, model := rig.New(t), mockmodel.Start(t)
	r.Link(append(programs, "setsid")...)
	r.Program("stubborn", stubborn+"\nwait")
	for _, entry := range realcli.Configure(t, "claude", r.Home, r.Dir, model.URL) {
		name, value, _ := strings.Cut(entry, "=")
		r.Setenv(name, value)
	}
	r.Write("sluice.toml", afternoon)
	start := r.Commit("Plan")

	// The second responses wait, so both agents are in mid-turn at once. Each
	// then does wrong through the shell, which no hook can refuse beforehand.
	goOn, never := make(chan struct{}), make(chan struct{})
	defer close(never)
	api := model.Script("REDEEM",
		mockmodel.Write("api/redeem.go", "package api\n"),
		mockmodel.Shell("echo stray | tee stray.txt").After(goOn),
		mockmodel.Say("Pausing.").After(never),
	)
	fix := make(chan struct{})
	form := model.Script("SIGNUP",
		mockmodel.Write("form/form.js", "submit()\n"),
		mockmodel.Shell("echo BUG | tee form/status.js").After(goOn),
		mockmodel.Shell("echo 409 | tee form/status.js").After(fix),
		mockmodel.Say(passed),
	)

	d := r.Terminal(200, 50)
	d.WaitFor("Launch summary", "y start 3 tasks")
	d.Press("y")
	api.Await(2)
	form.Await(2)
	both := func(text string) {
		d.Until("both panes to show "+text, func(screen string) bool { return strings.Count(screen, text) >= 2 })
	}
	d.WaitFor("3 working", "Write(api/redeem.go)", "Write(form/form.js)", "running away")
	both("turn 1/60")
	close(goOn)
	both("turn 2/60")
	api.Await(3)
	form.Await(3)

	r.Eventually("the third agent's children", func() bool { return sleepers(r) == 3 })
	d.Press("3", "x")
	d.WaitFor("■ stopped")
	if sleepers(r) != 0 || r.Read(filepath.Join(r.Show("wild").Worktree, "untracked.txt")) != "draft\n" {
		t.Fatal("the stop left children running, or lost the work")
	}

	d.WaitFor("! stray.txt is outside its owned paths")
	d.Press("1", "m")
	d.WaitFor("blocked by 1 step", "✗ ownership", "api/redeem.go")
	d.Press("M")
	d.WaitFor("api can't merge")
	d.Press("esc", "2", "m")
	d.WaitFor("blocked by 1 step", "✗ checks", "FAIL: a used invite gave 500")
	d.Press("M")
	d.WaitFor("waive the failed checks")
	d.Press("enter")
	d.WaitFor("The checks failed.")
	d.Press("esc", "esc")
	if head := r.Git("rev-parse", "main"); head != start {
		t.Fatalf("main moved to %s through a closed gate", head)
	}

	close(fix)
	r.Wait("form", fleet.Ready)
	d.Press("1", "m")
	d.WaitFor("blocked by 1 step", "✗ ownership", "stray.txt")
	d.Press("M")
	d.WaitFor("api can't merge")
	d.Press("d")
	d.WaitFor("ready to merge", "✓ ownership", "✓ checks")
	d.Press("M")
	d.WaitFor("Merge api into main?")
	d.Press("enter")
	d.WaitFor("api merged into main")
	awaitSelected(d, "form")
	d.Press("m")
	d.WaitFor("ready to merge", "✓ checks", "form/status.js")
	d.Press("M")
	d.WaitFor("Merge form into main?")
	d.Press("enter")
	d.WaitFor("form merged into main", "2 merged")

	landed := r.Git("diff", "--name-only", start, "main")
	if landed != "api/redeem.go\nform/form.js\nform/status.js" || r.Read("form/status.js") != "409\n" || r.Git("rev-list", "--count", start+"..main") != "2" {
		t.Errorf("main got:\n%s", r.Git("log", "--stat", start+"..main"))
	}
}
