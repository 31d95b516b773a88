package permission

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/fault"
	"sluice/plain"
	"sluice/plan"
	"sluice/plan/asklist"
	"sluice/safe"
	"sluice/sandbox"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

const (
	// commandLimit keeps a command short enough to be read before a yes.
	commandLimit   = 8 << 10
	openItemsLimit = 20
)

// Run carries out `sluice outside`, or the start of a supervised command. The question
// is withdrawn, and the command ended, when the caller goes or the run ends.
func (c *Checker) Run(req api.RunRequest) (api.RunResult, error) {
	ctx, cancel := context.WithCancel(c.Context)
	defer cancel()
	streams, err := req.OpenStreams(c.Launch.Outbox, cancel)
	if err != nil {
		return api.RunResult{}, err
	}
	defer streams.Close()
	switch {
	case (len(req.Argv) == 0) == (req.Command == "") || !filepath.IsAbs(req.Dir):
		return api.RunResult{}, fault.Misuse("the request needs one command and its directory")
	case c.Store.Task(c.Launch.Task).Asking >= openItemsLimit:
		return api.RunResult{}, fault.Refuse("you are at the limit of %d open questions. Wait for an answer", openItemsLimit)
	}
	// It gets the task's environment, changed only as the item shows, and no input.
	command := holder.Command{Argv: req.Argv, Dir: req.Dir, Env: append(slices.Clip(c.Launch.Env), "PWD="+req.Dir)}
	command.Stdout, command.Stderr = streams.Stdout, streams.Stderr
	if req.Command == "" {
		line := c.commandLine(req)
		command.Argv, command.Env = line.argv, line.Apply(command.Env)
		err = c.approveArgs(ctx, line, req.Dir)
	} else {
		var outside bool
		if outside, err = c.approveCommand(ctx, req); err == nil && !outside && !req.Offline {
			return api.RunResult{InPlace: true}, nil
		}
		bash, _ := holder.LookPath("bash", req.Dir, command.Env)
		command.Argv, command.Sandbox = []string{cmp.Or(bash, "/bin/sh"), "-c", req.Command}, c.policy(outside)
	}
	if err != nil {
		return api.RunResult{}, err
	}
	return c.execute(ctx, command)
}

func (c *Checker) policy(outside bool) *sandbox.Policy {
	if outside {
		return nil
	}
	return c.Launch.Sandbox
}

// approveArgs asks about `sluice outside`, which no rule allows and any rule can deny.
func (c *Checker) approveArgs(ctx context.Context, line commandLine, dir string) error {
	switch {
	case len(line.argv) == 0:
		return fault.Misuse("the request has variables, but no command")
	case len(line.String()) > commandLimit && len(plan.Quote(line.argv)) <= commandLimit:
		return fault.Refuse("with the variables that you changed (%s), the command is over the limit of %s, too long for the user to check",
			plain.Clip(plain.Line(strings.Join(line.names(), ", ")), 300), plain.Size(commandLimit))
	case len(line.String()) > commandLimit:
		return fault.Refuse("the command is over the limit of %s, too long for the user to check", plain.Size(commandLimit))
	}
	approved := store.Read(c.Store, func(tx *store.Tx) *plan.Plan { return tx.PlanOf(tx.Task(c.Launch.Task)) })
	for _, argv := range [][]string{line.argv, slices.Concat([]string{"env"}, line.Set, line.argv)} {
		if decision, rule := approved.CheckArgs(argv); decision == plan.Deny {
			return fault.Refuse("%s", denial(rule))
		}
	}
	line = line.withValues(c.mask)
	item := fleet.Item{Kind: fleet.Permission, Choices: fleet.Choices(fleet.Allow, fleet.Deny)}
	// A long value, such as a PATH, must not push the program out of the first line.
	item.Text = c.headline("outside the sandbox: " + line.withValues(func(_, value string) string { return plain.Clip(value, 40) }).String())
	item.Context = c.details(item.Text, line.String(), dir, leavesSandbox)
	return c.needYes(ctx, item)
}

// approveCommand spends the yes that a CLI's prompt got. It asks now if the CLI didn't.
func (c *Checker) approveCommand(ctx context.Context, req api.RunRequest) (outside bool, err error) {
	call := agent.ToolCall{Command: req.Command, Summary: strings.Join(strings.Fields(req.Command), " "), Dir: req.Dir}
	ruling, lastKey := c.Decide(call), c.LastKey()
	var yes, mustAsk bool
	c.update(req.Command, func(p *pending) {
		// A command whose dialog is still unanswered in the inbox has had its yes in the pane.
		yes, mustAsk = p.allowed > 0 || !p.prompted.IsZero() && lastKey.After(p.prompted), p.mustAsk
		p.allowed, p.prompted = max(p.allowed-1, 0), time.Time{}
		// Codex doesn't say in which directory a command will start.
		if req.Dir != p.dir && !strings.HasPrefix(req.Dir+"/", c.Launch.Worktree+"/") {
			yes = false
		}
	})
	switch {
	case ruling.Decision == plan.Deny:
		return false, fault.Refuse("%s", denial(ruling.Rule))
	case ruling.Decision == plan.Confine && req.Refused:
		item := c.item(call, plan.Ruling{Decision: plan.Ask, Listed: asklist.Installs()})
		item.Context = "A registry refused it without your login. A yes runs the whole command again.\n" + item.Context
		return false, c.needYes(ctx, item)
	case ruling.Decision == plan.Allow, ruling.Decision == plan.Notify, yes:
		return ruling.Outside, nil
	case !mustAsk:
		return false, nil // in this mode the CLI's own judgment counts, as it does without a sandbox
	}
	return ruling.Outside, c.needYes(ctx, c.item(call, ruling))
}

func (c *Checker) needYes(ctx context.Context, item fleet.Item) error {
	allowed, err := c.ask(ctx, item)
	switch {
	case err != nil:
		return fault.Refuse("the question was withdrawn, and the command did not run")
	case !allowed:
		return fault.Refuse(deniedByUser)
	}
	return nil
}

func (c *Checker) execute(ctx context.Context, command holder.Command) (api.RunResult, error) {
	c.running.RLock()
	defer c.running.RUnlock()
	if err := ctx.Err(); err != nil {
		return api.RunResult{}, err
	}
	tree, err := c.Launcher.Start(command)
	if err != nil {
		return api.RunResult{}, fault.Refuse("the command could not start: %w", err)
	}
	defer safe.OnDone(ctx, "stopping a command outside the sandbox", tree.Stop)()
	exit := tree.Wait()
	if exit.Signal != 0 {
		return api.RunResult{Status: 128 + int(exit.Signal)}, nil
	}
	return api.RunResult{Status: exit.Code}, nil
}

// Wait returns when every command that Run started has ended. Call it after Context has ended.
func (c *Checker) Wait() {
	c.running.Lock()
	defer c.running.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.pending)
}
