package supervisor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sluice/plan"
	"sluice/session"
	"sluice/session/agent"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// viewPace is the least time between two views to one client.
const viewPace = 25 * time.Millisecond

func (s *supervisor) lookAndView(c call, req api.Named) (view api.View, err error) {
	var tasks []*task
	s.locked(func() {
		if req.Task != "" {
			_, err = s.fleet.Find(req.Task)
		}
		for _, t := range s.tasks {
			if (req.Task == "" || req.Task == t.name) && t.checkPlaced() == nil {
				tasks = append(tasks, t)
			}
		}
	})
	var looks sync.WaitGroup
	for _, t := range tasks {
		// A worktree that can't be read shows as a flag on its task.
		if req.Task == "" {
			looks.Go(func() { s.lookIfQuick(c, t) })
		} else {
			looks.Go(func() { _, _ = s.look(c, t) })
		}
	}
	looks.Wait()
	s.locked(func() { view = s.viewLocked() })
	return view, err
}

// listTasks is lookAndView without each task's paths, which may be many.
func (s *supervisor) listTasks(c call, _ api.None) (api.View, error) {
	view, err := s.lookAndView(c, api.Named{})
	for i := range view.Tasks {
		view.Tasks[i].Touched, view.Tasks[i].Gate = nil, nil
	}
	return view, err
}

// lookIfQuick waits for a fresh look, unless the worktree turns out to be heavy. Its watcher catches up then.
func (s *supervisor) lookIfQuick(ctx context.Context, t *task) {
	state := s.stored(t)
	heavy := func() bool {
		tree, err := s.repo.Tree(state.Dir, state.Branch)
		return err == nil && tree.Heavy()
	}
	if heavy() {
		return
	}
	done := make(chan struct{})
	s.jobs.Go(func() {
		defer close(done)
		_, _ = s.look(s.ctx, t)
	})
	for !heavy() {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *supervisor) watchViews(c call, _ api.None, yield func(api.View) error) error {
	for {
		var view api.View
		var changed <-chan struct{}
		s.locked(func() { view, changed = s.viewLocked(), s.changed })
		if err := yield(view); err != nil {
			return err
		}
		paced := time.After(viewPace)
		select {
		case <-changed:
			<-paced
		case <-c.Done():
			// A stream that ends well tells a dashboard not to start another supervisor.
			return nil
		}
	}
}

// viewLocked shares no slice that the state changes in place.
func (s *supervisor) viewLocked() api.View {
	f := s.fleet
	v := api.View{
		At: time.Now(), Root: s.repo.Root, Base: s.branch, Tasks: []api.Task{}, Budget: f.Budget, Inbox: f.Pending(), Actions: f.Actions,
		Notices: list(f.Notices), Providers: []api.Provider{}, Constraints: f.Standing(), Queue: []string{},
	}
	total, elapsed := f.Total(v.At)
	v.Usage = usage(total, elapsed)
	if total.Unpriced && total.USD > 0 {
		v.Usage.USD, v.Usage.AtLeast = &total.USD, true
	}
	clashes := f.Clashes()
	for _, stored := range f.Tasks {
		t := s.describeLocked(s.tasks[stored.Spec.Name], clashes)
		v.Tasks, v.Base = append(v.Tasks, t), t.Base
		v.Usage.Clocks += t.Usage.Clocks
	}
	if f.Plan != nil {
		v.PlanFile = f.Plan.Sources.File
	}
	for _, name := range slices.Sorted(maps.Keys(f.Providers)) {
		p := f.Providers[name]
		shown := api.Provider{Name: name, Open: p.Open(), ProbeAt: p.ProbeAt, Probe: p.Probe}
		if p.Window != nil && v.At.Before(p.Window.ResetsAt) {
			shown.Window = new(*p.Window)
		}
		if shown.Open || shown.Window != nil {
			v.Providers = append(v.Providers, shown)
		}
	}
	for _, a := range s.queue {
		v.Queue = append(v.Queue, a.Task)
	}
	if n := len(f.Landings); n > 0 {
		v.LastLanding = new(landing(f.Landings[n-1]))
	}
	return v
}

func landing(l fleet.Landing) api.Landing {
	return api.Landing{Task: l.Task, Base: l.Base, Commit: l.To}
}

// list copies a slice, so that none is null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }

func usage(u fleet.Usage, elapsed time.Duration) api.Usage {
	count := func(counter fleet.Limit, n int64) *int64 {
		if !u.Knows(counter) {
			return nil
		}
		return &n
	}
	shown := api.Usage{
		Turns: count(fleet.Turns, u.Turns), ToolCalls: count(fleet.ToolCalls, u.ToolCalls), Tokens: count(fleet.Tokens, u.Tokens),
		Seconds: int64(elapsed.Seconds()), Estimated: u.Estimated,
	}
	if u.Knows(fleet.USD) && !u.Unpriced {
		shown.USD = &u.USD
	}
	return shown
}

func (s *supervisor) describeLocked(t *task, clashes []fleet.Clash) api.Task {
	d := api.Task{
		Name: t.name, State: t.State(), Reason: s.fleet.Why(t.Task), Agent: t.Spec.Agent, Branch: t.Branch,
		Usage: usage(t.Usage, t.Time(time.Now())), Budget: t.Spec.Budget, Touched: []api.Touch{}, Conflicts: []api.Conflict{},
		Goal: t.Spec.Goal, Model: t.Spec.Model, Base: t.Base, Owns: list(t.Spec.Owns), Granted: list(t.Granted),
		ReadOnly: t.Spec.ReadOnly, After: list(t.Spec.After), WaitsFor: []string{}, Rivals: s.rivalsLocked(t), Port: t.Port,
		Outbox: s.home.Outbox(t.name), Near: list(t.Warned), Flags: s.flagsLocked(t, clashes),
	}
	d.DisabledGuards, d.GuardsOff = t.guardsOff(s.fleet.Budget)
	if d.State == fleet.Held {
		d.Hold = t.Hold
	}
	if t.Pid != 0 {
		d.Pid = new(t.Pid)
	}
	if !t.Ticking.IsZero() {
		d.Usage.Clocks = 1
	}
	if t.Launched {
		d.Brief = s.home.Brief(t.name)
	}
	if t.Phase == fleet.Queued {
		d.WaitsFor = list(s.fleet.Waiting(t.Task).For)
	}
	if h := t.Handoff; h != nil {
		d.Handoff = &api.Handoff{Report: h.Report, Stage: h.Stage, Problem: h.Problem, Stale: h.Stale, Commit: h.Snapshot}
	}
	if t.Proposal != nil {
		d.PullRequest = t.Proposal.URL
	}
	if t.checkPlaced() == nil {
		d.Worktree, d.Work, d.Conflicts, d.Gate = t.Dir, t.sight.Snapshot.Tree, t.conflicts(), s.gateSummaryLocked(t)
		d.Opinions = s.opinionsLocked(t)
		if t.touched != nil {
			d.Touched, d.Changes = t.touched, t.totals
		}
	}
	return d
}

func (s *supervisor) rivalsLocked(t *task) []string {
	rivals := []string{}
	for _, other := range s.fleet.Tasks {
		if t.Rival(other) && !other.Closed() {
			rivals = append(rivals, other.Spec.Name)
		}
	}
	return rivals
}

// guardsOff returns the guards that don't work for a running task, and sentences that say why.
func (t *task) guardsOff(common plan.Budget) (guards []agent.Guard, reasons []string) {
	guards, reasons = []agent.Guard{}, []string{}
	off := func(reason string, these ...agent.Guard) {
		guards, reasons = append(guards, these...), append(reasons, reason)
	}
	cli, hooked := cliOf(t.Spec)
	switch {
	case !t.Running() || t.life == nil:
	case !hooked:
		off("write refusal and deny rules: a plain command has no hooks", agent.GuardWrites, agent.GuardDeny)
	case !t.HooksUp && t.life.late:
		off("write refusal, deny rules, counters and inbox answers: its hooks have not come up",
			agent.GuardWrites, agent.GuardDeny, agent.GuardCounters, agent.GuardInbox)
	default:
		for _, guard := range cli.Off {
			off(fmt.Sprintf("%s: %s can't do it", guard, cli.Title), guard)
		}
		if t.Usage.Unpriced && (t.Spec.Budget.USD > 0 || common.USD > 0) {
			off("dollar budget: the price of its model is unknown", api.GuardDollars)
		}
	}
	return guards, reasons
}

func (s *supervisor) flagsLocked(t *task, clashes []fleet.Clash) []string {
	flags := []string{}
	if t.left {
		flags = append(flags, "its worktree was left in place")
	}
	if t.Phase == fleet.Discarded {
		return flags
	}
	for _, clash := range clashes {
		if slices.Contains(clash.Tasks[:], t.name) {
			flags = append(flags, clash.String())
		}
	}
	if t.Closed() {
		return flags
	}
	add := func(when bool, flag string) {
		if when {
			flags = append(flags, flag)
		}
	}
	add(len(t.Stale()) > 0, "old contract: "+strings.Join(t.Stale(), ", "))
	add(t.Silent, "stalled: silent")
	add(t.Repeats >= s.fleet.Plan.Watchdog.Repeats, "stalled: repeats a failing call")
	add(t.Handoff != nil && t.Handoff.Stale && t.Handoff.Stage == fleet.Verified, "edited since its handoff")
	add(t.Handoff != nil && t.Handoff.Stage == fleet.Returned && t.Active(), "sent back")
	add(t.sight.Snapshot.Switched, "left its branch")
	for _, skipped := range t.sight.Snapshot.Skipped[:min(len(t.sight.Snapshot.Skipped), 3)] {
		add(true, skipped.String())
	}
	if err := t.sight.scan.Unpublished; err != nil {
		add(true, t.Branch+" is behind its worktree: "+err.Error())
	}
	if t.scans > 0 && t.Dir != "" {
		tree, err := s.repo.Tree(t.Dir, t.Branch)
		add(err == nil && tree.Heavy(), "its files are still being read")
	}
	add(t.blind != "", "its worktree can't be read: "+t.blind)
	return flags
}

func (s *supervisor) screen(_ call, req api.ScreenRequest) ([]string, error) {
	var pane *session.Pane
	if err := s.with(req.Task, func(t *task) error {
		pane = s.paneLocked(t)
		return nil
	}); err != nil {
		return nil, err
	}
	if !req.History && !req.Styled {
		return strings.Split(pane.Text(), "\n"), nil
	}
	lines := pane.History()
	if !req.History {
		lines = lines[max(0, len(lines)-pane.Size().Rows):]
	}
	if !req.Styled {
		for i, line := range lines {
			lines[i] = ansi.Strip(line)
		}
	}
	return lines, nil
}
