package plan

import (
	"strings"
	"testing"
)

func TestBranchTemplate(t *testing.T) {
	for template, want := range map[string][2]string{
		"":                      {"", ""},
		"feature/{name}":        {"feature/api", "feature/api"},
		"{user}/{issue}-{task}": {"ada/7-api", "ada/api"},
		"fix/{issue}/{task}":    {"fix/7/api", "fix/api"},
		"fix/{task}-{issue}":    {"fix/api-7", "fix/api"},
	} {
		p := &Plan{Branch: template}
		got := [2]string{p.PushedBranch(BranchValues{"api", "ada", 7}), p.PushedBranch(BranchValues{"api", "ada", 0})}
		if got != want {
			t.Errorf("%q gives %q, want %q", template, got, want)
		}
	}
	for template, words := range map[string]string{"main": "must hold {task}", "{task}/{date}": `can't be "{date}"`} {
		_, err := LoadDraft(Sources{Root: t.TempDir(), File: "plan.toml"}, `branch = "`+template+`"`)
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: got %v, want %q", template, err, words)
		}
	}
}
