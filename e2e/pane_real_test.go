package e2e

import (
	"strings"
	"testing"

	"sluice/testkit/mockmodel"
	"sluice/testkit/realcli"
	"sluice/testkit/rig"
)

// The proof of a key is what the CLI does with it, and then sends to the model.
func TestRealCLIsTakeEveryKey(t *testing.T) {
	t.Parallel()
	for _, cli := range []struct{ name, afterShiftTab string }{
		{"claude", "plan mode"},
		{"codex", "Plan mode"},
		{"gemini", "plan"},
		{"opencode", "Plan"},
	} {
		t.Run(cli.name, func(t *testing.T) {
			t.Parallel()
			programs := realcli.Programs(t, cli.name)
			model, r := mockmodel.Start(t), rig.New(t)
			r.Link(programs...)
			for _, variable := range realcli.Configure(t, cli.name, r.Home, r.Dir, model.URL) {
				name, value, _ := strings.Cut(variable, "=")
				r.Setenv(name, value)
			}
			model.Script("GOAL", mockmodel.Say("At your service."))
			keys := model.Script("KEYS", mockmodel.Say("Too late.").After(t.Context().Done()))
			r.Must("new", "api", "--agent", cli.name, "--goal", "GOAL", "--yes")
			screen := r.Terminal(122, 44)
			screen.WaitFor("At your service.", "○ idle")
			screen.Press("enter")

			for _, step := range []struct {
				do    func()
				shows string
			}{
				{func() { screen.Type("one three") }, "one three"},
				{func() { screen.Press("alt+b"); screen.Type("two ") }, "one two three"},
				{func() { screen.Press("ctrl+a"); screen.Type("KEYS ") }, "KEYS one"},
				{func() { screen.Press("ctrl+e", "shift+enter"); screen.Type("四 fivx") }, "四 fivx"},
				{func() { screen.Press("backspace"); screen.Type("e ") }, "四 five"},
				{func() { screen.Paste("six\rseven") }, "seven"},
				{func() { screen.Type(" xd") }, "seven xd"},
				{func() { screen.Press("left", "left", "e") }, "seven exd"},
				// Gemini CLI may judge a Delete by where the cursor was one drawing ago.
				{func() { screen.Press("n") }, "seven enxd"},
				{func() { screen.Press("delete") }, "seven end"},
				{func() { screen.Press("right", "!") }, "seven end!"},
				// Codex takes an Enter that comes right after a letter for part of a paste.
				{func() { screen.Press("backspace") }, "seven end "},
			} {
				step.do()
				screen.WaitFor(step.shows)
			}
			screen.Press("enter")
			if body, want := keys.Await(1)[0].Body, `KEYS one two three\n四 five six\nseven end`; !strings.Contains(body, want) {
				t.Errorf("the model was sent %.80q, want %q", body[strings.LastIndex(body, "KEYS"):], want)
			}
			screen.WaitFor("● working")
			screen.Type("\x1b")
			if cli.name == "opencode" {
				screen.WaitFor("again to interrupt")
				screen.Type("\x1b")
			}
			screen.WaitFor("○ idle")
			screen.Press("shift+tab")
			screen.WaitFor(cli.afterShiftTab)
		})
	}
}
