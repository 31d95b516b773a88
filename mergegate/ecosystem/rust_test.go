package ecosystem

import "testing"

func TestRustTestsOutsideTestFunctionsAreKept(t *testing.T) {
	const lib, example = "src/lib.rs", "/// ```\n/// assert_eq!(app::add(1, 2), 3);\n/// ```\n"
	const add = "/// Adds.\n" + example + "#[inline]\npub fn add(a: u8, b: u8) -> u8 { a + b }\n"
	project{"cargo test", files{
		lib:             "//! ```\n//! app::add(0, 0);\n//! ```\n\nmod limits;\nmod plain;\n\n" + add,
		"src/limits.rs": "#[test]\nfn holds() {\n    assert!(crate::add(1, 1) == 2);\n}\n", "src/plain.rs": "mod limits;\npub fn f() {}\n",
		"src/plain/limits.rs": "pub fn g() {}\n",
	}}.try(t, []edit{
		{name: "an updated example", change: []string{lib, "(1, 2), 3", "(2, 2), 4"}},
		{name: "the function goes too", change: []string{lib, add, ""}},
		{name: "a module with no tests", change: []string{lib, "mod plain;\n", ""}},
		{name: "a module made public", change: []string{lib, "mod limits", "pub mod limits"}},
		{name: "a module moved", change: []string{lib, "mod limits;\n", "", "src/main.rs", "", "mod limits;\n"}},
		{name: "a module in a macro", change: []string{lib, "mod limits;", "modules! {\n    pub(in crate) mod limits;\n}"}},
		{name: "a module renamed", change: []string{lib, "mod limits;", "#[path = \"limits.rs\"]\nmod bounds;"}},
		{
			name:   "a module with another's name",
			change: []string{"src/plain.rs", "mod limits;\n", "", "src/plain/limits.rs", "pub fn g() {}\n", "\n"},
		},
		{name: "a long attribute", change: []string{lib, "#[inline]", "#[cfg_attr(\n    test,\n    inline\n)]"}},
		{name: "an example goes with what it uses", change: []string{lib, "//! ```\n//! app::add(0, 0);\n//! ```\n", "", lib, add, ""}},

		{
			name:   "a doctest that must fail",
			change: []string{lib, "/// ```\n", "/// ```should_panic\n"}, what: "doctest of fn add", lacks: "panic",
		},
		{name: "a doctest in another language", change: []string{lib, "/// ```\n", "/// ```c\n"}, what: "doctest of fn add", lacks: "```c"},
		{name: "a comment elsewhere", change: []string{lib, "mod limits;\n", "", "src/main.rs", "", "// mod limits;\n"}, what: "module limits"},
		{name: "a doctest deleted", change: []string{lib, example, "", lib, "a + b", "a"}, what: "doctest of fn add", has: example + "…{ a }"},
		{name: "all documentation deleted", change: []string{lib, "/// Adds.\n" + example, ""}, what: "doctest of fn add", has: example},
		{name: "a doctest ignored", change: []string{lib, "/// ```\n", "/// ```ignore\n"}, what: "doctest of fn add", lacks: "ignore"},
		{name: "the file's", change: []string{lib, "//! ```\n", "//! ```no_run\n"}, what: "doctest of the file", lacks: "no_run"},
		{name: "a module dropped", change: []string{lib, "mod limits;", "// mod limits;"}, what: "module limits", has: "\nmod limits;"},
		{name: "a module switched off", change: []string{lib, "mod limits;", "#[cfg(any())]\nmod limits;"}, what: "module limits", lacks: "any()"},
	})
}

func TestAPluginOrAPresetCannotWeakenTests(t *testing.T) {
	const hook = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
	const suite = "def test_add():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n"
	project{"pytest; jest", files{"tests/test_a.py": suite, "tools/plugin.py": "import pytest\n", "jest.preset.js": "a\n"}}.try(t, []edit{
		{name: "a fixture", change: []string{"tools/plugin.py", "pytest\n", "pytest\n@pytest.fixture\ndef db():\n    pytest.skip('none')\n"}},
		{name: "another assertion in its place", change: []string{"tests/test_a.py", "assert add(0, 0) == 0", "zero = 0\n    assert add(zero, 0) == 0"}},

		{name: "a hook in a plugin", change: []string{"tools/plugin.py", "pytest\n", "pytest\n" + hook}, what: "plugin.py can skip", lacks: "clear"},
		{
			name: "a new plugin", change: []string{"conftest.py", "", "pytest_plugins = ['quiet']\n", "quiet.py", "", hook},
			what: "quiet.py can skip", lacks: "clear",
		},
		{
			name:   "a fixture that every test gets",
			change: []string{"quiet.py", "", "@pytest.fixture(autouse=True)\ndef db():\n    pytest.skip('none')\n"}, what: "quiet.py can skip",
		},
		{
			name:   "one for the session",
			change: []string{"quiet.py", "", "@pytest.fixture(scope='session', autouse=True)\ndef db():\n    pytest.skip()\n"},
			what:   "quiet.py can skip",
		},
		{name: "a preset", change: []string{"jest.preset.js", "a", "b"}, what: "changes the settings"},
		{
			name: "an assertion goes and a line comes", change: []string{"tests/test_a.py", "assert add(0, 0) == 0", "unused = 1"},
			what: "takes cases or assertions out of test_add", has: "add(0, 0)",
		},
	})
}

func TestAnEditedLineIsNoLostAssertion(t *testing.T) {
	const rust, golang, js = "tests/a.rs", "a_test.go", "a.test.js"
	const save = "if err := save(); err != nil {\n\t\tt.Fatal(err)\n\t}"
	project{"cargo test; go test; jest", files{
		rust:   "#[test]\nfn parses() {\n    let n = parse(\"1\").unwrap();\n    assert_eq!(n, 1);\n}\n",
		golang: "package a\n\nfunc TestSave(t *testing.T) {\n\t" + save + "\n\tif load() != 1 {\n\t\tt.Error(\"lost\")\n\t}\n}\n",
		js: "it('pays', () => {\n  checkout(cart)\n  assert.equal(total(cart), 3)\n" +
			"  assert.deepEqual(cart, {\n    state: 'failed',\n  })\n})\n",
	}}.try(t, []edit{
		{name: "a function that no longer fails", change: []string{rust, ".unwrap()", "", golang, save, "save()"}},
		{name: "a renamed function", change: []string{js, "checkout(", "pay("}},
		{name: "another expected value", change: []string{js, "'failed'", "'refused'"}},
		{name: "a helper in its place", change: []string{js, "assert.equal(total(cart), 3)", "same(total(cart), 4)"}},

		{name: "an error is discarded", change: []string{golang, save, "_ = save()"}, what: "assertions out of TestSave"},
		{name: "only the call stays", change: []string{js, "assert.equal(total(cart), 3)", "total(cart)"}, what: "assertions out of"},
	})
}

func TestAPytestPluginsOwnHooksAreCodeUnderTest(t *testing.T) {
	project{"pytest", files{
		"pyproject.toml":      "[project.entry-points.pytest11]\norder = 'order.plugin'\n",
		"src/order/plugin.py": "def pytest_collection_modifyitems(items):\n    items.sort()\n",
	}}.try(t, []edit{
		{name: "its hook", change: []string{"src/order/plugin.py", "sort", "reverse"}},
		{name: "another", change: []string{"quiet.py", "", "def pytest_runtest_call():\n    pass\n"}, what: "quiet.py can skip"},
	})
}
