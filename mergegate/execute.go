package mergegate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sluice/mergegate/machine"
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

// waiting is the run of a job that can't start yet.
func (g *Gate) waiting(j job, obstacle string) Run {
	return Run{Name: j.name, Command: j.command, Status: Waiting, Detail: obstacle, LastSeconds: g.history.of(j.historyKey()).Seconds}
}

// awaitAccess returns once the job may run: beside others, or alone if it has to be.
func (b *checkWorktree) awaitAccess(ctx context.Context, j job, show func(Run)) error {
	if len(b.after) > 0 && len(b.lease.own) == 0 {
		show(b.gate.waiting(j, waitsToRunAlone))
		b.gate.pool.awaitSequences(ctx, b.lease, b.after)
	}
	b.after = nil
	wanted := sharedAccess
	if b.alone || b.removed&interrupted != 0 || b.gate.history.runsAlone(j) {
		wanted = soleAccess
	}
	return b.gate.pool.take(ctx, b.lease, wanted, func(obstacle string) { show(b.gate.waiting(j, obstacle)) })
}

// execute runs a job to the end of its whole process tree. show gets the run
// while it waits, when it starts, as its output grows, and when it has ended.
func (b *checkWorktree) execute(ctx context.Context, j job, env []string, show func(Run)) (run Run) {
	defer func() { show(run) }()
	if b.inSetup != nil {
		return b.executeWatched(ctx, j, *b.inSetup, env, show)
	}
	if b.awaitAccess(ctx, j, show) != nil {
		return Run{Name: j.name, Command: j.command, Status: Fail, Detail: cancelled}
	}
	defer b.gate.pool.yieldShared(b.lease)
	return b.executeWatched(ctx, j, j, env, show)
}

// executeWatched runs j, which is whole or a part of it. It learns from the run, and notes what else may have decided its result.
func (b *checkWorktree) executeWatched(ctx context.Context, j, whole job, env []string, show func(Run)) Run {
	b.gate.recoverLeftovers()
	g, low := b.gate, b.rank() == Background && b.removed&lowPriority == 0
	at := site{
		key: whole.historyKey(), firstPort: b.ports.first, text: j.command + "\n" + strings.Join(env, "\n"),
		scratch: b.scratch, ownNames: b.ownNames(env), found: &foundPorts{written: map[machine.Address]bool{}},
		unwatched: b.removed&interrupted != 0, repeated: b.uncached && b.alone, followed: j.args == nil && !j.equal(b.lastJob),
	}
	defer at.close()
	before := g.history.of(at.key)
	if at.trusted = g.trusts(j); b.watchesFiles(j) {
		at.files, at.record = b.sharedPlaces(j, env), b.newRecord(at.key)
	}
	// A test runner may remember a result that it got from another run's data, also one that the gate threw away.
	if b.inSetup == nil && (b.uncached || time.Since(before.MixedAt) < resultsKept) {
		env = withoutResultCaches(env)
	}
	e := g.pool.begin(b.lease, at, before)
	g.provisional.begin(b, e)
	defer g.provisional.finish()
	run, cpu := b.executeCommand(ctx, j, env, e, low, func(now Run) {
		now.Started, now.LastSeconds = e.began, e.before.Seconds
		show(now)
	})
	b.noteLeftovers(e, ctx.Err() != nil || run.ending.Code < 0 || e.effects.obstacle != "")
	if run.Status == Pass {
		g.pool.awaitMakers(ctx, b.lease, execution{tree: e.tree, site: at}.files())
	}
	final, ran := g.pool.finish(b.lease)
	disturbed := len(ran.others) > 0
	var state sharedState
	mixed := ""                          // why it may have used another's server or data
	if b.inSetup == nil && !j.isolated { // an install's registry may be any server, and its files count with those of the checks
		state, mixed = g.sharedBy(j, &final, ran, env)
		if name := ran.passingName(); name != "" {
			if b.after = ran.unfinished; run.Status == Pass && mixed == "" {
				state = sharedState{File: name}
				mixed = "it used " + state.String() + " while another check ran"
			}
		}
	}
	if path := b.provisionalUsedBy(ctx, &final); path != "" {
		run.Status, mixed = Fail, "it used "+sharedState{File: path}.String()+", which a run for another task in the merge queue had written"
	}
	if ctx.Err() != nil {
		if mixed != "" || final.overlapped() && slices.ContainsFunc(final.bound(), at.isFixed) {
			g.history.update(whole, func(r *commandRecord) { r.MixedAt = time.Now() })
		}
		return run
	}
	own, shared := g.fixedPorts(ctx, &final)
	if run.overlapped = final.overlapped(); shared != noAddress && mixed == "" {
		mixed = "it ran beside another check while one of them listened on " + shared.String()
	}
	if mixed != "" {
		run.Status, run.Detail = Fail, plain.Line(mixed)
	}
	disturbance := holder.Undisturbed
	if final.tree != nil {
		disturbance = final.tree.Disturbance()
	}
	if disturbance == holder.CallFailed && run.Status == Pass { // it may have taken the error for an answer
		run.Status, run.Detail = Fail, "the watch may have failed one of its calls"
	}
	leavesFiles := final.leftFiles() || b.inSetup == nil && final.webService(env).found()
	g.history.update(whole, func(r *commandRecord) {
		r.learn(run, &final, cpu, own, state)
		if r.LeavesFiles = leavesFiles || r.LeavesFiles && (b.inSetup != nil || failed(run)); mixed != "" {
			r.MixedAt = time.Now()
		}
	})
	for doubt, applies := range map[doubt]bool{
		besideOthers:    disturbed,
		betweenOthers:   disturbed && !run.overlapped,
		besideFixedPort: mixed != "",
		lowPriority:     low && (final.sawBusy || run.ending.Code < 0),
		fullDisk:        final.sawLowDisk || diskIsLow(g.dir) || failed(run) && saysNoSpace(run.Output+run.Detail),
		outOfRoom:       g.ranOutOfRoom(run, env, final.sawLowDisk),
		damaged:         !b.scratch.Intact(),
		interrupted:     disturbance != holder.Undisturbed,
	} {
		if applies {
			run.doubts |= doubt
		}
	}
	run.doubts = b.remediable(run.doubts)
	return run
}

// executeCommand shows all but the run's end. It also returns the processor time that it took.
func (b *checkWorktree) executeCommand(
	ctx context.Context, j job, env []string, e *execution, low bool, show func(Run),
) (run Run, cpu time.Duration) {
	launched := sync.OnceFunc(func() { close(e.launched) })
	defer launched()
	run = Run{Name: j.name, Command: j.command, Status: Running}
	show(run)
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
			LowPriority: low, Batch: true, Watch: e.site.watch(policy, b.speculating()), Ask: b.guardSideEffects(e, env),
		})
	}
	if err != nil {
		run.Status, run.Detail = Fail, "could not start: "+plain.Line(err.Error())
		return run, 0
	}
	b.gate.pool.change(func() { e.tree = tree })
	launched()
	priority := commandPriority{tree: tree, low: low}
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
			b.cleanup.endIfDone()
			b.followRank(&priority, e)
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
		run.Detail = cancelled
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
	return run, tree.CPU()
}

// commandPriority is the priority that a running command has.
type commandPriority struct {
	tree  *holder.Tree
	low   bool
	stuck bool // the system would not raise all of it
}

// followRank raises the priority of a background command once someone waits for it. Where the system doesn't allow that, the
// command goes on for as long as it gets the cores it asks for, since a new start would lose its progress.
func (b *checkWorktree) followRank(p *commandPriority, e *execution) {
	if b.rank() == Background {
		return
	}
	if p.low {
		p.low, p.stuck = false, !p.tree.RaisePriority()
	}
	if p.stuck && b.giveWay != nil && b.gate.pool.isStarved(e) {
		b.giveWay()
	}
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
