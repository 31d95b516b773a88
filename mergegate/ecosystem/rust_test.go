package ecosystem

import "testing"

func TestRustTestsOutsideTestFunctionsAreKept(t *testing.T) {
	const lib, example = "src/lib.rs", "/// ```\n/// assert_eq!(app::add(1, 2), 3);\n/// ```\n"
	const add = "/// Adds.\n" + example + "#[inline]\npub fn add(a: u8, b: u8) -> u8 { a + b }\n"
	project{"cargo test", files{
		lib:             "//! ```\n//! app::add(0, 0);\n//! ```\n\nmod limits;\nmod plain;\n\n" + add,
		"src/limits.rs": "#[test]\nfn holds() {\n    assert!(crate::add(1, 1) == 2);\n}\n", "src/plain.rs": "pub fn f() {}\n",
	}}.try(t, []edit{
		{name: "an updated example", change: []string{lib, "(1, 2), 3", "(2, 2), 4"}},
		{name: "the function goes too", change: []string{lib, add, ""}},
		{name: "a module with no tests", change: []string{lib, "mod plain;\n", ""}},
		{name: "a module made public", change: []string{lib, "mod limits", "pub mod limits"}},
		{name: "a module moved", change: []string{lib, "mod limits;\n", "", "src/main.rs", "", "mod limits;\n"}},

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
		{name: "a preset", change: []string{"jest.preset.js", "a", "b"}, what: "changes the settings"},
		{
			name: "an assertion goes and a line comes", change: []string{"tests/test_a.py", "assert add(0, 0) == 0", "unused = 1"},
			what: "takes cases or assertions out of test_add", has: "add(0, 0)",
		},
	})
}
