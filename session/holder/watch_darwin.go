package holder

import (
	"errors"
	"os"
)

// CanWatch is false, since macOS lets only root trace another process's calls.
const CanWatch = false

type watcher struct{}

func (Watch) begin(func(Change) Answer) *watcher { return nil }

func (Watch) whileForking() (restore func()) { return func() {} }

func (*watcher) reportTo(func(sighting)) {}
func (*watcher) lastCall()               {}
func (*watcher) finish()                 {}

func excludeOthers(*os.File) error { return errors.ErrUnsupported }
