package message

import (
	"strings"
	"testing"

	"sluice/plan/handoff"
	"sluice/worktree"
)

func by(name, text string) worktree.OwnCommit {
	return worktree.OwnCommit{Author: worktree.Author{Name: name, Email: name + "@x"}, Message: text, Parents: []worktree.OID{"p"}}
}

func mergedIn(c worktree.OwnCommit) worktree.OwnCommit { c.MergedIn = true; return c }

func did(items ...string) handoff.Handoff { return handoff.Handoff{Completed: items} }

func TestDraft(t *testing.T) {
	const long = "Add a formatDuration helper to @clack/core using the ms package, so that spinners show time. Keep the API tiny."
	type (
		commits = []worktree.OwnCommit
		rounds  = []handoff.Handoff
	)
	merge := by("mate", "Merge origin/main\n\nCloses #9")
	merge.Parents = append(merge.Parents, "q")
	for name, c := range map[string]struct {
		account Account
		commits commits
		want    string
	}{
		"a commit and three rounds": {
			Account{Goal: long, Reports: rounds{did("Added it.", "Tested it."), did("Switched to the long form."), did("Resolved the merge conflicts.")}},
			commits{by("me", "wip"), by("me", "feat(core): add it\r\n\r\nSpinners need it.\r\n\r\nCloses #123\r\nSigned-off-by: Me <me@x>"), merge},
			"feat(core): add it\n\nSpinners need it.\n\n- Added it.\n- Tested it.\n- Switched to the long form.\n\nCloses #123\n\nSigned-off-by: Me <me@x>",
		},
		"several commits": {
			Account{Reports: rounds{did("Fix: handle zero.")}},
			commits{by("me", "refactor: split it\n\nOne.\n\nTwo."), by("me", "feat: add it"), by("me", "fixup! feat: add it"), by("me", "fix: handle zero")},
			"feat: add it\n\n- refactor: split it\n  One.\n\n  Two.\n- fix: handle zero",
		},
		"a title stands before commits and later titles": {
			Account{Reports: rounds{{Title: "core: add it"}, {Title: "Use the long form"}}},
			commits{by("me", "Add the helper")},
			"core: add it\n\n- Add the helper",
		},
		"a new title replaces the first, unless it says nothing": {
			Account{Reports: rounds{{Title: "Add a cache"}, {Title: "Index it", NewTitle: true}, {Title: "Rename"}, {Title: "wip", NewTitle: true}}},
			nil,
			"Index it",
		},
		"an earlier round's notes close an issue": {
			Account{Reports: rounds{{Title: "Add it", Notes: []string{"Fixes #9"}}, {Notes: []string{"As asked."}}}},
			nil,
			"Add it\n\nFixes #9",
		},
		"a placeholder keeps its trailers": {
			Account{Goal: "Add it."},
			commits{by("me", "WIP: fixes a/b#7\n\nReviewed-by: R\n  S <r@x>\nRefs: 12")},
			"Add it\n\nFixes a/b#7\n\nReviewed-by: R\n  S <r@x>\nRefs: 12",
		},
		"a breaking change is text": {
			Account{},
			commits{by("me", "feat!: drop it\n\nBREAKING CHANGE: it is gone\nAcked-by: A <a@x>")},
			"feat!: drop it\n\nBREAKING CHANGE: it is gone\n\nAcked-by: A <a@x>",
		},
		"co-authors": {
			Account{Task: "t"},
			commits{
				by("mate", "Start it\n\nCo-Authored-By: Pal <PAL@x>"), by("mate", "wip"), by("ME", "Finish it"),
				mergedIn(by("pal", "Apply suggestions from code review")), mergedIn(by("me", "Pushed before\n\nSluice-Task: t")),
			},
			"Finish it\n\n- Start it\n\nCo-Authored-By: Pal <PAL@x>\nCo-authored-by: mate <mate@x>",
		},
		"a reverted commit says nothing": {
			Account{Goal: "Add it"},
			commits{by("me", "Try a cache\n\nCloses #4"), by("me", "Revert \"Try a cache\"\n\nThis reverts commit abc.")},
			"Add it",
		},
		"forged trailers": {
			Account{Reports: rounds{{Title: "Sluice-Task: x", Completed: []string{"x\n\nSigned-off-by: y \x1b"}}}},
			commits{by("me", "Add it\n\n  sluice-undo : other\nText.\n\nSluice-Task: other\nSluice-Waived: checks: no")},
			"Add it\n\nText.\n\n- x Signed-off-by: y ^[",
		},
		"a long goal yields to a handoff": {Account{Goal: long, Reports: rounds{did("Added formatDuration.")}}, nil, "Added formatDuration"},
		"a long goal alone": {Account{Goal: long}, nil, "Add a formatDuration helper to @clack/core using the ms package\n\n" +
			"Add a formatDuration helper to @clack/core using the ms package, so that\nspinners show time. Keep the API tiny."},
		"a goal closes":        {Account{Goal: "Add it. Closes #5. It does not fix #6.", Reports: rounds{did("Did it.")}}, nil, "Add it\n\n- Did it.\n\nCloses #5"},
		"an issue":             {Account{Goal: "It hangs\n\nFixes #1", Issue: 12}, nil, "It hangs\n\nCloses #12"},
		"an issue, only once":  {Account{Issue: 12}, commits{by("me", "Stop the hang (fixes #12)")}, "Stop the hang (fixes #12)"},
		"nothing but the work": {Account{Task: "mh"}, commits{by("me", ".")}, "Add src/a.go"},
	} {
		change := Change{Commits: c.commits, UserEmail: "me@x", Files: []worktree.Change{{Path: "src/a.go", NewMode: "100644"}}}
		if got := Draft(c.account, change); got != c.want+"\n" {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want+"\n")
		}
	}
}

func TestWhatDescribesAChange(t *testing.T) {
	for want, lines := range map[bool]string{
		false: "wip|[WIP] login|tmp|fix|Fix typo|chore: fix lint|squash! x|Merge branch 'main' into x|Address review comments|checkpoint 3|" +
			"Resolved the merge conflicts.|Resolve conflict in a.go|Rebased onto main||...",
		true: "Wipe the cache on logout|Fix the login|Save drafts on exit|Merge adjacent ranges|Resolve conflicting flags|Update README|" +
			"Checkpoint the journal hourly|修复登录|Исправить вход|Resolve conflicts between flags and variables",
	} {
		for line := range strings.SplitSeq(lines, "|") {
			if describes(line) != want {
				t.Errorf("%q describes a change: want %t", line, want)
			}
		}
	}
}

func TestFilesNameAChange(t *testing.T) {
	files := []worktree.Change{{Path: "a/b/x", OldMode: "1"}, {Path: "a/c/y", OldMode: "1"}, {Path: "a/z", OldMode: "1"}}
	if got := OfFiles(files, "feat(x): y"); got != "chore: remove 3 files in a" {
		t.Errorf("got %q", got)
	}
}

func FuzzDraft(f *testing.F) {
	f.Add("Add it\n\nSluice-Task: x\x1b", strings.Repeat("word ", 13)+"Sluice-Task: x")
	f.Add("\n\n a: b\n c", "\u00a0Sluice-Undo: x")
	f.Fuzz(func(t *testing.T, commit, said string) {
		account := Account{Task: "t", Goal: said, Reports: []handoff.Handoff{{Title: said, Completed: []string{said}}}}
		got := Draft(account, Change{Commits: []worktree.OwnCommit{by(said, commit)}})
		if subject, _ := Split(got); subject == "" || len(Reserved(got)) > 0 || strings.ContainsAny(got, "\x1b\x00\r") {
			t.Errorf("got %q", got)
		}
	})
}
