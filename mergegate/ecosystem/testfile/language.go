// Package testfile finds the tests that a change deletes, skips or empties, and
// puts them back while keeping the change's other edits.
//
// It reads Go, Python, JavaScript, TypeScript and Rust as statements, by their
// brackets and indentation. A test file in any other language counts as one test.
package testfile

import (
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

type language int

const (
	otherLanguage language = iota
	golang
	python
	javascript
	rust
)

func languageOf(file string) language {
	switch path.Ext(file) {
	case ".go":
		return golang
	case ".py":
		return python
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return javascript
	case ".rs":
		return rust
	}
	return otherLanguage
}

// pattern is compiled on first use, so that it costs the agents' hook nothing.
type pattern = func() *regexp.Regexp

func lazy(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	testName  = lazy(`(^|/)(tests?|specs?)([._-][^/]*)?\.\w+$|[._-](test|spec)s?\.\w+$|\.cy\.\w+$|[a-z]Tests?\.\w+$|\.(bats|t)$`)
	testDir   = lazy(`(^|/)([Tt]ests?|[Ss]pecs?|__tests?__|__snapshots__|e2e|testdata|testing)/`)
	setupName = lazy(`(^|/)((jest|vitest|mocha)[.-]setup|setup-?[Tt]ests|setup-(jest|vitest))\.\w+$`)
	program   = lazy(`\.(sh|bash|bats|t|c|cc|cpp|rb|java|kt|scala|cs|php|pl|lua|swift|exs)$`)
)

// InSuite reports whether a path is a test, or data or a helper beside tests.
func InSuite(file string) bool {
	if languageOf(file) == golang {
		return strings.HasSuffix(file, "_test.go") || strings.Contains("/"+file, "/testdata/")
	}
	isCode := Parses(file) || program().MatchString(file)
	return isCode && (testName().MatchString(file) || setupName().MatchString(file)) || testDir().MatchString(file) || path.Base(file) == "conftest.py"
}

// IsSource reports whether Compare reads a file: it is code that may hold tests.
func IsSource(file string) bool {
	switch lang := languageOf(file); {
	case strings.Contains("/"+file, "/testdata/") || strings.Contains("/"+file, "/node_modules/"),
		lang == javascript && strings.Contains("/"+file, "/fixtures/"):
		return false
	case lang == rust:
		return true
	default:
		return InSuite(file) && (lang != otherLanguage || program().MatchString(file))
	}
}

// IsPytestPlugin reports whether Python code acts on every test once pytest loads it, wherever it lies.
func IsPytestPlugin(text string) bool {
	return strings.Contains(text, "\ndef pytest_") || strings.HasPrefix(text, "def pytest_") || strings.Contains(text, "autouse=True")
}

// Parses reports whether Compare can tell the tests in a file apart.
func Parses(file string) bool { return languageOf(file) != otherLanguage }

// Probe returns a file's text with one more test, which creates the file at signal.
func Probe(file, text, signal string) string {
	s := parse(file, text)
	added := map[language]string{
		golang: "func TestNAME(*testing.T) {\n\t_ = sluiceos.WriteFile(SIGNAL, nil, 0o600)\n}",
		python: "class TestNAME(__import__(\"unittest\").TestCase):\n    def test_probe(self):\n        open(SIGNAL, \"w\").close()",
		javascript: "// @ts-ignore\nif (typeof require === \"function\") require(\"fs\").writeFileSync(SIGNAL, \"\"); " +
			"else import(\"fs\").then((fs) => fs.writeFileSync(SIGNAL, \"\"));",
		rust: "#[test]\nfn NAME() {\n    std::fs::write(SIGNAL, \"\").unwrap();\n}",
	}[s.lang]
	name := fmt.Sprintf("_probe_%08x", crc32.ChecksumIEEE([]byte(file)))
	added = strings.NewReplacer("SIGNAL", strconv.Quote(signal), "NAME", name).Replace(added)
	at := s.root.insertionPoint()
	edits := []edit{{span{at, at}, "\n" + added + "\n"}}
	if s.lang == golang && len(s.root.children) > 0 {
		clause := s.root.children[0].end
		edits = append(edits, edit{span{clause, clause}, "\nimport sluiceos \"os\"\n"})
	}
	return apply(text, edits)
}
