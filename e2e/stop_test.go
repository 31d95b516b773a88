package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sluice/supervisor/fleet"
)

func (w crashFixture) remove(path string) {
	w.t.Helper()
	// The supervisor may be writing in it.
	w.Eventually("the removal of "+path, func() bool { return os.RemoveAll(w.Path(path)) == nil })
}

func (w crashFixture) agentLives() bool { return w.Processes()[*w.task.Pid] != "" }

func (w crashFixture) breakConfig(lines string) (fix func()) {
	path := w.Path(".git/config")
	sound := w.Read(path)
	w.Write(path, sound+lines)
	return func() { w.Write(path, sound) }
}

// supervisorLosses are the ways to lose sight of a running supervisor.
var supervisorLosses = map[string]func(w crashFixture){
	"its socket is deleted": func(w crashFixture) {
		socket, _ := w.home.Socket()
		w.remove(socket)
	},
	"its state is deleted": func(w crashFixture) { w.remove(w.State) },
	"another SLUICE_HOME":  func(w crashFixture) { w.Setenv("SLUICE_HOME", w.Root+"/other") },
	"another XDG_STATE_HOME": func(w crashFixture) {
		w.Unsetenv("SLUICE_HOME")
		w.Setenv("XDG_STATE_HOME", w.Root+"/other")
	},
	"a syntax error in the config": func(w crashFixture) { w.t.Cleanup(w.breakConfig("[oops\n")) },
	"core.bare":                    func(w crashFixture) { w.t.Cleanup(w.breakConfig("[core]\nbare = true\n")) },
	"core.worktree":                func(w crashFixture) { w.t.Cleanup(w.breakConfig("[core]\nworktree = /no/such/place\n")) },
}

func TestStopAndDownFindTheSupervisor(t *testing.T) {
	t.Parallel()
	for name, lose := range supervisorLosses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newCrashFixture(t)
			first := w.Supervisor()
			lose(w)
			w.says("ls", w.Must("ls"), "api", string(fleet.Working))
			w.Must("stop", "api")
			if w.agentLives() || w.Supervisor() != first {
				t.Errorf("want only the supervisor %d, got %v", first, w.Processes())
			}
			lose(w)
			w.says("down", w.Must("down"), "Stopped every agent")
			w.Eventually("every process to end", func() bool { return len(w.Processes()) == 0 })
		})
	}
}

func TestTasksOutliveTheirDeletedStateDirectory(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.remove(w.State)
	w.says("the inbox", w.item("", fleet.Machine).Text, "was deleted")
	w.Must("down")
	if task := w.Show("api"); turnsOf(task) != 3 || task.State != fleet.Stopped {
		t.Errorf("api is %s with %d turns", task.State, turnsOf(task))
	}
}

func TestStopWakesASuspendedSupervisor(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.signal(w.Supervisor(), syscall.SIGSTOP)
	w.Must("stop", "api")
	if w.agentLives() {
		t.Error("the agent runs on")
	}
}

func TestDownSparesTheSupervisorOfACopy(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Exec("cp", "-R", ".", "../copy")
	w.says("down", w.In("../copy").Must("down"), "Nothing was running")
	if !w.agentLives() {
		t.Error("the original's agent was stopped")
	}
}

func TestASupervisorLeavesWithItsRepository(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.remove(w.Dir)
	w.Eventually("every process to end", func() bool { return len(w.Processes()) == 0 })
	w.says("the work", w.Read(filepath.Join(w.task.Worktree, "server/work.go")), "work")
}

func TestNothingLandsWhileTheConfigIsWrong(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	base := w.Git("rev-parse", "main")
	for _, c := range []struct{ lines, remedy string }{
		{"[core]\nbare = yes\n", "git config core.bare false"},
		{"[core]\nworktree = " + w.Home + "\n", "git config --unset core.worktree"},
		{"[core]\nworktree = " + w.task.Worktree + "\n", "git config --unset core.worktree"},
		{"[oops\n", "bad config line"},
	} {
		fix := w.breakConfig(c.lines)
		if said := w.Fails(1, c.remedy, "merge", "api", "--yes").Stderr; strings.Count(said, c.remedy) != 1 {
			t.Errorf("the problem should be named once:\n%s", said)
		}
		w.Fails(1, c.remedy, "new", "form", "--yes", "--owns", "web/")
		w.Fails(1, c.remedy, "doctor")
		w.Fails(0, c.remedy, "ls")
		w.Eventually("the inbox to name it", func() bool { return strings.Contains(w.Must("inbox", "--json"), c.remedy) })
		fix()
		w.Eventually("the inbox to drop it", func() bool { return !strings.Contains(w.Must("inbox", "--json"), c.remedy) })
	}
	w.Must("down")
	fix := w.breakConfig("[core]\nbare = true\n")
	w.Fails(1, "git config core.bare false", "ls")
	fix()
	if w.Git("rev-parse", "main") != base {
		t.Fatal("the base moved")
	}
	w.Must("merge", "api", "--yes")
}

func TestALandingUnderWayStopsAtAConfigThatWentWrong(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", `git -C "$TOP/repo" config core.bare true`)
	s.work("job", "put mine/new new")
	base := s.Git("rev-parse", "main")
	s.Fails(1, "git config core.bare false", "merge", "job", "--yes")
	if s.Git("rev-parse", "main") != base {
		t.Error("the base moved")
	}
}

func TestABareRepositoryNamedDotGitIsNoMistake(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]string{
		"cloned":    "git clone -q --bare . ../project/.git",
		"converted": "mkdir ../project; cp -R .git ../project; git -C ../project config core.bare true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRepoFixture(t, "", "")
			s.sh(layout + "; git -C ../project worktree add -q main main")
			s = s.in("../project/main")
			s.lands(s.work("job", "put mine/new new"), "mine/new")
		})
	}
}

func TestStopSaysWhenItsSnapshotFailed(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Write(filepath.Join(w.task.Worktree, "server/late.go"), "late\n")
	// A file where the directory of snapshots belongs.
	w.remove(".git/refs/sluice/snapshots")
	w.Write(".git/refs/sluice/snapshots", w.Git("rev-parse", "main")+"\n")
	for _, args := range [][]string{{"stop", "api"}, {"stop", "--all"}, {"down"}} {
		w.says(args[0], w.Run(args...).String(), "exit 0", "no snapshot could be made", w.task.Worktree, "!is kept", "!work stays")
	}
	w.remove(".git/refs/sluice/snapshots")
	w.says("stop", w.Must("stop", "api"), "The work is kept")
	snapshot := w.Git("for-each-ref", "--count=1", "--sort=-refname", "--format=%(refname)", "refs/sluice/snapshots")
	w.says("the snapshot", w.Git("show", snapshot+":server/late.go"), "late")

	w.In(w.task.Worktree).Exec("sh", "-c", "rm README.md; mkfifo README.md")
	w.says("stop", w.Run("stop", "api").String(), "exit 0", "README.md is a pipe", w.task.Worktree, "!is kept")
}

func TestASlowStopSaysWhatItIsSaving(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Git("config", "--global", "filter.slow.clean", `until test -e "$HOME/go"; do sleep 0.05; done; cat`)
	w.Write(filepath.Join(w.task.Worktree, ".gitattributes"), "*.big filter=slow\n")
	w.Write(filepath.Join(w.task.Worktree, "server/data.big"), "data\n")
	stop := w.Command("sh", "-c", `sluice stop api 2>"$HOME/said"`)
	w.Write(w.Home+"/said", "")
	defer w.Write(w.Home+"/go", "")
	out, err := stop.StdoutPipe()
	if err != nil || stop.Start() != nil {
		t.Fatal("stop did not start")
	}
	w.Eventually("stop to say what it is saving", func() bool { return strings.Contains(w.Read(w.Home+"/said"), w.task.Worktree) })
	w.Write(w.Home+"/go", "")
	last, _ := bufio.NewReader(out).ReadString('\n')
	if err := stop.Wait(); err != nil || !strings.Contains(last, "The work is kept") {
		t.Errorf("stop said %q (%v)", last, err)
	}
}

func TestStopAllCancelsLandings(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", `touch "$HOME/checking"; until test -e "$HOME/go"; do sleep 0.05; done`)
	s.work("first", "put mine/new new")
	s.Must("new", "second", "--yes", "--owns", "more/", "--", "sh", "-c", "mkdir more; echo m >more/m")
	s.Wait("second", fleet.Stopped)
	base := s.Git("rev-parse", "main")
	merged := make(chan string)
	go func() { merged <- s.Run("merge", "first", "second", "--yes").String() }()
	s.Eventually("the check to run", func() bool { return s.Exists(s.Home + "/checking") })
	stopped := s.Run("stop", "--all").String()
	s.Write(s.Home+"/go", "")
	s.says("stop", stopped, "merge of first is cancelled", "merge of second is cancelled")
	s.says("merge", <-merged, "exit 1", "merge of first was cancelled", "merge of second was cancelled")
	if s.Git("rev-parse", "main") != base {
		t.Error("the base moved")
	}
	s.Must("merge", "first", "second", "--yes")
}

func TestNothingDependsOnTheFirstShellsTemporaryDirectory(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "setup = 'rm $(mktemp)'", "rm $(mktemp)")
	s.sh(`git config filter.temp.clean 'rm $(mktemp) && cat'; git config filter.temp.smudge cat; git config filter.temp.required true
put .gitattributes 'new filter=temp'; save; mkdir ../first`)
	first := s.in(".")
	first.Setenv("TMPDIR", s.Root+"/first")
	first.Must("new", "job", "--yes", "--owns", "mine/", "--", "cat")
	first.Must("new", "next", "--yes", "--owns", "more/", "--after", "job", "--", "sh", "-c", "rm $(mktemp) && echo made one; cat")
	s.sh("rm -r ../first; put other/d d; save")
	s.edit("job", "mine/new", "new\n")
	s.handOff("job", "")
	s.Wait("job", fleet.Ready)
	s.Must("merge", "job", "--yes")
	s.WaitScreen("next", "made one")
}

func TestATotalSaysThatSomeCostIsUnknown(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.Must("new", "form", "--yes", "--owns", "web/")
	w.speak("api", "", "report", "--usd", "2")
	w.says("ls", w.Must("ls"), "≥$2")
	w.speak("form", "", "report", "--usd", "1")
	w.says("ls", w.Must("ls"), "$3", "!≥")
}

func TestWorktreeincludeIsReadHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	s := newRepoFixture(t, "", "")
	s.sh("put .gitignore .env .key; save; put .env e; put .key k")
	for name, list := range map[string]string{
		"bom": "\ufeff.env\r\n.key\r\n", "cr": ".env\r.key\r",
		"utf16": "\xff\xfe" + strings.Join(strings.Split(".env\r\n.key\r\n", ""), "\x00") + "\x00",
	} {
		s.Write(".worktreeinclude", list)
		s.Must("new", name, "--yes", "--owns", name+"/", "--", "true")
		if dir := s.Show(name).Worktree; !s.Exists(dir+"/.env") || !s.Exists(dir+"/.key") {
			t.Errorf("%s: the files were not copied", name)
		}
	}
	s.Write(".worktreeinclude", ".\x00e\x00n\x00v\x00")
	s.Fails(1, "Save it as UTF-8", "new", "unmarked", "--yes", "--owns", "unmarked/", "--", "true")
}

func TestColourCodesLeaveADecisionItsKey(t *testing.T) {
	t.Parallel()
	w := newCrashFixture(t)
	w.handOff("api", "## Decisions\n- \x1b[1;32mdatabase\x1b[m\x1b[K = \x1b[38:5:2mpostgres\x1b(B\x1b[0m\n")
	if got := w.Show("api").Handoff.Report.Decisions; len(got) != 1 || got[0].Key != "database" || got[0].Value != "postgres" {
		t.Errorf("the decisions are %+v", got)
	}
}
