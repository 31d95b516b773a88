package ecosystem

import (
	"path"
	"slices"
	"strings"
)

const shells = "sh bash zsh dash ksh"

// launchers run a file or a command that follows them. Each has its options that take a value.
var launchers = map[string]string{
	"sh": "", "bash": "", "zsh": "", "dash": "", "ksh": "", ".": "", "source": "", "ruby": "-I -r", "perl": "-I", "python": "-W -X",
	"node": nodeOptions, "tsx": nodeOptions + " --tsconfig", "ts-node": nodeOptions + " -P --project", "bun": "", "deno": "",
	"env": "-u", "exec": "", "time": "", "timeout": "-s -k", "nice": "", "nohup": "", "xvfb-run": "-s", "cross-env": "", "dotenv": "-e -f",
	"c8": "-r --reporter", "nyc": "-r --reporter", "coverage": "--source --rcfile", "npx": "-p --package", "npm": "", "pnpm": "", "yarn": "",
	"uv": "", "poetry": "", "pipenv": "", "pdm": "", "hatch": "", "bundle": "",
	"run": "--with --group --extra --python --env-file --package --source --rcfile -tags",
}

const nodeOptions = "-r --require --import --loader --env-file"

// addCall notes the files that one call runs or takes its settings from. Relative names start in one of dirs.
func (r *reach) addCall(words, dirs []string, isWholeCommand bool) {
	r.addSettings(words, dirs)
	run := func(name string, isWholeCommand bool) {
		for _, file := range r.find(name, dirs) {
			r.programs[file] = r.programs[file] || isWholeCommand
		}
	}
	launcher := ""
	for i := 0; i < len(words); i++ {
		word, name, next := words[i], path.Base(words[i]), strings.Join(words[i+1:min(i+2, len(words))], "")
		if strings.HasPrefix(name, "python") && path.Ext(name) != ".py" {
			word, name = "python", "python"
		}
		_, launches := launchers[name]
		shellOption := oneOf(launcher, shells) && len(word) > 1 && word[0] == '-' && word[1] != '-'
		switch {
		case word == "go" && next == "run" && i+2 < len(words):
			r.addGoProgram(words[i+2:], dirs)
			return
		case launches && (word == name || path.IsAbs(word) && r.find(word, dirs) == nil):
			launcher = name
		case shellOption && strings.Contains(word, "c"):
			r.addShell(next, dirs[len(dirs)-1], isWholeCommand)
			return
		case word == "-m" && next == "coverage":
		case word == "-m":
			// A module may be the program under test, so only its name can make it a script.
			module := strings.ReplaceAll(next, ".", "/")
			run(module+".py", false)
			run(module+"/__main__.py", false)
			return
		case oneOf(word, "-c --test --check"), shellOption && strings.Contains(word, "n"):
			return
		case oneOf(word, launchers[launcher]), shellOption && strings.HasSuffix(word, "o"):
			if i++; oneOf(word, "-r --require --import --loader") {
				run(next, false)
			}
		case word == "" || word[0] == '-' || strings.Contains(word, "=") || launcher != "" && strings.Trim(word, "0123456789.sm") == "":
		default:
			if launcher != "" || strings.Contains(word, "/") {
				run(word, isWholeCommand)
			}
			return
		}
	}
}

// find returns the tracked files that a name may stand for. What is left of "$root/x" or "$(dirname "$0")/x" starts with a slash.
func (r *reach) find(name string, dirs []string) (files []string) {
	for _, dir := range dirs {
		if file := path.Join(dir, name); name != "" && r.tree.has(file) {
			files = append(files, file)
		}
	}
	return files
}

func (r *reach) addGoProgram(args, dirs []string) {
	at := slices.IndexFunc(args, func(word string) bool { return strings.HasPrefix(word, "./") || path.Ext(word) == ".go" })
	if at < 0 {
		return
	}
	for _, dir := range dirs {
		named := path.Join(dir, args[at])
		for file := range r.tree.paths() {
			if _, known := r.programs[file]; !known && strings.HasPrefix(file, named) && path.Ext(file) == ".go" &&
				!strings.HasSuffix(file, "_test.go") && (file == named || path.Dir(file) == named) {
				r.programs[file] = false
			}
		}
	}
}

const checkers = "jest vitest mocha ava playwright cypress eslint prettier biome oxlint stylelint tsc vue-tsc " +
	"pytest ruff mypy flake8 pylint pyright black tox bandit golangci-lint revive yamllint rubocop pre-commit"

// addSettings notes the file that a test runner or linter is told to read.
func (r *reach) addSettings(words, dirs []string) {
	at := slices.IndexFunc(words, func(word string) bool { return oneOf(path.Base(word), checkers) })
	for i := at + 1; at >= 0 && i < len(words); i++ {
		option, value, joined := strings.Cut(words[i], "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		if oneOf(option, "-c -p -config --config --config-file --config-path --rcfile --project --ignore-path") {
			for _, file := range r.find(value, dirs) {
				r.settings[file] = path.Base(words[at])
			}
		}
	}
}

// namesNoTarget reports whether make's arguments leave it to its default goal.
func namesNoTarget(args []string) bool {
	for i, word := range args {
		isValue := i > 0 && oneOf(args[i-1], "-C -f -I --directory --file") || strings.Trim(word, "0123456789") == ""
		if !isValue && !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "=/") {
			return false
		}
	}
	return true
}
