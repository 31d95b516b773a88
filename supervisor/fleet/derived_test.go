package fleet_test

import (
	"testing"

	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
	. "sluice/testkit/gitrepo"
)

func (w *world) onlyItem() fleet.Item {
	w.t.Helper()
	if pending := w.Pending(); len(pending) != 1 {
		w.t.Fatalf("want one item, got %+v", pending)
	}
	return w.Pending()[0]
}

func TestAnItemKeepsItsNumberAndItsDismissalWhenItsWordsChange(t *testing.T) {
	w := newWorld(t, named("api")...)
	w.do("api", &fleet.HandedOff{Handoff: fleet.Handoff{Stage: fleet.Verified, Work: "one"}}, &fleet.Gated{Work: "one", Problem: "tests took 3s\nfirst"})
	first := w.onlyItem()
	Equal(t, "the facts that a client gets", first.Facts, "")
	w.do("api", &fleet.Gated{Work: "one", Problem: "tests took 4s\nsecond"})
	now := w.onlyItem()
	Equal(t, "the number", now.ID, first.ID)
	Equal(t, "the words", now.Text+", "+now.Context, "can't merge: tests took 4s, second")

	w.do("api", &fleet.ItemClosed{ID: now.ID, Answer: "dismiss"}, &fleet.Gated{Work: "one", Problem: "tests took 5s"})
	Equal(t, "items after the dismissal", len(w.Pending()), 0)
	w.do("api", &fleet.HandedOff{Handoff: fleet.Handoff{Stage: fleet.Verified, Work: "two"}}, &fleet.Gated{Work: "two", Problem: "tests took 5s"})
	Equal(t, "other work in the same words has a new item", w.onlyItem().ID > first.ID, true)
}

func TestADismissalDoesNotCoverWhatTheWordsLeftOut(t *testing.T) {
	w := newWorld(t, named("api")...)
	w.do("api", &fleet.ContractChanged{Names: []string{"a", "b", "c", "d"}})
	first := w.onlyItem()
	w.do("api", &fleet.ItemClosed{ID: first.ID, Answer: "dismiss"}, &fleet.ContractChanged{Names: []string{"a", "b", "c", "d", "e"}})
	Equal(t, "the words", w.onlyItem().Text, first.Text)
}

func TestAnItemFromOlderStateKeepsItsNumber(t *testing.T) {
	w := newWorld(t, named("api")...)
	stored := fleet.Item{Kind: fleet.Dialog, Text: "in an earlier release's words", Derived: true}
	w.do("api", &fleet.Acting{Activity: agent.Blocked}, &fleet.ItemOpened{Item: stored})
	Equal(t, "the number", w.onlyItem().ID, 1)
	Equal(t, "the words", w.onlyItem().Text, "waits for you in its pane")
}

func TestADismissalDoesNotCoverAnotherObstacleToTheSameWork(t *testing.T) {
	w := newWorld(t, named("api")...)
	w.do("api", &fleet.HandedOff{Handoff: fleet.Handoff{Stage: fleet.Verified, Work: "one"}})
	for _, obstacle := range []fleet.Event{
		&fleet.Gated{Work: "one", Problem: "a check failed", Facts: "lint"},
		&fleet.Gated{Work: "one", Problem: "a check failed", Facts: "test"},
		&fleet.Conflicted{Text: "conflicts", Facts: "a.go"},
		&fleet.Conflicted{Text: "conflicts", Facts: "b.go"},
	} {
		w.do("api", obstacle)
		w.do("api", &fleet.ItemClosed{ID: w.onlyItem().ID, Answer: "dismiss"})
	}
}

func TestADismissedFailureUpstreamDoesNotCoverItsDiscard(t *testing.T) {
	w := newWorld(t, plan.Task{Name: "api"}, plan.Task{Name: "next", After: []string{"api"}})
	w.do("api", &fleet.Ended{Failed: true})
	w.do("next", &fleet.ItemClosed{ID: w.onlyItem().ID, Answer: "dismiss"})
	w.do("api", &fleet.TaskDiscarded{})
	Equal(t, "the words", w.onlyItem().Text, "won't start: api was discarded")
}

func TestABudgetsItemNamesTheLimitThatItsAnswerSets(t *testing.T) {
	w := newWorld(t, plan.Task{Name: "api", Budget: plan.Budget{USD: 1}})
	w.do("api", dollars(2))
	w.do("api", dollars(8))
	Equal(t, "the choice", w.onlyItem().Choices[0].Label, "raise to usd=10.50")
}
