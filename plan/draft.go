package plan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/session/agent"
)

// Proposal is what `sluice init` suggests for a repository.
type Proposal struct {
	Plan string // the text of sluice.toml
	// Include lists files that exist and that agents are likely to need. Those
	// that git ignores belong in .worktreeinclude.
	Include []string
	Found   []string // the toolchains that were recognised
}

// projectDetector gathers what a repository's files say about building it.
type projectDetector struct {
	root          string
	found         []string
	setup, shared []string
	checks        []Check
}

// Draft proposes a plan from the files at root. agents names the CLIs on PATH.
func Draft(root string, agents []string) Proposal {
	s := &projectDetector{root: root}
	s.goModule()
	s.node()
	s.cargo()
	s.python()
	s.makefile()
	s.share("CHANGELOG.md")

	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line("# Sluice's plan for this repository. Every key is optional.\n")
	if len(s.setup) > 0 {
		line("# Runs in each new worktree.\nsetup = %q\n", strings.Join(s.setup, " && "))
	}
	if len(s.shared) > 0 {
		line("# Any task may touch these.\nshared = [\"%s\"]\n", strings.Join(s.shared, `", "`))
	}
	line("# Refused in every permission mode.\ndeny = [\"git push *\"]\n\n[defaults]")
	if len(agents) == 0 {
		line("# No agent was found on PATH. Install one of: %s.\n# agent = \"claude\"", strings.Join(agent.Names(), ", "))
	} else {
		line("agent = %q  # on PATH: %s", agents[0], strings.Join(agents, ", "))
	}
	line("budget = { turns = 60, usd = 5, time = \"45m\" }  # for each task\n")
	line("# A task merges only if every check passes on its work merged with the base.")
	if len(s.checks) == 0 {
		line("# [[check]]\n# name = \"tests\"\n# run = \"make test\"\n")
	}
	for _, check := range s.checks {
		line("[[check]]\nname = %q\nrun = %q\n", check.Name, check.Run)
	}
	line("# Start tasks with n in the dashboard, or list them here and run `sluice up`.")
	line("# [[task]]\n# name = \"api\"\n# goal = \"Add POST /api/invites/redeem.\"\n# owns = [\"server/invites/\"]")

	include := []string{".env", ".env.local", ".env.development", ".env.test", ".envrc", ".npmrc", "CLAUDE.local.md", "AGENTS.override.md", ".claude/settings.local.json"}
	return Proposal{Plan: out.String(), Found: s.found, Include: slices.DeleteFunc(include, func(name string) bool { return !s.has(name) })}
}

func (s *projectDetector) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(s.root, name))
		return err == nil
	})
}

// text is empty for a file that can't be read: the draft then leaves it out.
func (s *projectDetector) text(name string) string {
	data, _ := plain.ReadFile(filepath.Join(s.root, name), MaxFileSize, 0)
	text, _ := plain.Decode(data)
	return text
}

func (s *projectDetector) share(names ...string) {
	for _, name := range names {
		if s.has(name) {
			s.shared = append(s.shared, name)
		}
	}
}

func (s *projectDetector) check(name, run string) {
	if slices.ContainsFunc(s.checks, func(c Check) bool { return c.Name == name }) {
		name = strings.ToLower(s.found[len(s.found)-1]) + "-" + name
	}
	s.checks = append(s.checks, Check{Name: name, Run: run})
}

func (s *projectDetector) goModule() {
	if s.has("go.mod") {
		s.found = append(s.found, "Go")
		s.share("go.mod", "go.sum")
		s.check("tests", "go test ./...")
	}
}

func (s *projectDetector) node() {
	var manifest struct {
		Scripts        map[string]string `json:"scripts"`
		PackageManager string            `json:"packageManager"`
	}
	if json.Unmarshal([]byte(s.text("package.json")), &manifest) != nil {
		return
	}
	// With no lock file, a plain install would leave one in every task's work.
	tool, install := "npm", "npm install --no-package-lock"
	switch {
	case s.has("pnpm-lock.yaml"):
		tool, install = "pnpm", "pnpm install --frozen-lockfile"
	case strings.HasPrefix(manifest.PackageManager, "pnpm"):
		tool, install = "pnpm", "pnpm install --no-lockfile"
	case s.has("yarn.lock"):
		tool, install = "yarn", "yarn install --frozen-lockfile"
	case s.has("package-lock.json", "npm-shrinkwrap.json"):
		install = "npm ci"
	}
	s.found, s.setup = append(s.found, tool), append(s.setup, install)
	s.share("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")
	if test := manifest.Scripts["test"]; test != "" && !strings.Contains(test, "no test specified") {
		s.check("tests", tool+" test")
	}
	for _, script := range []string{"lint", "typecheck"} {
		if manifest.Scripts[script] != "" {
			s.check(script, tool+" run "+script)
		}
	}
}

func (s *projectDetector) cargo() {
	if s.has("Cargo.toml") {
		s.found = append(s.found, "Cargo")
		s.share("Cargo.toml", "Cargo.lock")
		s.check("tests", "cargo test --workspace")
	}
}

func (s *projectDetector) python() {
	if !s.has("pyproject.toml", "setup.py", "requirements.txt", "pytest.ini") {
		return
	}
	s.found = append(s.found, "Python")
	s.share("uv.lock", "poetry.lock", "requirements.txt")
	python := "python3"
	switch {
	case s.has("uv.lock"):
		python, s.setup = "uv run python", append(s.setup, "uv sync --frozen")
	case s.has("poetry.lock"):
		python, s.setup = "poetry run python", append(s.setup, "poetry install")
	}
	settings := s.text("pyproject.toml") + s.text("setup.cfg") + s.text("tox.ini") + s.text("requirements.txt") + s.text("requirements-dev.txt")
	if strings.Contains(settings, "pytest") || s.has("pytest.ini", "conftest.py", "tests", "test") {
		s.check("tests", python+" -m pytest")
	}
}

func (s *projectDetector) makefile() {
	rules := "\n" + s.text("GNUmakefile") + s.text("Makefile") + s.text("makefile")
	for _, target := range []string{"test", "check"} {
		if strings.Contains(rules, "\n"+target+":") || strings.Contains(rules, "\n"+target+" :") {
			s.found = append(s.found, "Make")
			// The project's own target knows more than a guess from its toolchain.
			s.checks = slices.DeleteFunc(s.checks, func(c Check) bool { return strings.HasSuffix(c.Name, "tests") })
			s.check("tests", "make "+target)
			return
		}
	}
}
