package handoff

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sluice/ownership"
)

const clean = `Status: pass
## Completed
- Added the redeem endpoint.
- Review: kept as an entry.
## Files
- server/__init__.py
- web/a b.ts
## Decisions
- naming=snake_case
## Constraints
- Invite codes stay case-insensitive.
## Next
## Open questions
- Which schema?
## Risks
- None.
`

var parsed = Handoff{
	Status: Pass, Completed: []string{"Added the redeem endpoint.", "Review: kept as an entry."}, Files: []string{"server/__init__.py", "web/a b.ts"},
	Decisions:   []Decision{{Key: "naming", Value: "snake_case", Text: "naming=snake_case"}},
	Constraints: []string{"Invite codes stay case-insensitive."}, Blockers: []string{"Which schema?"},
}

func TestEveryStyleReadsTheSame(t *testing.T) {
	sub := func(pattern, with string) string {
		return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(clean, with)
	}
	head, tail, _ := strings.Cut(clean, "## Files")
	for name, text := range map[string]string{
		"clean": clean, "canonical": parsed.Markdown(), "CRLF": sub("\n", "\r\n"), "no-break spaces": sub(" ", "\u00a0"), "BOM": "\ufeff" + clean, "blank lines": sub("\n", "\n\n"),
		"level 1": sub("^##", "#"), "level 4": sub("^##", "####"), "underlined": sub("^## (.*)", "\n$1\n---"), "no space": sub("^## ", "##"),
		"case":  strings.NewReplacer("Status: pass", "STATUS: Pass", "Completed", "COMPLETED", "Files", "files").Replace(clean),
		"order": "## Files" + tail + head, "stars": sub("^-", "*"), "numbers": sub("^-", "1."), "dots": sub("^-", "•"), "boxes": sub("^-", "- [x]"),
		"bold": sub("^## (.*)", "**$1**"), "bold colon": sub("^## (.*)", "**$1:**"), "labels": sub("^## (.*)", "$1:"), "remarks": sub("^(## .*)", "$1 (see: below)"),
		"bold status": sub("^Status:", "**Status:**"), "bold word": sub("^Status: pass", "- **Status**: **pass** ✅"), "status heading": sub("^Status: ", "## Status\n"),
		"hint": sub("pass$", "pass   (pass | blocked | fail)"), "title": "# Handoff\n" + clean, "wrapped": sub("the redeem ", "the\n  redeem "),
		"fence": "```markdown\n" + clean + "```", "prose": "Here it is:\n\n~~~\n" + clean + "~~~\nDone.", "indented": sub("^", "    "),
		"quoted": sub("^", "> "), "tags": "<handoff>\n" + clean + "</handoff>", "ticks": sub("^- (.*/.*)", "- `$1` — uses `x/y`"),
		"file remarks": sub("^- (.*/.*)", "- **$1** (new)"), "one line": sub("py\n- ", "py, "), "compact": sub("^## Decisions\n- ", "DECISION:"),
		"a table":       strings.Replace(sub("^- (.*/.*)", "| $1 | edited |"), "Files\n", "Files\n| File | Change |\n|:--|---|\n", 1),
		"git's letters": sub("^- (.*/.*)", "- M  $1"), "groups": sub("^- (.*/.*)", "- **New files:**\n  - $1"), "a lead-in": sub("^## Files", "## Files\nThese:"),
		"nested remarks": sub("^- (.*/.*)", "- $1\n  - added tests"), "wrapped remarks": sub("^- (.*/.*)", "- $1 — the\n  handler"),
		"typos": strings.NewReplacer("Completed", "Complted", "Constraints", "Constrains").Replace(clean), "no risks": sub("None.", "None at this time."),
		"longer headings": sub("^(## [CDR].*)", "$1 in this task"),
	} {
		got, problems := Parse(text, 30)
		if !reflect.DeepEqual(got, parsed) || problems != nil || !IsHandoff(text) {
			t.Errorf("%s: got %+v, problems %q", name, got, problems)
		}
	}
}

func TestCompactLinesAreReadAnywhere(t *testing.T) {
	got, problems := Parse("Status: blocked\nCompleted: half. DECISION:Naming=snake_case REASON:convention\n"+
		"```\nCONSTRAINT:no_camelCase SCOPE:all_identifiers\n```\n- `OPEN:schema BLOCKER:auth_spec`\nNext: \x1b[2Jrest", 300)
	want := Handoff{
		Status: Blocked, Completed: []string{"half."}, Next: []string{"^[[2Jrest"},
		Decisions:   []Decision{{"naming", "snake_case", "convention", "Naming=snake_case (reason: convention)"}},
		Constraints: []string{"no_camelCase (scope: all_identifiers)"}, Blockers: []string{"schema (blocker: auth_spec)"},
	}
	if !reflect.DeepEqual(got, want) || problems != nil {
		t.Errorf("got %+v, problems %q", got, problems)
	}
	if d := got.Decisions[0]; !d.Contradicts(Decision{Key: "naming", Value: "camel"}) || d.Contradicts(parsed.Decisions[0]) || (Decision{}).Contradicts(Decision{Value: "x"}) {
		t.Error("only one key with two values is a contradiction")
	}
}

func TestADecisionsValueEndsWhereItsExplanationBegins(t *testing.T) {
	for entry, want := range map[string]string{
		"naming=snake_case, as elsewhere in this API.": "snake_case",
		"`naming=snake_case` throughout":               "snake_case",
		"**naming** = `snake_case` for JSON fields":    "snake_case",
		"naming=snake_case. The API has it already.":   "snake_case",
		"naming=snake_case; see the style guide":       "snake_case",
		"naming=close to the spec":                     "close to the spec",
		"naming=v1.2, short and long":                  "v1.2, short and long",
	} {
		h, _ := Parse("## Decisions\n- "+entry, 300)
		if d := h.Decisions[0]; d.Key != "naming" || d.Value != want || d.Text != entry {
			t.Errorf("%s: got %+v", entry, d)
		}
	}
}

func TestOnlyAHeadingThatEndsAPartIsReadByItsFirstWord(t *testing.T) {
	got, _ := Parse("## Completed\n### Review page\n- Built.\n## Files I read\n- a.go", 300)
	if want := (Handoff{Completed: []string{"Built."}, Notes: []string{"a.go"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestProblemsSayExactlyWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"## Completed\n- x":                               "Status is missing",
		"Status: pass":                                    "Completed is missing",
		"Status: pass\n## Completed":                      "Completed is empty",
		"Status: great\n## Completed\n- x":                `not "great"`,
		"Status: pass | blocked | fail\nCompleted: x":     "Status must be",
		clean + "\nStatus: fail":                          "both pass and fail",
		clean + "## Notes\n" + strings.Repeat("a ", 76):   "76 words, past the limit of 75",
		clean + "## Summary\n" + strings.Repeat("a ", 76): `such as "Summary"`,
		clean + strings.Repeat("a ", 300):                 "limit of 300 words",
		clean + strings.Repeat("a ", 100_000):             "limit of 300 words",
		clean + strings.Repeat(">", 100_000):              "limit of 64 KB",
		clean + strings.Repeat("a ", MaxSize):             "limit of 1 MB",
	} {
		if _, problems := Parse(text, 300); len(problems) != 1 || !strings.Contains(problems[0], want) {
			t.Errorf("%.50q: got %q, want %q", text, problems, want)
		}
	}
	for _, text := range []string{"Done. Anything else?", "The status: 200 is returned.", "Completed.", "Status: 404", "## Notes\n- x"} {
		if IsHandoff(text) {
			t.Errorf("%q looks like a handoff", text)
		}
	}
}

func TestVerifyHoldsClaimsAgainstTheWork(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "made.md"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	facts := Facts{
		Worktree: dir, Dir: "s", Changed: []string{"made.md", "s/a.go", "s/my (1).txt", "web/x"}, Expects: []string{"made.md", "*.md", "s/a.go"},
		Judge: ownership.Rules{Map: ownership.Map{Owns: []string{"s/", "*.md"}}}.Compile(),
	}
	h := Handoff{Status: Pass, Files: []string{"./made.md", dir + "/s/a.go:12", "a.go", "s/", "s/*.go", "s/my", "s/a.go for the handler", "s/never.go", "x", "made.md and lie.md"}}
	got := strings.Join(Verify(h, facts), "\n")
	for _, want := range []string{"did not change: s/never.go, x, made.md and lie.md.", "does not exist: s/a.go.", "kept: web/x is outside your owned paths."} {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in\n%s", want, got)
		}
	}
}

func TestReadFileRefusesLinksPipesAndHugeFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{os.WriteFile("limit of 1 MB", make([]byte, MaxSize+1), 0o644), os.Symlink("/etc/passwd", "link"), syscall.Mkfifo("pipe", 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"limit of 1 MB", "link", "pipe"} {
		if _, err := ReadFile(name); err == nil || strings.Count(err.Error(), name) != 2 {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestATitleIsOneLineInAnyForm(t *testing.T) {
	const rest = "## Completed\n- Title: made it bold\n"
	for _, text := range []string{
		"Status: pass\nTitle: feat(core): add it\n" + rest,
		"**Title:** `feat(core): add it`\r\nStatus: pass\r\n" + rest,
		"Status: pass\n" + rest + "## Commit title\nfeat(core): add it\n",
		"Status: pass\n" + rest + "\nTitle: \"feat(core): add it\"\n",
		"Status: pass\nTitle: feat(core): add it\nSome remark.\nCompleted:\n- Title: made it bold\n",
	} {
		h, problems := Parse(text, 300)
		if problems != nil || h.Title != "feat(core): add it" || !reflect.DeepEqual(h.Completed, []string{"Title: made it bold"}) {
			t.Errorf("%q gives %+v %q", text, h, problems)
		}
	}
}

func TestANewTitleReplacesTheFirst(t *testing.T) {
	for _, lines := range []string{"New title: B\n", "Title: A\r\n**New Title:** B\r\n", "## New title\nB\n", "New title: B\nTitle: A\n"} {
		second, problems := Parse("Status: pass\n"+lines+"## Completed\n- New title: on the page\n", 300)
		if got := Combine([]Handoff{{Title: "A"}, second, {Title: "C"}}); problems != nil || got.Title != "B" || len(got.Completed) != 1 {
			t.Errorf("%q gives %+v %q", lines, got, problems)
		}
	}
}

func TestRoundsAddUp(t *testing.T) {
	first, _ := Parse("Status: blocked\nTitle: A\n## Completed\n- a\n## Risks\n- r\n## Blockers\n- q\n## Decisions\n- k=1\n- j=1", 300)
	last, _ := Parse("Status: pass\nTitle: B\n## Completed\n- a\n- b\n## Decisions\n- k=2", 300)
	whole := Combine([]Handoff{first, last})
	if got, want := whole.Markdown(), "Status: pass\nTitle: A\n\n## Completed\n- a\n- b\n\n## Decisions\n- j=1\n- k=2\n\n## Risks\n- r\n"; got != want {
		t.Errorf("got %q", got)
	}
	if got, want := whole.Beyond(last).Markdown(), "Status: pass\n\n## Decisions\n- j=1\n\n## Risks\n- r\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("```\n**Status:** fail\nCompleted: a\nb\n- `DECISION:a=b REASON:c`\n```")
	f.Fuzz(func(t *testing.T, text string) {
		h, problems := Parse(text, 300)
		if problems == nil && (h.Status == "" || !IsHandoff(text)) {
			t.Errorf("accepted %+v", h)
		}
		if out := h.Markdown() + strings.Join(problems, ""); strings.ContainsAny(out, "\x1b\x00\r\u009b") {
			t.Errorf("controls in %q", out)
		}
	})
}
