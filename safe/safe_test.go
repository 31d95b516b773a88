package safe

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPanicEndsOnlyItsOwnGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		panics := make(chan struct{}, 3)
		fail := func() { panics <- struct{}{}; panic("broken") }
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		var group Group
		group.Go("a watcher", fail)
		AfterFunc(time.Hour, "a timer", fail)
		OnDone(ended, "a stop", fail)
		group.Wait()
		time.Sleep(2 * time.Hour)
		if len(panics) != 3 {
			t.Errorf("%d of 3 goroutines ran", len(panics))
		}
	})
}

func TestCallNamesWhatPanicked(t *testing.T) {
	if err := Call("the parser", func() error { panic("broken") }); err == nil || !strings.Contains(err.Error(), "in the parser: broken") {
		t.Errorf("got %v", err)
	}
}

func TestCallSaysWhereThisProcessLogs(t *testing.T) {
	defer logFile.Store(nil)
	fail := func() error { panic("broken") }
	inClient := Call("a command", fail)
	SetLogFile("/state/supervisor.log")
	inSupervisor := Call("a job", fail)
	if !strings.HasSuffix(inClient.Error(), "on standard error") || !strings.HasSuffix(inSupervisor.Error(), "in /state/supervisor.log") {
		t.Errorf("got %q and %q", inClient, inSupervisor)
	}
}
