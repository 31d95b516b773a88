package view

import (
	"strings"
	"testing"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func TestTheStatusPageKeepsTextAsTextAndUnknownAsUnknown(t *testing.T) {
	page := string(Status(api.View{
		Root:  "/shop",
		Inbox: []fleet.Item{{ID: 4, Task: "form", Text: "Expire?\n## Finished\x1b]0;owned\a"}},
		Tasks: []api.Task{
			{Name: "api", State: fleet.Merged, Usage: api.Usage{Turns: new(int64(1)), USD: new(0.5)}},
			{
				Name: "form", State: fleet.Working, Goal: "Build\nthe form.",
				Conflicts: []api.Conflict{{With: "docs", Paths: []string{"a", "b"}}},
			},
		},
	}))
	for _, want := range []string{
		"\n- 4. form Expire?", "\n## form: working\n", "\n- Goal: Build the form.\n", "\n- Conflicts with docs: a; b\n",
		"\n- Spent: unknown turns, unknown tokens, unknown dollars\n", "\n## Finished\n\n- api: merged; 1 turn, unknown tokens, $0.50\n",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	if strings.ContainsAny(page, "\x1b\a") || strings.Count(page, "\n## Finished") != 1 {
		t.Errorf("an agent's text is more than text: %q", page)
	}
}

func TestTheStatusPageMarksEstimatesAndLowerBounds(t *testing.T) {
	page := string(Status(api.View{
		Usage: api.Usage{USD: new(1.25), AtLeast: true},
		Tasks: []api.Task{
			{Name: "api", State: fleet.Merged, Usage: api.Usage{USD: new(0.5), Estimated: true}},
			{Name: "form", State: fleet.Working, Usage: api.Usage{USD: new(0.75), Estimated: true}},
		},
	}))
	for _, want := range []string{", ≥$1.25\n", ", ~$0.50\n", ", ~$0.75\n"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}
