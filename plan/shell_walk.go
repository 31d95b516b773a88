package plan

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sluice/plan/asklist"
)

// walker follows a command in the order of its text, as far as that shows what will run, and where.
type walker struct {
	around    asklist.Surroundings
	variables map[string]string
	found     []string // where the latest find searched
	visit     func(words []string, around asklist.Surroundings)
}

// walkPrograms visits each program that a command runs, also behind wrappers such as env, xargs and sh -c.
func walkPrograms(command string, around asklist.Surroundings, visit func(words []string, around asklist.Surroundings)) {
	w := &walker{around: around, variables: map[string]string{}, visit: visit}
	for _, entry := range around.Env {
		name, value, _ := strings.Cut(entry, "=")
		w.variables[name] = value
	}
	w.script(command, 0)
}

func (w *walker) script(command string, depth int) {
	script := parseShell(command)
	if script == nil || depth > maxShells {
		for _, part := range strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune("\n;&|(){}`'\"", r) }) {
			if words := strings.Fields(part); len(words) > 0 {
				w.visit(words, w.around)
			}
		}
		return
	}
	w.node(command, script, depth)
}

func (w *walker) node(command string, root syntax.Node, depth int) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell:
			if node != root {
				dir := w.around.Dir
				w.node(command, node, depth)
				w.around.Dir = dir
				return false
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				w.variables[node.Name.Value] = w.expand(unquote(command, node.Value.Parts))
			}
		case *syntax.WordIter:
			delete(w.variables, node.Name.Value)
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && isShell(unquote(command, call.Args[0].Parts)) {
				for _, redirect := range node.Redirs {
					if redirect.Hdoc != nil {
						w.script(unquote(command, redirect.Hdoc.Parts), depth+1)
					}
				}
			}
		case *syntax.CallExpr:
			words := argv(command, node)
			for i, word := range words {
				words[i] = w.expand(word)
			}
			w.call(words, depth)
		}
		return true
	})
}

// expand puts in the values that are known, and leaves the rest as written.
func (w *walker) expand(word string) string {
	if word == "~" || strings.HasPrefix(word, "~/") {
		word = "$HOME" + word[1:]
	}
	if strings.HasPrefix(word, "$(mktemp") {
		return filepath.Join(w.around.Worktree, "tmp") // stands for any place that is writable
	}
	return os.Expand(strings.ReplaceAll(word, "$(pwd)", "$PWD"), func(name string) string {
		value := w.variables[name]
		if name == "PWD" {
			value = w.around.Dir
		}
		if value == "" {
			return "${" + name + "}"
		}
		return value
	})
}

func (w *walker) call(words []string, depth int) {
	if len(words) == 0 || depth > maxShells {
		return
	}
	w.visit(words, w.around)
	switch program, args := path.Base(words[0]), words[1:]; {
	case program == "cd" || program == "pushd":
		w.changeDir(args)
	case program == "eval":
		w.script(strings.Join(args, " "), depth+1)
	case isShell(program):
		isC := func(arg string) bool {
			return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
		}
		if at := slices.IndexFunc(args, isC); at >= 0 && at+1 < len(args) {
			w.script(args[at+1], depth+1)
		}
	case program == "find":
		w.find(args, depth)
	case program == "command" && len(args) > 0 && strings.EqualFold(args[0], "-v"):
	case program == "xargs":
		w.call(append(wrapped(words), w.found...), depth+1)
	default:
		w.call(wrapped(words), depth+1)
	}
}

func (w *walker) changeDir(args []string) {
	target := w.variables["HOME"]
	if len(args) > 0 {
		target = args[len(args)-1]
	}
	switch {
	case target == "-" || strings.ContainsAny(target, "$`"):
		w.around.Dir = ""
	case filepath.IsAbs(target):
		w.around.Dir = target
	case w.around.Dir != "":
		w.around.Dir = filepath.Join(w.around.Dir, target)
	}
}

// find visits what -exec runs, with the searched directories in place of {}.
func (w *walker) find(args []string, depth int) {
	roots := slices.IndexFunc(append(slices.Clone(args), "-"), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || arg == "(" || arg == "!"
	})
	w.found = args[:roots]
	for i, arg := range args {
		if arg == "-exec" || arg == "-execdir" {
			run := args[i+1:]
			run = run[:slices.IndexFunc(append(slices.Clone(run), ";"), func(arg string) bool { return arg == ";" || arg == "+" || arg == "{}" })]
			w.call(slices.Concat(run, w.found), depth+1)
		}
	}
}

// wrappers run the command that follows their options. Each has the options that take a value.
var wrappers = map[string]string{
	"env": "-u -C", "command": "", "builtin": "", "exec": "-a", "nohup": "", "setsid": "", "nice": "-n", "ionice": "-c -n", "time": "-f -o",
	"timeout": "-k -s", "stdbuf": "-i -o -e", "xargs": "-I -n -P -L -d -a -s -E", "watch": "-n", "flock": "-w",
	"busybox": "", "caffeinate": "", "npx": "-p --package", "bunx": "", "uvx": "--from --with",
	"npm exec": "", "pnpm exec": "", "pnpm dlx": "", "yarn dlx": "", "yarn exec": "",
	"uv run": "--with --project --python", "poetry run": "", "pipx run": "", "bundle exec": "", "python -m": "", "python3 -m": "",
}

// wrapped returns the command that a wrapper runs, or nothing.
func wrapped(words []string) []string {
	program, rest := path.Base(words[0]), words[1:]
	valued, ok := wrappers[program]
	if !ok && len(rest) > 0 {
		valued, ok = wrappers[program+" "+rest[0]]
		rest = rest[1:]
	}
	ownOperand := program == "timeout" || program == "flock"
	for i := 0; ok && i < len(rest); i++ {
		switch arg := rest[i]; {
		case slices.Contains(strings.Fields(valued), arg):
			i++
		case strings.HasPrefix(arg, "-") || strings.Contains(arg, "="):
		case ownOperand:
			ownOperand = false
		default:
			if version := strings.LastIndexByte(arg, '@'); version > 0 {
				arg = arg[:version]
			}
			return append([]string{arg}, rest[i+1:]...)
		}
	}
	return nil
}
