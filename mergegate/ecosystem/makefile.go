package ecosystem

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sluice/mergegate/ecosystem/testfile"
)

var makefileNames = []string{"GNUmakefile", "makefile", "Makefile", "*.mk", "*.mak", "*.make", "Makefile.*"}

// makeStatement is a rule with its recipe, an assignment or a directive.
type makeStatement struct {
	text  string
	names []string // its targets or its variable; none for a directive
	rule  bool
	first bool // the default goal
}

func (s makeStatement) key() string {
	if len(s.names) == 0 {
		return strings.Join(strings.Fields(s.text), " ")
	}
	return strings.Join(s.names, " ")
}

// commands returns its lines as the shell would roughly see them.
func (s makeStatement) commands() (commands []string) {
	for line := range strings.Lines(strings.ReplaceAll(s.text, "\\\n", " ")) {
		commands = append(commands, strings.ReplaceAll(strings.TrimLeft(line, "\t @-+"), "$$", "$"))
	}
	return commands
}

// parseMakefile leaves out comments and blank lines.
func parseMakefile(text string) (statements []makeStatement) {
	continued, defining, hasGoal := false, false, false
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n")) {
		line = strings.TrimSuffix(line, "\n") + "\n"
		content := strings.TrimSpace(line)
		if !continued && !defining && (content == "" || content[0] == '#') {
			continue
		}
		last := len(statements) - 1
		word, _, _ := strings.Cut(content, " ")
		// A conditional right after a rule may be part of its recipe.
		inRecipe := last >= 0 && statements[last].rule && (line[0] == '\t' ||
			oneOf(word, "else endif") && opensConditional(statements[last].text) ||
			oneOf(word, "ifeq ifneq ifdef ifndef") && recipeFollows(text, content))
		if last >= 0 && (continued || defining || inRecipe) {
			statements[last].text += line
		} else {
			s := parseMakeLine(line)
			if s.rule && !hasGoal && !strings.HasPrefix(s.key(), ".") {
				s.first, hasGoal = true, true
			}
			statements = append(statements, s)
		}
		continued, defining = strings.HasSuffix(content, `\`), (defining || word == "define") && word != "endef"
	}
	return statements
}

func opensConditional(rule string) bool {
	return strings.Count(rule, "\nif") > strings.Count(rule, "\nendif")
}

func recipeFollows(text, line string) bool {
	return strings.Contains(text, line+"\n\t") || strings.Contains(text, line+"\r\n\t")
}

func parseMakeLine(line string) makeStatement {
	s, words := makeStatement{text: line}, strings.Fields(line)
	at := strings.IndexAny(line, ":=")
	switch {
	case len(words) > 1 && words[0] == "define":
		s.names = words[1:2]
	case at < 0 || oneOf(words[0], "ifeq ifneq ifdef ifndef else include -include sinclude export override vpath"):
	case line[at] == '=' || strings.HasPrefix(strings.TrimLeft(line[at:], ":"), "="):
		s.names = strings.Fields(strings.TrimRight(line[:at], "?+!"))
	default:
		s.names, s.rule = strings.Fields(line[:at]), true
	}
	return s
}

// implicitVariables act without being named in a recipe.
const implicitVariables = "SHELL MAKEFLAGS GNUMAKEFLAGS MAKE PATH VPATH CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS"

// needs reports whether a statement can bear on the targets that are reached.
func (r *reach) needs(s makeStatement) bool {
	if len(s.names) == 0 || s.first && r.bareMake {
		return true
	}
	return slices.ContainsFunc(s.names, func(name string) bool {
		return name != ".PHONY" && (r.words[name] || strings.ContainsAny(name, "%$") || name[0] == '.' || oneOf(name, implicitVariables))
	})
}

// restoreMakefile keeps from the new text what no check reaches, and what only
// follows the task's own files: a new source in a list, or a further prerequisite.
func (c *comparer) restoreMakefile(file string) (text, what string) {
	old, now := parseMakefile(c.base.text(file)), parseMakefile(c.merged.text(file))
	var out []string
	note := func(s makeStatement) {
		if what != "" {
			return
		}
		if what = "changes " + clip(s.key()); s.rule {
			what = "changes the target " + clip(s.key())
		}
	}
	unmatched := slices.Clone(now)
	for _, s := range old {
		at := slices.IndexFunc(unmatched, func(other makeStatement) bool { return other.text == s.text })
		if at < 0 {
			at = slices.IndexFunc(unmatched, func(other makeStatement) bool { return other.key() == s.key() && other.rule == s.rule })
		}
		switch {
		case at >= 0 && (!c.reach.needs(s) || c.onlyGrew(s, unmatched[at])):
			s = unmatched[at]
		case c.reach.needs(s) && (at >= 0 || !c.isSourceWord(s.key())):
			note(s)
		}
		if out = append(out, s.text); at >= 0 {
			unmatched = slices.Delete(unmatched, at, at+1)
		}
	}
	for _, s := range unmatched {
		known := slices.ContainsFunc(old, func(other makeStatement) bool { return other.key() == s.key() })
		switch {
		case c.reach.needs(s) && (!known || !c.onlyAddsFiles(s)) && !c.isSourceWord(s.key()) || s.first && c.reach.bareMake:
			note(s)
		case s.rule:
			out = append(out, s.text)
		default:
			out = slices.Insert(out, insertionForVariable(out, s), s.text)
		}
	}
	phony := phonyTargets(now)
	for _, name := range phonyTargets(old) {
		if !slices.Contains(phony, name) && c.merged.holds(path.Join(path.Dir(file), name)) {
			out, what = append(out, ".PHONY: "+name+"\n"), cmp.Or(what, "takes "+clip(name)+" out of .PHONY")
		}
	}
	// A directive that moved, such as an endif, changes what it encloses.
	if what == "" && !slices.Equal(c.outline(old, old), c.outline(now, old)) {
		what = "changes the order of its directives and rules"
	}
	return strings.Join(out, ""), what
}

// insertionForVariable puts an assignment before the first rule that names it.
func insertionForVariable(statements []string, s makeStatement) int {
	for at, text := range statements {
		if other := parseMakeLine(text); other.key() != s.key() && slices.Contains(splitWords(text), s.key()) {
			return at
		}
	}
	return len(statements)
}

// outline lists, in order, the statements that the checks reach and the base has, if there is a conditional among them.
func (c *comparer) outline(statements, base []makeStatement) (keys []string) {
	for _, s := range statements {
		if c.reach.needs(s) && slices.ContainsFunc(base, func(other makeStatement) bool { return other.key() == s.key() }) {
			keys = append(keys, s.key())
		}
	}
	if !slices.Contains(keys, "endif") {
		return nil
	}
	return slices.Compact(keys)
}

func (c *comparer) onlyAddsFiles(s makeStatement) bool {
	_, rest, appends := strings.Cut(s.text, "+=")
	return appends && !slices.ContainsFunc(strings.Fields(rest), func(word string) bool { return !c.isSourceWord(word) })
}

func (c *comparer) onlyGrew(old, now makeStatement) bool {
	lines := func(s makeStatement) (lines [][]string) {
		for line := range strings.Lines(strings.ReplaceAll(s.text, "\\\n", " ")) {
			words := strings.Fields(line)
			// A file in the program's place could stand in for the real one.
			first := min(1, len(words))
			lines = append(lines, slices.Concat(words[:first], slices.DeleteFunc(words[first:], c.isSourceWord)))
		}
		return lines
	}
	before, after := lines(old), lines(now)
	if len(before) != len(after) {
		return false
	}
	if old.rule && !strings.ContainsAny(strings.Join(after[0], ""), ";=#") &&
		!slices.ContainsFunc(before[0], func(word string) bool { return !slices.Contains(after[0], word) }) {
		before, after = before[1:], after[1:]
	}
	return slices.EqualFunc(before, after, slices.Equal)
}

// isSourceWord reports whether a word is a library, or stands for a source file that the task adds or deletes.
func (c *comparer) isSourceWord(word string) bool {
	const compiled = ".c .cc .cpp .cxx .h .hpp .s .S .go .rs .java"
	if oneOf(word, "-lm -lpthread -pthread -ldl -lrt") {
		return true
	}
	stem := func(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }
	return oneOf(path.Ext(word), compiled+" .o") && slices.ContainsFunc(c.changed, func(file string) bool {
		return stem(file) == stem(word) && oneOf(path.Ext(file), compiled) &&
			(!c.base.has(file) || !c.merged.has(file) && !testfile.InSuite(file))
	})
}

func clip(text string) string {
	const longest = 40
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}
