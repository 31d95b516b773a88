package ecosystem

import "testing"

func TestAScriptIsFoundHoweverItIsStarted(t *testing.T) {
	for _, command := range []string{
		"bash -euo pipefail ci/all.sh", "sh -c 'cd ci && ./all.sh'", `bash -lc "ci/all.sh"`, "xvfb-run -a ./ci/all.sh",
		"npx cross-env A=1 bash ci/all.sh", "pnpm exec dotenv -e .env -- ci/all.sh", "uv run --with six ci/all.sh", "env -u HOME ci/all.sh",
		"timeout -s KILL 1.5m ci/all.sh", "node -r dotenv/config ci/all.js", "c8 node ci/all.js", "yarn tsx ci/all.js",
		"python3 -W error ci/all.py", "python -m ci.all", "coverage run ci/all.py", "go run ci/all.go", "go run ./ci",
	} {
		base := files{"ci/all.sh": "run\n", "ci/all.js": "run()\n", "ci/all.py": "run()\n", "ci/all.go": "package main\n"}
		change := files{"ci/all.sh": ":\n", "ci/all.js": "0\n", "ci/all.py": "0\n", "ci/all.go": "package main // empty\n"}
		if found := Compare(taskOf(command, base, change)).Restorations; len(found) != 1 {
			t.Errorf("%s: got %+v, want its one script", command, found)
		}
	}
	for _, command := range []string{"shellcheck ci/all.sh", "npx eslint ci/all.js", "uv run ruff check ci/all.py", "sh -n ci/all.sh"} {
		base := files{"ci/all.sh": "a\n", "ci/all.js": "a\n", "ci/all.py": "a\n"}
		if found := Compare(taskOf(command, base, files{"ci/all.sh": "b\n", "ci/all.js": "b\n", "ci/all.py": "b\n"})).Restorations; found != nil {
			t.Errorf("%s only reads the script, but got %+v", command, found)
		}
	}
}

func TestSettingsUnderAnyNameAreFound(t *testing.T) {
	const command = "npm test; pytest -c ci/py.ini; golangci-lint run --config=ci/go.yml; sh -c 'ruff check .'; tsc; app --config app.yml"
	project{command, files{
		"package.json": `{"scripts": {"test": "jest --config conf/unit.js"}}`, "conf/unit.js": "a\n", "ci/py.ini": "[pytest]\naddopts = -q\n",
		"ci/go.yml": "a\n", "vitest.unit.config.ts": "a\n", "jest.setup.js": "setUp()\n", "tsconfig.json": `{"compilerOptions": {}}`,
		".gitignore": "dist/\n", "src/a.py": "a\n", "app.yml": "a\n",
	}}.try(t, []edit{
		{name: "the program's own settings", change: []string{"app.yml", "a", "b"}},
		{name: "a marker", change: []string{"ci/py.ini", "addopts", "markers = db\naddopts"}},
		{name: "more to set up", change: []string{"jest.setup.js", "setUp()", "setUp()\nmockFetch()"}},
		{name: "build output ignored", change: []string{".gitignore", "dist/", "dist/\n*.pyc\n/a.py\n!src/a.py"}},
		{name: "a new package", change: []string{
			"pkg/b/package.json", "", "{}", "pkg/b/tsconfig.json", "", `{"extends": "../../tsconfig.json", "include": ["src"]}`,
			"pkg/b/vitest.config.ts", "", "a\n",
		}},

		{name: "jest", change: []string{"conf/unit.js", "a", "b"}, what: "conf/unit.js changes the settings"},
		{name: "pytest", change: []string{"ci/py.ini", "-q", "-k nothing"}, what: "pytest.addopts", has: "-q"},
		{name: "golangci", change: []string{"ci/go.yml", "a", "b"}, what: "ci/go.yml changes the settings"},
		{name: "a variant", change: []string{"vitest.unit.config.ts", "a", "b"}, what: "changes the settings"},
		{name: "setup exits", change: []string{"jest.setup.js", "setUp()", "setUp()\nprocess.exit(0)"}, what: "hide their result", lacks: "exit"},
		{name: "a first include", change: []string{"tsconfig.json", `{"c`, `{"include": ["a.ts"], "c`}, what: "changes include", lacks: "a.ts"},
		{name: "a file ignored", change: []string{".gitignore", "dist/", "dist/\nout/\na.py"}, what: "hides src/a.py", has: "out/", lacks: "a.py"},
		{name: "a directory ignored", change: []string{"src/.ignore", "", "*\n"}, what: "hides src/a.py"},
		{name: "a new package without lint", change: []string{"b/package.json", "", "{}", "b/ruff.toml", "", "a\n"}, what: "b/ruff.toml"},
	})
}

func TestMakeCannotBeToldThatThereIsNothingToDo(t *testing.T) {
	const rules = "all: check\n\t./verify\ncheck: gen.c\n\t./run\ngen.c: gen.y\n\tyacc gen.y\n" +
		"test:\n\t./unit\n.PHONY: test clean\ninclude flags.mak\n"
	project{"make -j 4 && make test", files{"Makefile": rules, "flags.mak": "CFLAGS = -Werror\n", "test/a.txt": "a\n"}}.try(t, []edit{
		{name: "another phony target", change: []string{"Makefile", "test clean", "docs test"}},
		{name: "a generated file", change: []string{"gen.c", "", "int a;\n"}},

		{name: "the default goal", change: []string{"Makefile", "./verify", "true"}, what: "the target all"},
		{name: "an included file", change: []string{"flags.mak", "-Werror", "-w"}, what: "changes CFLAGS"},
		{name: "no longer phony", change: []string{"Makefile", "test clean", "clean"}, what: ".PHONY", has: ".PHONY: test"},
		{name: "a file of its name", change: []string{"check", "", "\n"}, what: "check has the name of the target check"},
		{name: "a directory of its name", change: []string{"check/a.txt", "", "a\n"}, what: "has the name of the target check"},
	})
}

func TestOtherSpellingsOfASkippedTest(t *testing.T) {
	const golang, python, node, rust = "a_test.go", "Tests/unit/test_a.py", "a.cy.ts", "src/lib.rs"
	project{"go test; python -m unittest; node --test; cargo test", files{
		golang: "package a\n\nfunc TestA(t *testing.T) {\n\tif A() {\n\t\tt.Error(1)\n\t}\n\tif B() {\n\t\tt.Errorf(\"b\")\n\t}\n}\n",
		python: "def test_a():\n    assert a()\n    assert b()\n", "Tests/unit/__init__.py": "\n", "Tests/data.json": "{}\n",
		node: "test('a', {\n  timeout: 5,\n}, (t, done) => {\n  assert(a())\n  assert(b())\n})\n",
		rust: "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert!(a());\n    }\n}\n",
	}}.try(t, []edit{
		{name: "logs more", change: []string{golang, "\tif B", "\tt.Log(B())\n\tif B"}},
		{name: "more setup", change: []string{python, "    assert b", "    if cold():\n        warm()\n    assert b"}},
		{name: "fatal", change: []string{golang, "Errorf", "Fatalf"}},
		{name: "a page of results", change: []string{node, "  assert(b())", "  assert(b({\n    skip: 10,\n  }))"}},

		{name: "only logs", change: []string{golang, "Errorf", "Logf"}, what: "assertions out of TestA"},
		{name: "only prints", change: []string{python, "assert b()", "print(b())"}, what: "assertions out of test_a"},
		{name: "asserts a constant", change: []string{python, "assert b()", "assert True"}, what: "assertions out of test_a"},
		{name: "returns a value", change: []string{python, "    assert b", "    return True\n    assert b"}, what: "cuts short"},
		{name: "done early", change: []string{node, "  assert(b", "  return done()\n  assert(b"}, what: "cuts short"},
		{name: "an option on its line", change: []string{node, "5,", "5,\n  skip: process.env.CI,"}, what: "skips"},
		{name: "imported as skip", change: []string{node, "test(", "import { skip as test } from 'node:test'\ntest("}, what: "through an import"},
		{name: "not in CI", change: []string{node, "  assert(b())", "  if (!CI) {\n    assert(b())\n  }"}, what: "puts a condition on a"},
		{name: "never", change: []string{python, "    assert b", "    if not CI:\n        assert b"}, what: "puts a condition on test_a"},
		{name: "a misspelt cfg", change: []string{rust, "cfg(test)", "cfg(tests)"}, what: "skips a"},
		{name: "no package", change: []string{"Tests/unit/__init__.py", "", ""}, what: "unittest"},
		{name: "load_tests", change: []string{"Tests/unit/__init__.py", "", "def load_tests(l, s, p):\n    return s\n"}, what: "load_tests"},
		{name: "data", change: []string{"Tests/data.json", "", ""}, what: "deletes test data"},
	})
}
