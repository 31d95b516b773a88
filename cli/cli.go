// Package cli is the command line. Each command has a file, and does little
// but call the supervisor and print its answer.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/spf13/cobra"

	"sluice/cli/hookrelay"
	"sluice/fault"
	"sluice/plain"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/ui/theme"
	"sluice/worktree"
)

// app is one run of the command line.
type app struct {
	Process
	json, yes   bool
	directories []string  // of -C, until they have been entered
	out         io.Writer // for styled text: drops the styles that stdout can't show
	theme       *theme.Theme
}

// Main runs a command line and returns the exit status.
func Main(ctx context.Context, p Process, args []string) int {
	a := &app{Process: p}
	if hookrelay.Err != nil {
		a.unansweredHook(args[1], args[2], hookrelay.Err)
		return 0
	}
	if len(args) >= 3 && args[0] == agent.ShellCommand {
		status, err := a.agentShell(ctx, args[1], args[2], args[3:])
		return cmp.Or(status, a.exitCode(err))
	}
	root := a.root()
	root.SetArgs(args)
	ran := false
	root.PersistentPreRunE = func(*cobra.Command, []string) error { ran = true; return a.enterDirectory() }
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !ran {
		err = fault.Misuse("%s\nSee \"%s --help\".", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return a.exitCode(err)
}

// exitCode prints an error, and returns the exit status for it.
func (a *app) exitCode(err error) int {
	if status, passedOn := errors.AsType[exitStatus](err); passedOn || err == nil {
		return int(status)
	}
	a.warn(err.Error())
	return int(fault.KindOf(err))
}

// Root returns the tree of commands.
func Root(p Process) *cobra.Command { return (&app{Process: p}).root() }

// The help lists commands in the order of their use. Cobra has only a global for that.
func init() { cobra.EnableCommandSorting = false }

func (a *app) root() *cobra.Command {
	out := colorprofile.NewWriter(a.Stdout, a.Env)
	// The terminal's own 16 colours suit its background, so there is no need to ask for that.
	out.Profile = min(out.Profile, colorprofile.ANSI)
	a.out, a.theme = out, theme.New(true, true)
	root := a.dashboard()
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = version()
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.PersistentFlags().BoolVarP(&a.yes, "yes", "y", false, "answer the confirmation with yes")
	root.PersistentFlags().StringArrayVarP(&a.directories, "directory", "C", nil, "run as if started in `DIR`")
	cobra.CheckErr(root.MarkPersistentFlagDirname("directory"))

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Start", a.demo(), a.init(), a.plan(), a.up(), a.new(), a.fork())
	group("Watch", a.ls(), a.show(), a.screen(), a.diff(), a.log(), a.cost(), a.wait(), a.constraints())
	group("Control", a.inbox(), a.answer(), a.rules(), a.send(), a.stop(), a.pause(), a.resume(), a.budget(), a.grant(), a.drop(), a.sync(), a.retire())
	group("Try the work", a.run(), a.shell(), a.path())
	group("Review and merge", a.gate(), a.review(), a.compare(), a.pick(), a.seen(), a.comment(), a.comments(), a.merge(), a.pr(), a.pull(), a.undo(), a.discard(), a.restore())
	group("Inside an agent's terminal", a.handoff(), a.request(), a.ask(), a.outside(), a.report())
	group("Maintenance", a.doctor(), a.clean(), a.down(), a.completion())
	root.AddCommand(a.supervise())
	root.SetHelpCommandGroupID("Maintenance")
	return root
}

// action is what a command does with the repository's supervisor.
type action func(ctx context.Context, c *api.Client, args []string) error

func (a *app) supervised(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.Connect(cmd.Context())
		if err != nil {
			return a.pointElsewhere(cmd, err)
		}
		err = act(cmd.Context(), c, args)
		// Said once: the supervisor refuses a launch or a merge for the same reason.
		if c.Problem != nil && (!worktree.IsConfigError(c.Problem) || !worktree.IsConfigError(err)) {
			a.warn(c.Problem.Error())
		}
		return err
	}
}

// warn prints what the user must see even when the output is piped or is JSON.
func (a *app) warn(text string) { fmt.Fprintln(a.Stderr, "sluice:", plain.Text(text)) }

// many is the upper bound of a command that takes any number of arguments.
const many = math.MaxInt

func argRange(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing from \"sluice %s\".", cmd.Use)
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many for \"sluice %s\".", args[most], cmd.Use)
		case slices.Contains(args, ""):
			return fmt.Errorf("an argument of \"sluice %s\" is empty.", cmd.Use)
		}
		return nil
	}
}

// freshTask returns a task, with its worktree read afresh.
func freshTask(ctx context.Context, c *api.Client, name string) (api.Task, error) {
	view, err := api.ReadView.Call(ctx, c, api.Named{Task: name})
	task, _ := view.Task(name) // the supervisor has refused an unknown name
	return task, err
}

// errStopStream ends a stream early.
var errStopStream = errors.New("stop the stream")

// cachedView returns the supervisor's current view, without running git.
func cachedView(ctx context.Context, c *api.Client) (api.View, error) {
	var view api.View
	err := api.Watch.Each(ctx, c, api.None{}, func(v api.View) error {
		view = v
		return errStopStream
	})
	if errors.Is(err, errStopStream) {
		err = nil
	}
	return view, err
}
