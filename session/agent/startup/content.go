package startup

import (
	"slices"
	"strings"
)

// content is what one start-up file does.
type content struct {
	text string
	// secrets names the withheld variables that it gives a value. removals take out those values, and the comments.
	secrets  []string
	removals []edit
	// computes says that it may export a variable whose name or value is known only when it runs.
	computes   bool
	statements []statement
	// settings names the other variables that it exports.
	settings []string
	// secretFiles are the words that name a file whose whole text becomes a secret's value.
	secretFiles []span
}

// statement reads variables from the file that its word names, or gives a variable the values from which such a name may be made.
type statement struct {
	variable string
	loop     bool
	words    []span
}

// place is where in a file a command stands.
type place int

const (
	inCode place = iota
	inString
	inComment
)

// reader fills in a content.
type reader struct {
	*content
	withholds func(name, value string) bool
}

func readContent(text string, withholds func(name, value string) bool) *content {
	r := reader{&content{text: text}, withholds}
	lines(text, func(line span) { r.line(line, inCode) })
	return r.content
}

func (r reader) line(line span, where place) {
	secrets := len(r.secrets)
	comment := commands(r.text, line, func(words []span) { r.command(words, where) })
	if where != inCode || comment.start == comment.end {
		return
	}
	// A comment may hold an old secret in any form. But a # after other code may be zsh's, as in (( #list )),
	// and a line with a stray quote may be the last of a string.
	text, alone := comment.of(r.text), strings.TrimSpace(r.text[line.start:comment.start]) == "#"
	if len(r.secrets) > secrets || alone && strings.Count(text, `"`)%2 == 0 && strings.Count(text, "'")%2 == 0 {
		r.removals = append(r.removals, edit{span: comment})
	}
	r.line(comment, inComment)
}

func (r reader) command(words []span, where place) {
	program, args, options := words[0].of(r.text), words[1:], ""
	for len(args) > 0 && r.text[args[0].start] == '-' {
		options, args = options+args[0].of(r.text), args[1:]
	}
	exports := program == "export" || program == "setenv" ||
		strings.Contains(options, "x") && slices.Contains([]string{"declare", "typeset", "local", "set", "SETUVAR"}, program)
	if where == inCode {
		r.effects(program, options, args, exports)
	}
	switch {
	case program == "SETUVAR" && len(args) > 0: // fish's universal variables
		if name, value, _ := strings.Cut(args[0].of(r.text), ":"); r.isSecret(name, strings.NewReplacer(`\x3a`, ":", `\x40`, "@", `\x3d`, "=").Replace(value), exports, where) {
			r.remove(name, span{words[0].start, words[len(words)-1].end})
		}
	case (program == "set" || program == "setenv") && len(args) > 1 && isName(args[0].of(r.text)):
		if args[1].of(r.text) == "=" && len(args) > 2 { // csh
			args = slices.Delete(slices.Clone(args), 1, 2)
		}
		r.assign(args[0].of(r.text), span{args[1].start, args[len(args)-1].end}, exports, where)
	default:
		for _, word := range words {
			r.word(word, exports, where)
		}
	}
}

// effects notes the files that a command sources, and whether it may compute a secret.
func (r reader) effects(program, options string, args []span, exports bool) {
	first := ""
	if len(args) > 0 {
		first = args[0].of(r.text)
	}
	switch {
	case program == "eval", program == "set" && strings.HasPrefix(options, "-a") && first == "",
		(program == "set" || program == "setopt") && strings.EqualFold(strings.ReplaceAll(first, "_", ""), "allexport"),
		program == "source" && first == "":
		r.computes = true
		for _, arg := range args {
			r.readsVariables(arg)
		}
	case first == "":
	case program == ".", program == `\.`, program == "include", isName(program) && strings.Contains(program, "source"): // or source_if_exists
		r.statements = append(r.statements, statement{words: []span{args[0]}})
	case program == "emulate" && len(args) == 3 && r.text[args[2].start] == '\'' && args[2].end-args[2].start > 1:
		r.line(span{args[2].start + 1, args[2].end - 1}, inCode)
	case (program == "for" || program == "foreach") && len(args) > 1:
		values := slices.Clone(args[2:])
		if r.text[args[1].start] == '(' {
			values = nil
			commands(r.text, span{args[1].start + 1, args[1].end - 1}, func(words []span) { values = append(values, words...) })
		}
		r.statements = append(r.statements, statement{first, true, values})
	case exports:
		if program == "set" || program == "setenv" {
			args = args[:1]
		}
		for _, arg := range args {
			name, _, assigns := strings.Cut(strings.Trim(arg.of(r.text), `"'`), "=")
			r.computes = r.computes || strings.ContainsAny(name, "$`(") || !assigns && r.withholds(name, "")
			if !assigns || !isName(name) {
				r.readsVariables(arg)
			}
		}
	}
}

// readsVariables takes the file in export $(cat ~/.env) for one that is sourced.
func (r reader) readsVariables(word span) {
	for _, file := range r.printedFiles(word, "cat", "grep", "egrep", "sed", "awk", "xargs", "<") {
		r.statements = append(r.statements, statement{words: []span{file}})
	}
}

// printedFiles returns the paths that any of some programs is given in a word's command substitutions.
func (r reader) printedFiles(word span, programs ...string) (files []span) {
	wordEnd(r.text[:word.end], word.start, func(inner span) {
		commands(r.text, inner, func(words []span) {
			for _, arg := range words {
				program := words[0].of(r.text)
				if program[0] == '<' {
					program = "<"
				}
				if r.text[arg.start] == '<' {
					arg.start++
				}
				if text := arg.of(r.text); strings.Contains(text, "$(") {
					files = append(files, r.printedFiles(arg, programs...)...)
				} else if slices.Contains(programs, program) && strings.IndexAny(strings.TrimPrefix(text, `"`), "~$/") == 0 {
					files = append(files, arg)
				}
			}
		})
	})
	return files
}

// word reads an assignment, and those inside a string, such as an alias.
func (r reader) word(word span, exports bool, where place) {
	if !strings.Contains(word.of(r.text), "=") {
		return
	}
	assignment := word
	if c := r.text[word.start]; exports && (c == '"' || c == '\'') && closing(r.text[:word.end], word.start) == word.end-1 {
		assignment = span{word.start + 1, word.end - 1}
	}
	text := assignment.of(r.text)
	name := text[:nameLength(text)]
	for _, operator := range []string{"=", "+=", ":="} {
		if name != "" && strings.HasPrefix(text[len(name):], operator) &&
			r.assign(name, span{assignment.start + len(name) + len(operator), assignment.end}, exports, where) {
			return
		}
	}
	wordEnd(r.text[:word.end], word.start, func(inner span) {
		if strings.Contains(inner.of(r.text), "=") {
			r.line(inner, max(where, inString))
		}
	})
}

// assign reports whether the value is a secret.
func (r reader) assign(name string, value span, exports bool, where place) bool {
	text := value.of(r.text)
	if open := len(text) - len(strings.TrimPrefix(text, "$")); where == inCode && open < len(text) && strings.IndexByte(`"'(`, text[open]) >= 0 &&
		closing(r.text[:value.end], value.start+open) == value.end && (exports || r.withholds(name, "")) {
		// It goes on in the next lines, as a private key does.
		if end := wordEnd(r.text, value.start, nil); closing(r.text, value.start+open) < len(r.text) {
			value.end, text = end, r.text[value.start:end]
		}
	}
	if r.isSecret(name, text, exports, where) {
		if !r.isSetting(name, text) || r.withholds("", text) {
			r.remove(name, value)
			r.secretFiles = append(r.secretFiles, r.printedFiles(value, "cat", "<")...)
			return true
		}
		r.computes = r.computes || where == inCode
	}
	if exports && where == inCode && !r.withholds(name, "") {
		r.settings = append(r.settings, name)
	}
	if where == inCode && strings.ContainsAny(text, "/~$") {
		r.statements = append(r.statements, statement{variable: name, words: []span{value}})
	}
	r.computes = r.computes || where == inCode && strings.ContainsAny(text, "(`") && (exports || name == strings.ToUpper(name) && r.withholds(name, ""))
	return false
}

// isSetting reports whether a withheld variable holds only a path or a key of the keyboard. That is no reason to hide a file.
func (r reader) isSetting(name, word string) bool {
	value := strings.Trim(word, `"'`)
	if slices.ContainsFunc([]string{"_PATH", "_DIR", "_FILE", "_ASKPASS"}, func(end string) bool { return strings.HasSuffix(name, end) }) {
		return strings.IndexAny(value, "~$/") == 0
	}
	return !r.withholds(strings.ReplaceAll(name, "KEY", "X"), "") && strings.Contains(name, "KEY") &&
		len(value) < 8 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz-") == ""
}

func (r reader) remove(name string, value span) {
	r.secrets, r.removals = append(r.secrets, name), append(r.removals, edit{span: value})
}

// isSecret tells a credential from a script's own variable, such as key=$1, and from an example in a comment.
func (r reader) isSecret(name, word string, exported bool, where place) bool {
	value := strings.Trim(word, `"'`)
	written := strings.HasPrefix(word, "'") || !strings.ContainsAny(value, "$`(")
	switch {
	case value == "":
		return false
	case where == inComment:
		return written && len(value) >= 16 && strings.ContainsAny(value, "0123456789") && r.withholds(name, value)
	case exported, !written && strings.Contains(r.text, "export "+name) && name == strings.ToUpper(name):
		return r.withholds(name, value)
	}
	// A short value is likely a count, or a key of the keyboard.
	setting := len(value) < 8 && (strings.Contains(name, "KEY") || strings.Trim(value, "0123456789") == "")
	return written && !setting && r.withholds(name, value) && (name == strings.ToUpper(name) || strings.Contains(r.text, "export "+name))
}
