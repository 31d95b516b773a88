package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/journal"
	"sluice/testkit/rig"
)

var recordState = flag.Bool("state.record", false, "record testdata/state/N for a new journal.Format")

// The places that stored state names, in place of a real machine's.
const storedHome, storedRoot = "/state/shop", "/shop"

// copyState copies a journal and its checkpoint, with other paths in them.
func copyState(r *rig.Rig, from, to string, paths *strings.Replacer) {
	journal, checkpoint := r.Read(from+"/journal.jsonl"), r.Read(from+"/checkpoint.json")
	field := regexp.MustCompile(`"offset": (\d+)`).FindStringSubmatch(checkpoint)
	offset, _ := strconv.Atoi(field[1])
	checkpoint = strings.Replace(checkpoint, field[0], fmt.Sprint(`"offset": `, len(paths.Replace(journal[:offset]))), 1)
	r.Write(to+"/journal.jsonl", paths.Replace(journal))
	r.Write(to+"/checkpoint.json", paths.Replace(checkpoint))
}

func homeOf(r *rig.Rig) api.Home {
	id, _, _ := strings.Cut(r.Read(".git/sluice-id"), "\n")
	return api.Home(filepath.Join(r.State, id))
}

// TestRecordState leaves a landed task, a discarded one, and one that was at
// work when the supervisor died, some events after the checkpoint.
// every-event.jsonl, beside it, has each event once with every field set.
func TestRecordState(t *testing.T) {
	if !*recordState {
		t.Skip("only with -state.record")
	}
	dir, _ := filepath.Abs(fmt.Sprint("../testdata/state/", journal.Format))
	c := newTaskFixture(t)
	if c.Exists(dir + "/journal.jsonl") {
		t.Fatalf("%s is what a release stored, and never changes", dir)
	}
	c.up(`check = [{ name = "tests", run = "true" }]
contract = [{ name = "invites", text = "409 means invite_used." }]
task = [
	{ name = "api", goal = "Add the endpoint.", owns = ["server/"] },
	{ name = "form", goal = "Build the form.", owns = ["web/"], budget = { turns = 20 } },
	{ name = "docs", goal = "Describe invites.", owns = ["docs/"] },
]`)
	for task, dir := range map[string]string{"api": "server/", "form": "web/", "docs": "docs/"} {
		there := c.In(c.Wait(task, fleet.Working).Worktree)
		there.Write(dir+"committed", task+"\n")
		there.Commit("Begin")
		there.Write(dir+"staged", "staged\n")
		there.Git("add", "-A")
		there.Write(dir+"staged", "edited\n")
		there.Write(dir+"untracked", task+"\n")
		c.speak(task, "", "report", "--turns", "3", "--tokens", "5200", "--usd", "0.25")
	}
	c.handOff("api", "## Constraints\n- Invite codes stay case-insensitive.\n")
	c.Wait("api", fleet.Ready)
	c.Must("merge", "api", "--yes")
	c.Must("discard", "docs", "--yes")
	c.Must("down")
	home := homeOf(c.Rig)
	checkpoint := c.Read(home.Path("checkpoint.json"))

	c.Must("resume", "form")
	c.Must("grant", "form", "server/routes.go")
	c.Must("budget", "form", "turns=40")
	c.speak("form", "", "report", "--turns", "2")
	c.speak("form", "", "ask", "Do invites expire?", "--option", "Yes", "--option", "No")
	crashFixture{taskFixture: c}.crash()
	c.Write(home.Path("checkpoint.json"), checkpoint)
	copyState(c.Rig, string(home), dir, strings.NewReplacer(string(home), storedHome, c.Dir, storedRoot, c.Home, "/home"))
	c.Write(dir+"/repository.fast-export", c.Git("fast-export", "--all")+"\n")
}

// stored returns a repository with the state of one format, but no worktrees.
func stored(t *testing.T, dir string) taskFixture {
	dir, _ = filepath.Abs(dir)
	c := newTaskFixture(t)
	if result := c.Exec("sh", "-c", `git fast-import --quiet --force <"$0" && git reset -q --hard`, dir+"/repository.fast-export"); result.Exit != 0 {
		t.Fatal(result)
	}
	c.Must("down") // names the state directory
	home := string(homeOf(c.Rig))
	copyState(c.Rig, dir, home, strings.NewReplacer(storedHome, home, `"`+storedRoot, `"`+c.Dir))
	return c
}

func TestStateOfEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for format := 1; format <= journal.Format; format++ {
		c := stored(t, fmt.Sprint("../testdata/state/", format))
		var tasks []api.Task
		c.JSON(&tasks, "ls")
		var got []string
		for _, task := range tasks {
			got = append(got, fmt.Sprint(task.Name, " ", task.State, " ", turnsOf(task), " ", *task.Usage.USD, " ", task.Granted))
		}
		if want := "[api merged 3 0.25 [] form stopped 5 0.25 [server/routes.go] docs discarded 3 0.25 []]"; fmt.Sprint(got) != want {
			t.Errorf("format %d holds %v, want %s", format, got, want)
		}
		for command, text := range map[string]string{
			"inbox": "Do invites expire?", "constraints": "stay case-insensitive", "show form": "40 turns", "log api": "merged into main",
		} {
			if out := c.Must(strings.Fields(command)...); !strings.Contains(out, text) {
				t.Errorf("format %d: sluice %s lacks %q:\n%s", format, command, text, out)
			}
		}

		c.Must("restore", "docs")
		c.Must("undo", "--yes")
		for task, dir := range map[string]string{"api": "server/", "form": "web/", "docs": "docs/"} {
			there := c.In(c.Show(task).Worktree)
			got := there.Git("show", "HEAD:"+dir+"committed", ":"+dir+"staged") + " " + there.Read(dir+"staged") + there.Read(dir+"untracked")
			if want := task + "\nstaged edited\n" + task + "\n"; got != want {
				t.Errorf("format %d: %s came back as %q, want %q", format, task, got, want)
			}
		}
		c.Must("merge", "form", "--yes")
	}
}

func TestStateFromANewerVersionIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	c := stored(t, "../testdata/state/1")
	path := homeOf(c.Rig).Path("journal.jsonl")
	c.Write(path, c.Read(path)+fmt.Sprintf(`{"v":%d,"event":"teleported"}`+"\n"+`{"v":`, journal.Format+1))
	everything := func() string {
		return c.Exec("sh", "-c", `git for-each-ref; cd "$0" && ls && cat journal.jsonl checkpoint.json`, filepath.Dir(path)).Stdout
	}
	c.Write(homeOf(c.Rig).Lock(), "")
	before := everything()
	for _, command := range []string{"ls", "undo --yes", "new late --yes -- cat"} {
		c.Fails(1, "Upgrade Sluice", strings.Fields(command)...)
	}
	if after := everything(); after != before {
		t.Errorf("the state was\n%s\nand is now\n%s", before, after)
	}
}

// BenchmarkStartUp times a first `sluice ls`, which starts the supervisor: on a
// small journal, on 100,000 more events, and on those with the checkpoint gone.
func BenchmarkStartUp(b *testing.B) {
	after := func(events int) crashFixture {
		w := newCrashFixture(b)
		w.Must("down")
		records, _, err := journal.Open(string(w.home))
		if err != nil {
			b.Fatal(err)
		}
		defer records.Close()
		spent := fleet.Record{At: time.Now(), Task: "api", Event: &fleet.Spent{Usage: fleet.Usage{Turns: 1, Tokens: 5200, USD: 0.03}}}
		for range events {
			if err := records.Append(spent); err != nil {
				b.Fatal(err)
			}
		}
		w.Must("ls")
		w.Must("down")
		return w
	}
	start := func(w crashFixture, events int64, replay bool) time.Duration {
		if replay {
			_ = os.Remove(w.home.Path("checkpoint.json"))
		}
		began := time.Now()
		out := w.Must("ls", "--json")
		took := time.Since(began)
		w.Must("down")
		var tasks []api.Task
		if json.Unmarshal([]byte(out), &tasks) != nil || turnsOf(tasks[0]) != 3+events {
			b.Fatalf("not every event was counted: %s", out)
		}
		return took
	}
	few, some, many := after(0), after(10_000), after(100_000)
	var small, large, replaySome, replayMany time.Duration
	for b.Loop() {
		small += start(few, 0, false)
		large += start(many, 100_000, false)
		replaySome += start(some, 10_000, true)
		replayMany += start(many, 100_000, true)
	}
	b.ReportMetric(0, "ns/op")
	for name, took := range map[string]time.Duration{"small-ms": small, "100k-ms": large, "replay-10k-ms": replaySome, "replay-100k-ms": replayMany} {
		b.ReportMetric(took.Seconds()*1000/float64(b.N), name)
	}
	b.ReportMetric(large.Seconds()/small.Seconds(), "100k/small")
}
