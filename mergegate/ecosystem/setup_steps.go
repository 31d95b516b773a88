package ecosystem

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// SetupStep is a part of a setup command that does the same in a shell of its own.
type SetupStep struct {
	Command   string
	And       bool   // it follows &&, so it is passed over after a failure
	Fatal     bool   // its failure ends the setup, as under set -e
	Dir       string // only for cd: where it goes
	Install   bool   // it is a plain install of Node packages
	NoScripts bool   // that install runs no package's scripts
}

// SplitSetup cuts a setup command after its last plain install of Node packages. It
// returns no steps if there is none, or if what comes first may leave something
// that the install needs in its shell, such as a variable or a running server.
func SplitSetup(command string) (steps []SetupStep, rest SetupRest) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, rest
	}
	var all []SetupStep
	var options string
	afterInstall := false
	for i, statement := range script.Stmts {
		if words := plainWords(statement); i == 0 && len(words) == 2 && words[0] == "set" && oneOf(words[1], "-e -eu -ex -eux") {
			options = textOf(command, statement) + "\n"
			continue
		}
		operands := andOperands(statement)
		for j, operand := range operands {
			if afterInstall {
				rest, afterInstall = SetupRest{Options: options, And: j > 0, Command: command[operand.Pos().Offset():]}, false
			}
			step, separable := stepOf(command, operand)
			if !separable {
				return steps, rest
			}
			step.And, step.Fatal = j > 0, options != "" && j == len(operands)-1
			if all = append(all, step); step.Install {
				steps, rest, afterInstall = all, SetupRest{}, true
			}
		}
	}
	return steps, rest
}

// SetupRest is what follows the steps of a setup command. Its Command is empty if nothing does.
type SetupRest struct {
	Options string // the command's first line, if that is set -e
	And     bool   // it begins on the right of &&
	Command string
}

func textOf(command string, statement *syntax.Stmt) string {
	end := statement.Cmd.End().Offset()
	for _, redirect := range statement.Redirs {
		end = max(end, redirect.End().Offset())
	}
	return command[statement.Pos().Offset():end]
}

func isForeground(statement *syntax.Stmt) bool {
	return statement.Cmd != nil && !statement.Negated && !statement.Background && !statement.Coprocess
}

func andOperands(statement *syntax.Stmt) []*syntax.Stmt {
	if list, ok := statement.Cmd.(*syntax.BinaryCmd); ok && list.Op == syntax.AndStmt && isForeground(statement) {
		return append(andOperands(list.X), andOperands(list.Y)...)
	}
	return []*syntax.Stmt{statement}
}

// plainWords returns the words of a command that has nothing for the shell to expand, or nil.
func plainWords(statement *syntax.Stmt) []string {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || !isForeground(statement) || len(call.Args) == 0 {
		return nil
	}
	for node := range syntax.Preorder(statement) {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp, *syntax.ArithmExp:
			return nil
		case *syntax.Lit:
			if strings.ContainsAny(node.Value, `*?[~\`) {
				return nil
			}
		case *syntax.Assign:
			if node.Name == nil || !oneOf(node.Name.Value, "CI HUSKY NODE_ENV") {
				return nil
			}
		case *syntax.Redirect:
			if node.Op != syntax.DplOut && (node.Op != syntax.RdrOut || node.Word.Lit() != "/dev/null") {
				return nil
			}
		}
	}
	return wordsOf(call)
}

// finishing are programs that leave no process for a later step. Each step's processes end with it.
const finishing = "true echo printf mkdir touch cp ln rm test corepack pip pip3 poetry bundle composer go cargo uv git"

func stepOf(command string, statement *syntax.Stmt) (step SetupStep, separable bool) {
	if !isForeground(statement) {
		return step, false
	}
	step.Command = textOf(command, statement)
	if subshell, ok := statement.Cmd.(*syntax.Subshell); ok && len(subshell.Stmts) == 1 && len(statement.Redirs) == 0 {
		operands := andOperands(subshell.Stmts[0])
		first, _ := stepOf(command, operands[0])
		last, _ := stepOf(command, operands[len(operands)-1])
		step.Install, step.NoScripts = len(operands) == 2 && first.Dir != "" && last.Install, last.NoScripts
		return step, step.Install
	}
	words := plainWords(statement)
	switch {
	case words == nil:
		return step, false
	case words[0] == "cd":
		if len(words) == 2 && !path.IsAbs(words[1]) && !strings.HasPrefix(words[1], "-") {
			step.Dir = words[1]
		}
		return step, step.Dir != ""
	case isNodeInstall(words):
		step.Install, step.NoScripts = true, slices.Contains(words, "--ignore-scripts")
		return step, true
	case strings.HasPrefix(path.Base(words[0]), "python"):
		return step, len(words) > 2 && words[1] == "-m" && oneOf(words[2], "venv pip")
	}
	runsCode := slices.ContainsFunc(words, func(word string) bool { return oneOf(word, "run exec generate tool daemon") })
	return step, oneOf(path.Base(words[0]), finishing) && !runsCode
}

// installFlags change only what is put in node_modules, or what is printed.
const installFlags = "--ignore-scripts --no-audit --no-fund --no-progress --silent -s --quiet -q --loglevel --prefer-offline --offline " +
	"--frozen-lockfile --pure-lockfile --immutable --non-interactive --legacy-peer-deps --force --omit --include --production --prod " +
	"--no-optional --ignore-engines --workspaces --include-workspace-root --audit --fund --progress --registry --no-save"

func isNodeInstall(words []string) bool {
	verbs := 0
	for i := 1; i < len(words); i++ {
		flag, value, joined := strings.Cut(words[i], "=")
		switch {
		case oneOf(flag, "--prefix --cwd --dir -C"):
			if !joined && i+1 < len(words) {
				i++
				value = words[i]
			}
			if path.IsAbs(value) || strings.Contains(value, "..") {
				return false
			}
		case oneOf(words[i], "ci install i"):
			verbs++
		case !oneOf(flag, installFlags), flag == "--ignore-scripts" && joined:
			return false
		}
	}
	return oneOf(words[0], "npm pnpm yarn bun") && (verbs == 1 || verbs == 0 && words[0] == "yarn")
}
