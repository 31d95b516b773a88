package inbox_test

import (
	"strings"
	"testing"

	"sluice/safe"
	"sluice/supervisor/fleet"
	"sluice/supervisor/inbox"
	"sluice/supervisor/store"
	"sluice/testkit/storetest"
)

func asked(t *testing.T) (f *storetest.Fixture, in *inbox.Inbox, id int, answer <-chan fleet.Choice) {
	f = storetest.New(t, "api")
	in = inbox.New(f.Store)
	f.Hooks.OnEvent = append(f.Hooks.OnEvent, in.OnEvent)
	id, answer = in.Ask("api", fleet.Item{Kind: fleet.Request, Choices: fleet.Choices(fleet.Grant, fleet.Deny)})
	return f, in, id, answer
}

func TestAnItemTakesNoSecondAnswerWhileTheFirstIsCarriedOut(t *testing.T) {
	_, in, id, _ := asked(t)
	var second error
	_, err := in.Answer(id, "grant", func(fleet.Item, fleet.Choice) error {
		_, second = in.Answer(id, "deny", func(fleet.Item, fleet.Choice) error { return nil })
		return nil
	})
	if err != nil || second == nil || !strings.Contains(second.Error(), "being answered already") {
		t.Errorf("the answers gave %v and %v", err, second)
	}
}

func TestAPanicInAnAnswerBlocksNoLaterOne(t *testing.T) {
	f, in, id, answer := asked(t)
	if safe.Call("answering", func() error {
		_, err := in.Answer(id, "grant", func(fleet.Item, fleet.Choice) error { panic("on purpose") })
		return err
	}) == nil {
		t.Fatal("there was no panic")
	}
	_, err := in.Answer(id, "deny", func(item fleet.Item, choice fleet.Choice) error {
		f.Do(func(tx *store.Tx) { in.Deliver(tx, item.ID, choice) })
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if choice := <-answer; choice.Verb != fleet.Deny {
		t.Errorf("the agent heard %+v", choice)
	}
}

func TestAnItemThatClosesReleasesWhoeverWaits(t *testing.T) {
	f, in, id, answer := asked(t)
	f.Record("api", &fleet.ItemClosed{ID: id})
	if choice, answered := <-answer; answered {
		t.Errorf("the agent heard %+v", choice)
	}
	if store.Read(f.Store, func(tx *store.Tx) bool { return in.Deliver(tx, id, fleet.Choice{}) }) {
		t.Error("someone still waits")
	}
}
