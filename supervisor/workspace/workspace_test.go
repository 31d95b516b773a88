package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/plan"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	. "sluice/testkit/gitrepo"
	"sluice/testkit/storetest"
	"sluice/testkit/tasktest"
)

func TestMain(m *testing.M) { Main(m) }

func status(f *tasktest.Fixture, task string) workspace.Status {
	return store.Read(f.Store, func(tx *store.Tx) workspace.Status { return f.Workspaces.Status(tx, task) })
}

func TestAGrantReclassifiesTheLastScan(t *testing.T) {
	f := tasktest.New(t, "put a a")
	f.Do(func(tx *store.Tx) { tx.Plan.OnStray = plan.StrayHold })
	f.Start(plan.Task{Name: "api", Owns: []string{"mine/**"}}, "put mine/new n; put stray s")
	Equal(t, "strays", fmt.Sprint(f.Task("api").Strays), "[stray]")
	f.Record("api", &fleet.Granted{Patterns: []string{"stray"}})
	f.Workspaces.Reclassify()
	Equal(t, "strays after the grant", len(f.Task("api").Strays), 0)
	Equal(t, "bad paths", status(f, "api").Totals.Bad, 0)
}

func TestAHandoffIsStaleOnlyWhileTheWorkDiffers(t *testing.T) {
	f := tasktest.New(t, "put a a")
	work := f.Start(plan.Task{Name: "api"}, "put a mine").Work()
	f.Record("api", &fleet.HandedOff{Handoff: fleet.Handoff{Work: work, Stage: fleet.Verified}})
	for _, step := range []struct {
		script string
		stale  bool
	}{{"save", false}, {"put a later", true}, {"put a mine", false}} {
		f.Edit("api", step.script)
		Equal(t, "stale after "+step.script, f.Task("api").Handoff.Stale, step.stale)
	}
}

func TestAConflictShowsOnBothTasksUntilOneIsRemoved(t *testing.T) {
	f := tasktest.New(t, "put a 1 2 3 4 5 6 7 8 9; put b b")
	f.Start(plan.Task{Name: "api"}, "put a api 2 3 4 5 6 7 8 9; put b api")
	f.Start(plan.Task{Name: "web"}, "put a 1 2 3 4 5 6 7 8 web; put b web")
	conflicts := func() string {
		f.Workspaces.AwaitConflicts(t.Context())
		return store.Read(f.Store, func(tx *store.Tx) string {
			return fmt.Sprint(f.Workspaces.Status(tx, "api").Conflicts, f.Workspaces.Status(tx, "web").Conflicts)
		})
	}
	Equal(t, "conflicts", conflicts(), "map[web:[b]] map[api:[b]]")
	Must(f.Workspaces.Remove("web", false))(t)
	Equal(t, "afterwards", conflicts(), "map[] map[]")
}

func TestAWorktreeThatIsBeingClosedIsNotRepaired(t *testing.T) {
	f := tasktest.New(t, "put a a")
	dir := f.Start(plan.Task{Name: "api"}, "put new n").Tree.Dir
	Must(f.Workspaces.Remove("api", false))(t)
	_, err := f.Workspaces.Tree(t.Context(), "api")
	Refused(t, err, "has just been merged or discarded")
	Equal(t, "watched", f.Workspaces.Watched("api"), false)

	f.Record("api", &fleet.TaskDiscarded{})
	Equal(t, "restore", f.Workspaces.Restore("api", &fleet.Restored{}), nil)
	Equal(t, "restored", fmt.Sprint(f.Repo.In(dir, "cat new"), " ", f.Workspaces.Watched("api")), "n true")
}

func TestADeletedWorktreeIsMadeAgainAndTheUserIsTold(t *testing.T) {
	f := tasktest.New(t, "put a a")
	dir := f.Start(plan.Task{Name: "api"}, "put new n").Tree.Dir
	Must(f.Workspaces.Save("api"))(t)
	f.Record("api", &fleet.SetUp{})
	Equal(t, "moving it away", os.Rename(dir, filepath.Join(f.Repo.Top, "away")), nil)
	Must(f.Workspaces.Ensure(t.Context(), "api"))(t)
	Equal(t, "its work", f.Repo.In(dir, "cat new"), "n")
	// A watcher that made the repair records it before it lets go of the scan.
	Must(f.Workspaces.Scan(t.Context(), "api"))(t)
	Equal(t, "it counts as set up", f.Task("api").SetUp, false)
	notices := store.Read(f.Store, func(tx *store.Tx) string { return fmt.Sprint(tx.Notices) })
	Equal(t, notices, strings.Contains(notices, "its worktree was missing"), true)
}

func TestAChainedTaskStartsOnTheWorkBelowItUnlessThatConflicts(t *testing.T) {
	f := tasktest.New(t, "put a a")
	for name, script := range map[string]string{"api": "put a api", "web": "put a web", "docs": "put docs d"} {
		f.Start(plan.Task{Name: name}, script)
		saved := Must(f.Workspaces.Save(name))(t)
		f.Record(name, &fleet.HandedOff{Handoff: fleet.Handoff{Snapshot: saved.Commit, Work: saved.Tree, Stage: fleet.Verified}})
	}
	scan := f.Start(plan.Task{Name: "top", After: []string{"api", "docs"}, Chain: true}, "put own o")
	Equal(t, "its files", f.Repo.In(scan.Tree.Dir, "cat a docs | xargs"), "api d")
	Equal(t, "its own work", fmt.Sprint(scan.Paths()), "[own]")
	f.Record("", &fleet.Created{Spec: plan.Task{Name: "torn", After: []string{"api", "web"}, Chain: true}, Base: "main"})
	_, err := f.Workspaces.Ensure(t.Context(), "torn")
	Refused(t, err, "because of a conflict in a")
}

func TestAWaitForAWorktreesLockEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := workspace.New(storetest.New(t).Store, nil, "")
		defer Must(w.Lock(t.Context(), "api"))(t)()
		defer Must(w.Lock(t.Context(), "web"))(t)()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := w.Lock(ctx, "api")
		Equal(t, "the wait timed out", errors.Is(err, context.DeadlineExceeded), true)
	})
}
