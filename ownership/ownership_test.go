package ownership

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern string
		yes, no []string
	}{
		{"web", []string{"web", "web/a/b.tsx"}, []string{"server/web/h.go", "webby"}},
		{"web/", []string{"web/a/b.tsx"}, []string{"server/web/h.go"}},
		{"web/*", []string{"web/a", "web/a/b.tsx"}, []string{"server/web/h.go"}},
		{"./web/**", []string{"web/a/b.tsx"}, []string{"webs/a"}},
		{"/go.mod", []string{"go.mod"}, []string{"tools/go.mod"}},
		{"*.md", []string{"a.md", "docs/deep/.a.md"}, []string{"a.mdx"}},
		{"/*.md", []string{"a.md"}, []string{"docs/a.md"}},
		{"docs/*.md", []string{"docs/a.md"}, []string{"docs/x/a.md"}},
		{"server/*/api", []string{"server/a/api/x.go"}, []string{"server/a/b/api/x.go"}},
		{"packages/*/", []string{"packages/a/x.go"}, []string{"packages/README.md"}},
		{"app/[id]/*.tsx", []string{"app/[id]/page.tsx"}, []string{"app/i/page.tsx"}},
		{"{web,server/{a,b}}/", []string{"web/x", "server/b/x"}, []string{"server/c/x"}},
		{"{{name}}/x", []string{"{{name}}/x"}, []string{"name/x"}},
		{"*.{ts,go}", []string{"a/b.ts", "c.go"}, []string{"c.js"}},
		{"?.go", []string{"é.go"}, []string{"ab.go"}},
		{"**", []string{"a", "a/b"}, nil},
		{"*", []string{"a", "a/b"}, nil},
		{".", []string{"a", "a/b"}, nil},
	} {
		if err := Validate(c.pattern); err != nil {
			t.Error(err)
		}
		for i, path := range append(c.yes, c.no...) {
			if want := i < len(c.yes); Match([]string{c.pattern}, path) != want {
				t.Errorf("%q on %q: want %v", c.pattern, path, want)
			}
		}
	}
}

func TestValidateNamesTheMistake(t *testing.T) {
	for pattern, want := range map[string]string{
		" ": "empty", "!a": "except", "../a": `".."`, `src\api`: "backslash", "{a,b": "no }", "a}": "no {", "{a,}": "empty alternative",
		strings.Repeat("{a,b}", 40): "limit of 256", strings.Repeat("a*", 17): "limit of 16", strings.Repeat("a", 5000): "limit of 4096",
	} {
		if err := Validate(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", pattern, err, want)
		}
	}
}

func TestFirstVerdictWins(t *testing.T) {
	rules := Rules{
		Map:     Map{Owns: []string{"server/"}, Except: []string{"server/legacy.go"}},
		Granted: []string{"server/db/one.sql"}, Protect: []string{"server/db/"}, Shared: []string{"server/db/", "*.sum"},
		Others: []Claim{{"form", Map{Owns: []string{"web/", "server/x.go"}, Except: []string{"web/free"}}}},
	}
	open, readOnly := rules, rules
	open.Map.Owns, readOnly.ReadOnly = nil, true
	for _, c := range []struct {
		rules Rules
		path  string
		want  Ruling
	}{
		{rules, "server/db/one.sql", Ruling{Verdict: Granted}},
		{rules, "server/db/two.sql", Ruling{Verdict: Protected, Bad: true}},
		{rules, "web/go.sum", Ruling{Verdict: Shared}},
		{rules, "server/x.go", Ruling{Verdict: Owned}},
		{rules, "web/a", Ruling{Foreign, "form", true}},
		{rules, "web/free", Ruling{Verdict: Undeclared, Bad: true}},
		{rules, "server/legacy.go", Ruling{Verdict: Undeclared, Bad: true}},
		{open, "other", Ruling{Verdict: Undeclared}},
		{open, "server/legacy.go", Ruling{Verdict: Undeclared, Bad: true}},
		{open, "web/a", Ruling{Foreign, "form", true}},
		{readOnly, "server/y.go", Ruling{Verdict: Undeclared, Bad: true}},
		{readOnly, "go.sum", Ruling{Verdict: Undeclared, Bad: true}},
	} {
		if got := c.rules.Compile().Judge(c.path); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.path, got, c.want)
		}
	}
}

func TestOverlap(t *testing.T) {
	search := NewSearch([]string{"go.sum", "gen/"}, func(path string) bool { return path == "Makefile" })
	for _, c := range []struct{ a, except, b, want string }{
		{"server/invites/", "", "server/*/api.go", "server/invites/api.go"},
		{"server/", "", "server/a.go", "server/a.go"},
		{"server/", "", "server/", "server/file"},
		{"docs/", "", "*.md", "docs/file.md"},
		{"v1.2", "", "v1.2/**/*.go", "v1.2/file.go"},
		{"server/", "server/api/", "server/api/", ""},
		{"server/", "*.md", "*.md", ""},
		{"server/", "server/*.md", "*.md", "server/any/file.md"},
		{"server/", "server/file", "server/", "server/any/zq"},
		{"server/", "", "web/", ""},
		{"*.go", "", "*.md", ""},
		{"src/**/*.go", "", "src/**/*.ts", ""},
		{"main.go", "", "*.md", ""},
		{"Makefile", "", "*.md", ""},
		{"go.sum", "", "go.*", ""},
		{"gen/a/", "", "gen/", ""},
	} {
		a, b := Map{Owns: []string{c.a}, Except: strings.Fields(c.except)}.Area(), Map{Owns: []string{c.b}}.Area()
		got, _ := search.Overlap(a, b)
		if back, _ := search.Overlap(b, a); got != c.want || (back == "") != (c.want == "") {
			t.Errorf("%s except %q with %s: got %q (reversed %q), want %q", c.a, c.except, c.b, got, back, c.want)
		}
	}
}

func noFiles(string) bool { return false }

func TestOverlapAgreesWithBruteForce(t *testing.T) {
	names := []string{"a", "b", "ab", "ba", "c"}
	paths := names
	for _, p := range names {
		for _, q := range names {
			paths = append(paths, p+"/"+q)
			for _, r := range names {
				paths = append(paths, p+"/"+q+"/"+r)
			}
		}
	}
	pattern := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "*", "**", "a*", "*b", "?", "{a,b}"}), 1, 3),
		func(segments []string) string { return strings.Join(segments, "/") })
	rapid.Check(t, func(t *rapid.T) {
		a := Map{Owns: []string{pattern.Draw(t, "a")}, Except: rapid.SliceOfN(rapid.SampledFrom(paths), 0, 2).Draw(t, "except")}.Area()
		b := Map{Owns: []string{pattern.Draw(t, "b")}}.Area()
		if witness, err := NewSearch(nil, noFiles).Overlap(a, b); witness != "" {
			if err != nil || !a.holds(witness) || !b.holds(witness) {
				t.Fatalf("a false witness: %s, %v", witness, err)
			}
			return
		}
		for _, path := range paths {
			if a.holds(path) && b.holds(path) {
				t.Fatalf("missed %s", path)
			}
		}
	})
}

func FuzzPatterns(f *testing.F) {
	for _, seed := range []string{"a/*.{b,c}", "!x", `a\b`, "{a}", "[x]?", "**/a", "\xff"} {
		f.Add(seed, "a/**")
	}
	f.Fuzz(func(t *testing.T, text, other string) {
		if w, _ := NewSearch(nil, noFiles).Overlap(Map{Owns: []string{text}}.Area(), Map{Owns: []string{other}}.Area()); w != "" && utf8.ValidString(text+" "+other) &&
			(!Match([]string{text}, w) || !Match([]string{other}, w)) {
			t.Errorf("a false witness: %q", w)
		}
		Anchors(text)
		path := "f" + strings.ReplaceAll(text, "/", "_")
		if len(path) < 1000 && (!Match([]string{Literal(path)}, path) || Match([]string{Literal(path)}, "x/"+path+"x")) {
			t.Errorf("Literal(%q) = %q", path, Literal(path))
		}
	})
}

func BenchmarkJudge10000Paths(b *testing.B) {
	judge := Rules{Map: Map{Owns: []string{"server/", "*.md", "web/**/*.{ts,tsx}"}}, Protect: []string{"db/", "*.lock"}}.Compile()
	paths := make([]string, 10_000)
	for i := range paths {
		paths[i] = fmt.Sprintf("web/part%d/sub/file%d.css", i%100, i)
	}
	for b.Loop() {
		for _, path := range paths {
			judge.Judge(path)
		}
	}
}
