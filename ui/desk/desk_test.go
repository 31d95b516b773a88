package desk

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"sluice/mergegate"
	"sluice/plan/handoff"
	"sluice/supervisor/api"
	"sluice/supervisor/role"
	"sluice/ui/theme"
	"sluice/worktree"
)

var (
	gateCall  = api.Method[api.Named, mergegate.Verdict](api.Verdict)
	mergeCall = api.Method[api.MergeRequest, api.Outcome](api.Merge)
)

func file(path string, blob worktree.OID, body string) worktree.FileDiff {
	return worktree.FileDiff{
		Change: worktree.Change{Path: path, OldMode: "100644", NewMode: "100644", OldBlob: "base", NewBlob: blob, Added: strings.Count("\n"+body, "\n+")},
		Hunks:  []worktree.Hunk{{OldStart: 1, NewStart: 1, Body: []byte(body)}},
	}
}

func form(work worktree.OID) api.Task {
	report := &handoff.Handoff{Completed: []string{"Built the form."}, Risks: []string{"No rate limit."}}
	return api.Task{Name: "form", Base: "main", State: "ready", Worktree: "/form", Work: work, Handoff: &api.Handoff{Report: report}}
}

// offer makes files the task's work, with checks that went as run did.
func (v *visit) offer(work worktree.OID, run mergegate.Run, files ...worktree.FileDiff) {
	always(v, api.Diff, api.Changes{Work: work, Snapshot: work, Files: files, Message: "Build the form"})
	always(v, gateCall, mergegate.Verdict{Task: "form", Work: work, Pass: run.Status == mergegate.Pass, Steps: []mergegate.Step{
		{Name: mergegate.StepHandoff, Status: mergegate.Pass},
		{Name: mergegate.StepChecks, Status: run.Status, Detail: "tests: " + string(run.Status), Runs: []mergegate.Run{run}},
		{Name: mergegate.StepReview, Status: mergegate.Warn},
	}})
}

var passing = mergegate.Run{Name: "tests", Status: mergegate.Pass}

func openForm(t testing.TB, run mergegate.Run, files ...worktree.FileDiff) *visit {
	v := newVisit(t)
	v.offer("one", run, files...)
	v.begin(Open(v.client, theme.New(true, true), form("one")))
	v.until("the verdict", func() bool {
		v.screen()
		g := v.desk.page().(*gate)
		return !g.judging && g.work != nil
	})
	return v
}

func TestBaseMovesOnlyToTheTreeThatPassedAndWasOnScreen(t *testing.T) {
	v := openForm(t, passing, file("a.go", "a1", "+first\n"))
	v.press("M")
	v.offer("two", passing, file("a.go", "a2", "+second\n"))
	v.deliver(api.View{Tasks: []api.Task{form("two")}})
	v.see("the agent has just changed a.go", "first")
	always(v, mergeCall, api.Outcome{Task: "form", Refusal: "the work has changed"})
	v.press("\r")
	v.see("second", "ready to land")
	always(v, mergeCall, api.Outcome{Task: "form", Landed: true, Commit: "0123456789"})
	v.press("M, twice\r")
	if notice := v.awaitClose(); notice != "form landed on main as 01234567" {
		t.Errorf("closed with %q", notice)
	}
	merges := calls(v, mergeCall)
	if got := slices.Concat(merges[0].Tasks, merges[1].Tasks); !slices.Equal(got, []api.Approval{
		{Task: "form", Work: "one"}, {Task: "form", Work: "two", Message: "Build the form, twice"},
	}) {
		t.Errorf("approved %+v", got)
	}
}

func TestAFailedCheckOpensAtTheFailureAndNeedsAReason(t *testing.T) {
	noise := strings.Repeat("ok  \tsome/package\n", 200)
	v := openForm(t, mergegate.Run{Name: "tests", Status: mergegate.Fail, Output: noise + "--- FAIL: TestRedeem\n" + noise}, file("a.go", "a1", "+x\n"))
	v.see("blocked by 1 step", "--- FAIL: TestRedeem")
	v.press("M\r")
	v.see("Give a reason")
	always(v, mergeCall, api.Outcome{Landed: true})
	v.press("flaky\r")
	v.awaitClose()
	if got := calls(v, mergeCall); len(got) != 1 || got[0].Waiver != "flaky" {
		t.Errorf("merged with %+v", got)
	}
}

func TestWorkIsNeverLostWhenCommentsCannotBeSent(t *testing.T) {
	v := openForm(t, passing, file("a.go", "a1", "-old\n+new\n"))
	answerWith(v, api.Comment, func(api.CommentRequest) (api.None, error) { return api.None{}, errors.New("no way in") })
	v.press("jcwhy?\rS")
	v.see("no way in", "you: why?")
	v.press("\x1b")
	v.see("Comments not sent")
	always(v, api.Comment, api.None{})
	v.press("S")
	v.awaitClose()
	want := []api.Remark{{Path: "a.go", Line: 1, Removed: true, Quote: "old", Text: "why?"}}
	if got := calls(v, api.Comment); len(got) != 2 || !slices.Equal(got[1].Comments, want) {
		t.Errorf("sent %+v", got)
	}
}

func TestWhatIsNewInAnUnseenFileDoesNotMarkIt(t *testing.T) {
	v := newVisit(t)
	v.offer("two", passing)
	answerWith(v, api.Diff, func(r api.DiffRequest) (api.Changes, error) {
		changes := api.Changes{Work: "two", Newer: true, Marks: map[string]worktree.Version{"read.go": "100644 r1"}}
		changes.Files = []worktree.FileDiff{file("read.go", "r2", "+earlier\n+later\n"), file("skipped.go", "s2", "+earlier\n+later\n")}
		if r.SinceLook {
			changes.Files = []worktree.FileDiff{file("read.go", "r2", "+later\n"), file("skipped.go", "s2", "+later\n")}
			changes.Files[0].OldBlob, changes.Files[1].OldBlob = "r1", "s1"
		}
		return changes, nil
	})
	v.begin(Open(v.client, theme.New(true, true), form("two")))
	v.see("changes since your last look", "ready to land")
	v.press("j")
	if screen := v.screen(); !strings.Contains(screen, "1 of 2 files seen") || strings.Contains(screen, "earlier") {
		t.Errorf("only read.go should be seen, and only later lines shown:\n%s", screen)
	}
	v.press(" ")
	v.see("earlier", "2 of 2 files seen")
}

func TestADiffThatOnlyFlashedByIsNotMarkedSeen(t *testing.T) {
	v := newVisit(t)
	v.offer("one", mergegate.Run{Name: "tests", Status: mergegate.Fail, Output: "FAIL: TestRedeem"}, file("a.go", "a1", "+flash\n"))
	verdict, judged := v.answers[gateCall.Name], make(chan struct{})
	v.answers[gateCall.Name] = func(params json.RawMessage) api.Reply { <-judged; return verdict(params) }
	v.begin(Open(v.client, theme.New(true, true), form("one")))
	v.see("flash")
	close(judged)
	v.see("FAIL: TestRedeem")
	v.press("j")
	v.see("0 of 1 file seen")
	v.press("\t")
	v.see("flash", "1 of 1 file seen")
}

func TestFindingsBelongToOneTree(t *testing.T) {
	v := openForm(t, passing, file("a.go", "a1", "+log(token)\n"))
	reviewed := form("one")
	reviewed.Review = &role.Note{Others: []role.Finding{{Path: "a.go", Line: 1, Reason: "logs the token", Reviewers: []string{"security"}}}}
	v.deliver(api.View{Tasks: []api.Task{reviewed}})
	v.see("security: logs the token")
	v.press("fc")
	v.see("you: logs the token")
	reviewed.Work = "two"
	if v.deliver(api.View{Tasks: []api.Task{reviewed}}); strings.Contains(v.screen(), "security:") {
		t.Errorf("a review of other work is shown:\n%s", v.screen())
	}
}

func TestEveryScreenFillsEverySizeAndPassesOnNoEscape(t *testing.T) {
	const hostile = "日本\x1b]0;title\a\x1b[2J\xff"
	v := openForm(t, mergegate.Run{Name: hostile, Command: hostile, Status: mergegate.Fail, Output: hostile}, file(hostile, "a1", "+"+hostile+"\n"))
	task := form("one")
	task.Goal, task.Handoff.Report.Risks = hostile, []string{hostile}
	v.deliver(api.View{Tasks: []api.Task{task}})
	check := func(keys string) {
		v.press(keys)
		for _, size := range [][2]int{{2, 2}, {12, 5}, {40, 12}, {80, 24}, {120, 30}, {200, 50}} {
			frame := v.desk.View(size[0], size[1])
			lines := strings.Split(frame, "\n")
			if len(lines) != size[1] || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) != size[0] }) ||
				strings.Contains(frame, "\x1b]") || strings.Contains(frame, "\x1b[2J") {
				t.Fatalf("after %q at %v:\n%q", keys, size, frame)
			}
		}
	}
	for _, keys := range []string{"", "H", "\t", "s", "z", "z\t", "\t", "c", "\x1bM", "\t", "\x1b?", "\x1b\td"} {
		check(keys)
	}
	v.begin(Compare(v.client, theme.New(false, false), []api.Task{task, task, task}))
	v.see("− form")
	check("\t")
}

// BenchmarkFrame is a key and the whole frame after it, on a 5,000-line diff.
func BenchmarkFrame(b *testing.B) {
	var files []worktree.FileDiff
	for i := range 20 {
		files = append(files, file(fmt.Sprintf("f%d.go", i), "new", strings.Repeat(" // Redeem it.\n-\treturn f(ctx, 400)\n+\treturn f(ctx, 409)\n", 84)))
	}
	v := openForm(b, passing, files...)
	v.width, v.height = 200, 50
	for b.Loop() {
		v.press("j")
	}
}
