package sidepane

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/plan"
	"sluice/safe"
	"sluice/session"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	. "sluice/testkit/gitrepo"
	"sluice/testkit/tasktest"
	"sluice/worktree"
)

func TestMain(m *testing.M) {
	holder.Main()
	Main(m)
}

// agents gives programs no home and nothing on PATH, so the tests' scripts use only what the shell has built in.
type agents struct{}

func (agents) NewPane() *session.Pane { return session.NewPane() }

func (agents) Command(_ context.Context, _ string, tree *worktree.Tree, _ []string) (holder.Command, error) {
	return holder.Command{Dir: tree.Dir, Env: []string{"HOME=/nonexistent", "PATH=/nonexistent", "GORACE=atexit_sleep_ms=0"}}, nil
}

// fixture is the side panes of one running task, api.
type fixture struct {
	*tasktest.Fixture
	panes *Panes
	call  api.Call
	t     *testing.T
}

func newFixture(t *testing.T, run, teardown string) fixture {
	tasks := tasktest.New(t, "put a a")
	tasks.Record("", &fleet.Approved{Plan: &plan.Plan{Run: run, Teardown: teardown, Sources: plan.Sources{Root: tasks.Repo.Root}}})
	p := &Panes{
		Store: tasks.Store, Home: tasks.Home, Workspaces: tasks.Workspaces, Agents: agents{},
		Environments: environment.New(tasks.Store, tasks.Repo.Repo, holder.Launcher{}, tasks.Home.Digests()),
	}
	tasks.Start(plan.Task{Name: "api"}, "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return fixture{tasks, p, api.Call{Context: ctx}, t}
}

func paneOf(kind api.SideKind) api.SideRequest { return api.SideRequest{Task: "api", Kind: kind} }

func (f fixture) open(kind api.SideKind, restart bool) (pid int) {
	f.t.Helper()
	return *Must(f.panes.Open(f.call, api.OpenSideRequest{SideRequest: paneOf(kind), Restart: restart}))(f.t).Pane.Pid
}

func (f fixture) described() []api.SidePane {
	return store.Read(f.Store, func(tx *store.Tx) []api.SidePane { return f.panes.Describe(tx, "api") })
}

func (f fixture) remembered() bool {
	return store.Read(f.Store, func(tx *store.Tx) bool { return len(f.panes.tasks.All(tx)) > 0 })
}

func (f fixture) tearDown() (note string) {
	f.t.Helper()
	return Must(f.panes.TearDown("api", Must(f.Workspaces.Tree(f.call, "api"))(f.t)))(f.t)
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestARunPaneStartsOnceUntilItIsRestartedOrClosed(t *testing.T) {
	f := newFixture(t, "read line", "")
	first := f.open(api.SideRun, false)
	Equal(t, "the process of a second open", f.open(api.SideRun, false), first)
	second := f.open(api.SideRun, true)
	Equal(t, "the first outlives a restart", alive(first), false)
	Equal(t, "the second runs", alive(second), true)
	Equal(t, "closing", f.panes.Close(f.call, paneOf(api.SideRun)), nil)
	Equal(t, "the second outlives its pane", alive(second), false)
	Equal(t, "panes", len(f.described()), 0)
}

func TestARunThatFailsKeepsItsScreenAndItsFiles(t *testing.T) {
	f := newFixture(t, "echo made >b; printf '%s-%s' no port; exit 3", "")
	f.open(api.SideRun, false)
	<-f.panes.find("api", api.SideRun).done
	if panes := f.described(); len(panes) != 1 || !panes[0].Failed || panes[0].Pid != nil {
		t.Errorf("want one pane that has failed, got %+v", panes)
	}
	Equal(t, "its output shows", strings.Contains(strings.Join(f.panes.Pane("api", api.SideRun).Lines(true, false), "\n"), "no-port"), true)
	Equal(t, "the snapshot", f.Repo.Sh("git show "+string(f.Task("api").Snapshot.Commit)+":b"), "made")
}

func TestARunCommandThatIsNewInTheFileWaitsForApproval(t *testing.T) {
	f := newFixture(t, "", "")
	req := api.OpenSideRequest{SideRequest: paneOf(api.SideRun)}
	f.Repo.Sh(`put sluice.toml 'run = "read line"'`)
	req.Approved = Must(f.panes.Open(f.call, req))(t).Needs
	f.Repo.Sh(`put sluice.toml 'run = "read other"'`)
	req.Approved = Must(f.panes.Open(f.call, req))(t).Needs
	Equal(t, "panes before a yes to this command", len(f.described()), 0)
	Equal(t, "the command after it", Must(f.panes.Open(f.call, req))(t).Pane.Command, "read other")
}

func TestATasksProgramsEndWithItAndAreForgotten(t *testing.T) {
	f := newFixture(t, "read line", "")
	shell, run := f.open(api.SideShell, false), f.open(api.SideRun, false)
	Equal(t, "the shell is the user's", f.panes.IsShell([]int{shell}), true)
	Equal(t, "the run command is", f.panes.IsShell([]int{run}), false)
	Equal(t, "it had programs", f.panes.End("api"), true)
	f.Record("api", &fleet.TaskDiscarded{})
	Equal(t, "one is left", alive(shell) || alive(run), false)
	Equal(t, "it is remembered", f.remembered(), false)
	_, err := f.panes.Open(f.call, api.OpenSideRequest{SideRequest: paneOf(api.SideShell)})
	Refused(t, err, "was discarded")

	f.Record("api", &fleet.Restored{})
	Equal(t, "it runs after a restore", alive(f.open(api.SideRun, false)), true)
}

func TestAJoinedShellIsHeldForAChangeAndForgottenWhenItLeaves(t *testing.T) {
	f := newFixture(t, "", "")
	client, server := net.Pipe()
	var joining, shell safe.Group
	joining.Go("joining", func() { f.panes.Join(f.call, server) })
	in, out := json.NewDecoder(client), json.NewEncoder(client)
	Equal(t, "asking", out.Encode(api.Named{Task: "api"}), nil)
	Equal(t, "the answer", in.Decode(new(api.Joined)), nil)
	var orders []api.Order
	shell.Go("the shell", func() {
		defer client.Close()
		for order := api.OrderThaw; order != api.OrderEnd && in.Decode(&order) == nil; {
			if orders = append(orders, order); order == api.OrderSuspend {
				_ = out.Encode(len(orders) == 1) // it stops only the first time
			}
		}
	})
	defer Must(f.Workspaces.Lock(f.call, "api"))(t)()
	Equal(t, "in use", f.panes.InUse("api"), `"sluice shell" is open in its worktree`)
	changes := 0
	change := func() error { changes++; return nil }
	Equal(t, "a change", f.panes.WhileSuspended("api", change), nil)
	Refused(t, f.panes.WhileSuspended("api", change), "does not stop")
	Equal(t, "changes", changes, 1)
	Equal(t, "it had programs", f.panes.End("api"), true)
	shell.Wait()
	joining.Wait()
	if want := []api.Order{api.OrderSuspend, api.OrderThaw, api.OrderSuspend, api.OrderThaw, api.OrderEnd}; !slices.Equal(orders, want) {
		t.Errorf("got the orders %v, want %v", orders, want)
	}
	Equal(t, "it is remembered", f.remembered(), false)
}

func TestTeardownRunsOnceInAWorktree(t *testing.T) {
	f := newFixture(t, "", "echo ran >>ledger")
	Equal(t, "notes", f.tearDown()+f.tearDown(), "")
	Equal(t, "the ledger", string(Must(os.ReadFile(filepath.Join(f.Task("api").Dir, "ledger")))(t)), "ran\n")
}

func TestAFailedTeardownShowsNoLineOfASecret(t *testing.T) {
	f := newFixture(t, "", `printf 'refused first-4711\nsecond-4711 again\n'; exit 1`)
	f.panes.Environments.Inherit("api", []string{"DEPLOY_TOKEN=first-4711\nsecond-4711"})
	if note := f.tearDown(); !strings.HasSuffix(note, "*** again") || strings.Contains(note, "4711") {
		t.Errorf("got the note %q", note)
	}
	Equal(t, "a second note", f.tearDown(), "")
}

func TestAPaneIsFollowedToItsEndAfterAPanicInThePortSearch(t *testing.T) {
	f := newFixture(t, "", "")
	s := &side{kind: api.SideRun, pane: session.NewPane(), done: make(chan struct{})}
	s.process = Must(s.pane.Run(holder.Launcher{}, holder.Command{Argv: []string{"/bin/sh", "-c", "exit 3"}, Dir: f.Repo.Root, Env: []string{}}, nil))(t)
	defer s.process.Wait()
	Equal(t, "following", safe.Call("a pane", func() error { return f.panes.follow("api", s, nil) }), nil)
	Equal(t, "its failure is known", store.Read(f.Store, s.describe).Failed, true)
}

func TestAPanicWhileAWorktreeIsFoundLeavesItUnlocked(t *testing.T) {
	f := newFixture(t, "", "")
	f.panes.Workspaces = workspace.New(f.Store, nil, f.Home)
	Refused(t, safe.Call("a shell", func() error {
		_, err := f.panes.Open(f.call, api.OpenSideRequest{SideRequest: paneOf(api.SideShell)})
		return err
	}), "internal error")
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	Must(f.panes.Workspaces.Lock(ctx, "api"))(t)()
}
