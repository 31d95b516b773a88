package cli

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/plain"
	"sluice/plan"
	"sluice/safe"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/worktree"
)

// diagnosis is what `sluice doctor --json` prints.
type diagnosis struct {
	Sluice     string                `json:"sluice"`
	Git        *string               `json:"git"`
	Repository string                `json:"repository"` // its root, or why there is none
	State      string                `json:"state,omitempty"`
	Sandbox    plan.SandboxStatus    `json:"sandbox"` // under the plan's files, approved or not
	Gate       *mergegate.PoolStatus `json:"gate,omitempty"`
	Spares     *api.Spares           `json:"spares,omitempty"`
	Agents     []agentStatus         `json:"agents"`
	Problems   []string              `json:"problems"`
}

// agentStatus is one agent CLI as found on this machine.
type agentStatus struct {
	Name      string        `json:"name"`
	Path      string        `json:"path"`
	Version   *string       `json:"version"` // null if it is not installed or doesn't say
	Tested    string        `json:"tested"`
	Guards    []agent.Guard `json:"guards"`
	GuardsOff []agent.Guard `json:"guards_off"`
	Dollars   string        `json:"dollars"` // reported or estimated
	Next      string        `json:"next,omitempty"`
}

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Report on git, the plan and each agent CLI, with the guards that work",
		Long:    `Runs each agent CLI with --version only. Exits 1 if git or the plan has a problem.`,
		Example: `  sluice doctor`,
		Args:    argRange(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := a.diagnose(cmd.Context())
			if err := emit(a, d, func() { a.diagnosis(d) }); err != nil || len(d.Problems) == 0 {
				return err
			}
			return fault.Refuse("%s", strings.Join(d.Problems, "\n"))
		},
	}
}

func (a *app) diagnose(ctx context.Context) diagnosis {
	d := diagnosis{Sluice: version(), Git: a.versionOf(ctx, "git"), Agents: make([]agentStatus, len(agent.Names())), Problems: []string{}}
	var all safe.Group
	for i, name := range agent.Names() {
		all.Go("examining "+name, func() { d.Agents[i] = a.examine(ctx, name) })
	}
	all.Wait()
	d.Sandbox = new(plan.Plan).SandboxStatus(a.Env)
	err := worktree.CheckGit(ctx)
	if c, unusable := a.Connect(ctx); unusable != nil {
		d.Repository = unusable.Error()
		if repo := worktree.Find("."); repo != nil && err == nil {
			err = repo.CheckConfig(ctx)
		}
	} else if c.Problem != nil {
		d.Repository, d.State, err = c.Root, string(c.Home), c.Problem
	} else {
		d.Repository, d.State, d.Gate = c.Root, string(c.Home), new(mergegate.InspectPool(c.Home.Path("gate")))
		d.Spares = new(c.Home.Spares())
		var view api.View
		if view, err = cachedView(ctx, c); err == nil {
			var existing []string
			for _, task := range view.Tasks {
				existing = append(existing, task.Name)
			}
			var p *plan.Plan
			if p, err = plan.Load(plan.Sources{Root: c.Root, Config: plan.ConfigPath()}, existing...); err == nil {
				d.Sandbox = p.SandboxStatus(a.Env)
			}
		}
	}
	if err != nil {
		d.Problems = append(d.Problems, err.Error())
	}
	return d
}

func (a *app) examine(ctx context.Context, name string) agentStatus {
	cli, _ := agent.Lookup(name)
	e := agentStatus{Name: name, Tested: cli.Tested, GuardsOff: list(cli.Off), Dollars: "estimated"}
	e.Guards = slices.DeleteFunc(agent.Guards(), func(guard agent.Guard) bool { return slices.Contains(cli.Off, guard) })
	if cli.Dollars {
		e.Dollars = "reported"
	}
	if e.Path, _ = exec.LookPath(cli.Program); e.Path == "" {
		e.Next = "install it with: " + cli.Install
		return e
	}
	e.Version = a.versionOf(ctx, e.Path)
	if err := cli.CheckVersion(agent.ParseVersion(*cmp.Or(e.Version, new("")))); err != nil {
		e.Guards, e.GuardsOff, e.Next = []agent.Guard{}, agent.Guards(), err.Error()
	} else if cli.Setup != nil && !cli.Setup.Done(a.Env) {
		e.Next = "its first launch will ask you to approve one step: " + cli.Setup.Description
	}
	return e
}

func (a *app) versionOf(ctx context.Context, program string) *string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output, _ := holder.Launcher{}.Output(ctx, holder.Command{Argv: []string{program, "--version"}, Env: a.Env}, 64<<10)
	for word := range strings.FieldsSeq(string(output.Stdout)) {
		if word = strings.TrimPrefix(word, "v"); word != "" && unicode.IsDigit(rune(word[0])) {
			return new(strings.TrimSuffix(word, "."))
		}
	}
	return nil
}

func (a *app) diagnosis(d diagnosis) {
	git := "not found"
	if d.Git != nil {
		git = *d.Git
	}
	rows := [][]string{{"sluice", d.Sluice}, {"git", git}, {"repository", d.Repository}}
	if d.State != "" {
		rows = append(rows, []string{"state", d.State})
	}
	if d.Gate != nil {
		lines := []string{fmt.Sprintf("%s, %.0f MB", plain.Count(d.Gate.Worktrees, "worktree"), float64(d.Gate.Bytes)/(1<<20))}
		for _, check := range d.Gate.Exclusive {
			lines = append(lines, plain.Line(check.Name)+" runs alone: "+check.Reason)
		}
		for _, check := range d.Gate.InTurn {
			lines = append(lines, plain.Line(check.Name)+" waits for its turn in the merge queue: "+check.Reason)
		}
		rows = append(rows, []string{"gate", strings.Join(lines, "\n")})
	}
	if s := d.Spares; s != nil {
		rows = append(rows, []string{"spares", fmt.Sprintf("%s ready; %s of dependencies kept, %.0f MB",
			plain.Count(s.Worktrees, "checkout"), plain.Count(s.Installs, "install"), float64(s.Bytes)/(1<<20))})
	}
	rows = append(rows, []string{"sandbox", strings.Join(d.Sandbox.Lines(), "\n")})
	for _, e := range d.Agents {
		if e.Path == "" {
			rows = append(rows, []string{e.Name, "not on PATH; " + e.Next})
			continue
		}
		found := "unknown version"
		if e.Version != nil {
			found = *e.Version
		}
		if found != e.Tested {
			found += " (Sluice is tested with " + e.Tested + ")"
		}
		lines := []string{found + " at " + e.Path, "guards: " + commas(toStrings(e.Guards))}
		if len(e.GuardsOff) > 0 {
			lines = append(lines, "off: "+commas(toStrings(e.GuardsOff)))
		}
		rows = append(rows, []string{e.Name, strings.TrimSpace(strings.Join(append(lines, "dollars: "+e.Dollars, e.Next), "\n"))})
	}
	for _, row := range rows {
		row[1] = plain.Text(row[1])
	}
	a.table(rows)
}
