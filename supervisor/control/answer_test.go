package control_test

import (
	"errors"
	"testing"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	. "sluice/testkit/gitrepo"
)

func TestAnAnswerReachesTheAgentInOneWay(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		question := fleet.Item{Kind: fleet.Question, Text: "Which?"}
		id, waiter := f.control.Inbox.Ask("api", question)
		Equal(t, "to a waiter", f.answer(id, "one"), nil)
		Equal(t, "what it heard", (<-waiter).Label, "one")
		Equal(t, "to a running agent", f.answer(f.open(question), "two"), nil)
		f.Record("api", &fleet.Ended{Reason: "exited"})
		f.Do(func(tx *store.Tx) { tx.Task("api").Hooked = true })
		Equal(t, "to one that has exited", f.answer(f.open(question), "three"), nil)
		Equal(t, "messages", f.did("tell", "resume"),
			"tell api The answer to your question (Which?): two, resume api The answer to your question (Which?): three")
		Equal(t, "open questions", f.Task("api").Asking, 0)
	})
}

func TestAnItemStaysIfItsAnswerFails(t *testing.T) {
	for step, item := range map[string]fleet.Item{
		"grant docs/**": {Kind: fleet.Request, Subject: "docs/**", Choices: fleet.Choices(fleet.Grant)},
		"forward api":   {Kind: fleet.Comments, Choices: fleet.Choices(fleet.SendBack)},
	} {
		inBubble(t, func(t *testing.T, f *fixture) {
			id := f.open(item)
			f.during[step] = func() error { return errors.New("not now") }
			Refused(t, f.answer(id, "1"), "not now")
			Equal(t, step+": open after a failure", f.isOpen(id), true)
			Equal(t, step+": messages", f.did("tell"), "")
			clear(f.during)
			Equal(t, step+": again", f.answer(id, "1"), nil)
			Equal(t, step+": open afterwards", f.isOpen(id), false)
		})
	}
}

func TestABudgetChangesOnlyOnceItIsWritten(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		Must(f.control.SetBudget(f.call, api.BudgetRequest{Task: "api", Limits: []string{"turns=5"}}))(t)
		f.Journal.SetFull(true)
		_, err := f.control.SetBudget(f.call, api.BudgetRequest{Task: "api", Limits: []string{"turns=9"}})
		Refused(t, err, "no space left")
		Equal(t, "its limit", Must(f.control.SetBudget(f.call, api.BudgetRequest{Task: "api"}))(t).Turns, 5)
		Equal(t, "the limit of all", Must(f.control.SetBudget(f.call, api.BudgetRequest{}))(t).Turns, 0)
	})
}
