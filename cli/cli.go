// Package cli is the command line. Each command has a file, and does little
// but call the supervisor and word its answer.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
)

// app is one run of the command line.
type app struct {
	json, yes bool
	out       io.Writer // for styled text: drops the styles that stdout can't show
	theme     *theme.Theme
}

// Main runs a command line and returns the exit status.
func Main(args []string) int {
	if len(args) == 3 && args[0] == "hook" {
		hook(args[1], args[2])
		return 0
	}
	if len(args) >= 3 && args[0] == "shell" {
		status, err := shell(args[1], args[2], args[3:])
		return cmp.Or(status, report(err))
	}
	root := Root()
	root.SetArgs(args)
	ran := false
	root.PersistentPreRun = func(*cobra.Command, []string) { ran = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if !ran {
		err = fault.Misuse("%s\nSee \"%s --help\".", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return report(err)
}

// report prints an error, and returns the exit status for it.
func report(err error) int {
	if status, passedOn := errors.AsType[exitStatus](err); passedOn || err == nil {
		return int(status)
	}
	tellOnStderr(err.Error())
	return int(fault.KindOf(err))
}

// Root returns the tree of commands.
func Root() *cobra.Command {
	out := colorprofile.NewWriter(os.Stdout, os.Environ())
	// The terminal's own 16 colours suit its background, so there is no need to ask for that.
	out.Profile = min(out.Profile, colorprofile.ANSI)
	a := &app{out: out, theme: theme.New(true, true)}
	root := a.dashboard()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = version()
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.PersistentFlags().BoolVarP(&a.yes, "yes", "y", false, "answer the confirmation with yes")

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Start", a.demo(), a.init(), a.plan(), a.up(), a.new(), a.fork())
	group("Watch", a.ls(), a.show(), a.screen(), a.diff(), a.log(), a.wait(), a.constraints())
	group("Steer", a.inbox(), a.answer(), a.rules(), a.send(), a.stop(), a.pause(), a.resume(), a.budget(), a.grant(), a.drop(), a.sync(), a.retire())
	group("Review and land", a.gate(), a.review(), a.compare(), a.seen(), a.comment(), a.merge(), a.pr(), a.undo(), a.discard(), a.restore())
	group("Inside an agent's terminal", a.handoff(), a.request(), a.ask(), a.outside(), a.report())
	group("Upkeep", a.doctor(), a.down(), a.completion())
	root.AddCommand(supervise())
	root.SetHelpCommandGroupID("Upkeep")
	return root
}

// action is what a command does with the repository's supervisor.
type action func(ctx context.Context, c *api.Client, args []string) error

func supervised(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd.Context())
		if err != nil {
			return err
		}
		err = act(cmd.Context(), c, args)
		// Said once: the supervisor refuses a launch or a landing in the same words.
		if c.Problem != nil && (err == nil || !strings.Contains(err.Error(), c.Problem.Error())) {
			tellOnStderr(c.Problem.Error())
		}
		return err
	}
}

// tellOnStderr prints what the user must see even when the output is piped or is JSON.
func tellOnStderr(text string) { fmt.Fprintln(os.Stderr, "sluice:", plain.Text(text)) }

func connect(ctx context.Context) (*api.Client, error) { return api.Open(ctx, ".", os.Environ()) }

// many is the upper bound of a command that takes any number of arguments.
const many = math.MaxInt

func takes(least, most int) cobra.PositionalArgs {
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

// look returns a task, with its worktree read afresh.
func look(ctx context.Context, c *api.Client, name string) (api.Task, error) {
	view, err := api.Look.Call(ctx, c, api.Named{Task: name})
	task, _ := view.Task(name) // the supervisor has refused an unknown name
	return task, err
}

// errEnough ends a stream early.
var errEnough = errors.New("enough")

// glance returns the view as it stands, which costs no git.
func glance(ctx context.Context, c *api.Client) (api.View, error) {
	var view api.View
	err := api.Watch.Each(ctx, c, api.None{}, func(v api.View) error {
		view = v
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return view, err
}
