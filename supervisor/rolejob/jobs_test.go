package rolejob

import (
	"context"
	"errors"
	"strings"
	"testing"

	"sluice/supervisor/store"
	"sluice/testkit/storetest"
)

func untilCancelled(ctx context.Context) error { <-ctx.Done(); return nil }

func TestStoppingATaskEndsOnlyItsJobs(t *testing.T) {
	f := storetest.New(t).Serve()
	jobs := &Jobs{Store: f.Store}
	var judge, reviewers *Job
	f.Do(func(tx *store.Tx) {
		judge = jobs.start(f.Context(), tx, &Job{kind: Judge, tasks: []string{"a", "b"}}, untilCancelled)
		reviewers = jobs.start(f.Context(), tx, &Job{kind: Reviewers, tasks: []string{"a"}, work: "w"}, untilCancelled)
		jobs.Cancel(tx, "b", "stopped by you")
	})
	if err := judge.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "the judge did not finish: stopped by you") {
		t.Errorf("the judge ended with %v", err)
	}
	if found := store.Read(f.Store, func(tx *store.Tx) *Job { return jobs.Find(tx, Reviewers, "a", "w") }); found != reviewers {
		t.Error("the reviewers of the other task are gone")
	}
}

func TestAJobThatCannotStartEndsAtOnce(t *testing.T) {
	f := storetest.New(t)
	f.Exit()
	job := store.Read(f.Store, func(tx *store.Tx) *Job {
		return (&Jobs{Store: f.Store}).start(t.Context(), tx, &Job{kind: Planner}, untilCancelled)
	})
	if err := job.Wait(t.Context()); !errors.Is(err, store.ErrShuttingDown) {
		t.Errorf("got %v", err)
	}
}
