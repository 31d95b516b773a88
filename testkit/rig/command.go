package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\n--- stdout\n%s--- stderr\n%s", r.Exit, r.Stdout, r.Stderr)
}

// Command prepares a program from the rig's PATH to run in Dir, with no terminal.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	r.note()
	if !strings.Contains(program, "/") {
		dir := shared
		if r.Exists(filepath.Join(r.Bin, program)) {
			dir = r.Bin
		}
		program = filepath.Join(dir, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = r.Dir, r.Env()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: r.user}
	cmd.WaitDelay = Deadline
	return cmd
}

// Finish runs a prepared command to its end. It is safe in any goroutine.
func (r *Rig) Finish(cmd *exec.Cmd) Result {
	r.tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Start()
	if err == nil {
		// Twice the deadline, so that `sluice wait` times out first and says
		// why. SIGQUIT makes a Go program print where it hangs.
		hung := time.AfterFunc(2*Deadline, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) })
		if err = cmd.Wait(); !hung.Stop() {
			err = errors.New("it hung")
		}
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		r.tb.Errorf("%q: %v\n%s", cmd.Args, err, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r *Rig) succeed(cmd *exec.Cmd) string {
	r.tb.Helper()
	result := r.Finish(cmd)
	if result.Exit != 0 {
		r.tb.Fatalf("%s %q: %v", filepath.Base(cmd.Path), cmd.Args[1:], result)
	}
	return result.Stdout
}

// Exec runs any program on the rig's PATH.
func (r *Rig) Exec(program string, args ...string) Result {
	r.tb.Helper()
	return r.Finish(r.Command(program, args...))
}

// Run runs sluice.
func (r *Rig) Run(args ...string) Result {
	r.tb.Helper()
	return r.Exec("sluice", args...)
}

// Must runs sluice, which must succeed, and returns its standard output.
func (r *Rig) Must(args ...string) string {
	r.tb.Helper()
	return r.succeed(r.Command("sluice", args...))
}

// Fails runs sluice, which must end with the exit status and print the words.
func (r *Rig) Fails(exit int, words string, args ...string) Result {
	r.tb.Helper()
	result := r.Run(args...)
	if result.Exit != exit || !strings.Contains(result.Stdout+result.Stderr, words) {
		r.tb.Fatalf("sluice %q: want exit %d and %q, got %v", args, exit, words, result)
	}
	return result
}

// JSON runs sluice with --json, decodes what it prints into v, and returns the
// exit status: a gate that fails prints its verdict too.
func (r *Rig) JSON(v any, args ...string) int {
	r.tb.Helper()
	result := r.Run(append([]string{args[0], "--json"}, args[1:]...)...)
	if err := json.Unmarshal([]byte(result.Stdout), v); err != nil {
		r.tb.Fatalf("sluice %q --json: %v; %v", args, err, result)
	}
	return result.Exit
}
