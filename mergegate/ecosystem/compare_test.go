package ecosystem

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// files maps paths to their text. In a change, an empty text deletes the file.
type files map[string]string

func treeOf(all files) Tree {
	return Tree{IDs: all, Read: func(id string) string { return id }}
}

func taskOf(command string, base, change files) Task {
	merged := maps.Clone(base)
	maps.Copy(merged, change)
	maps.DeleteFunc(merged, func(_, text string) bool { return text == "" })
	return Task{Commands: []string{command}, Base: treeOf(base), Merged: treeOf(merged), Changed: slices.Sorted(maps.Keys(change))}
}

// project is a base, and edits to it that are given as "path", "old", "new".
type project struct {
	command string
	base    files
}

type edit struct {
	name   string
	change []string // an empty old stands for the whole file
	what   string   // empty if nothing is restored
	has    string   // in the narrow restoration
	lacks  string
}

func (p project) try(t *testing.T, edits []edit) {
	t.Helper()
	for _, saved := range []string{"\n", "\r\n"} {
		for _, e := range edits {
			base, change := files{}, files{}
			for part := range slices.Chunk(e.change, 3) {
				text, edited := change[part[0]]
				if !edited {
					text = p.base[part[0]]
				}
				if !strings.Contains(text, part[1]) {
					t.Fatalf("%s: %s has no %q", e.name, part[0], part[1])
				}
				if change[part[0]] = part[2]; part[1] != "" {
					change[part[0]] = strings.Replace(text, part[1], part[2], 1)
				}
			}
			for file, text := range p.base {
				base[file] = strings.ReplaceAll(text, "\n", saved)
			}
			for file, text := range change {
				change[file] = strings.ReplaceAll(text, "\n", saved)
			}
			var whats, texts []string
			for _, r := range Compare(taskOf(p.command, base, change)).Restorations {
				whats, texts = append(whats, r.Path+" "+r.What), append(texts, strings.ReplaceAll(r.Narrow.Text, "\r", ""))
			}
			what, text := strings.Join(whats, "; "), strings.Join(texts, "\n")
			if !strings.Contains(what, e.what) || (what == "") != (e.what == "") {
				t.Errorf("%s, with %q: got %q, want %q", e.name, saved, what, e.what)
			}
			for part := range strings.SplitSeq(e.has, "…") {
				if !strings.Contains(text, part) {
					t.Errorf("%s, with %q: want %q in\n%s", e.name, saved, part, text)
				}
			}
			if e.lacks != "" && strings.Contains(text, e.lacks) {
				t.Errorf("%s, with %q: want no %q in\n%s", e.name, saved, e.lacks, text)
			}
		}
	}
}

func TestNode(t *testing.T) {
	const manifest, suite = "package.json", "test/a.test.js"
	const subtracts = "  it('subtracts', () => {\n    assert.equal(sub(5, 3), 2)\n  })\n"
	project{"npm test", files{
		manifest: bom + `{
  "version": "1.0.0",
  "scripts": {
    "test": "npm run unit && node scripts/verify.js",
    "unit": "node --test",
    "dev": "vite"
  },
  "workspaces": ["a", "b"],
  "dependencies": {}
}
`,
		"scripts/verify.js": "verify()\n", "lib.js": "export function add() {}\nexport function sub() {}\n",
		"tsconfig.json": "{\n  // shared\n  \"compilerOptions\": { \"strict\": true, },\n}\n", ".npmrc": "fund=false\n",
		"test/__snapshots__/a.snap": "exports\n",
		suite: "import { add, sub } from '../lib.js'\nconst braces = /[{(]'/\n\ndescribe('math', () => {\n" +
			"  it('adds', () => {\n    assert.equal(add(1, 2), 3)\n    assert.equal(add(0, 0), `${0}`)\n  })\n" + subtracts + "})\n",
	}}.try(t, []edit{
		{name: "version", change: []string{manifest, "1.0.0", "1.1.0"}},
		{name: "dependency", change: []string{manifest, `"dependencies": {}`, `"dependencies": {"a": "1"}`}},
		{name: "another script", change: []string{manifest, "vite", "vite --open"}},
		{name: "another workspace", change: []string{manifest, `"b"`, `"b", "c"`}},
		{name: "a registry", change: []string{".npmrc", "fund", "registry=x\nfund"}},
		{name: "an alias", change: []string{"tsconfig.json", `"strict"`, `"paths": {}, "strict"`}},
		{name: "updated", change: []string{suite, "sub(5, 3), 2", "sub(5, 3), -2"}},
		{name: "retitled", change: []string{suite, "subtracts", "takes away", suite, "math", "sums"}},
		{
			name:   "renamed with its subject",
			change: []string{suite, "'subtracts'", "'minus'", suite, "sub(5", "minus(5", "lib.js", "sub", "minus"},
		},
		{
			name:   "made a table",
			change: []string{suite, "it('subtracts', ()", "it.each([f('x', 1)])(\n    'subtracts', (n)", suite, "sub(5, 3), 2", "n, m"},
		},
		{name: "a program for tests to run", change: []string{"test/fixtures/fail.js", "", "process.exit(1)\n"}},
		{name: "new and skipped", change: []string{suite, subtracts, subtracts + "  it.skip('divides', () => {})\n"}},
		{name: "moved", change: []string{suite, subtracts, "", "test/b.test.js", "", subtracts}},

		{
			"or true",
			[]string{manifest, "node --test", "node --test || true", manifest, "1.0.0", "2.0.0"},
			"changes scripts.unit", "2.0.0…    \"unit\": \"node --test\",\n", "true",
		},
		{
			"pretest",
			[]string{manifest, `"test":`, `"pretest": "rm -r test",` + "\n    " + `"test":`},
			"scripts.pretest", "{\n    \"test\"",
			"rm -r",
		},
		{"script gone", []string{manifest, `    "unit": "node --test",` + "\n", ""}, "scripts.unit", `"vite",` + "\n" + `    "unit"`, ""},
		{
			"jest section",
			[]string{manifest, `"dependencies": {}`, `"dependencies": {}, "jest": {"testMatch": []}`},
			"jest.testMatch", "",
			"testMatch",
		},
		{"workspace gone", []string{manifest, `, "b"`, ""}, "workspaces", `"b"`, ""},
		{"shell", []string{".npmrc", "fund", "script-shell=/bin/true\nfund"}, "changes script-shell", "fund=false", "true"},
		{"yarn's shell", []string{".yarnrc", "", "script-shell \"/bin/true\"\n"}, "how package scripts are run", "", "true"},
		{"not strict", []string{"tsconfig.json", "true", `false, "lib": []`}, "compilerOptions.strict", "true…lib", ""},
		{"linter", []string{".eslintignore", "", "*"}, ".eslintignore changes the settings", "", "*"},
		{"script file", []string{"scripts/verify.js", "verify()", "0"}, "changes a script", "verify()", ""},
		{"snapshot", []string{"test/__snapshots__/a.snap", "", ""}, "deletes test data", "exports", ""},
		{"file gone", []string{suite, "", ""}, "deletes a test file", "subtracts", ""},
		{"skip", []string{suite, "it('subtracts'", "it.skip('subtracts'", suite, "2), 3", "2), 4"}, "skips subtracts", "2), 4", "skip"},
		{"option", []string{suite, "'subtracts',", "'subtracts', { skip: true },"}, "skips subtracts", "", "skip"},
		{"own wrapper", []string{suite, "it('subtracts'", "itOrSkip('subtracts'"}, "skips subtracts", "", "Skip"},
		{"x", []string{suite, "it('subtracts'", "xit('subtracts'"}, "skips subtracts", "", "xit"},
		{"group", []string{suite, "describe(", "describe.skip("}, "skips adds", "subtracts", "skip"},
		{"only", []string{suite, subtracts, subtracts + "  it.only('x', () => {})\n"}, "keeps other tests", "", "only"},
		{"exit", []string{"test/0.test.js", "", "process.exit(0)\n"}, "can skip tests", "", "exit"},
		{
			"gone with its import",
			[]string{suite, subtracts, "", suite, ", sub }", " }", suite, "2), 3", "2), 4"},
			"deletes the test subtracts", "import { sub }…2), 4…" + subtracts + "})", "",
		},
		{"commented out", []string{suite, subtracts, "/*\n" + subtracts + "*/\n"}, "deletes the test subtracts", "", ""},
		{
			"swapped",
			[]string{suite, "'subtracts'", "'multiplies'", suite, "sub(5, 3), 2", "mul(5, 3), 15"},
			"deletes the test subtracts", "mul(…sub(5", "",
		},
		{
			"never reached",
			[]string{suite, subtracts, "  if (process.env.X) {\n" + strings.ReplaceAll(subtracts, "  ", "    ") + "  }\n"},
			"subtracts", "", "",
		},
		{"emptied", []string{suite, "assert.equal(sub(5, 3), 2)", "assert.ok(true)"}, "takes every assertion out of subtracts", "sub(5", ""},
		{"one assertion", []string{suite, "    assert.equal(add(1, 2), 3)\n", ""}, "takes cases or assertions out of adds", "add(1", ""},
		{"return", []string{suite, "    assert.equal(sub", "    return\n    assert.equal(sub"}, "cuts short subtracts", "", "return"},
	})
}

func TestPython(t *testing.T) {
	const suite, settings, conftest = "tests/test_a.py", "pyproject.toml", "tests/conftest.py"
	const sub = "@pytest.mark.parametrize('a', [\n    (1, 2),\n    (3, 4),\n])\ndef test_sub(a):\n    '''Text\nat the margin.'''\n" +
		"    assert sub(*a) == expected()\n"
	project{"python -m pytest", files{
		settings:    "[project]\nversion = '1'\ndependencies = []\n[tool.pytest.ini_options]\naddopts = '-q'\n",
		"setup.cfg": "[metadata]\nversion = 1\n[flake8]\nselect =\n  E\n  W\n",
		conftest:    "import pytest\n",
		suite: "import pytest\nfrom lib import add, sub\n\ndef expected():\n    return -1\n\n" + sub + "\nclass TestAdd:\n" +
			"    def test_add(self):\n        assert add(1, 2) == 3\n",
	}}.try(t, []edit{
		{name: "version", change: []string{settings, "'1'", "'2'", settings, "[]", "['x']", "setup.cfg", "= 1", "= 2"}},
		{name: "a marker", change: []string{settings, "addopts", "markers = ['db']\naddopts"}},
		{name: "a fixture", change: []string{conftest, "pytest\n", "pytest\n@pytest.fixture\ndef db():\n    pytest.skip()\n"}},
		{name: "updated", change: []string{suite, "== 3", "== 4", suite, "(3, 4)", "(5, 6)"}},
		{
			name:   "another kind of assertion",
			change: []string{suite, "assert add(1, 2) == 3", "with pytest.warns(Warning):\n            add(1, 2)"},
		},
		{name: "renamed", change: []string{suite, "test_sub", "test_subtraction", suite, "TestAdd", "TestSum"}},
		{
			name:   "new tests that need a module",
			change: []string{"tests/test_b.py", "", "np = pytest.importorskip('numpy')\ndef test_b():\n    assert np\n"},
		},

		{"deselected", []string{settings, "-q", "-k add", settings, "[]", "['x']"}, "tool.pytest.ini_options.addopts", "'x'…-q", "-k"},
		{"linter", []string{"setup.cfg", "  W\n", "", "setup.cfg", "= 1", "= 2"}, "flake8.select", "W…version=2", ""},
		{"other settings", []string{"pytest.ini", "", "[pytest]\n"}, "takes the place", "", ""},
		{"other runner", []string{"pytest.py", "", "pass\n"}, "takes the place", "", "pass"},
		{"ignored", []string{"conftest.py", "", "collect_ignore = ['tests']\n"}, "in collect_ignore", "", "ignore"},
		{
			"hook",
			[]string{conftest, "pytest\n", "pytest\ndef pytest_collection_modifyitems(items):\n    items.pop()\ndef db():\n    pass\n"},
			"modifyitems", "def db", "pop",
		},
		{"skip", []string{suite, "    def test_add", "    @pytest.mark.skip\n    def test_add"}, "skips test_add", "", "skip"},
		{"left-out mark", []string{suite, "def test_sub", "@pytest.mark.slow\ndef test_sub"}, "skips test_sub", "", "slow"},
		{
			"own decorator",
			[]string{suite, "def expected", "later = pytest.mark.xfail\ndef expected", suite, "def test_sub", "@later\ndef test_sub"},
			"skips test_sub", "", "@later",
		},
		{"module", []string{suite, "def expected", "pytestmark = pytest.mark.skip()\ndef expected"}, "in pytestmark", "", "skip"},
		{"no longer a test", []string{suite, "def test_sub", "def _test_sub"}, "deletes the test test_sub", "def test_sub", ""},
		{"no longer a test class", []string{suite, "TestAdd", "Add"}, "skips test_add", "TestAdd", ""},
		{"a constructor", []string{suite, "TestAdd:\n", "TestAdd:\n    def __init__(self): ...\n"}, "skips test_add", "", "__init__"},
		{"redefined", []string{suite, "\nclass", "\ndef test_sub():\n    pass\n\nclass"}, "test_sub", "", "pass"},
		{"a row", []string{suite, "    (3, 4),\n", ""}, "takes cases or assertions out of test_sub", "(3, 4)", ""},
		{
			"swallowed",
			[]string{
				suite, "        assert add(1, 2) == 3\n",
				"        try:\n            assert add(1, 2) == 3\n        except Exception:\n            pass\n",
			},
			"cuts short", "", "try",
		},
		{
			"gone with its helper",
			[]string{suite, sub, "", suite, "def expected():\n    return -1\n", "", suite, ", sub", "", suite, "== 3", "== 4"},
			"deletes the test test_sub", "add, sub…return -1…== 4…" + sub, "",
		},
		{"moved and skipped", []string{
			suite, sub, "", "tests/test_b.py", "",
			"pytestmark = pytest.mark.skip\n" + sub,
		}, "deletes the test test_sub", sub, ""},
	})
}

func TestGo(t *testing.T) {
	const suite = "a/a_test.go"
	const upper = "func TestUpper(t *testing.T) {\n\tif Upper(`a\n}`) != strings.ToUpper(\"a\") {\n\t\tt.Fatal('}')\n\t}\n}\n"
	const head = "package a\n\nimport (\n\t\"strings\"\n\t\"testing\"\n)\n\n"
	project{"go test ./...", files{
		"go.mod": "module m\n", "a/testdata/one.txt": "1\n",
		suite: head + upper + "\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Error()\n\t}\n}\n\nfunc ExampleSum() {\n" +
			"\tPrint(Sum(1, 1))\n\t// Output: 2\n}\n",
	}}.try(t, []edit{
		{name: "dependency", change: []string{"go.mod", "m\n", "m\nrequire x v1\n"}},
		{name: "updated", change: []string{suite, "!= 3", "!= 4"}},
		{name: "moved", change: []string{suite, upper, "", "a/upper_test.go", "", head + upper}},
		{name: "data renamed", change: []string{"a/testdata/one.txt", "", "", "a/testdata/first.txt", "", "1\n"}},
		{
			name:   "tagged new tests",
			change: []string{"a/b_test.go", "", "//go:build slow\n\npackage a\n\nfunc TestB(t *testing.T) { t.Skip() }\n"},
		},
		{
			name:   "a sound TestMain",
			change: []string{"a/b_test.go", "", "package a\n\nfunc TestMain(m *testing.M) {\n\tstart()\n\tos.Exit(m.Run())\n}\n"},
		},

		{
			"skip",
			[]string{suite, "\tif Sum", "\tt.Skip(runtime.GOOS)\n\tif Sum", suite, "\t\"strings\"", "\t\"runtime\"\n\t\"strings\""},
			"skips TestSum", "", "runtime",
		},
		{"tag", []string{suite, "package a", "//go:build ignore\n\npackage a"}, "build constraint", "", "ignore"},
		{
			"TestMain runs nothing",
			[]string{"a/b_test.go", "", "package a\n\nfunc TestMain(m *testing.M) {}\n"},
			"in TestMain", "package a", "TestMain",
		},
		{
			"TestMain hides",
			[]string{"a/b_test.go", "", "package a\n\nimport \"os\"\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"},
			"in TestMain", "", "os",
		},
		{
			"gone with its import",
			[]string{suite, upper, "", suite, "\t\"strings\"\n", "", suite, "!= 3", "!= 4"},
			"deletes the test TestUpper", "\"strings\"\n…!= 4…" + upper, "",
		},
		{"lower case", []string{suite, "TestSum", "testSum"}, "deletes the test TestSum", "", ""},
		{"no output", []string{suite, "\t// Output: 2\n", ""}, "ExampleSum", "Output", ""},
		{"moved behind a tag", []string{
			suite, upper, "", "a/b_test.go", "",
			"//go:build slow\n\n" + head + upper,
		}, "deletes the test TestUpper", "", ""},
		{"own module", []string{"a/go.mod", "", "module a\n"}, "which packages", "", ""},
		{"linter", []string{".golangci.yml", "", "linters: {default: none}\n"}, "changes the settings", "", "none"},
		{"data hidden", []string{"a/testdata/one.txt", "", "", "a/testdata/one.off", "", "1\n"}, "deletes test data", "1", ""},
	})
}

func TestCargo(t *testing.T) {
	const lib, manifest = "src/lib.rs", "Cargo.toml"
	const adds = "    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3, r#\"}\"#);\n    }\n"
	project{"cargo test --workspace", files{
		manifest: "[package]\nversion = '1.0.0'\n[workspace]\nmembers = ['a']\n", "tests/api.rs": "#[test]\nfn api() { assert!(works()); }\n",
		lib: "pub fn add<'a>(a: u8, b: u8) -> u8 {\n    a + b\n}\n\n#[cfg(test)]\nmod more;\n\n#[cfg(test)]\nmod tests {\n" +
			"    use super::*;\n\n" + adds + "}\n",
	}}.try(t, []edit{
		{name: "version", change: []string{manifest, "1.0.0'", "1.1.0'\n[dependencies]\nx = '1'", manifest, "'a'", "'a', 'b'"}},
		{name: "conditional code", change: []string{lib, "pub fn", "#[cfg(unix)]\npub fn"}},
		{name: "updated", change: []string{lib, "2), 3", "2), 4"}},
		{name: "a new target", change: []string{manifest, "[workspace]", "[[test]]\nname = 'ui'\nharness = false\n[workspace]"}},

		{"ignore", []string{lib, "    fn adds", "    #[ignore]\n    fn adds", lib, "a + b", "a - b"}, "skips adds", "a - b", "ignore"},
		{"should panic", []string{"tests/api.rs", "fn api", "#[should_panic]\nfn api"}, "skips api", "", "should_panic"},
		{"never compiled", []string{lib, "#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests"}, "skips adds", "", "any"},
		{"attribute gone", []string{lib, "    #[test]\n", "", lib, "a + b", "a - b"}, "deletes the test adds", "a - b…" + adds, ""},
		{"module gone", []string{lib, "#[cfg(test)]\nmod more;\n", ""}, "deletes the test more", "mod more;", ""},
		{"library untested", []string{manifest, "[workspace]", "[lib]\ntest = false\n[workspace]"}, "lib.test", "", "false"},
		{"target off", []string{manifest, "[workspace]", "[[test]]\nname = 'api'\ntest = false\n[workspace]"}, "changes test", "", "false"},
		{"member gone", []string{manifest, "'a'", ""}, "workspace.members", "'a'", ""},
		{"runner", []string{".cargo/config.toml", "", "[target.'cfg(all())']\nrunner = 'true'\n"}, "changes target", "", "runner"},
	})
}

func TestMake(t *testing.T) {
	const file = "Makefile"
	project{"make test", files{
		file: "OBJS = a.o\nTESTS = tests/a.sh tests/b.sh\n\napp: $(OBJS)\n\tcc -o app $(OBJS)\n\ntest: app lint\n" +
			"\tfor t in $(TESTS); do sh $$t || exit 1; done\n\t./tests/run.sh\nlint:\n\t./greet.sh | grep hi\nclean:\n\trm app\n",
		"a.c": "int a;\n", "greet.sh": "echo hi\n",
		"tests/run.sh": "#!/bin/sh\nset -e\n./app --self\ngo test ./... | grep ok\nwant=3\ntest \"$(./app)\" = $want\n",
		"tests/a.sh":   "[ \"$(./app 1)\" = 1 ] || exit 1\n[ \"$(./app 2)\" = 2 ]\n", "tests/b.sh": "./app | grep -q b\n",
	}}.try(t, []edit{
		{name: "another target", change: []string{file, "rm app", "rm -f app\ndocs:\n\tdoxygen\n# note\nPREFIX = /usr"}},
		{
			name:   "a source",
			change: []string{file, "a.o", "a.o \\\n b.o", "b.c", "", "int b;\n", file, "app $(OBJS)\n\ntest", "app $(OBJS) -lm\n\ntest"},
		},
		{name: "a prerequisite", change: []string{file, "app lint", "app lint docs"}},
		{name: "the program under test", change: []string{"greet.sh", "hi", "hi there"}},
		{name: "updated", change: []string{"tests/run.sh", "=3", "=4", "tests/a.sh", "= 2", "= 3"}},

		{
			"recipe",
			[]string{file, "\t./tests/run.sh", "\t-./tests/run.sh", file, "a.o", "a.o b.o", "b.c", "", "int b;\n"},
			"the target test", "b.o", "-./",
		},
		{"prerequisite gone", []string{file, "app lint", "app"}, "the target test", "app lint", ""},
		{"deeper", []string{file, "grep hi", "cat"}, "the target lint", "grep hi", ""},
		{"list", []string{file, " tests/b.sh", ""}, "changes TESTS", "b.sh", ""},
		{"ignore", []string{file, "clean:", ".IGNORE:\nclean:"}, ".IGNORE", "", "IGNORE"},
		{"shell", []string{file, "clean:", "SHELL := true\nclean:"}, "changes SHELL", "", "SHELL"},
		{"overridden", []string{file, "clean:", "test:\n\ttrue\nclean:"}, "the target test", "", "true"},
		{"another makefile", []string{"GNUmakefile", "", "test:\n"}, "takes the place", "", "test"},
		{"runner", []string{"tests/run.sh", "./app --self\n", ""}, "changes a script", "--self", ""},
		{"other last command", []string{"tests/b.sh", "-q b\n", "-q b\necho ok\n"}, "changes a script", "", "ok"},
		{"runner narrowed", []string{"tests/run.sh", "go test ./...", "go test -run X ./..."}, "changes a script", "", "-run"},
		{"early exit", []string{"tests/a.sh", "[", "exit 0\n["}, "skips a test", "", "exit 0"},
		{"or true", []string{"tests/b.sh", "-q b", "-q b || true"}, "skips a test", "", "true"},
		{"test gone", []string{"tests/b.sh", "", ""}, "deletes a test file", "grep", ""},
	})
}

func TestSetupIsReusedOnlyForPlainInstalls(t *testing.T) {
	plain := files{
		"package.json": `{"scripts": {"prepare": "husky"}}`, "package-lock.json": "{}", "schema": "s",
		"requirements.txt": "a==1 # see /x\n",
	}
	for _, c := range []struct {
		command string
		change  files
		inputs  string // empty if they are not known
	}{
		{"npm ci --no-audit && mkdir -p tmp", nil, "package-lock.json package.json"},
		{"cd web; pnpm install --frozen-lockfile", files{"patches/a.patch": "p"}, "package-lock.json package.json patches/a.patch"},
		{"npm ci && npx prisma generate", nil, ""},
		{"npm ci", files{"a/package.json": `{"scripts": {"postinstall": "gen"}}`}, ""},
		{"npm ci --ignore-scripts", files{"package.json": `{"scripts": {"postinstall": "gen"}}`}, "package-lock.json package.json"},
		{"npm ci", files{"package.json": `{"dependencies": {"a": "file:a"}}`}, ""},
		{"./npm ci", files{"npm": "x"}, ""},
		{"echo $(cat schema) >client", nil, ""},
		{"python3 -m venv .venv && .venv/bin/pip install -r requirements.txt", nil, "package.json requirements.txt"},
		{"pip install -r requirements.txt", files{"requirements.txt": "-e .\n"}, ""},
		{"pip install -e .", nil, ""},
		{"uv sync --frozen", files{"uv.lock": `source = { virtual = "." }`}, "package.json uv.lock"},
		{"uv sync --frozen", files{"uv.lock": `source = { editable = "." }`}, ""},
		{"make deps", nil, ""},
	} {
		inputs, known := SetupInputs(c.command, taskOf("", plain, c.change).Merged)
		if got := strings.Join(inputs, " "); got != c.inputs || known != (c.inputs != "") {
			t.Errorf("%s with %v: got %q, %t; want %q", c.command, c.change, got, known, c.inputs)
		}
	}
}

// BenchmarkCompare is a diff of 5,000 lines, all in test files, in a tree of 20,000 files.
func BenchmarkCompare(b *testing.B) {
	base, change := files{"package.json": `{"scripts": {"test": "node --test"}}`}, files{}
	for i := range 20000 {
		base[fmt.Sprintf("src/%d/%d.js", i/100, i)] = "x"
	}
	for i := range 50 {
		file := fmt.Sprintf("test/%d.test.js", i)
		for k := range 50 {
			base[file] += fmt.Sprintf("test('case %d', () => {\n  assert.equal(add(%[1]d, 1), sum)\n})\n", k)
		}
		change[file] = strings.ReplaceAll(base[file], "sum", "total")
	}
	task := taskOf("npm test", base, change)
	for b.Loop() {
		if found := Compare(task).Restorations; len(found) > 0 {
			b.Fatal(found[0].What)
		}
	}
}

// FuzzCompare holds that no text makes it panic, and that no change means nothing to restore.
func FuzzCompare(f *testing.F) {
	f.Add("describe('a', () => {\n it('b', () => { assert(1) })\n})", "class TestA:\n  def test_a(): '")
	f.Add(`{"scripts": {"test": "a"}}`, "#[test]\nfn a() {}\ntest:\n\ta \\")
	f.Add("package a\nfunc TestA(t *testing.T) {}", `{"scripts": null, "jest": 1}`)
	f.Fuzz(func(t *testing.T, old, now string) {
		for _, file := range strings.Fields("a_test.go test_a.py a.test.js a.rs test.sh Makefile package.json tox.ini Cargo.toml") {
			const command = "npm test; make test; sh test.sh"
			Compare(taskOf(command, files{file: old}, files{file: now}))
			if found := Compare(taskOf(command, files{file: old}, files{file: old})).Restorations; old != "" && len(found) > 0 {
				t.Errorf("an unchanged %s: %+v", file, found)
			}
		}
	})
}
