package ui

import (
	"testing"

	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

func TestStopAllAsksWhateverThePanesShow(t *testing.T) {
	t.Parallel()
	for _, view := range []api.View{
		{At: noon, Draft: &api.DraftStatus{Planning: true}},
		{At: noon, Queue: []string{"api"}, Tasks: []api.Task{{Name: "api", State: fleet.Ready}}},
		{At: noon}, // no view shows that a base is being updated
	} {
		shows(t, dashboard(t, 80, 24, view, "X"), "Stop all agents?")
	}
}

func TestADraftIsNotOpenedForAnotherFormWithItsTitle(t *testing.T) {
	t.Parallel()
	m := dashboard(t, 80, 24, sampleView(""))
	m.keepDraftUntil(m.budgetForm("", plan.Budget{}, api.Usage{}), nil)
	own := m.budgetForm("all tasks", plan.Budget{}, api.Usage{})
	if m.openForm(own); m.dialog != own {
		t.Error("a task's budget form gave way to the draft for the common budget")
	}
}
