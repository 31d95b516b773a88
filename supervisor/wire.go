package supervisor

import (
	"os"
	"time"

	"sluice/mergegate"
	"sluice/plan"
	"sluice/session/holder"
	"sluice/supervisor/agentio"
	"sluice/supervisor/api"
	"sluice/supervisor/attention"
	"sluice/supervisor/checks"
	"sluice/supervisor/control"
	"sluice/supervisor/diff"
	"sluice/supervisor/environment"
	"sluice/supervisor/fixup"
	"sluice/supervisor/fleet"
	"sluice/supervisor/inbox"
	"sluice/supervisor/journal"
	"sluice/supervisor/launch"
	"sluice/supervisor/mergequeue"
	"sluice/supervisor/pipeline"
	"sluice/supervisor/pullrequest"
	"sluice/supervisor/rolejob"
	"sluice/supervisor/runner"
	"sluice/supervisor/sidepane"
	"sluice/supervisor/store"
	"sluice/supervisor/upstream"
	"sluice/supervisor/view"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// supervisor holds the parts. It has no state of its own.
type supervisor struct {
	repo    *worktree.Repo
	home    api.Home
	socket  string
	journal *journal.Journal
	store   *store.Store

	gate         *mergegate.Gate
	environments *environment.Environments
	workspaces   *workspace.Workspaces
	runner       *runner.Runner
	sides        *sidepane.Panes
	checks       *checks.Checks
	roles        *rolejob.Jobs
	queue        *mergequeue.Queue
	pulls        *mergequeue.Pulls
	upstreams    *upstream.Upstreams
	pullRequests *pullrequest.PullRequests
	pipeline     *pipeline.Pipeline
	fixups       *fixup.Fixups
	agents       *agentio.Handler
	views        *view.Views
	files        *view.Files
	diffs        *diff.Diffs
	launches     *launch.Launches
	control      *control.Control
	notifier     *attention.Notifier
}

// wire builds the parts from the bottom up, and then connects the calls that run upwards.
func wire(repo *worktree.Repo, home api.Home, socket string, records *journal.Journal, st *store.Store, childLock *os.File) *supervisor {
	s := &supervisor{repo: repo, home: home, socket: socket, journal: records, store: st}
	launcher, gate := holder.Launcher{Lock: childLock, Survivors: home.Survivors()}, mergegate.New(repo, home.Path("gate"))
	box := repo.NewSandbox(home.StateDirs(), func() (active bool, write []string) {
		var settings plan.Sandbox
		st.Do(func(tx *store.Tx) {
			if tx.Plan != nil {
				settings = tx.Plan.Sandbox
			}
		})
		return settings.Active(), settings.Write
	})
	repo.UseSandbox(box)
	repo.UseLandings(func(last worktree.OID) []worktree.Landed {
		return store.Read(st, func(tx *store.Tx) []worktree.Landed { return tx.LandingsUpTo(last) })
	})
	gate.Launcher, gate.Sandbox = launcher, box
	envs, items, trees := environment.New(st, repo, launcher, home.Digests()), inbox.New(st), workspace.New(st, repo, home)

	s.gate, s.environments, s.workspaces = gate, envs, trees
	s.runner = &runner.Runner{
		Store: st, Repo: repo, Home: home, Socket: socket, Launcher: launcher, Sandbox: box, Workspaces: trees, Environments: envs,
	}
	s.sides = &sidepane.Panes{Store: st, Home: home, Launcher: launcher, Workspaces: trees, Environments: envs, Agents: s.runner}
	s.runner.SidePanes, trees.TearDown = s.sides, s.sides.TearDown
	s.checks = &checks.Checks{Store: st, Repo: repo, Gate: gate, Workspaces: trees, Environments: envs}
	s.roles = &rolejob.Jobs{Store: st, Repo: repo, Home: home, Launcher: launcher, Workspaces: trees}
	s.queue = &mergequeue.Queue{Store: st, Checks: s.checks, Gate: gate, Repo: repo, Worktrees: trees, Agents: s.runner}
	s.pulls = &mergequeue.Pulls{Queue: s.queue, Repo: repo, Gate: gate, Environments: envs}
	s.upstreams = &upstream.Upstreams{Store: st, Repo: repo, Reached: trees.FollowRefs}
	s.pullRequests = &pullrequest.PullRequests{
		Store: st, Repo: repo, Gate: gate, Checks: s.checks, Workspaces: trees, Environments: envs, Runner: s.runner,
		Launcher: launcher, Queue: s.pulls, Upstreams: s.upstreams,
	}
	trees.PrepareBase = s.pullRequests.PrepareBase
	s.pipeline = &pipeline.Pipeline{
		Store: st, Repo: repo, Home: home, Workspaces: trees, Environments: envs,
		Runner: s.runner, Checks: s.checks, Roles: s.roles, Queue: s.queue,
	}
	s.fixups = &fixup.Fixups{
		Store: st, Workspaces: trees, Runner: s.runner, Checks: s.checks, Pipeline: s.pipeline, PullRequests: s.pullRequests, Mask: envs.Mask,
	}
	s.agents = &agentio.Handler{
		Store: st, Repo: repo, Home: home, Workspaces: trees, Environments: envs, Inbox: items, Runner: s.runner, Pipeline: s.pipeline,
	}
	s.views = &view.Views{
		Store: st, Root: repo.Root, Home: home, Workspaces: trees, Runner: s.runner, Checks: s.checks, Roles: s.roles, Queue: s.queue,
		Upstreams: s.upstreams, SidePanes: s.sides,
	}
	s.files = &view.Files{Views: s.views, Journal: records}
	s.diffs = &diff.Diffs{Store: st, Repo: repo, Workspaces: trees, Mask: envs.Mask, Home: home, Deliver: s.pipeline.Comment}
	s.notifier = &attention.Notifier{
		Store: st, Launcher: launcher, Inbox: s.views.Inbox, Root: repo.Root, Config: plan.ConfigPath(), File: home.Path("told"),
	}
	s.launches = &launch.Launches{
		Store: st, Repo: repo, Home: home, Workspaces: trees, Environments: envs,
		Runner: s.runner, Roles: s.roles, Pipeline: s.pipeline, Views: s.views, Upstreams: s.upstreams, Launcher: launcher,
	}
	s.control = &control.Control{
		Store: st, Inbox: items, Workspaces: trees, Runner: s.runner, Checks: s.checks,
		Roles: s.roles, Queue: s.queue, Pipeline: s.pipeline, Fixups: s.fixups, SidePanes: s.sides, Home: home,
	}

	trees.Scanned, trees.BaseMoved = s.pipeline.CheckContracts, s.pullRequests.BaseMoved
	s.views.Draft, s.pipeline.Comments = s.launches.DraftStatus, s.diffs.Comments
	s.queue.Discard, s.pullRequests.Discard, s.fixups.Inbox = s.control.DiscardRivals, s.control.DiscardRivals, items
	trees.RefsChanged, trees.Fetch = s.pullRequests.RefsChanged, s.upstreams.Fetch
	s.checks.Queue, s.queue.Rejected = s.queue.Queued, s.pipeline.RejectedInQueue
	s.runner.Hooks = runner.Hooks{
		Host:        s.agents.Host,
		BeforeStart: s.agents.Open,
		AfterExit: func(task string) {
			s.agents.EndCommands(task)
			s.agents.Drain(task)
			s.pipeline.ReadFile(task)
		},
		Stopping: func(tx *store.Tx, task, reason string) { s.roles.Cancel(tx, task, reason) },
		Ended:    s.pipeline.ReturnRejected,
	}
	st.Hooks = store.Hooks{
		OnEvent: []func(*store.Tx, fleet.Record){
			items.OnEvent, trees.OnEvent, s.runner.OnEvent, s.checks.OnEvent, s.pipeline.OnEvent, s.agents.OnEvent, s.files.OnEvent,
			s.pullRequests.OnEvent, s.notifier.OnEvent, envs.OnEvent,
		},
		Observe:     []func(*store.Tx, time.Time) []fleet.Record{trees.Observe, trees.ObserveStacks, s.checks.Observe},
		AfterChange: []func(*store.Tx){s.runner.EnforceHolds, s.checks.RunAhead, s.launches.StartFallbacks, s.notifier.AfterChange},
		Redact:      envs.Hide,
	}
	return s
}
