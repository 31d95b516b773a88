package mergegate

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/plain"
	"sluice/worktree"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	testPath = lazy(`(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)test_[^/]*$|[._-](test|spec)s?\.\w+$|Tests?\.\w+$`)
	testCase = lazy(`(?m)^\s*(func (Test|Fuzz)|(async )?def test|(it|test)(\.\w+)?\s*[("']|#\[(\w+::)?test\b|@Test\b)`)
	skipCall = lazy(`\.Skip(f|Now)?\(|\.(skip|only|todo|skipTest)\(|\b(xit|xtest|xdescribe)\(|mark\.(skip|xfail)|@unittest\.skip|#\[ignore|@(Disabled|Ignore)\b`)
	ciPath   = lazy(`^\.(github/(workflows|actions)|circleci|buildkite|ci|husky|githooks)/|^(\.gitlab-ci|\.travis|azure-pipelines|bitbucket-pipelines|\.pre-commit-config|\.?lefthook)\.ya?ml$|^Jenkinsfile$`)
)

// recipes are the files that tell a tool what a command means.
func recipes(tool string) []string {
	switch tool {
	case "make":
		return []string{"Makefile", "makefile", "GNUmakefile"}
	case "npm", "pnpm", "yarn", "bun":
		return []string{"package.json"}
	case "just":
		return []string{"justfile", "Justfile"}
	case "pytest", "tox":
		return []string{"conftest.py", "pytest.ini", "tox.ini"}
	}
	return nil
}

// pathsIn lists the files that a shell command may take its meaning from.
func pathsIn(command string) (paths []string) {
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>\"'=", r) }) {
		paths = append(append(paths, path.Clean(word)), recipes(word)...)
	}
	return paths
}

func (t *trial) scripts() []string {
	paths := pathsIn(t.Setup)
	for _, check := range t.Checks {
		paths = append(paths, pathsIn(check.Run)...)
	}
	for _, contract := range t.Contracts {
		paths = append(paths, pathsIn(contract.Check)...)
	}
	return paths
}

// noteOn says why a change deserves a close look, or returns "". These are the
// ways to make checks pass without making the code work.
func (t *trial) noteOn(ctx context.Context, c worktree.Change, scripts []string) string {
	read := func(blob worktree.OID) []byte {
		if blob == "" || c.Binary {
			return nil
		}
		text, _ := t.repo.Blob(ctx, blob) // a note is only a hint
		return text
	}
	switch name := path.Base(c.Path); {
	case slices.Contains(scripts, c.Path):
		return "the checks use this file"
	case ciPath().MatchString(c.Path):
		return "changes CI or a git hook"
	case name == ".gitignore" || name == ".gitattributes":
		return "changes what git sees"
	case c.NewMode == worktree.SymlinkMode:
		if target := string(read(c.NewBlob)); path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(c.Path), target)) {
			return "links outside the repository, to " + plain.Line(target)
		}
	case !testPath().MatchString(c.Path):
	case c.NewMode == "":
		return "deletes a test file"
	default:
		before, after := read(c.OldBlob), read(c.NewBlob)
		gain := func(pattern *regexp.Regexp) int {
			return len(pattern.FindAllIndex(after, -1)) - len(pattern.FindAllIndex(before, -1))
		}
		if gain(skipCall()) > 0 {
			return "skips a test"
		}
		if lost := -gain(testCase()); lost > 0 {
			return "deletes " + plain.Count(lost, "test")
		}
	}
	return ""
}

// definitions is what the task does to the definitions of the checks.
type definitions struct{}

// noteFiles gives each file of the verdict its note.
func (t *trial) noteFiles(ctx context.Context) error {
	scripts := t.scripts()
	for i, file := range t.verdict.Files {
		t.verdict.Files[i].Note = t.noteOn(ctx, file.Change, scripts)
	}
	return ctx.Err()
}
