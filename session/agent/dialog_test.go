package agent

import (
	"testing"
	"testing/synctest"
	"time"

	"sluice/sandbox"
)

func TestOnlyADialogThatLastsIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &activityHost{}
		r := newRun(claude{}, Launch{Sandbox: &sandbox.Policy{}}, host)
		defer r.end()
		after := func(pause time.Duration) Activity {
			<-time.After(pause) // on the bubble's own clock
			synctest.Wait()
			r.reporting.Lock()
			defer r.reporting.Unlock()
			return host.activity
		}
		r.doing(Blocked)
		r.doing(Working)
		after(dialogDelay - time.Millisecond)
		r.doing(Blocked)
		if got := after(2 * time.Millisecond); got != Working {
			t.Errorf("at the end of an earlier dialog's delay: got %s", got)
		}
		r.doing(Blocked) // some CLIs say so again and again
		if got := after(dialogDelay - 2*time.Millisecond); got != Blocked {
			t.Errorf("at the end of its own: got %s", got)
		}
	})
}

type activityHost struct {
	Host
	activity Activity
}

func (h *activityHost) Doing(activity Activity, _ string) { h.activity = activity }
