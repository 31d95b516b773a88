package supervisor

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sluice/plan"
	"sluice/session"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// life is one run of a task: its worktree is made, setup runs, then the agent
// until its tree is gone. The fields below the gap need the supervisor's lock.
type life struct {
	ctx     context.Context // ends when it is told to stop
	cancel  context.CancelFunc
	done    chan struct{} // closed once its work is snapshotted and its end recorded
	pane    *session.Pane
	secrets atomic.Pointer[strings.Replacer]
	sending sync.Mutex

	process   *session.Process // setup, then the agent
	run       agent.Run
	stopped   string // why it was told to stop
	frozen    bool
	suspended bool // Sluice is changing its worktree
	overrun   int  // turns taken in spite of the present hold
	parked    bool // it waits in a hook, and would not wait for long
	worked    bool // it has been seen working
	late      bool // its hooks should have come up by now
	typed     bool // the person has typed since Sluice last sent a message
	sent      string
	heard     time.Time
}

func (s *supervisor) beginLifeLocked(t *task) {
	l := &life{done: make(chan struct{}), pane: s.paneLocked(t), heard: time.Now()}
	l.ctx, l.cancel = context.WithCancel(s.ctx)
	t.life = l
	opening := t.opening
	t.opening = ""
	s.startLocked(t.name, "running", func() error {
		defer close(l.done)
		var exit holder.Exit
		err := s.survive(func() (err error) {
			exit, err = s.live(t, l, opening)
			return err
		})
		l.cancel()
		s.endLife(t, l, exit, err)
		return nil
	})
}

// live returns how the agent exited, or why it never started.
func (s *supervisor) live(t *task, l *life, opening string) (holder.Exit, error) {
	tree, err := s.place(l.ctx, t)
	if err != nil {
		return holder.Exit{}, err
	}
	launch, err := s.prepare(t, l, tree, opening)
	if err != nil {
		return holder.Exit{}, err
	}
	if err := s.setUp(t, l, tree, launch.Env); err != nil {
		return holder.Exit{}, err
	}
	spec := s.stored(t).Spec
	run, err := adapterOf(spec).Start(launch, &governor{s, t, l})
	if err != nil {
		return holder.Exit{}, err
	}
	defer run.Close()
	argv, env := run.Command()
	process, err := s.spawn(t, l, holder.Command{Argv: argv, Dir: launch.Dir, Env: env}, run.Signal)
	if err != nil {
		return holder.Exit{}, err
	}
	s.locked(func() {
		l.run, l.sent = run, launch.Prompt
		s.recordLocked(t.name, &fleet.Started{Pid: process.Pid()})
		if !t.Hooked && opening != "" {
			s.tellLocked(t, opening)
		}
	})
	s.watchOver(t, l, process, launch.Prompt != "")
	return process.Wait(), nil
}

func adapterOf(spec plan.Task) agent.Adapter {
	if cli, ok := cliOf(spec); ok {
		return cli
	}
	return agent.Command(spec.Command)
}

// cliOf returns a task's CLI, unless it runs a command of its own.
func cliOf(spec plan.Task) (agent.CLI, bool) {
	if len(spec.Command) > 0 {
		return agent.CLI{}, false
	}
	return agent.Lookup(spec.Agent)
}

// spawn starts a process in the pane, so that a stop at any moment finds it.
func (s *supervisor) spawn(t *task, l *life, c holder.Command, signals func(int, string)) (*session.Process, error) {
	t.working.Lock()
	defer t.working.Unlock()
	if err := l.ctx.Err(); err != nil {
		return nil, err
	}
	c.Lock = s.family
	process, err := l.pane.Run(holder.Launcher{Lock: s.family}, c, signals)
	if err != nil {
		return nil, err
	}
	s.locked(func() { l.process = process })
	context.AfterFunc(l.ctx, process.Stop)
	return process, nil
}

func (s *supervisor) setUp(t *task, l *life, tree *worktree.Tree, env []string) error {
	var command string
	var done, worked bool
	s.locked(func() { command, done, worked = s.fleet.Plan.Setup, t.SetUp, t.Launched || t.Origin.Commit != "" })
	if done {
		return nil
	}
	if command != "" {
		l.pane.Print("setup: " + command)
		err := tree.SetUp(l.ctx, worked, func() error {
			process, err := s.spawn(t, l, holder.Command{Argv: []string{"/bin/sh", "-c", command}, Dir: tree.Dir, Env: env}, nil)
			if err != nil {
				return err
			}
			if exit := process.Wait(); !exit.Success() {
				return fmt.Errorf(`setup failed (%s). Read its output with "sluice screen %[2]s"; once it is fixed, run "sluice resume %[2]s"`, exit, t.name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.record(t.name, &fleet.SetUp{})
	return nil
}

// enforceHold makes the process tree frozen exactly when it should be.
func (t *task) enforceHold() {
	l := t.life
	if l == nil || l.process == nil || l.suspended {
		return
	}
	if t.Hold == "" {
		l.overrun, l.parked = 0, false
	}
	// A CLI that goes on in spite of its hooks is stopped by force.
	if frozen := l.run != nil && (t.Frozen() || l.parked || l.overrun > 1); frozen != l.frozen {
		if l.frozen = frozen; frozen {
			l.process.Freeze()
		} else {
			l.process.Thaw()
		}
	}
}
