package diffview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"sluice/worktree"
)

var dark = Colors{Dark: true, Profile: colorprofile.TrueColor}

func edited(path string, start int, body string) worktree.FileDiff {
	return worktree.FileDiff{
		Change: worktree.Change{Path: path, OldMode: "100644", NewMode: "100644", OldBlob: "old", NewBlob: worktree.OID(path)},
		Hunks:  []worktree.Hunk{{OldStart: start, NewStart: start, Body: []byte(body)}},
	}
}

func open(files ...worktree.FileDiff) *View {
	v := New(dark)
	v.SetFiles(files, func(worktree.FileDiff) bool { return false })
	return v
}

// screen is the view as plain text, with each run of spaces made one.
func screen(v *View, width, height int) string {
	var lines []string
	for _, line := range v.Render(width, height) {
		lines = append(lines, strings.Join(strings.Fields(ansi.Strip(line)), " "))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func wantScreen(t *testing.T, v *View, want string) {
	t.Helper()
	if got := screen(v, 70, 12); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestLayouts(t *testing.T) {
	v := open(edited("a.go", 41, " res := redeem(code)\n-if res == 400 {\n+log(res)\n+if res == 409 {\n }\n"))
	wantScreen(t, v, "▌▾ a.go\n⋯ 40 unchanged lines\n41 41 res := redeem(code)\n42 - if res == 400 {\n"+
		"42 + log(res)\n43 + if res == 409 {\n43 44 }")
	v.SetSplit(true)
	wantScreen(t, v, "▌▾ a.go\n⋯ 40 unchanged lines\n41 res := redeem(code) │ 41 res := redeem(code)\n"+
		"│ 42 + log(res)\n42 - if res == 400 { │ 43 + if res == 409 {\n43 } │ 44 }")
}

// picked returns the runs of a line whose attr passes a test.
func picked(v *View, row int, test func(attr) bool) []string {
	k := v.rows[row].left.highlighted(v.rows[row].file, 0)
	text := []byte(k.text)
	for i, s := range k.attrs {
		if !test(s) {
			text[i] = 0
		}
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

func TestWordHighlights(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"return CreateUser(ctx, id)", "return UpdateUser(ctx, id)", "UpdateUser"},
		{"name = \"caf\xe9 au lait\"", "name = \"caf\xe8 au lait\"", "xe8"},
		{"the same line of text", "the same line of text\r", "^M"},
		{"nothing at all in common", "wholly different words()", ""},
	} {
		v := open(edited("a.txt", 1, "-"+c.old+"\n+"+c.new+"\n"))
		if got := strings.Join(picked(v, 2, func(s attr) bool { return s&attrEdit != 0 }), "|"); got != c.want {
			t.Errorf("%q to %q: highlighted %q, want %q", c.old, c.new, got, c.want)
		}
	}
}

func TestSyntax(t *testing.T) {
	for _, c := range []struct {
		path, above, text string
		attr              attr
		want              string
	}{
		{"a.go", "", `func f() string { return "if" } // for`, attrKeyword, "func|return"},
		{"a.go", "", "s := `a\\` + b", attrString, "`a\\`"},
		{"a.go", "/* open", "still */ var x", attrComment, "still */"},
		{"a.py", `x = """doc`, `if""" if y else 1`, attrKeyword, "if|else"},
		{"a.rs", "", `fn f<'a>(x: &'a str) -> char { 'x' }`, attrString, "'x'"},
		{"A.SQL", "", "SELECT a FROM b", attrKeyword, "SELECT|FROM"},
		{"x/Makefile", "", "all: $(OUT) # go", attrComment, "# go"},
		{"a.json", "", `{"key": "日本"}`, attrString, `"日本"`},
		{"a.unknown", "", "if x", attrKeyword, ""},
	} {
		v := open(edited(c.path, 1, "+"+c.above+"\n+"+c.text+"\n"))
		if got := strings.Join(picked(v, 2, func(s attr) bool { return s == c.attr }), "|"); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.path, c.text, got, c.want)
		}
	}
}

func TestEveryLanguageCompiles(t *testing.T) {
	for name, s := range syntaxes() {
		if _, err := s.lexer.Tokenise(nil, "x"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestChangesWithNoLinesAreSaidPlainly(t *testing.T) {
	change := func(oldMode, newMode string, newBlob worktree.OID) worktree.Change {
		return worktree.Change{Path: "p", OldMode: oldMode, NewMode: newMode, OldBlob: "a", NewBlob: newBlob}
	}
	binary := change("100644", "100644", "b")
	binary.Binary = true
	link := []worktree.Hunk{{NewStart: 1, Body: []byte("+../secret\n\\ No newline at end of file\n")}}
	for want, diff := range map[string]worktree.FileDiff{
		"renamed from old^[name · same content": {Change: change("100644", "100644", "a"), RenamedFrom: "old\x1bname"},
		"made executable":                       {Change: change("100644", "100755", "a")},
		"no longer executable":                  {Change: change("100755", "100644", "a")},
		"binary, not shown":                     {Change: binary},
		"new symlink · points to ../secret":     {Change: change("", "120000", "b"), Hunks: link},
		"file replaced by symlink":              {Change: change("100644", "120000", "b")},
		"new file · empty":                      {Change: change("", "100644", "b")},
		"deleted file":                          {Change: change("100644", "", "")},
		"submodule changed":                     {Change: change("160000", "160000", "b")},
	} {
		if got := screen(open(diff), 80, 5); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestMoreContext(t *testing.T) {
	var source strings.Builder
	for i := 1; i <= 60; i++ {
		fmt.Fprintf(&source, "line%d\n", i)
	}
	diff := edited("a", 30, "+line30\n")
	diff.Hunks[0].OldStart = 30
	v := open(diff)
	v.NextHunk(1)
	if blob := v.Expand(); blob != "a" {
		t.Fatalf("asked for blob %q", blob)
	}
	v.Supply("a", []byte(source.String()))
	v.Expand()
	got := screen(v, 60, 50)
	for _, want := range []string{
		"⋯ 9 unchanged lines\n10 10 line10", "▌ 30 + line30\n30 31 line31", "49 50 line50\n⋯ 10 unchanged lines",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestSearchReachesFoldedFilesAndTheEndOfALongLine(t *testing.T) {
	lock := edited("go.sum", 1, "+one\n+Needle\n")
	lock.Generated = true
	v := open(lock, edited("min.js", 1, "+"+strings.Repeat("x", 5<<20)+" needle2\n"))
	if got := screen(v, 80, 24); strings.Contains(got, "Needle") || !strings.Contains(got, "more bytes") {
		t.Fatalf("the lock file should be folded and the long line cut:\n%s", got)
	}
	if !v.Search("needle") || v.Spot().Place != (Place{Path: "go.sum", Line: 2}) {
		t.Errorf("first match at %+v", v.Spot().Place)
	}
	if !v.NextMatch(1) || !strings.Contains(screen(v, 80, 24), "needle2") {
		t.Errorf("second match not shown:\n%s", screen(v, 80, 24))
	}
	if v.Search("NEEDLE") {
		t.Error("capitals should make the search exact")
	}
}

func TestNotesSitAtTheirLines(t *testing.T) {
	v := open(edited("a", 1, "-gone\n+come\n last\n"))
	v.SetNotes([]Note{
		{Place: Place{Path: "a", Line: 1, Old: true}, Author: "you", Text: "why?"},
		{Place: Place{Path: "a", Line: 90}, Kind: Finding, Author: "security", Text: "far away"},
	})
	wantScreen(t, v, "▌▾ a\n┃ ! security, at line 90: far away\n1 - gone\n┃ ✎ you: why?\n1 + come\n2 2 last")
	if v.NextNote(); v.Spot().Note == nil || v.Spot().Line != 90 {
		t.Errorf("the cursor is on %+v", v.Spot())
	}
}

func TestPagingShowsEveryLineAndOnlyThenIsTheFileRead(t *testing.T) {
	var body strings.Builder
	for i := range 60 {
		fmt.Fprintf(&body, "+%s\n", strings.Repeat("word ", i))
	}
	v := open(edited("a", 1, body.String()))
	v.Render(50, 14)
	v.Read()
	v.Move(1000)
	if v.Render(50, 14); len(v.Read()) != 0 {
		t.Fatal("a jump to the end counted as reading the file")
	}
	v.Move(-1000)
	for v.Render(50, 14); !v.AtEnd(); v.Render(50, 14) {
		v.Read()
		v.Page(1)
	}
	if len(v.Read()) != 1 {
		t.Errorf("%d lines were never shown", v.files[0].unread)
	}
}

func TestTheCursorKeepsItsLineWhenTheDiffChanges(t *testing.T) {
	v := open(edited("b", 1, "+1\n+2\n+3\n"))
	v.Move(2)
	v.SetFiles([]worktree.FileDiff{edited("a", 1, "+x\n"), edited("b", 1, "+1\n+2\n+3\n")}, func(worktree.FileDiff) bool { return true })
	if spot := v.Spot(); spot.Place != (Place{Path: "b", Line: 2}) {
		t.Errorf("the cursor is on %+v", spot)
	}
}

func TestAnyTextFillsTheViewExactlyAndHoldsNoControls(t *testing.T) {
	sgr := regexp.MustCompile("\x1b\\[[0-9;]*m")
	pieces := rapid.SampledFrom([]string{
		"a", "if ", "\t", "\r", "\x1b[2J", "\x1b]0;x\a", "\xff", "\x9b",
		"日本", "👩‍💻", "e\u0301", "\u202e", "\u200b", "/*", "`", `"`, strings.Repeat("wide語", 400),
	})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		var files []worktree.FileDiff
		for i := range rapid.IntRange(0, 2).Draw(t, "files") {
			var body string
			for range rapid.IntRange(0, 6).Draw(t, "lines") {
				body += rapid.SampledFrom([]string{" ", "+", "-", `\`}).Draw(t, "sign") + text.Draw(t, "text") + "\n"
			}
			files = append(files, edited(fmt.Sprint(text.Draw(t, "name"), i, ".go"), 5, body))
			files[i].Hunks[0].Heading, files[i].Generated = text.Draw(t, "heading"), rapid.Bool().Draw(t, "generated")
		}
		v := open(files...)
		if len(files) > 0 {
			v.SetNotes([]Note{{Place: Place{Path: files[0].Path, Line: 5}, Text: text.Draw(t, "note")}})
		}
		moves := []func(int){
			v.Move, v.Scroll, v.Page, v.Pan, v.NextFile, v.NextHunk, v.Click,
			func(n int) { v.SetSplit(n > 0) }, func(int) { v.ToggleFold() }, func(int) { v.Search("a") },
			func(n int) { v.NextMatch(n) }, func(int) { v.NearestLine() }, func(int) { v.Supply(v.Expand(), []byte("a\nb\nc\nd\ne\n")) },
		}
		for range 5 {
			moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")](rapid.SampledFrom([]int{1, -1}).Draw(t, "way"))
			width, height := rapid.IntRange(0, 120).Draw(t, "width"), rapid.IntRange(0, 20).Draw(t, "height")
			lines := v.Render(width, height)
			if len(lines) != height || slices.ContainsFunc(lines, func(line string) bool {
				bare := sgr.ReplaceAllString(line, "")
				return ansi.StringWidth(line) != width || !utf8.ValidString(bare) || strings.ContainsFunc(bare, unicode.IsControl)
			}) {
				t.Fatalf("at %dx%d: %q", width, height, lines)
			}
		}
	})
}

// large is a diff of Go code with that many lines, a third of them replaced.
func large(lines int) (files []worktree.FileDiff) {
	for f := range lines / 250 {
		var body strings.Builder
		for i := range 50 {
			fmt.Fprintf(&body, " \t// Step %d checks the invite.\n \tif err := store.Redeem(ctx, code%[1]d); err != nil {\n", i)
			fmt.Fprintf(&body, "-\t\treturn fmt.Errorf(\"redeem %d: %%v\", err)\n"+
				"+\t\treturn fmt.Errorf(\"redeem invite %[1]d: %%w\", err)\n \t}\n", i)
		}
		files = append(files, edited(fmt.Sprintf("server/file%d.go", f), 1, body.String()))
	}
	return files
}

func BenchmarkDiff(b *testing.B) {
	long := strings.Repeat("f(x,1);", 5<<20/7)
	for _, c := range []struct {
		name  string
		files []worktree.FileDiff
	}{
		{"5000", large(5000)},
		{"100000", large(100_000)},
		{"5MBLine", []worktree.FileDiff{edited("min.js", 1, "-"+long+"\n+g"+long+"\n")}},
	} {
		b.Run("Open/"+c.name, func(b *testing.B) {
			for b.Loop() {
				open(c.files...).Render(200, 50)
			}
		})
		for name, step := range map[string]func(*View){"Line": func(v *View) { v.Scroll(1) }, "Page": func(v *View) { v.Page(1) }} {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				v := open(c.files...)
				for b.Loop() {
					if v.AtEnd() && len(c.files) > 1 {
						v = open(c.files...)
					}
					step(v)
					v.Render(200, 50)
				}
			})
		}
	}
}
