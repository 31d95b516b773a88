package startup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sluice/session/agent/wrapper"
)

// Rewrite leads to our scripts what no variable can: a "source" of a start-up file, "sh -lc", "bash -ic" and fish.
func (p Plan) Rewrite(script string, env []string) string {
	if len(p.Guarded) == 0 {
		return script
	}
	return applyEdits(script, rewriter{p, variablesOf(env)}.edits(script))
}

type rewriter struct {
	Plan
	variables variables
}

func spanOf(node syntax.Node) span { return span{int(node.Pos().Offset()), int(node.End().Offset())} }

func (r rewriter) edits(script string) (edits []edit) {
	file := parse(script)
	if file == nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			edits = append(edits, r.call(script, call.Args)...)
		}
	}
	return edits
}

func (r rewriter) call(script string, args []*syntax.Word) []edit {
	start := spanOf(args[0]).start
	if len(args) > 2 && (args[0].Lit() == "builtin" || args[0].Lit() == "command") {
		args = args[1:]
	}
	switch program := strings.TrimPrefix(args[0].Lit(), `\`); {
	case len(args) > 1 && (program == "." || program == "source"):
		word := spanOf(args[1])
		names, _ := r.variables.files(word.of(script))
		if r.leadsToHiddenFile(word.of(script)) {
			return []edit{insert(0, ". "+quote(r.path(divertScript))+"; ")}
		}
		if len(names) == 0 || !slices.Contains(r.Guarded, resolve(names[0])) || strings.ContainsAny(word.of(script), "*?[,") {
			return nil
		}
		// The shell still expands the word, since the command may have changed a variable in it, such as HOME.
		return []edit{{span{start, word.start}, fileVariable + "="}, insert(word.end, " . "+quote(r.path(sourceScript)))}
	case len(args) == 2 && program == "eval":
		return r.inner(script, args[1])
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i], _ = wrapper.Literal(arg)
		if name, _, assigns := strings.Cut(spanOf(arg).of(script), "="); words[i] == "" && assigns && isName(name) {
			words[i] = name + "=" // as in env A=$B bash
		}
	}
	for ; len(words) > 0; words = wrapper.Inner(words) {
		args := args[max(0, len(args)-len(words)):]
		switch program := filepath.Base(words[0]); {
		case len(args) != len(words):
			return nil
		case words[0] == "" && len(r.Hidden) > 0 && len(words) > 2 && slices.Contains([]string{"-lc", "-ic", "-lic", "-ilc"}, words[1]):
			return []edit{insert(0, ". "+quote(r.path(divertShellsScript))+" "+anyShell+"; ")}
		case program == "fish" && r.guards(fish):
			return []edit{insert(spanOf(args[0]).start,
				"env "+usersValue+`XDG_CONFIG_HOME="${XDG_CONFIG_HOME-}" XDG_CONFIG_HOME=`+quote(r.path(fishConfigHome))+" ")}
		case slices.Contains([]string{"sh", "dash", "bash", "zsh"}, program):
			return r.shell(script, program, words, args)
		}
	}
	return nil
}

// leadsToHiddenFile reports whether a word names a script below the working directory that may source a hidden file.
func (r rewriter) leadsToHiddenFile(word string) bool {
	dir, _ := os.Getwd()
	v := maps.Clone(r.variables)
	v[workingDir] = []string{dir}
	names, _ := v.files(word)
	return len(r.Hidden) > 0 && len(names) == 1 && strings.HasPrefix(names[0], dir+"/") && !slices.Contains(r.Guarded, resolve(names[0])) &&
		r.sourcesHiddenFile(scanScript(names[0], "", v))
}

// shell has a shell that is given its script with -c skip its start-up files, and read ours before that script.
func (r rewriter) shell(script, program string, words []string, args []*syntax.Word) []edit {
	var options string
	var withoutLogin []edit
	at := 1
	for ; at < len(words) && strings.IndexAny(words[at], "-+") == 0; at++ {
		switch word := words[at]; {
		case word == "--":
		case word == "--login":
			options += "l"
		case strings.HasPrefix(word, "--"):
			options += "-" // it may choose other files
		default:
			options += word[1:]
			if strings.Contains(word, "l") {
				withoutLogin = append(withoutLogin, edit{spanOf(args[at]), strings.TrimSuffix(strings.ReplaceAll(word, "l", ""), "-")})
			}
			if strings.ContainsAny(word, "oO") {
				at++
			}
		}
	}
	if at >= len(words) || !strings.Contains(options, "c") {
		return nil
	}
	var edits []edit
	first := func(name string) edit {
		return insert(spanOf(args[at]).start, quote(". "+quote(r.path(name))+" || :\n"))
	}
	switch login, afterProgram := strings.Contains(options, "l"), spanOf(args[0]).end; {
	case program == "zsh", strings.Contains(options, "-"):
	case program == "bash" && login && r.guards(profile):
		edits = []edit{insert(afterProgram, " --noprofile"), first(bashLoginScript)}
	case program == "bash" && !login && strings.Contains(options, "i") && r.guards(bashrc):
		edits = []edit{insert(afterProgram, " --norc"), first(bashRCScript)}
	case len(withoutLogin) > 0 && r.guards(profile):
		edits = append(append(edits, withoutLogin...), first(shLoginScript))
	}
	return append(edits, r.inner(script, args[at])...)
}

// inner rewrites the script that a word holds.
func (r rewriter) inner(script string, word *syntax.Word) []edit {
	if text, ok := wrapper.Literal(word); ok {
		if edits := r.edits(text); len(edits) > 0 {
			return []edit{{spanOf(word), quote(applyEdits(text, edits))}}
		}
		return nil
	}
	// Text in double quotes reads much the same before its variables are expanded.
	quoted, ok := word.Parts[0].(*syntax.DblQuoted)
	if !ok || len(word.Parts) > 1 || quoted.Dollar {
		return nil
	}
	text := span{spanOf(word).start + 1, spanOf(word).end - 1}
	var edits []edit
	for _, e := range r.edits(text.of(script)) {
		if e.start < e.end && strings.Contains(e.with, "$") && strings.ContainsAny(e.of(text.of(script)), `"'`) {
			return nil // escaping a script inside it would change when its variables are expanded
		}
		edits = append(edits, edit{span{text.start + e.start, text.start + e.end}, inDoubleQuotes(e.with)})
	}
	return edits
}
