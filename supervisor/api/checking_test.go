package api_test

import (
	"testing"
	"time"

	"sluice/supervisor/api"
)

func TestProgressWordsTheCheckAndThePlace(t *testing.T) {
	now := time.Unix(1000, 0)
	running := &api.Checking{Check: "tests", Started: now.Add(-12900 * time.Millisecond), LastSeconds: 99.6}
	for want, task := range map[string]api.Task{
		"":                        {},
		"checking":                {Checking: &api.Checking{}},
		"11th in the merge queue": {QueuePlace: 11},
		"checking lint 0s":        {Checking: &api.Checking{Check: "lint", Started: now.Add(time.Second)}},
		"checking tests 12s of ~1m40s · 22nd in queue":         {Checking: running, QueuePlace: 22},
		"checking tests · 3rd in queue · waiting for its turn": {Checking: &api.Checking{Check: "tests", Waiting: "waiting for its turn"}, QueuePlace: 3},
	} {
		if got := task.Progress(now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
