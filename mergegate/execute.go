package mergegate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/safe"
	"sluice/sandbox"
	"sluice/session/holder"
)

const (
	defaultTimeout = 10 * time.Minute
	setupTimeout   = 30 * time.Minute
	outputLimit    = 64 << 10 // bytes kept, from the end
	outputInterval = 100 * time.Millisecond
)

// policy returns the sandbox of a job, or nil if it has none.
func (b *checkWorktree) policy(j job, env []string) (*sandbox.Policy, error) {
	if j.unsandboxed {
		return nil, nil
	}
	return b.gate.Sandbox.Policy(env, b.tempDir(), b.scratch.Dir, b.scratch.GitDir(), b.poetryDir())
}

// tempDir is the jobs' TMPDIR where the sandbox can't open the usual one.
func (b *checkWorktree) tempDir() string { return filepath.Join(b.dir, "tmp") }

// execute runs a job to the end of its whole process tree. show gets the run
// when it starts, as its output grows, and when it has ended.
func (b *checkWorktree) execute(ctx context.Context, j job, env []string, show func(Run)) (run Run) {
	run = Run{Name: j.name, Command: j.command, Status: Running}
	show(run)
	defer func() { show(run) }()
	argv := []string{"/bin/sh", "-c", j.command}
	if j.isHook() {
		argv, env = j.hook.Command(j.args...), append(slices.Clip(env), "GIT_EDITOR=:")
	}
	var output tail
	began := time.Now()
	var tree *holder.Tree
	policy, err := b.policy(j, env)
	if err == nil {
		tree, err = b.gate.Launcher.Start(holder.Command{
			Argv: argv, Dir: b.scratch.Dir, Env: env, Stdout: &output, Stderr: &output, Sandbox: policy,
		})
	}
	if err != nil {
		run.Status, run.Detail = Fail, "could not start: "+plain.Line(err.Error())
		return run
	}
	timeout := cmp.Or(j.timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	spare := safe.OnDone(limited, "stopping "+j.name, tree.Stop)
	ticks := time.NewTicker(outputInterval)
	defer ticks.Stop()
	for running := true; running; {
		select {
		case <-tree.Done():
			running = false
		case <-ticks.C:
		}
		run.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
		if text, grown := output.news(); grown {
			run.Output = text
			show(run)
		}
	}
	// A command that traps TERM may exit 0 after being cut off.
	stopped, exit := !spare(), tree.Wait()
	run.Status, run.ending = Fail, exit
	switch {
	case stopped && ctx.Err() != nil:
		run.Detail = "cancelled"
	case stopped:
		run.Detail, run.ending = fmt.Sprintf("timed out at its limit of %s", timeout), holder.Exit{Code: -1}
	case exit.Code == 127:
		run.Detail = exit.String() + ", command not found"
	case !exit.Success():
		run.Detail = exit.String()
		if refusal := policy.Explain(run.Output, b.scratch.Dir); refusal != "" {
			run.Detail += "; " + refusal
		}
	default:
		run.Status = Pass
	}
	return run
}

// tail keeps the end of a command's output.
type tail struct {
	sync.Mutex
	data          []byte
	written, read int
}

func (t *tail) Write(p []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	t.written += len(p)
	if t.data = append(t.data, p...); len(t.data) > 2*outputLimit {
		t.data = append(t.data[:0], t.data[len(t.data)-outputLimit:]...)
	}
	return len(p), nil
}

// news returns the output as plain text, if it has grown since the last call.
func (t *tail) news() (text string, grown bool) {
	t.Lock()
	defer t.Unlock()
	if t.read == t.written {
		return "", false
	}
	t.read = t.written
	text = plain.Text(ansi.Strip(string(t.data[max(0, len(t.data)-outputLimit):])))
	if t.written > outputLimit {
		text = fmt.Sprintf("[earlier output is past the limit of %d KB]\n%s", outputLimit>>10, text)
	}
	return text, true
}
