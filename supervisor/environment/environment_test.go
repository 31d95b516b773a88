package environment_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"sluice/plan"
	"sluice/session/holder"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/testkit/storetest"
	"sluice/worktree"
)

func TestSecretsStayOutOfTheJournalAfterTheAgentHasExited(t *testing.T) {
	f := storetest.New(t, "api")
	envs := environment.New(f.Store, &worktree.Repo{Root: t.TempDir()}, holder.Launcher{}, t.TempDir())
	f.Hooks.Redact = envs.Hide
	for _, token := range []string{"first-value-1234", "rotated-value-5678"} {
		envs.Inherit("api", []string{"DEPLOY_TOKEN=" + token})
		if _, err := envs.Resolve(t.Context(), "api"); err != nil {
			t.Fatal(err)
		}
	}
	const output = "the check printed first-value-1234 and rotated-value-5678"
	f.Record("api", &fleet.Ended{Reason: output}, &fleet.HandoffJudged{Stage: fleet.Escalated, Problem: output}, &fleet.Noticed{Text: output})
	state, _ := json.Marshal(f.Journal.Replay())
	if text := string(state); strings.Contains(text, "-value-") || strings.Count(text, "the check printed") < 3 {
		t.Errorf("the journal folds to %s", text)
	}
}

func TestARedactorHidesWholeValuesAndNoOrdinaryWords(t *testing.T) {
	spec := plan.Task{EnvFrom: map[string]string{"DATABASE": "vault read"}}
	env := []string{"API_KEY=12345678", "OTHER_KEY=12345678-longer", "DATABASE=fetched-value", "A_TOKEN=true", "EDITOR=emacsclient"}
	got := environment.NewRedactor(spec, env).Hide("12345678-longer 12345678 fetched-value true emacsclient")
	if want := "*************** ******** ************* true emacsclient"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestATemporaryDirectoryThatIsGoneIsNotInherited(t *testing.T) {
	dir := t.TempDir()
	got := environment.WithoutMissingTemp([]string{"TMPDIR=" + dir + "/gone", "TMP=" + dir, "OTHER=" + dir + "/gone"})
	if !slices.Equal(got, []string{"TMP=" + dir, "OTHER=" + dir + "/gone"}) {
		t.Errorf("got %v", got)
	}
}
