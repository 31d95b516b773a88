package e2e

import (
	"strings"
	"testing"

	"sluice/testkit/rig"
)

func TestStopAllEndsASlowPostHook(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shell(t, r, `put .git/hooks/post-merge '#!/bin/sh' 'touch "$HOME/hooked"; sleep 40; touch "$HOME/finished"'; chmod +x .git/hooks/post-merge`)
	runTask(t, r, "one", "put a a")
	merged := make(chan rig.Result)
	go func() { merged <- r.Run("merge", "one", "--yes") }()
	r.Eventually("the hook to run", func() bool { return r.Exists(r.Home + "/hooked") })
	r.Must("stop", "--all")
	said := <-merged
	if r.Exists(r.Home+"/finished") || said.Exit != 0 || !strings.Contains(said.String(), "post-merge hook was ended") || !r.Exists("a") {
		t.Errorf("want the hook ended and the work merged, got %v", said)
	}
}
