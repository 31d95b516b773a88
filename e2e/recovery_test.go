package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/testkit/rig"
)

// crashFixture is a fixture with one task, api, that has written a file and spent three turns.
type crashFixture struct {
	taskFixture
	home api.Home
	task api.Task
}

func newCrashFixture(t testing.TB) crashFixture { return startCrashFixture(newTaskFixture(t)) }

func startCrashFixture(c taskFixture) crashFixture {
	c.plan("")
	c.Must("new", "api", "--yes", "--owns", "server/", "--budget", "time=1h")
	w := crashFixture{taskFixture: c, task: c.Wait("api", fleet.Working)}
	w.home = api.Home(filepath.Join(w.task.Worktree, "../.."))
	w.edit("api", "server/work.go", "work\n")
	w.speak("api", "", "report", "--turns", "3")
	return w
}

func (w crashFixture) signal(pid int, sig syscall.Signal) {
	w.t.Helper()
	if pid == 0 || syscall.Kill(pid, sig) != nil {
		w.t.Fatalf("there is no process %d", pid)
	}
}

// crash kills the supervisor and, with no further command, sees everything end.
func (w crashFixture) crash() {
	w.t.Helper()
	w.signal(w.Supervisor(), syscall.SIGKILL)
	w.Eventually("every process to end", func() bool { return len(w.Processes()) == 0 })
}

// wantWhole checks that the task has its turns and a snapshot of its work, and can go on.
func (w crashFixture) wantWhole(turns int64) {
	w.t.Helper()
	if task := w.Show("api"); task.State != fleet.Stopped || turnsOf(task) != turns {
		w.t.Errorf("api is %s with %d turns, want stopped with %d", task.State, turnsOf(task), turns)
	}
	if got := w.Git("show", lastSnapshot(w.Rig, "api")+":server/work.go"); got != "work" {
		w.t.Errorf("the snapshot holds %q", got)
	}
	w.Must("resume", "api")
	w.Wait("api", fleet.Working)
}

func lastSnapshot(r *rig.Rig, task string) string {
	return r.Git("for-each-ref", "--sort=-refname", "--count=1", "--format=%(refname)", "refs/sluice/snapshots/"+task+"/")
}

func (w crashFixture) journal() string { return w.home.Path("journal.jsonl") }

func TestWorkIsNeverLostToATornJournalLine(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.crash()
	w.Write(w.journal(), w.Read(w.journal())+`{"v":1,"at":"2026-01-01T00:00:00Z","event":"spent","task":"api","data":{"turns":5`)
	if inbox := w.Must("inbox"); !strings.Contains(inbox, "the supervisor died") || !strings.Contains(inbox, "resume") {
		t.Errorf("resume is not offered:\n%s", inbox)
	}
	w.wantWhole(3)

	// What was written after the tear reads back too, with no checkpoint to skip it.
	w.speak("api", "", "report", "--turns", "1")
	w.crash()
	w.Exec("rm", w.home.Path("checkpoint.json"))
	w.wantWhole(4)
}

func TestWorkIsNeverLostWhileAnOldAgentIsStillEnding(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	// It writes until KILL ends it, which is long after the next command starts.
	c.Program("listener", `trap '' HUP TERM; while :; do echo more >>log; sleep 0.05; done`)
	w := startCrashFixture(c)
	w.signal(w.Supervisor(), syscall.SIGKILL)
	w.Must("ls")
	if command, lives := w.Processes()[*w.task.Pid]; lives {
		t.Fatalf("recovery is over, and the old agent still runs: %s", command)
	}
	if kept, written := w.Git("show", lastSnapshot(w.Rig, "api")+":log")+"\n", w.Read(w.task.Worktree+"/log"); kept != written {
		t.Errorf("the snapshot has %d bytes of %d", len(kept), len(written))
	}
}

func TestAHalfMadeWorktreeGoesWithItsTask(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".git/hooks/post-checkout", "#!/bin/sh\nread -r supervisor <\"$HOME/supervisor\" && kill -9 $supervisor\n")
	r.Exec("chmod", "+x", ".git/hooks/post-checkout")
	r.Write("sluice.toml", "sandbox.enabled = false\n") // the hook kills the supervisor
	r.Must("ls")
	r.Write(r.Home+"/supervisor", fmt.Sprintln(r.Supervisor()))
	r.Fails(3, "went away", "new", "api", "--yes", "--", "cat")
	if !strings.Contains(r.Git("worktree", "list"), "/worktrees/api") {
		t.Fatal("the crash left no half-made worktree")
	}
	r.Must("discard", "api", "--yes")
	if left := r.Git("worktree", "list") + r.Git("branch"); strings.Contains(left, "/api") {
		t.Errorf("a worktree is left:\n%s", left)
	}
}

func TestWorkIsNeverLostWhenTheGitThatKeepsASnapshotIsKilled(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.killNextGit("unpack-objects")
	w.Must("stop", "api")
	if !w.Exists(w.Home + "/killed") {
		t.Fatal("no git was killed")
	}
	w.wantWhole(3)
}

func TestWorkIsNeverLostWhenAnUndoFailsToMakeTheWorktree(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Must("merge", "api", "--yes")
	w.killNextGit("checkout.workers")
	w.Fails(3, "killed", "undo", "--yes")
	if got := w.Read(w.Show("api").Worktree + "/server/work.go"); got != "work\n" {
		t.Errorf("the worktree holds %q", got)
	}
}

// killNextGit kills the next git with those words in its arguments.
func (w crashFixture) killNextGit(words string) {
	w.Program("git", fmt.Sprintf(`case $* in *%q*) mkdir "$HOME/killed" 2>&- && kill -9 $$ ;; esac; exec %q "$@"`, words, realGit(w.t)))
}

func realGit(t testing.TB) string { return filepath.Join(filepath.Dir(rig.Binary(t)), "git") }

func TestStopMeansStopButNotForAStrangerWithAnOldProcessID(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.crash()
	if !w.Exists(w.home.Path("socket")) || !w.Exists(w.home.Lock()) {
		t.Fatal("the crash left no stale socket and lock")
	}
	if out := w.Must("down"); !strings.Contains(out, "Nothing was running") {
		t.Errorf("down took a stale socket for a supervisor: %s", out)
	}

	// The stranger leads a session and a group, as the agent did.
	stranger := w.Command("cat")
	input, _ := stranger.StdinPipe()
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	old, reused := fmt.Sprintf(`"pid":%d}`, *w.task.Pid), fmt.Sprintf(`"pid":%d}`, stranger.Process.Pid)
	if !strings.Contains(w.Read(w.journal()), old) {
		t.Fatal("the journal doesn't name the agent's process")
	}
	w.Write(w.journal(), strings.ReplaceAll(w.Read(w.journal()), old, reused))
	w.Exec("rm", w.home.Path("checkpoint.json"))

	if task := w.Show("api"); task.Pid != nil {
		t.Errorf("process %d is taken for the agent", *task.Pid)
	}
	w.Must("stop", "api")
	w.wantWhole(3)
	w.Must("down")
	input.Close()
	if err := stranger.Wait(); err != nil {
		t.Errorf("the stranger was signalled: %v", err)
	}
}

// A test can't put the machine to sleep or set its clock. This one has what a
// sleep looks like to processes, then one from which the machine never woke; the
// clocks' part is in supervisor/loop_test.go.
func TestASleepCostsAnAgentNeitherItsLifeNorItsTime(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	sleepers := w.Processes()
	for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
		for pid := range sleepers {
			_ = syscall.Kill(pid, sig) // a git may have ended
		}
	}
	w.Must("send", "api", "Good morning.")
	w.Eventually("the same agent to hear", func() bool { return strings.Contains(w.Read(w.task.Outbox+"/heard.log"), "Good morning.") })
	if now := w.Show("api"); now.Pid == nil || *now.Pid != *w.task.Pid {
		t.Errorf("the agent did not live through it: %s, %s", now.State, now.Reason)
	}

	w.crash()
	w.Exec("rm", w.home.Path("checkpoint.json"))
	w.Write(w.journal(), regexp.MustCompile(`"at":"[^"]*"`).ReplaceAllStringFunc(w.Read(w.journal()), func(field string) string {
		at, _ := time.Parse(`"at":"`+time.RFC3339Nano+`"`, field)
		return fmt.Sprintf(`"at":%q`, at.Add(-8*time.Hour).Format(time.RFC3339Nano))
	}))
	if spent := time.Duration(w.Show("api").Usage.Seconds) * time.Second; spent > time.Hour {
		t.Errorf("the night counts as %v of work", spent)
	}
	w.wantWhole(3)
}

func TestAgentsOutliveAnUpgradeOfTheBinary(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	install := func() {
		if result := c.Exec("sh", "-c", `cp "$0" "$1/new" && mv "$1/new" "$1/sluice"`, rig.Binary(t), c.Bin); result.Exit != 0 {
			t.Fatal(result)
		}
	}
	install()
	w := startCrashFixture(c)
	old := w.Supervisor()
	install()
	w.Must("new", "late", "--yes", "--owns", "late/", "--", "sh", "-c", "sluice report --turns 2 && echo counted; cat")
	w.WaitScreen("late", "counted")
	if now := w.Show("api"); w.Supervisor() != old || now.State != fleet.Working || turnsOf(w.Show("late")) != 2 {
		t.Errorf("api is %s, under supervisor %d in place of %d", now.State, w.Supervisor(), old)
	}
}

func TestANewerProtocolCanStillStopAnOlderSupervisorsAgents(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Must("new", "form", "--yes", "--owns", "web/")
	form := *w.Wait("form", fleet.Working).Pid
	w.raiseProtocol()

	w.Fails(1, `run "sluice down"`, "ls")
	w.Fails(1, "another version", "discard", "api", "--yes")
	dashboard := w.Terminal(200, 30) // wide enough for the terminal's own replies, which may be echoed before the message
	dashboard.WaitFor("another version")
	dashboard.Close()
	report := w.Command("sluice", "report", "--turns", "1")
	report.Env = append(report.Env, api.EnvOutbox+"="+w.task.Outbox)
	if result := w.Finish(report); result.Exit != 0 {
		t.Errorf("spend is no longer counted: %v", result)
	}
	lives := func(pid int) bool { return w.Processes()[pid] != "" }
	w.Must("stop", "form")
	if !lives(*w.task.Pid) || lives(form) {
		t.Errorf("only form should have ended: %v", w.Processes())
	}
	w.Must("down")
	w.wantWhole(4)
}

// raiseProtocol makes every client speak the next protocol to the present
// supervisor, through a relay that takes its socket's place until it leaves.
func (w crashFixture) raiseProtocol() {
	socket, _ := w.home.Socket()
	moved := filepath.Join(filepath.Dir(socket), "old")
	if err := os.Rename(socket, moved); err != nil {
		w.t.Fatal(err)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		w.t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	w.t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		var request api.Request
		line, _ := bufio.NewReader(client).ReadBytes('\n')
		supervisor, err := net.Dial("unix", moved)
		if err != nil {
			return
		}
		defer supervisor.Close()
		if json.Unmarshal(line, &request) == nil {
			request.Protocol++
			_ = json.NewEncoder(supervisor).Encode(request)
			_, _ = io.Copy(client, supervisor)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
}

func TestUndoneWorkDoesNotLandAgainWithATaskThatStartedOnIt(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Must("merge", "api", "--yes")
	w.Must("new", "form", "--yes", "--owns", "web/")
	w.edit("form", "web/form.ts", "form\n")
	w.Must("undo", "--yes")
	w.Must("merge", "form", "--yes")
	if w.Exists("server/work.go") || !w.Exists("web/form.ts") {
		t.Errorf("the base has\n%s", w.Git("ls-files"))
	}
}
