package plan

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func parseShell(command string) *syntax.File {
	if len(command) > MaxCommandSize || strings.Count(command, "(")+strings.Count(command, "{") > maxBrackets {
		return nil
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	return script
}

func source(script string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(script))
	return script[min(int(node.Pos().Offset()), end):end]
}

// unquote returns a word as the program would get it. Expansions stay as written.
func unquote(script string, parts []syntax.WordPart) string {
	var out strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(part.Value); i++ {
				if part.Value[i] == '\\' && i+1 < len(part.Value) {
					i++
				}
				out.WriteByte(part.Value[i])
			}
		case *syntax.SglQuoted:
			out.WriteString(part.Value)
		case *syntax.DblQuoted:
			out.WriteString(unquote(script, part.Parts))
		default:
			out.WriteString(source(script, part))
		}
	}
	return out.String()
}

func argv(script string, call *syntax.CallExpr) []string {
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		words[i] = unquote(script, arg.Parts)
	}
	return words
}

// calls lists every program that a command runs, with its arguments.
func calls(command string) [][]string {
	var all [][]string
	if script := parseShell(command); script != nil {
		for node := range syntax.Preorder(script) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				all = append(all, argv(command, call))
			}
		}
	}
	return all
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh", "fish"}, path.Base(program))
}

// isWrapper reports whether a program runs a command given among its arguments.
func isWrapper(program string) bool {
	return isShell(program) || slices.Contains([]string{
		"env", "command", "builtin", "exec", "eval", "trap", "sudo", "doas", "su", "nohup", "setsid", "nice", "ionice", "time", "timeout",
		"stdbuf", "xargs", "find", "parallel", "watch", "flock", "script", "busybox", "npx", "caffeinate",
	}, path.Base(program))
}

// expands reports whether a word's text could differ from what unquote makes of it.
func expands(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.Word, *syntax.DblQuoted:
		case *syntax.SglQuoted:
			if node.Dollar {
				return true
			}
		case *syntax.Lit:
			if strings.Contains(node.Value, `\`) {
				return true
			}
		default:
			return true
		}
	}
	return false
}
