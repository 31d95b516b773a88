package agentio

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"sluice/plan"
	"sluice/session/agent"
	"sluice/supervisor/fleet"
	"sluice/supervisor/permission"
	"sluice/supervisor/store"
	. "sluice/testkit/gitrepo"
	"sluice/testkit/storetest"
	"sluice/testkit/tasktest"
)

// fakeRun is current until its context ends.
type fakeRun struct {
	agentRun
	context func() context.Context
}

func (r fakeRun) Context() context.Context { return r.context() }
func (r fakeRun) IsCurrent(*store.Tx) bool { return r.Context().Err() == nil }
func (fakeRun) Heard(*store.Tx, bool)      {}
func (fakeRun) TookTurn(*store.Tx)         {}

func newHost(t *testing.T, h *Handler) (_ *host, endRun func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	run := fakeRun{context: func() context.Context { return ctx }}
	return &host{Handler: h, run: run, task: "api", checker: &permission.Checker{Store: h.Store}}, cancel
}

func TestAfterItsRunAHookCountsOnlyForSpend(t *testing.T) {
	h, endRun := newHost(t, newHandler(t, storetest.New(t, "api").Store, ""))
	h.Began("current")
	endRun()
	h.Began("late")
	h.Failed(agent.Failure{Kind: agent.Server})
	h.Spent(agent.Response{Turn: true})
	task := h.Store.Task("api")
	Equal(t, "its conversation", task.Conversation, "current")
	Equal(t, "its failure", task.Failure, nil)
	Equal(t, "turns", task.Usage.Turns, 1)
}

func TestAHeldAgentWaitsInItsHookUntilItIsReleasedOrStopped(t *testing.T) {
	for _, want := range []error{nil, context.Canceled} {
		synctest.Test(t, func(t *testing.T) {
			h, endRun := newHost(t, newHandler(t, storetest.New(t, "api").Serve().Store, ""))
			h.Store.Record("api", &fleet.Paused{On: true})
			result := make(chan error, 1)
			go func() { result <- h.Proceed(t.Context()) }()
			synctest.Wait()
			Equal(t, "hooks that returned while it was held", len(result), 0)
			if want == nil {
				h.Store.Record("api", &fleet.Paused{})
			} else {
				endRun()
			}
			Equal(t, "the hook", <-result, want)
		})
	}
}

func withWorktree(t *testing.T, script string) (*tasktest.Fixture, *host) {
	t.Helper()
	f := tasktest.New(t, "put mine/a a; put other/b b; put .gitignore '*.log'")
	f.Start(plan.Task{Name: "api", Owns: []string{"mine/**"}}, script)
	h, _ := newHost(t, newHandler(t, f.Store, f.Home))
	h.Repo, h.Workspaces = f.Repo.Repo, f.Workspaces
	return f, h
}

func TestAWriteIsJudgedByWhereItWouldGo(t *testing.T) {
	f, h := withWorktree(t, `ln -s ../other/new mine/dangling; ln -s "$REPO" mine/checkout; ln -s loop mine/loop`)
	dir := f.Task("api").Dir
	for path, words := range map[string]string{
		dir + "/mine/deep/new":          "",
		dir + "/mine/loop":              "",
		dir + "/other/ignored.log":      "",
		f.Home.Outbox("api") + "/notes": "",
		dir + "/other/b":                `sluice request "other/b"`,
		dir + "/mine/dangling":          `sluice request "other/new"`,
		dir + "/mine/checkout/new":      "the main checkout",
		dir + "/.GIT/config":            "git's own",
		dir + "-2/mine/a":               "another task's worktree",
		f.Home.Outbox("web") + "/notes": "Sluice's own state",
	} {
		refusal := h.Tool(agent.ToolCall{Name: "Write", Writes: []string{path}}).Refusal
		if (refusal == "") != (words == "") || !strings.Contains(refusal, words) {
			t.Errorf("%s: got %q, want %q", path, refusal, words)
		}
	}
}

func TestACommandAfterWorktreeRepairGetsTheTasksOwnGit(t *testing.T) {
	f := tasktest.New(t, "put a a")
	tree := f.Repo.Task("api", "put a stashed") // it has no watcher, which might get there first
	f.Record("", &fleet.Created{Spec: plan.Task{Name: "api"}, Base: "main"})
	f.Record("api", &fleet.WorktreeCreated{Dir: tree.Dir, Branch: tree.Branch, Head: f.Repo.Base()})
	h, _ := newHost(t, newHandler(t, f.Store, f.Home))
	h.Workspaces = f.Workspaces
	f.Repo.Sh("git worktree repair 2>/dev/null")
	h.Tool(agent.ToolCall{Name: "Bash", Command: "git stash"})
	Equal(t, "the stashes", f.Repo.In(tree.Dir, `git stash -q; git show stash:a; git -C "$REPO" stash list`), "stashed")
}
