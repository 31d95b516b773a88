package permission_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/session"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	. "sluice/testkit/gitrepo"
)

// start sends a request as `sluice agent-shell` would. It returns when that has an outcome, or has become a question.
func (f *fixture) start(t *testing.T, req api.RunRequest) (outcome <-chan string, asked bool, exit func()) {
	t.Helper()
	req.Pipes = "pipes"
	dir := filepath.Join(f.checker.Launch.Outbox, req.Pipes)
	Equal(t, "making the pipes", os.Mkdir(dir, 0o700), nil)
	for _, name := range []string{"stdout", "stderr", "caller"} {
		Equal(t, "making a pipe", syscall.Mkfifo(filepath.Join(dir, name), 0o600), nil)
		pipe := Must(os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0))(t)
		exit = func() { _ = pipe.Close() }
		t.Cleanup(exit)
	}
	before := store.Read(f.Store, func(tx *store.Tx) int { return tx.LastItem })
	running, ended := context.WithCancel(t.Context())
	result := make(chan string, 1)
	go func() {
		defer ended()
		if got, err := f.checker.Run(req); err != nil {
			result <- err.Error()
		} else if got.InPlace {
			result <- "it may run"
		}
		close(result)
	}()
	return result, f.Wait(running, func(tx *store.Tx) bool { return tx.LastItem > before }) == nil, exit
}

// asks reports whether the start of the listed command in dir needs a new yes. It gets none.
func (f *fixture) asks(t *testing.T, dir string) bool {
	t.Helper()
	outcome, asked, _ := f.start(t, api.RunRequest{Command: listed, Dir: dir})
	if asked {
		f.answer(fleet.Deny)
	}
	got := <-outcome
	Equal(t, got, got == "it may run", !asked)
	return asked
}

func TestAYesCoversOneStartInTheDirectoryThatItWasGivenFor(t *testing.T) {
	f := newFixture(t)
	allow := func() {
		result := f.prompt(t.Context(), command(listed))
		f.answer(fleet.Allow)
		Equal(t, "allowed", (<-result).Allow, true)
	}
	allow()
	Equal(t, "the first start asks", f.asks(t, worktreeDir+"/server"), false)
	Equal(t, "the second asks", f.asks(t, worktreeDir), true)
	allow()
	Equal(t, "a start elsewhere asks", f.asks(t, worktreeDir+"-other"), true)
}

func TestADialogCountsAsAYesOnlyIfTheUserTypedAfterItOpened(t *testing.T) {
	for typed, asks := range map[time.Duration]bool{-time.Hour: true, time.Hour: false} {
		f := newFixture(t)
		f.checker.LastKey = func() time.Time { return time.Now().Add(typed) }
		open, closeDialog := context.WithCancel(t.Context())
		answer := f.prompt(open, command(listed))
		_ = f.Wait(t.Context(), func(tx *store.Tx) bool { return len(tx.Inbox) > 0 })
		closeDialog()
		<-answer
		Equal(t, "it asks with a key at "+typed.String(), f.asks(t, worktreeDir), asks)
	}
}

func TestOutsideAsksInSpiteOfAnyRuleAndEndsWithItsCaller(t *testing.T) {
	f := newFixture(t)
	f.Do(func(tx *store.Tx) { tx.Plan.Allow = []string{"*"} })
	outcome, asked, exit := f.start(t, api.RunRequest{Argv: []string{"true"}, Dir: worktreeDir})
	Equal(t, "asked", asked, true)
	exit()
	Equal(t, "the outcome", <-outcome, "the question was withdrawn, and the command did not run")
	Equal(t, "items", len(f.pending()), 0)
}

func TestOutsideRefusesWhatTheUserShouldNotBeAsked(t *testing.T) {
	for words, req := range map[string]api.RunRequest{
		"The plan denies":   {Argv: []string{"rm", "x"}, Dir: worktreeDir},
		"too long":          {Argv: []string{"echo", strings.Repeat("x", 9000)}, Dir: worktreeDir},
		"and its directory": {Argv: []string{"true"}, Dir: "relative"},
	} {
		outcome, asked, exit := newFixture(t).start(t, req)
		exit()
		Equal(t, words+": asked", asked, false)
		Equal(t, words, strings.Contains(<-outcome, words), true)
	}
}

func TestOutsideShowsTheVariablesThatTheAgentChanged(t *testing.T) {
	for want, req := range map[string]api.RunRequest{
		"sandbox: ./migrate.sh\n":                                                      {Env: []string{"MODE=live", "PWD=/a", "SHLVL=3"}},
		"sandbox: DRY_RUN=1 ./migrate.sh\n":                                            {Env: []string{"MODE=live", "DRY_RUN=1"}},
		"sandbox: env -u MODE A='b c' ./migrate.sh\n":                                  {Env: []string{"A=b c"}},
		"sandbox: MODE=test ./migrate.sh\n":                                            {Env: []string{"MODE=other"}, Argv: []string{"MODE=test"}},
		`A=$'\x1b[2J\n\xff' ./`:                                                        {Env: []string{"MODE=live", "A=\x1b[2J\n\xff"}},
		`env $'a\nb'=c ./`:                                                             {Env: []string{"MODE=live", "a\nb=c"}},
		"A='***' A_TOKEN='********' ./":                                                {Env: []string{"MODE=live", "A=hunter2", "A_TOKEN=made-up-by-it"}},
		"… ./migrate.sh\nA=" + strings.Repeat("x", 900) + " ./migrate.sh":              {Env: []string{"MODE=live", "A=" + strings.Repeat("x", 900)}},
		"DB='postgres://me:********@prod/x' MYSQL_PWD='********' URL=http://a:8080 ./": {Env: []string{"MODE=live", "DB=postgres://me:swordfish@prod/x", "MYSQL_PWD=swordfish", "URL=http://a:8080"}},
		"The plan denies":                                                              {Env: []string{"A=b"}, Argv: []string{"B=c", "rm"}},
		"changed (BIG)":                                                                {Env: []string{"MODE=live", "BIG=" + strings.Repeat("x", 200_000)}},
	} {
		f := newFixture(t)
		f.checker.Launch.Env = []string{"MODE=live"}
		req.Env = session.TerminalEnv(req.Env)
		req.Argv, req.Dir = append(req.Argv, "./migrate.sh"), worktreeDir
		outcome, asked, exit := f.start(t, req)
		got := ""
		if asked {
			item := f.answer(fleet.Deny)
			got = item.Text + "\n" + item.Context
		}
		got += <-outcome
		exit()
		Equal(t, want+" in "+got, strings.Contains(got, want), true)
	}
}
