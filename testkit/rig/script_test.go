package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptRun records a script's failure, which would otherwise fail the test.
type scriptRun struct {
	*testing.T
	failed bool
	log    strings.Builder
}

func (s *scriptRun) Parallel()       {}
func (s *scriptRun) Verbose() bool   { return false }
func (s *scriptRun) Log(args ...any) { fmt.Fprintln(&s.log, args...) }
func (s *scriptRun) FailNow()        { s.failed = true; runtime.Goexit() }

func (s *scriptRun) Run(_ string, script func(testscript.T)) {
	done := make(chan struct{})
	go func() { defer close(done); script(s) }()
	<-done
}

func TestAScriptTellsARefusalFromACrash(t *testing.T) {
	const panics = `while read -r line; do echo "$line"; done <"$WORK/trace" >&2; exit 2`
	for name, c := range map[string]struct{ line, program, failure string }{
		"a refusal":             {"! sluice", "exit 1", ""},
		"bad usage":             {"exits 2 sluice", "exit 2", ""},
		"a success":             {"! sluice", "exit 0", "unexpected exit status 0"},
		"a panic":               {"! sluice", panics, "sluice crashed"},
		"a panic for bad usage": {"exits 2 sluice", panics, "sluice crashed"},
		"a panic while polling": {"eventually ready sluice", "echo ready; " + panics, "sluice crashed"},
		"a caught panic":        {"! sluice", "echo 'sluice: internal error in merge: nil map' >&2; exit 3", "sluice crashed"},
		"a signal":              {"! sluice", "kill -KILL $$", "signal: killed"},
		"negated exits":         {"! exits 1 sluice", "exit 1", `does not take "!"`},
		"negated eventually":    {"! eventually ready sluice", "echo ready", `does not take "!"`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			script := fmt.Sprintf("chmod 755 $WORK/fake/sluice\nenv PATH=$WORK/fake\n%s\n", c.line) +
				fmt.Sprintf("-- fake/sluice --\n#!/bin/sh\n%s\n-- trace --\npanic: a bug\n\n%s", c.program, debug.Stack())
			if err := os.WriteFile(filepath.Join(dir, "case.txtar"), []byte(script), 0o600); err != nil {
				t.Fatal(err)
			}
			run := &scriptRun{T: t}
			testscript.RunT(run, scriptParams(dir))
			if run.failed != (c.failure != "") || !strings.Contains(run.log.String(), c.failure) {
				t.Errorf("failed is %v, want the failure %q:\n%s", run.failed, c.failure, &run.log)
			}
		})
	}
}
