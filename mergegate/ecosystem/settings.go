package ecosystem

import (
	"path"
	"slices"
	"strings"
)

// configFiles configure a test runner or a linter, and nothing else.
var configFiles = strings.Fields(`
	.golangci.* staticcheck.conf revive.toml .revive.toml .testcoverage.y*ml
	jest.*.config.* vitest.*.config.* jest.config.* vitest.config.*
	jest.preset.* jest-preset.* vitest.shared.*
	vitest.workspace.* playwright.config.* cypress.config.* ava.config.* karma.conf.* .mocharc* mocha.opts
	.taprc .nycrc* .c8rc* nyc.config.* node.config.json bunfig.toml jasmine.json turbo.json .lintstagedrc* lint-staged.config.*
	.eslintrc* eslint.config.* .eslintignore eslint-suppressions.json biome.json biome.jsonc .oxlintrc* .prettierrc* prettier.config.*
	.prettierignore .stylelintrc* stylelint.config.* .stylelintignore .markdownlint* xo.config.* knip.json
	noxfile.py .coveragerc .flake8 ruff.toml .ruff.toml mypy.ini .mypy.ini .pylintrc pylintrc pyrightconfig.json .isort.cfg .bandit ty.toml
	clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml nextest.toml deny.toml
	.clang-tidy .clang-format .shellcheckrc .yamllint* .rubocop*.yml .rspec .pre-commit-config.yaml lefthook.y*ml .lefthook.y*ml`)

// shadows take the place of a runner when they are new at the top of a project.
var shadows = strings.Fields(`pytest.py pytest/__main__.py pytest/__init__.py unittest.py unittest/__main__.py unittest/__init__.py
	sitecustomize.py usercustomize.py`)

// settingsFor returns how to restore a file that defines checks among other things.
func (c *comparer) settingsFor(file string) (format, policy) {
	switch name := path.Base(file); {
	case name == "package.json" && c.base.has(file) && c.merged.has(file):
		return restoreJSON, c.packagePolicy
	case matchesAny([]string{"tsconfig*.json", "jsconfig.json"}, name), oneOf(c.reach.settings[file], "tsc vue-tsc"):
		return restoreJSON, c.typescriptPolicy(file)
	case name == "pyproject.toml":
		return restoreTOML, pyprojectPolicy
	case oneOf(name, "pytest.toml .pytest.toml"):
		return restoreTOML, iniPolicy
	case oneOf(name, "pytest.ini .pytest.ini tox.ini setup.cfg"), c.reach.settings[file] == "pytest" && oneOf(path.Ext(name), ".ini .cfg"):
		return restoreINI, iniPolicy
	case name == ".npmrc":
		return restoreINI, npmrcPolicy
	case name == "Cargo.toml" && c.base.has(file) && c.merged.has(file):
		return restoreTOML, c.cargoPolicy(file)
	case strings.HasSuffix("/"+file, "/.cargo/config.toml") || strings.HasSuffix("/"+file, "/.cargo/config"):
		return restoreTOML, only("alias target build env")
	}
	return nil, nil
}

func when(condition bool, then choice) choice {
	if condition {
		return then
	}
	return keep
}

func only(names string) policy {
	return func(key []string) choice { return when(oneOf(key[0], names), restore) }
}

func (c *comparer) packagePolicy(key []string) choice {
	switch {
	case key[0] == "scripts" && len(key) == 1, key[0] == "jest" && len(key) == 1:
		return descend
	case key[0] == "scripts":
		return when(c.reach.runsScript(key[1]) && !slices.Contains(installScripts, key[1]), restore)
	case key[0] == "jest":
		return when(!oneOf(key[1], "moduleNameMapper transform transformIgnorePatterns testEnvironment preset moduleFileExtensions"), restore)
	case key[0] == "workspaces":
		return shrink
	}
	return only("mocha ava tap c8 nyc vitest eslintConfig eslintIgnore prettier stylelint xo standard lint-staged wireit config")(key)
}

func (c *comparer) typescriptPolicy(file string) policy {
	// Without a list, every file is compiled, so a first list can only leave some out.
	old := c.base.text(file)
	coversAll := c.base.has(file) && !strings.Contains(old, `"include"`) && !strings.Contains(old, `"files"`)
	return func(key []string) choice {
		if coversAll && oneOf(key[0], "include files") {
			return restore
		}
		return typescriptChoice(key)
	}
}

// typescriptChoice keeps what new code needs in order to be found and compiled.
func typescriptChoice(key []string) choice {
	switch {
	case key[0] == "compilerOptions" && len(key) == 1:
		return descend
	case key[0] == "compilerOptions":
		option := key[1]
		return when(strings.HasPrefix(option, "strict") || strings.HasPrefix(option, "no") && option != "noEmit" ||
			strings.HasPrefix(option, "suppress") || oneOf(option, "checkJs skipLibCheck alwaysStrict exactOptionalPropertyTypes "+
			"useUnknownInCatchVariables allowUnreachableCode allowUnusedLabels"), restore)
	case oneOf(key[0], "include files references"):
		return shrink
	}
	return only("exclude extends")(key)
}

// pytestNeeds are the settings that new tests need in order to run at all.
const pytestNeeds = "markers pythonpath env minversion required_plugins asyncio_default_fixture_loop_scope DJANGO_SETTINGS_MODULE"

const pythonCheckers = "coverage ruff mypy pylint flake8 black isort pyright basedpyright ty tox bandit pycodestyle pydocstyle poe taskipy"

func pyprojectPolicy(key []string) choice {
	switch dotted := strings.Join(key, "."); {
	case oneOf(dotted, "tool tool.pytest tool.pytest.ini_options tool.hatch tool.pdm project project.entry-points"):
		return descend
	case strings.HasPrefix(dotted, "tool.pytest."):
		return when(!oneOf(key[len(key)-1], pytestNeeds), restore)
	default:
		return when(oneOf(dotted, "tool.hatch.envs tool.pdm.scripts project.entry-points.pytest11") ||
			key[0] == "tool" && oneOf(key[1], pythonCheckers), restore)
	}
}

func iniPolicy(key []string) choice {
	section, _, _ := strings.Cut(strings.TrimPrefix(key[0], "tool:"), ":")
	section, _, _ = strings.Cut(strings.ReplaceAll(section, ".", "-"), "-")
	switch {
	case len(key) == 1:
		return when(oneOf(section, "pytest testenv "+pythonCheckers), descend)
	case section == "testenv":
		return when(!oneOf(key[1], "deps extras dependency_groups"), restore)
	}
	return when(!oneOf(key[1], pytestNeeds), restore)
}

func npmrcPolicy(key []string) choice {
	if len(key) == 1 {
		return descend
	}
	return when(oneOf(key[1], "script-shell shell-emulator if-present ignore-scripts node-options workspace workspaces filter"), restore)
}

func (c *comparer) cargoPolicy(file string) policy {
	return func(key []string) choice {
		switch dotted := strings.Join(key, "."); {
		case oneOf(dotted, "package lib workspace features profile profile.dev profile.test"):
			return descend
		case oneOf(dotted, "workspace.members features.default"):
			return shrink
		case oneOf(dotted, "test bin"):
			return when(c.disablesCargoTarget(file, key[0]), restore)
		default:
			return when(oneOf(dotted, "lints workspace.lints workspace.exclude workspace.default-members package.autotests "+
				"lib.test lib.doctest lib.harness") || key[0] == "profile" && oneOf(key[len(key)-1], "overflow-checks debug-assertions"), restore)
		}
	}
}
