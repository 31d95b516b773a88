package mergegate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sluice/mergegate"
	"sluice/plan"
	"sluice/sandbox"
	"sluice/session/holder"
	. "sluice/testkit/gitrepo"
)

// With SERVE_ON, the test binary is a check that starts a server for mine/a, ignores a failure to listen, and tests whatever answers.
// The one for a good tree keeps its server up until another has asked.
func init() {
	port, serves := os.LookupEnv("SERVE_ON")
	if !serves {
		return
	}
	top := os.Getenv("TOP")
	text, _ := os.ReadFile("mine/a")
	network, address := "tcp", "127.0.0.1:"+port
	if strings.ContainsAny(port, "/@") {
		network, address = "unix", port
	}
	if server, err := net.Listen(network, address); err == nil {
		address = server.Addr().String()
		go func() {
			for client, err := server.Accept(); err == nil; client, err = server.Accept() {
				_, _ = client.Write(text)
				client.Close()
			}
		}()
	}
	_ = os.WriteFile(top+"/listening-"+strings.TrimSpace(string(text)), nil, 0o600)
	for strings.HasPrefix(string(text), "good") && !exists(top+"/asked") {
		time.Sleep(5 * time.Millisecond)
	}
	server, err := net.Dial(network, address)
	if err == nil {
		text, err = io.ReadAll(server)
	}
	if err != nil || !strings.HasPrefix(string(text), "good") {
		os.Exit(1)
	}
	os.Exit(0)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// poolFixture judges several trees at once. In a check, $N is the tree's mine/a, $TOP is shared by all, and "await FILE..." waits for files there.
type poolFixture struct {
	*fixture
}

func newPoolFixture(t *testing.T, commands ...string) poolFixture {
	t.Parallel()
	y := poolFixture{newFixture(t, "put mine/a base", "")}
	y.sub.Env = append(os.Environ(), "TOP="+y.Top, sandbox.EnvWrite+"="+y.Top)
	y.restart()
	y.checks(commands...)
	return y
}

func (y poolFixture) restart() {
	y.gate = mergegate.New(y.Repo.Repo, y.Top+"/gate")
	y.gate.Sandbox = y.NewSandbox(nil, func() (bool, []string) { return sandbox.Probe().Usable, nil })
}

// needsWatching skips a test of what only a watched check can do.
func (y poolFixture) needsWatching() {
	if !holder.CanWatch || !sandbox.Probe().Usable {
		y.t.Skip("checks can't be watched here")
	}
}

func (y poolFixture) checks(commands ...string) {
	y.sub.Checks = nil
	for i, command := range commands {
		y.sub.Checks = append(y.sub.Checks, plan.Check{
			Name: fmt.Sprint("check", i), Timeout: plan.Duration(time.Minute),
			Run: `N=$(cat mine/a); await() { for f; do until [ -e $TOP/$f ]; do sleep 0.02; done; done; }; ` + command,
		})
	}
}

// judgment is one that is under way.
type judgment struct {
	priority *mergegate.Priority
	cancel   func()
	outdate  func()
	done     chan struct{}
	verdict  mergegate.Verdict
	err      error

	mu        sync.Mutex
	seen      []mergegate.Run // in any report
	conflicts mergegate.Step  // in the last
}

func (y poolFixture) submission(content string) mergegate.Submission {
	y.agent("put mine/a " + content)
	sub := y.sub
	sub.Snapshot = Must(y.tree.Save(y.t.Context()))(y.t)
	return sub
}

func (y poolFixture) begin(content string, rank mergegate.Rank) *judgment {
	ctx, cancel := context.WithCancel(y.t.Context())
	j, sub := &judgment{priority: mergegate.NewPriority(rank), cancel: cancel, done: make(chan struct{})}, y.submission(content)
	sub.Priority = j.priority
	sub.Outdated, j.outdate = context.WithCancel(ctx)
	y.t.Cleanup(func() { <-j.done })
	go func() {
		defer close(j.done)
		j.verdict, j.err = y.gate.Judge(ctx, sub, func(v mergegate.Verdict) {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.seen, j.conflicts = append(j.seen, v.Step(mergegate.StepChecks).Runs...), v.Step(mergegate.StepConflicts)
		})
	}()
	return j
}

func (j *judgment) showed(status mergegate.Status, detail string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.seen, func(run mergegate.Run) bool { return run.Status == status && strings.Contains(run.Detail, detail) })
}

func (y poolFixture) until(what string, holds func() bool) {
	y.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			y.t.Fatal("gave up waiting for " + what)
		}
	}
}

func (y poolFixture) awaitFile(name string) {
	y.t.Helper()
	y.until(name, func() bool { return exists(filepath.Join(y.Top, name)) })
}

func (y poolFixture) awaitShown(j *judgment, status mergegate.Status, detail string) {
	y.t.Helper()
	y.until(string(status)+" "+detail, func() bool { return j.showed(status, detail) })
}

func (y poolFixture) top(script string) string { y.t.Helper(); return y.In(y.Top, script) }

func (y poolFixture) ends(status mergegate.Status, judgments ...*judgment) {
	y.t.Helper()
	for _, j := range judgments {
		<-j.done
		y.expect(j.verdict, mergegate.StepChecks, status, "")
		if status == mergegate.Pass && j.showed(mergegate.Fail, "") {
			y.t.Error("a failure that did not count was shown")
		}
	}
}

func (y poolFixture) pool() mergegate.PoolStatus { return mergegate.InspectPool(y.Top + "/gate") }

func TestFiveTreesAreCheckedAtOnceEachWithItsOwnPlace(t *testing.T) {
	y := newPoolFixture(t, `printf '%s\n' $PWD $SLUICE_PORT $COMPOSE_PROJECT_NAME >$TOP/at$N; await go`)
	y.needsWatching()
	y.sub.Parallel = 0
	var all []*judgment
	for n := range 5 {
		all = append(all, y.begin(strconv.Itoa(n), mergegate.Awaited))
	}
	for n := range 5 {
		y.awaitFile(fmt.Sprint("at", n))
	}
	sixth := y.begin("5", mergegate.Awaited)
	y.awaitShown(sixth, mergegate.Waiting, "a free worktree")
	y.top("touch go")
	y.ends(mergegate.Pass, append(all, sixth)...)
	Equal(t, "distinct directories, ports and names", y.top("sort -u at[0-4] | grep -c ."), "15")
	Equal(t, "worktrees", y.pool().Worktrees, 5)

	y.top("touch -t 200001010000 gate/used gate/pool/[34]/used")
	Equal(t, "removing", y.gate.RemoveUnused(t.Context(), time.Now()), nil)
	Equal(t, "left after a week", y.top("echo gate/gat? gate/pool/*"), "gate/gat? gate/pool/2 gate/pool/5")
	y.sub.Parallel = 2
	y.ends(mergegate.Pass, y.begin("6", mergegate.Awaited))
	Equal(t, "left under a lower limit", y.top("echo gate/gat? gate/pool/*"), "gate/gat? gate/pool/2")
	Equal(t, "their git directories", y.Sh("ls .git/sluice | grep -c ^gate"), "1")
}

func TestAFailureBesideAnotherCheckRunsAgainAloneAndIsRemembered(t *testing.T) {
	// A second run in the same worktree would pass on the first one's marker.
	y := newPoolFixture(t, `[ -e marker ] && exit; touch marker; echo $N >>$TOP/ran
		mkdir $TOP/lock || { touch $TOP/clashed; exit 1; }; touch $TOP/in$N; await clashed go$N; rmdir $TOP/lock; [ $N != bad ]`)
	y.top("touch go1 go2 gobad gobase go4")
	first := y.begin("1", mergegate.Awaited)
	y.awaitFile("in1")
	y.ends(mergegate.Pass, y.begin("2", mergegate.Awaited), first)
	Equal(t, "runs", y.top("xargs <ran; rm ran"), "1 2 2")
	Equal(t, "remembered", fmt.Sprint(y.pool().Exclusive), "[{check0 it failed beside other checks and passed alone}]")

	y.restart()
	third := y.begin("3", mergegate.Awaited)
	y.awaitFile("in3")
	bad := y.begin("bad", mergegate.Awaited)
	y.awaitShown(bad, mergegate.Waiting, "to run alone")
	y.top("touch go3")
	y.ends(mergegate.Pass, third)
	y.ends(mergegate.Fail, bad)
	Equal(t, "runs", y.top("xargs <ran"), "3 bad base")
}

func TestARealFailureBesideAnotherCheckCountsAndTeachesNothing(t *testing.T) {
	y := newPoolFixture(t, `[ -e marker ] && exit; touch marker $TOP/in$N; echo $N >>$TOP/ran; await in1 inbad; [ $N != bad ]`)
	good := y.begin("1", mergegate.Awaited)
	y.awaitFile("in1")
	y.ends(mergegate.Fail, y.begin("bad", mergegate.Awaited))
	y.ends(mergegate.Pass, good)
	Equal(t, "runs", y.top("xargs <ran"), "1 bad bad base")
	Equal(t, "remembered", len(y.pool().Exclusive), 0)
}

func TestAPackageManagerThatFailsBesideACheckSettlesItsLockFileAlone(t *testing.T) {
	y := newPoolFixture(t, `touch $TOP/busy; await go; rm $TOP/busy`)
	y.top(`mkdir bin; printf '#!/bin/sh\ntest ! -e $TOP/busy\n' >bin/go; chmod +x bin/go`)
	y.sub.Env = append(y.sub.Env, "PATH="+y.Top+"/bin:"+os.Getenv("PATH"))
	first := y.begin("1", mergegate.Awaited)
	y.awaitFile("busy")
	y.Sh("put go.sum 'a v1'; save")
	y.agent("put go.sum 'b v1'")
	second := y.begin("2", mergegate.Awaited)
	y.until("the second to wait or to end", func() bool {
		second.mu.Lock()
		defer second.mu.Unlock()
		return second.conflicts.Status == mergegate.Fail || slices.ContainsFunc(second.conflicts.Runs, func(run mergegate.Run) bool {
			return run.Status == mergegate.Waiting
		})
	})
	y.top("touch go")
	y.ends(mergegate.Pass, first, second)
}

func TestWhatAnEarlierCheckPreparedIsPreparedAgainAlone(t *testing.T) {
	y := newPoolFixture(t, `echo $N >$TOP/db; touch $TOP/seeded$N`, `await seeded1 seeded2; [ $(cat $TOP/db) = $N ]`)
	first := y.begin("1", mergegate.Awaited)
	y.awaitFile("seeded1")
	y.ends(mergegate.Pass, y.begin("2", mergegate.Awaited), first)
}

func TestAnExclusiveCheckOverlapsWithNothing(t *testing.T) {
	y := newPoolFixture(t, `echo begin$N >>$TOP/ran; touch $TOP/in$N; await go; echo end$N >>$TOP/ran`)
	ordinary := y.begin("1", mergegate.Awaited)
	y.awaitFile("in1")
	y.sub.Checks = []plan.Check{{Name: "db", Run: y.sub.Checks[0].Run + "; :", Exclusive: new(true)}}
	exclusive := y.begin("2", mergegate.Awaited)
	y.awaitShown(exclusive, mergegate.Waiting, "to run alone")
	y.checks(`echo last >>$TOP/ran`)
	last := y.begin("3", mergegate.Awaited)
	y.awaitShown(last, mergegate.Waiting, "a check that runs alone")
	y.top("touch go")
	y.ends(mergegate.Pass, ordinary, exclusive, last)
	Equal(t, "runs", y.top("xargs <ran"), "begin1 end1 begin2 end2 last")
}

func freePort(t *testing.T, from int) string {
	for port := from; ; port++ {
		if probe, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer probe.Close()
			return strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
		} else if port > from+100 {
			t.Fatal(err)
		}
	}
}

func TestNoCheckPassesOnTheServerOfAnother(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		from int
		file string
	}{
		"a low port":                           {12000 + os.Getpid()%4000, "$TOP/port"},
		"an ephemeral port, in the tree":       {0, "mine/port"},
		"an ephemeral port, written elsewhere": {0, "$TOP/port"},
	} {
		t.Run(name, func(t *testing.T) {
			y := newPoolFixture(t, `SERVE_ON=$(cat `+c.file+`) '`+Must(os.Executable())(t)+`'`)
			port := freePort(t, c.from)
			y.agent("TOP=" + y.Top + "; put " + c.file + " " + port)
			good := y.begin("good", mergegate.Awaited)
			y.awaitFile("listening-good")
			bad := y.begin("bad", mergegate.Awaited)
			y.awaitShown(bad, mergegate.Waiting, "to run alone")
			y.top("touch asked")
			y.ends(mergegate.Fail, bad)
			y.ends(mergegate.Pass, good)
			if c.from != 0 || c.file == "mine/port" { // otherwise it takes a second sight of the port
				Equal(t, "remembered", fmt.Sprint(y.pool().Exclusive), "[{check0 it listens on the fixed port "+port+"}]")
			}
		})
	}
}

func TestAServerOnAPortOfItsOwnStaysBesideOthers(t *testing.T) {
	t.Parallel()
	for _, port := range []string{"0", "$((SLUICE_PORT + 9))"} {
		t.Run(port, func(t *testing.T) {
			y := newPoolFixture(t, `echo $N >>$TOP/ran; SERVE_ON=`+port+` '`+Must(os.Executable())(t)+`'`)
			first := y.begin("good1", mergegate.Awaited)
			y.awaitFile("listening-good1")
			second := y.begin("good2", mergegate.Awaited)
			y.awaitFile("listening-good2")
			seen := time.Now().Add(300 * time.Millisecond)
			y.until("the gate to have seen both servers", func() bool { return time.Now().After(seen) })
			y.top("touch asked")
			y.ends(mergegate.Pass, first, second)
			Equal(t, "runs", y.top("xargs <ran"), "good1 good2")
			Equal(t, "remembered", len(y.pool().Exclusive), 0)
		})
	}
}

func TestOneCheckOnOneTreeRunsOnceForAll(t *testing.T) {
	y := newPoolFixture(t, `echo $N >>$TOP/ran; touch $TOP/in$N; await go$N; [ $N != bad ]`)
	y.top("touch gobase")
	for content, want := range map[string]mergegate.Status{"good": mergegate.Pass, "bad": mergegate.Fail} {
		leader := y.begin(content, mergegate.Awaited)
		y.awaitFile("in" + content)
		follower := y.begin(content, mergegate.Awaited)
		y.awaitShown(follower, mergegate.Running, "")
		y.top("touch go" + content)
		y.ends(want, leader, follower)
	}
	Equal(t, "runs", y.top("sort ran | xargs; rm ran"), "bad base good")

	leader := y.begin("3", mergegate.Awaited)
	y.awaitFile("in3")
	follower := y.begin("3", mergegate.Awaited)
	y.awaitShown(follower, mergegate.Running, "")
	leader.cancel()
	y.ends(mergegate.Fail, leader)
	y.top("touch go3")
	y.ends(mergegate.Pass, follower)
}

func TestAwaitedWorkGoesFirstAndTakesTheBackgroundsPlace(t *testing.T) {
	y := newPoolFixture(t, `echo $N >>$TOP/ran; touch $TOP/in$N; await go`)
	y.sub.Parallel = 1
	background := y.begin("background", mergegate.Background)
	y.awaitFile("inbackground")
	first := y.begin("first", mergegate.Awaited)
	y.awaitFile("infirst")
	var waiting []*judgment
	for _, rank := range []mergegate.Rank{mergegate.Awaited + 2, mergegate.Awaited + 1, mergegate.Background} {
		waiting = append(waiting, y.begin(fmt.Sprint("came", len(waiting)), rank))
		y.awaitShown(waiting[len(waiting)-1], mergegate.Waiting, "")
	}
	waiting[2].priority.Set(mergegate.Awaited)
	y.top("touch go")
	y.ends(mergegate.Pass, append(waiting, first, background)...)
	Equal(t, "runs", y.top("head -5 ran | xargs"), "background first came2 came1 came0")
}

func TestAHandoffsCheckGivesWayToTheUserAndStillGetsItsVerdict(t *testing.T) {
	t.Parallel()
	for _, obstacle := range []string{"the last worktree", "an exclusive check"} {
		t.Run(obstacle, func(t *testing.T) {
			y := newPoolFixture(t, `echo $N >>$TOP/ran; touch $TOP/in$N; await go`)
			if y.sub.Checks[0].Exclusive = new(obstacle == "an exclusive check"); !*y.sub.Checks[0].Exclusive {
				y.sub.Parallel = 1
			}
			handoff := y.begin("handoff", mergegate.AgentAwaited)
			y.awaitFile("inhandoff")
			queued := y.begin("queued", mergegate.Awaited+1)
			y.awaitFile("inqueued")
			y.top("touch go")
			y.ends(mergegate.Pass, queued, handoff)
			Equal(t, "runs", y.top("xargs <ran"), "handoff queued handoff")
		})
	}
}

func TestMakingRoomLeavesOneWorktreeAndLosesNoVerdict(t *testing.T) {
	y := newPoolFixture(t, `touch $TOP/in$N; await go`)
	Equal(t, "with no worktree to delete", y.gate.MakeRoom(t.Context(), syscall.ENOSPC), false)
	first, second := y.begin("1", mergegate.Awaited), y.begin("2", mergegate.Awaited)
	y.awaitFile("in1")
	y.awaitFile("in2")
	Equal(t, "with two", y.gate.MakeRoom(t.Context(), errors.New("write error. Out of diskspace")), true)
	Equal(t, "worktrees", y.pool().Worktrees, 1)
	y.top("touch go")
	y.ends(mergegate.Pass, first, second)
}

func TestADamagedWorktreeIsMadeAgain(t *testing.T) {
	y := newPoolFixture(t, `[ "$(cat other/b)" = b ] && [ ! -e stray ] && git status --short`)
	y.ends(mergegate.Pass, y.begin("0", mergegate.Awaited))
	for n, damage := range []string{
		"rm -rf gate/gate", "rm gate/gate/.git; touch gate/gate/stray", "rm -rf gate/gate; touch gate/gate", "rm -rf $G", "rm -rf $G; touch $G",
		"echo junk >$G/index", "rm -rf $G/objects", "touch $G/index.lock", "rm -rf gate/gate/other; ln -s $REPO/mine gate/gate/other",
		"cd gate/gate; git update-index --skip-worktree other/b; echo x >other/b",
		"cd gate/gate; git update-index --assume-unchanged other/b; echo x >other/b",
		"rm -rf gate/history; touch gate/history", "rm -rf gate; touch gate",
	} {
		y.top("G=$(echo $REPO/.git/sluice/gate-*); " + damage)
		j := y.begin(fmt.Sprint(n+1), mergegate.Awaited)
		if <-j.done; !j.verdict.Pass {
			t.Errorf("after %s: %+v", damage, j.verdict.Step(mergegate.StepChecks))
		}
	}
	y.checks(`touch $TOP/in; await go; cat other/b`)
	j := y.begin("last", mergegate.Awaited)
	y.awaitFile("in")
	y.top("rm -rf gate/gate; touch go")
	y.ends(mergegate.Pass, j)
}

func TestAMessageHookHasWhatSetupInstallsInAnyWorktree(t *testing.T) {
	y := newPoolFixture(t, "true")
	y.Sh(hook("commit-msg", "cmp mine/a node_modules/built"))
	y.sub.Setup, y.sub.Message = "mkdir node_modules; cp mine/a node_modules/built", "Land it"
	first := y.begin("1", mergegate.Awaited)
	y.ends(mergegate.Pass, first)
	y.ends(mergegate.Pass, y.begin("2", mergegate.Awaited))
	Must(y.gate.Commit(t.Context(), first.verdict, "Land it, reworded", nil))(t)
}
