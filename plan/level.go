package plan

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Level is what the rules say of a shell command.
type Level string

// The levels.
const (
	Allow  Level = "allow"  // go ahead
	Notify Level = "notify" // go ahead and tell the user
	Ask    Level = "ask"    // no rule covers it
	Deny   Level = "deny"   // refused in every mode
)

// Limits on reading a command. Past one, only deny is tried, on its bare text.
const (
	MaxCommandSize = 128 << 10
	maxBrackets    = 2000 // the parser recurses on each
	maxShells      = 8    // sh -c inside sh -c
)

// Level judges an agent's shell command and names the rule that decided.
// always holds commands, word for word, that the user approved for good.
func (p *Plan) Level(command string, always ...string) (level Level, rule string) {
	if rule := p.denied(command, 0); rule != "" {
		return Deny, rule
	}
	return p.approved(command, slices.Concat(always, p.checkCommands()), 0)
}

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

// matches reports whether text fits a rule, in which * stands for anything.
func matches(rule, text string) bool {
	rule = strings.Join(strings.Fields(rule), " ")
	if strings.HasSuffix(rule, " *") {
		text += " " // "go test *" covers a bare "go test"
	}
	pieces := strings.Split(rule, "*")
	text, ok := strings.CutPrefix(text, pieces[0])
	if len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, pieces[len(pieces)-1])
}

func firstMatch(rules []string, text string) string {
	for _, rule := range rules {
		if matches(rule, text) {
			return rule
		}
	}
	return ""
}

// denies also lets a rule cover further arguments. lead is "*" to look anywhere in text.
func (p *Plan) denies(lead, text string) string {
	for _, rule := range p.Deny {
		if matches(lead+rule, text) || matches(lead+rule+" *", text) {
			return rule
		}
	}
	return ""
}

func (p *Plan) denied(command string, depth int) string {
	if len(p.Deny) == 0 {
		return ""
	}
	script := parseShell(command)
	if script == nil || depth > maxShells {
		bare := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&(){}`'\"\\", r) })
		return p.denies("*", strings.Join(bare, " "))
	}
	var fed []string // text that a shell in the command might read as its script
	reads := false
	for node := range syntax.Preorder(script) {
		rule := ""
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe && slices.ContainsFunc(p.Deny, func(rule string) bool { return strings.Contains(rule, "|") }) {
				rule = p.denies("", strings.Join(strings.Fields(strings.ReplaceAll(source(command, node), "|", " | ")), " "))
			}
		case *syntax.Redirect:
			if node.Hdoc != nil {
				fed = append(fed, unquote(command, node.Hdoc.Parts))
			} else if node.Op == syntax.WordHdoc {
				fed = append(fed, unquote(command, node.Word.Parts))
			}
		case *syntax.CallExpr:
			words := argv(command, node)
			if len(words) == 0 {
				continue
			}
			if words[0] == "echo" || words[0] == "printf" {
				fed = append(append(fed, words[1:]...), strings.Join(words[1:], " "))
			}
			reads = reads || isShell(words[0]) && !slices.ContainsFunc(words[1:], func(w string) bool { return !strings.HasPrefix(w, "-") })
			rule = p.deniedCall(words, depth)
		}
		if rule != "" {
			return rule
		}
	}
	for _, text := range fed {
		if !reads {
			break
		}
		if rule := p.denied(text, depth+1); rule != "" {
			return rule
		}
	}
	return ""
}

// maxWrapped is how far into a wrapper's arguments the wrapped command may start.
const maxWrapped = 64

func (p *Plan) deniedCall(words []string, depth int) string {
	starts := 1
	if isWrapper(words[0]) {
		// Each wrapper has options of its own, so every argument is tried as the start.
		starts = min(len(words), maxWrapped)
	}
	for start, word := range words[:starts] {
		if start > 0 && strings.ContainsAny(word, " \t\n;|&") {
			if rule := p.denied(word, depth+1); rule != "" {
				return rule
			}
		}
		// Options before a subcommand don't hide it: git -C dir push.
		rest := words[start+1:]
		if start > 0 {
			rest = rest[:min(len(rest), 2*maxWrapped)]
		}
		for skip := 0; skip <= min(len(rest), maxWrapped); skip++ {
			for _, program := range []string{word, path.Base(word)} {
				if rule := p.denies("", strings.TrimSpace(program+" "+strings.Join(rest[skip:], " "))); rule != "" {
					return rule
				}
			}
			if skip < len(rest) && !strings.HasPrefix(rest[skip], "-") && (skip == 0 || !takesValue(rest[skip-1])) {
				break
			}
		}
	}
	return ""
}

func takesValue(option string) bool {
	return strings.HasPrefix(option, "-") && !strings.Contains(option, "=") && !strings.HasPrefix(option, "--no-")
}

// approved needs a rule for every part of the command, and knows no other syntax
// than chains, pipes, groups and plain variables.
func (p *Plan) approved(command string, exact []string, depth int) (Level, string) {
	command = strings.TrimSpace(command)
	if slices.ContainsFunc(exact, func(known string) bool { return strings.TrimSpace(known) == command }) {
		return Allow, command
	}
	script := parseShell(command)
	if script == nil || depth > maxShells {
		return Ask, ""
	}
	level, decided := Ask, ""
	var feeder *syntax.CallExpr // a bare cat that only passes a here-document on
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.File, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.CmdSubst, *syntax.Comment,
			*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok && source(command, call) == "cat" && len(node.Redirs) == 1 && node.Redirs[0].Hdoc != nil {
				feeder = call
			}
		case *syntax.ParamExp:
			if text := source(command, node); node.Param == nil || strings.Trim(text, "${}") != node.Param.Value {
				return Ask, ""
			}
		case *syntax.Redirect:
			if !harmless(command, node) {
				return Ask, ""
			}
		case *syntax.CallExpr:
			if node == feeder {
				continue
			}
			part, rule := p.approvedCall(command, node, exact, depth)
			if part == Ask {
				return Ask, ""
			} else if level == Ask || level == Allow && part == Notify {
				level, decided = part, rule
			}
		default:
			return Ask, ""
		}
	}
	return level, decided
}

func (p *Plan) approvedCall(script string, call *syntax.CallExpr, exact []string, depth int) (Level, string) {
	words := argv(script, call)
	if len(words) == 0 || len(call.Assigns) > 0 || strings.ContainsAny(words[0], " \t\n$`") {
		return Ask, ""
	}
	text := strings.Join(words, " ")
	if rule := firstMatch(p.Notify, text); rule != "" {
		return Notify, rule
	}
	if rule := firstMatch(slices.Concat(p.Allow, []string{"sluice handoff *", "sluice request *", "sluice ask *", "sluice report *"}), text); rule != "" {
		return Allow, rule
	}
	if slices.Contains(exact, source(script, call)) {
		return Allow, text
	}
	// Some CLIs put every command inside the system's shell.
	if len(words) == 3 && isShell(words[0]) && (words[1] == "-c" || words[1] == "-lc") && !expands(call.Args[2]) &&
		slices.Contains([]string{"", "/bin/", "/usr/bin/"}, strings.TrimSuffix(words[0], path.Base(words[0]))) {
		return p.approved(words[2], exact, depth+1)
	}
	return Ask, ""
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

// harmless reports whether a redirection touches no file.
func harmless(script string, redirect *syntax.Redirect) bool {
	target := unquote(script, redirect.Word.Parts)
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return true
	case syntax.DplOut:
		return target == "1" || target == "2"
	}
	return target == "/dev/null"
}
